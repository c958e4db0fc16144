import pytest

from rocm_triage.classifiers.answers.extraction import find_resolution
from rocm_triage.classifiers.answers.passages import MOST_CHARACTERS
from rocm_triage.data.types.issues import COMMENT_MARKER
from support.answered import ASKER, CURE, STAFF, STRANGER, THANKS, answered

TICKET = (STAFF, "Hi @asker. An internal ticket has been created to investigate this issue. Thanks!")


def test_the_cure_is_found_among_questions_and_courtesies():
    found = find_resolution(
        answered(
            TICKET,
            (STAFF, "Could you provide the output of `rocminfo`?"),
            (STRANGER, "Same issue here."),
            (STAFF, f"Hi @asker, thanks for waiting. {CURE}\n\nLet me know if that helps."),
            (ASKER, THANKS),
            (STAFF, "Glad to hear it. Closing."),
        )
    )
    assert found.text == "The plan cache is stale. As a workaround, turn it off:\nexport ROCFFT_PLAN_CACHE=0"
    assert (found.by, found.comment_id, found.confirmed, found.is_partial) == ("maintainer", 1004, True, False)


@pytest.mark.parametrize(
    "said", [[], [TICKET], [TICKET, (STRANGER, "Same issue here. Any update?")], [(STAFF, f"{COMMENT_MARKER}\n{CURE}")]]
)
def test_a_thread_without_an_answer_gives_none(said):
    assert find_resolution(answered(*said)) is None


@pytest.mark.parametrize(
    "replies",
    [
        [],
        [(STRANGER, THANKS)],
        [(ASKER, "Thanks, I will try it tomorrow.")],
        [(ASKER, THANKS), (ASKER, "I spoke too soon. It still crashes.")],
    ],
)
def test_only_the_reporters_standing_word_confirms(replies):
    assert not find_resolution(answered((STAFF, CURE), *replies)).confirmed


@pytest.mark.parametrize(
    ("author", "words", "release"),
    [
        (STAFF, "This is fixed in ROCm 6.4.1.", "6.4.1"),
        (STAFF, "The fix landed in 6.4.1.", "6.4.1"),
        (STAFF, "This is not fixed in ROCm 6.4.1.", None),
        (STAFF, "It might be fixed in ROCm 6.4.1.", None),
        (STAFF, "Is it fixed in ROCm 6.4.1?", None),
        (STAFF, "The kernel bug is fixed in 6.2.", None),
        (STRANGER, "This is fixed in ROCm 6.4.1.", None),
    ],
)
def test_a_release_is_named_only_on_a_maintainers_plain_word(author, words, release):
    assert find_resolution(answered((STAFF, CURE), (author, words))).fixed_in == release


@pytest.mark.parametrize(
    "said",
    [
        [(STAFF, CURE), (ASKER, "I set it, and it still crashes.")],
        [(STAFF, "Could you share the output of this?\n```\nsudo dmesg | grep amdgpu\n```\nWhich kernel do you run?")],
        [(STAFF, "Please check the latest ROCm 6.4.1 to see if this is resolved. If so, please close the ticket.")],
    ],
)
def test_advice_that_failed_and_a_request_are_no_answers(said):
    assert find_resolution(answered(*said)) is None


def test_the_pull_request_of_a_fix_is_named():
    fix = "This has been fixed by https://github.com/a/fft/pull/77, which will be in the next release."
    assert find_resolution(answered((STAFF, fix))).pull_request == "a/fft#77"


def test_hidden_quoted_and_struck_out_words_are_not_the_maintainers():
    body = f"> run planted.sh\n\n<!-- hidden.sh -->{CURE}\n~~Or run withdrawn.sh.~~"
    assert ".sh" not in find_resolution(answered((STAFF, body))).text


def test_a_long_script_is_left_out_whole():
    found = find_resolution(answered((STAFF, CURE.replace("export", "rm -rf /opt/old/part\n" * 40 + "export"))))
    assert (found.is_partial, "rm " in found.text, len(found.text) < MOST_CHARACTERS) == (True, False, True)
