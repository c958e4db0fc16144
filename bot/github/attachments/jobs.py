"""The logs of Actions jobs. The token could read private ones, so each repository is checked first."""

from collections.abc import Iterator
from contextlib import contextmanager

from rocm_triage.bot.github.attachments.download import Downloader, Unread
from rocm_triage.bot.github.attachments.links import Link
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Gone, NotFound, Refused
from rocm_triage.classifiers.text.logs import failing_step
from rocm_triage.data.errors import TriageError

MOST_JOBS = 2  # of a run
_MOST_PAGES = 5  # of a run's jobs
_HIDDEN = "it is gone, or not public"  # one wording, which does not tell that a private repository exists


def check_repository(github: GitHub, repo: str, in_repo: str) -> None:
    """A log stays in its own repository, unless that is public."""
    if repo.lower() == in_repo.lower():
        return
    with _asking():
        try:
            record = github.request("GET", f"/repos/{repo}").data
        except Refused:
            raise Unread(_HIDDEN) from None
    if record.get("private") is not False and record["full_name"].lower() != in_repo.lower():
        raise Unread(_HIDDEN)


def failing_steps(github: GitHub, downloader: Downloader, link: Link) -> list[tuple[str, str]]:
    """The name and the failed step's output of the linked job, or of a run's first failed jobs."""
    found = []
    with _asking():
        for job in [link.job] if link.job else _failed_jobs(github, downloader, link):
            downloader.seconds_left()
            moved = github.request("GET", f"/repos/{link.repo}/actions/jobs/{job}/logs")
            log = downloader.get(moved.headers.get("location", ""), keep_end=True)
            if step := failing_step(log.decode(errors="replace")):
                found.append((f"job {job}", step))
    if not found:
        raise Unread("it shows no failed step", may_pass=not link.job)  # a run may still be under way
    return found


def _failed_jobs(github: GitHub, downloader: Downloader, link: Link) -> list[str]:
    run = f"/repos/{link.repo}/actions/runs/{link.run}" + (f"/attempts/{link.attempt}" if link.attempt else "")
    jobs = []
    for _, page in zip(range(_MOST_PAGES), github.pages(f"{run}/jobs"), strict=False):
        downloader.seconds_left()
        jobs += [job for job in page.data["jobs"] if job["conclusion"] in {"failure", "timed_out"}]
    # The later ones often fail only because an earlier one did.
    return [str(job["id"]) for job in sorted(jobs, key=lambda job: job["completed_at"] or "")[:MOST_JOBS]]


@contextmanager
def _asking() -> Iterator[None]:
    try:
        yield
    except Gone:
        raise Unread("it has expired") from None
    except NotFound:  # also for a job that has not ended
        raise Unread("GitHub has no log of it", may_pass=True) from None
    except TriageError:
        raise Unread("GitHub did not give it to the bot", may_pass=True) from None
