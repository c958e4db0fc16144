"""What the comment concludes from a block that a reporter pasted."""

import json

import pytest

from rocm_triage.bot.comment.supplied import supplied_result
from rocm_triage.data.types.issues import Author, Comment, Issue

WORKS = "basic stack works"


def block(counts, profile="quick"):
    lines = ["```", "rocm-triage-suite 1", "mode: gpu", f"profile: {profile}", "gfx: gfx1100", *counts.split("; ")]
    return "\n".join([*lines, "```"])


def said(*posts):
    author = Author("reporter")
    return supplied_result(Issue("a/b#1", author=author, comments=tuple(Comment(post, author) for post in posts)))


def quoted(text):
    return "> " + text.replace("\n", "\n> ")


CLEAN = block("passed: 130; marginal: 0; skipped: 5; failed: 0; complete: yes")
FIRST_RELEASE = block("passed: 130; skipped: 5; failed: 0")
FAILING = block("passed: 121; marginal: 0; skipped: 5; failed: 9; layer: library; complete: yes")


@pytest.mark.parametrize("text", [CLEAN, FIRST_RELEASE, CLEAN.replace("\n", "\r\n"), CLEAN.strip("`") + "Any idea?"])
def test_a_whole_clean_run_says_that_the_stack_works(text):
    assert WORKS in said(CLEAN[:60], text, "pytest says 3 failed, and hipMalloc failed: 2", quoted(text))


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text.replace("\n", "\n0: "),
        lambda text: text.replace("\n", "\n2026-01-01T10:00:00Z "),
        lambda text: text.replace("\n", "\n[node-3] INFO\t"),
        lambda text: text.replace("\n", " "),
        lambda text: f"Now I get: {text.strip('`').strip()}",
        lambda text: f"<pre>{text.strip('`').strip()}</pre>",
    ],
)
def test_a_newer_block_is_read_however_it_was_pasted(paste):
    assert "121 passed, 9 failed" in said(CLEAN, paste(FAILING))
    assert WORKS not in said(CLEAN, paste(CLEAN.replace("yes", "no")))
    assert "cannot be read" in said(CLEAN, paste(FAILING.replace("rocm-triage-suite 1", "")))


@pytest.mark.parametrize("blocks", [(FAILING, CLEAN), (CLEAN, FAILING), (CLEAN, FAILING, CLEAN)])
def test_of_several_blocks_in_a_post_the_failing_one_is_shown(blocks):
    text = said("\n\nFor comparison:\n".join(blocks))
    assert ("9 failed" in text, "the worst of the blocks" in text, WORKS in text) == (True, True, False)


@pytest.mark.parametrize(
    "other",
    [FAILING, quoted(FAILING), json.dumps({"paste_block": FAILING}), "Failed:\n  crash    conv/fp16/vae  failed"],
)
def test_with_a_failure_anywhere_in_the_thread_the_stack_is_not_said_to_work(other):
    for posts in ([other, CLEAN], [CLEAN, other], [f"{other}\n{CLEAN}"], [f"{CLEAN}\n{other}"]):
        assert WORKS not in said(*posts)


@pytest.mark.parametrize(
    "text",
    [
        block("passed: 1; skipped: 154; failed: 0"),
        block("passed: 8; marginal: 0; skipped: 0; failed: 0; complete: yes"),
        block("passed: 105; skipped: 50; failed: 0"),
        block("passed: 120; skipped: 0; failed: 0", profile="full"),
        block("passed: 130; skipped: 5; failed: 0; complete: no"),
        block("passed: 130; skipped: 5; failed: 0; complete: no <-- it froze"),
        block("passed: 130; skipped: 5; failed: 0; (and then the screen went black)"),
        block("passed: 130; marginal: 0; skipped: 5; failed: 0"),
        block("passed: 129; marginal: 1; skipped: 5; failed: 0; complete: yes"),
    ],
)
def test_part_of_a_run_does_not(text):
    assert "passed" in said(text)
    assert WORKS not in said(text)


@pytest.mark.parametrize(
    "whole", [CLEAN.replace("yes", "no"), FIRST_RELEASE.replace("failed: 0", "failed: 0\ncomplete: no"), FAILING]
)
def test_no_cut_makes_a_run_look_clean(whole):
    for end in range(whole.index("\nmode"), len(whole)):
        assert WORKS not in said(CLEAN, whole[:end], "```\nsome log\n```"), whole[:end]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("failed: 9", "failed: 9  <-- new", "9 failed"),
        ("passed:", "here it gets worse\npassed:", "9 failed"),
        ("suite 1", "suite 1 (after the update)", "9 failed"),
        ("failed: 9", "failed: 0 -> 9", "cannot be read"),
        ("rocm-triage-suite 1\n", "", "cannot be read"),
        ("suite 1", "suite 2", "cannot be read"),
    ],
)
def test_an_older_pass_never_stands_in_for_a_newer_block(old, new, words):
    text = said(CLEAN, FAILING.replace(old, new))
    assert (words in text, WORKS in text, "130" in text) == (True, False, False)


def test_marginal_cases_are_not_failures():
    text = said(block("passed: 128; marginal: 2; skipped: 5; failed: 0; complete: yes"))
    assert "2 marginal, 0 failed" in text
    assert "not calibrated" in text


def test_a_miss_of_unknown_size_from_the_first_release_is_not_called_a_failure():
    text = said(block("passed: 129; skipped: 5; failed: 1; layer: library; fail: gemm/fp16/plain-7 wrong 5 of 5"))
    assert "`gemm/fp16/plain-7`: outside its tolerance, 5 of 5" in text
    assert "fail" not in text


@pytest.mark.parametrize("failure", ["conv/fp16/vae crash", "copy/uint8/pinned wrong"])
def test_a_crash_or_a_bad_copy_from_the_first_release_is_one(failure):
    text = said(block(f"passed: 129; skipped: 5; failed: 1; layer: memory; fail: {failure}"))
    assert all(words in text for words in ("1 failed", "The first failure is", f": {failure.split()[1]}"))
