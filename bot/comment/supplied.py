"""The suite as the reporter runs it on their own machine: the invitation, and the block that they paste back."""

from rocm_triage.bot.markdown import code
from rocm_triage.classifiers.snippets.suite_block import (
    FailedCase,
    SuiteBlock,
    count_suite_blocks,
    read_suite_block,
    shows_suite_failure,
)
from rocm_triage.data.types.issues import Issue

MOST_FAILURES = 5
_HEADING = "**Suite result (reporter-supplied, not checked):**"
_LAYERS = {
    "setup": "in the set-up, before any kernel runs",
    "memory": "in copying or allocating memory",
    "launch": "in launching a trivial kernel",
    "library": "in a library that PyTorch calls",
    "triton": "in a Triton kernel",
    "aiter": "in AITER",
}


def invitation(url: str) -> str:
    return (
        f"To see which layer fails on your machine, download the [reference suite]({url}), run the file with the "
        "Python that has your torch (it installs nothing), and paste the block that it prints."
    )


def supplied_result(issue: Issue) -> str:
    """The reporter's newest result, or nothing."""
    posts = [issue.body, *(comment.body for comment in issue.reporter_comments)]
    newest = max((at for at, post in enumerate(posts) if count_suite_blocks(post)), default=None)
    if newest is None:
        return ""
    later = "\n".join(["", *posts[newest + 1 :]])
    if not (block := read_suite_block(posts[newest], later)):
        return f"{_HEADING} the newest block cannot be read. Please paste it whole, as the suite printed it."
    target = f" {code(block.gfx)}" if block.gfx else ""
    place = {"gpu": f"on the GPU{target}", "cpu": "on the CPU", "compile": f"compiled only{target and ' for' + target}"}
    sentences = [
        f"{_HEADING} {_counts(block)}, {place[block.mode]}.",
        "That is the worst of the blocks in one post." if count_suite_blocks(posts[newest]) > 1 else "",
        "" if block.complete else "The run did not finish.",
        f"The GPU is presented as {code(block.reported_gfx)}." if block.reported_gfx else "",
        _first_failure(block) if block.failed else _without_failures(block, posts),
        "Marginal cases narrowly missed a tolerance that is not calibrated for this GPU, which shows no fault."
        if block.marginal
        else "",
        "This version of the suite does not tell a wrong result from a narrow miss of an uncalibrated tolerance."
        if _may_be_marginal(block)
        else "",
    ]
    return "\n".join([" ".join(filter(None, sentences)), "", *map(_line, block.failures[:MOST_FAILURES])]).strip()


def _may_be_marginal(block: SuiteBlock) -> bool:
    """Whether a case that is counted as failed, listed or not, may only have missed its tolerance narrowly."""
    certain = sum(case.status != "inexact" for case in block.failures)
    return block.mode == "gpu" and block.marginal is None and certain < block.failed


def _counts(block: SuiteBlock) -> str:
    marginal = f"{block.marginal} marginal, " if block.marginal else ""
    failed = "did not pass" if _may_be_marginal(block) else "failed"
    return f"{block.passed} passed, {marginal}{block.failed} {failed} and {block.skipped} were skipped"


def _line(case: FailedCase) -> str:
    status = "outside its tolerance" if case.status == "inexact" else case.status
    return f"- {code(case.id)}: {status}" + (f", {case.failures} of {case.attempts} tries" if case.attempts else "")


def _first_failure(block: SuiteBlock) -> str:
    if not block.layer:
        return ""
    is_certain = not _may_be_marginal(block) or (block.failures and block.failures[0].status != "inexact")
    return f"The first {'failure' if is_certain else 'case that did not pass'} is {_LAYERS[block.layer]}."


def _without_failures(block: SuiteBlock, posts: list[str]) -> str:
    if block.mode != "gpu":
        return "That says nothing about the GPU."
    if block.marginal or not block.complete:
        return ""
    if any(map(shows_suite_failure, posts)):
        return "Another result in this thread has failures, so nothing follows from this one."
    if not block.intact:
        return "The block is cut off or was edited, so nothing follows from it."
    if not block.covers_the_stack:
        return "Too little of the suite ran to say anything about the stack."
    return "The basic stack works there, which says nothing against the report."
