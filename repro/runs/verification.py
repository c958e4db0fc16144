"""Checking a closed issue: a fix is verified only when what failed on one release passes on a later one."""

from dataclasses import replace
from datetime import timedelta

from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.store.runs import add_run, load_run, load_runs, refs_awaiting_verification
from rocm_triage.data.tables.releases import find_release
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Run, RunRequest, Verification
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runs.bisection import newest_after

_ATTEMPTS = 3  # on one release, while the runner fails
_BETWEEN_ATTEMPTS = timedelta(days=1)
_REPEAT = "repeat:"


def request_verification(db: Database, issue: Issue, triage: Triage, settings: PlanSettings) -> Run | None:
    """Record a run on the newest release not yet seen to fail. None while there is nothing new to try."""
    if issue.state != "closed" or not settings.verify_fixes:
        return None
    with transaction(db):
        runs = load_runs(db, issue.ref)
        if any(run.active for run in runs) or not refs_awaiting_verification(db, issue.ref):
            return None
        seen = next(run for run in reversed(runs) if run.is_baseline)
        approved = seen.request.approved_sha256
        triage = triage.approving(approved)
        # An edit voids the approval, however long ago it was given.
        if not seen.plan or approved not in {None, triage.reproducer.sha256 if triage.reproducer else None}:
            return None
        newest = newest_after(seen.plan, seen.jobs[0].release)
        if not newest:
            return None
        if seen.jobs[0].result and seen.jobs[0].result.unwatched:
            return _repeat(db, seen)
        release, stack = newest
        later = runs[runs.index(seen) :]
        attempts = [run for run in later if run.verification and run.verification.release == release]
        if _known_to_fail(later, release) or not _may_try_again(attempts):
            return None
        request = _once_more(seen.request, f"verify:{seen.key}:{release}:{len(attempts)}")
        published = find_release(release) if seen.plan.axis == "rocm" else None
        predates = published and published.date and issue.closed_at and published.date < issue.closed_at.date()
        run = Run(
            request.key,
            issue.ref,
            request,
            now(),
            plan=replace(seen.plan, stack=stack, differences=()),
            verification=Verification(seen.jobs[0], release, final=not predates),
        )
        add_run(db, run)
        return run


def _repeat(db: Database, seen: Run) -> Run | None:
    """Once, for a failure that was not watched: a pass could not be shown to have done the work that failed."""
    request = _once_more(seen.request, f"{_REPEAT}{seen.key}")
    if seen.request.source.startswith(_REPEAT) or load_run(db, request.key):
        return None
    run = Run(request.key, seen.ref, request, now(), plan=seen.plan)
    add_run(db, run)
    return run


def _once_more(request: RunRequest, source: str) -> RunRequest:
    return replace(request, source=source, bisect=False, workarounds=False, automatic=False)


def _known_to_fail(runs: list[Run], release: str) -> bool:
    jobs = (job for run in runs for job in run.jobs if not job.emulated)
    return any(job.release == release and job.comparison in {"fails", "differs"} for job in jobs)


def _may_try_again(attempts: list[Run]) -> bool:
    if not attempts:
        return True
    last = attempts[-1]
    started = sum(run.state != "refused" for run in attempts)
    return started < _ATTEMPTS and last.state != "cancelled" and now() - last.requested_at >= _BETWEEN_ATTEMPTS
