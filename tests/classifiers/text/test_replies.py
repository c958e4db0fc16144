import pytest

from rocm_triage.classifiers.text.replies import read_reply

KINDS = {
    "acknowledgement": [
        "Hello @someone, we have opened an internal ticket for the stale link. Thanks!",
        "Thanks for the clear steps and the logs. I'll take a look tomorrow.",
        "> it crashes in the attention kernel on my card\n\nWe are looking into it.",
        "Forwarded to the compiler team.",
    ],
    "retest": [
        "Could you try again with ROCm 7.1.1? If that resolves it, please close this.",
        "Sorry for the silence. Is this still a problem for you?",
        "Any update?",
    ],
    "courtesy": [
        "",
        "Thanks a lot!",
        "cc @someone @another",
        "/triage outcome fixed",
        "Closing after a month of inactivity. Feel free to reopen whenever it comes back.",
    ],
    "substantive": [
        "Thanks for the report. Which kernel do you boot?",
        "I could reproduce it, and have filed a ticket.",
        "That card is not supported.",
        "An internal ticket has been created. Meanwhile, unloading the module before suspend avoids the hang.",
        "Thanks for the log, but it ends before the compiler starts.",
        "See #1234.",
        "Run this:\n```\nrocminfo\n```",
        "Yes.",
        "这个问题是因为固件版本太旧，请先升级固件再试一次。",
    ],
}


@pytest.mark.parametrize(("kind", "body"), [(kind, body) for kind, bodies in KINDS.items() for body in bodies])
def test_kinds(kind, body):
    assert read_reply(body).kind == kind


def test_a_promise_and_a_request_are_told_apart():
    promise, request = read_reply("It fails here too. I will get back to you."), read_reply("Please share your dmesg.")
    assert (promise.promises, promise.asks, request.promises, request.asks) == (True, False, False, True)


@pytest.mark.parametrize(
    ("body", "release"),
    [
        ("This was fixed in ROCm 7.1.1.", "7.1.1"),
        ("The fix will be included in the upcoming ROCm 7.2 release.", "7.2"),
        ("It is not fixed in ROCm 7.1.", None),
        ("Please check whether it is fixed in ROCm 7.1.", None),
        ("> fixed in ROCm 7.1\n\nWho said so?", None),
    ],
)
def test_only_a_stated_fix_names_a_release(body, release):
    assert read_reply(body).fixed_in == release
