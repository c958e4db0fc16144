"""Running the same thing again. A failure that comes and goes would make any release or any switch look like a cure."""

from collections.abc import Iterable
from typing import Literal

from rocm_triage.data.types.runs import Comparison, Job, Run

Standing = Literal["undecided", "holds", "contradicted", "unanswered"]

_PATIENCE = 2  # jobs that give no answer
_OF_THE_FAILURE = 2
# A pass can be luck, and a failure with the same error cannot.
_OF_THE_GOOD_END, _OF_THE_BAD_END = 2, 1


def standing(jobs: Iterable[Job], expected: Comparison, times: int) -> Standing:
    """Whether the jobs that have ended gave the expected answer that many times, and no other."""
    seen = [job.comparison or "untested" for job in jobs if job.result]
    if set(seen) - {expected, "untested"}:
        return "contradicted"
    if seen.count(expected) >= times:
        return "holds"
    return "unanswered" if seen.count("untested") >= _PATIENCE else "undecided"


def of_the_failure(run: Run) -> Standing:
    return standing((job for job in run.jobs if job.purpose == "repeat"), "fails", _OF_THE_FAILURE)


def of_an_end(run: Run, release: str, expected: Comparison) -> Standing:
    again = (job for job in run.jobs if job.purpose == "confirm" and job.release == release)
    return standing(again, expected, _OF_THE_GOOD_END if expected == "passes" else _OF_THE_BAD_END)
