import pytest

from rocm_triage.classifiers.text.disputes import find_dispute

COMMENT = "**Automated triage: this looks like a leftover GPU override.**\n\nUnset `HSA_OVERRIDE_GFX_VERSION`."


def about(reply, comes_next=True):
    found = find_dispute(reply, COMMENT, "helper[bot]", comes_next=comes_next)
    return found and found.about


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("This is wrong.", "advice"),
        ("No, that's not it. The variable is not set.", "advice"),
        ("Thanks. That didn’t help, it still crashes.", "advice"),
        ("I already tried that.", "advice"),
        ("Tried that, same error.", "advice"),
        ("This does not apply to me, I never set it.", "advice"),
        ("I checked all my profiles and unit files. The suggested fix doesnt work.", "advice"),
        ("The linked issue is unrelated.", "link"),
        ("Not a duplicate: that one is about Windows.", "link"),
        ("Wrong GPU, it is the other card that fails.", "fact"),
        ("I'm not on Ubuntu.", "fact"),
        ("My GPU is a 7900 XT, not an MI210.", "fact"),
    ],
)
def test_a_reply_that_points_at_the_comment_disputes_it_only_when_it_comes_next(reply, expected):
    assert (about(reply), about(reply, comes_next=False)) == (expected, None)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("The bot is wrong here, no override is set.", "advice"),
        ("@lead the bot's suggestion did not help.", "advice"),
        ("Please ignore the bot.", "advice"),
        ("The automated triage misread my release.", "fact"),
        ("@helper that is not the cause.", "advice"),
        ("> this looks like a leftover GPU override\n\nThat's not the problem.", "advice"),
    ],
)
def test_a_reply_that_names_or_quotes_the_bot_disputes_it_anywhere(reply, expected):
    assert about(reply, comes_next=False) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "The result is wrong on the second run.",
        "It doesn't work on 7.0 either.",
        "This does not work with bf16.",
        "It still crashes.",
        "The product should be 4, but it prints 5. This is wrong.",
        "```\n5\n```\nThis is wrong.",
        "Is the bot wrong? Maybe the bot is wrong.",
        "Tell me if this is wrong.",
        "The bot is not wrong.",
        "That's right, thanks.",
        "That didn't work at first, but after a reboot it works.",
        "That didn't help. Edit: never mind, I had a typo.",
        "@lead that didn't help.",
        "> Could you try the newest kernel, please?\n\nThat didn't help.",
        "> The bot is wrong.\n\nI do not think so.",
        "The log says `this is wrong`.",
        "<!-- the bot is wrong -->",
        "Thanks.\n\nOn Monday, someone wrote:\nThe bot is wrong.",
        "My chat bot is wrong about everything since the upgrade.",
    ],
)
def test_other_replies_dispute_nothing(reply):
    assert about(reply) is None
