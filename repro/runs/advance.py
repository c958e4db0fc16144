"""Moves runs on. Every change is stored before the next is made, so a kill at any point loses nothing."""

import logging
import sqlite3
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.data.errors import TriageError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.answers import forget_found_answer, save_found_answer
from rocm_triage.data.store.runs import keys_with_work, load_run, update_run
from rocm_triage.data.times import now
from rocm_triage.data.types.runs import Job, Plan, Run
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs import jobs, search, workarounds
from rocm_triage.repro.runs.emulation import emulating_runner
from rocm_triage.repro.runs.judge import compare

log = logging.getLogger(__name__)

_GIVE_UP_REMOVING = timedelta(hours=1)  # by then the job has met its own time limits, or its runner is gone


def advance_runs(
    db: Database,
    fleet: Fleet,
    settings: PlanSettings,
    ref: str | None = None,
    on_news: Callable[[str], None] = lambda _: None,
) -> set[str]:
    """Take every run as far as it goes without waiting. Gives the refs that have something new to show.

    `on_news` gets each within the transaction that stores the change, so no crash can come between the two.
    """
    changed = set()
    for key in keys_with_work(db, ref):
        run = load_run(db, key)
        while run and (moved := _next_state(run, fleet, settings)) != run:
            with transaction(db):
                saved = update_run(db, moved)
                if saved and run.active and not saved.active:
                    _keep_answer(db, saved)
                if saved and _shown(saved) != _shown(run):
                    on_news(run.ref)
                    changed.add(run.ref)
            if saved is None:
                _remove_orphans(db, moved, fleet)
            elif _is_out(run) and _is_out(saved):
                break  # one poll a pass
            run = saved
    return changed


def _next_state(run: Run, fleet: Fleet, settings: PlanSettings) -> Run:
    tidied = _remove_jobs(run, fleet)
    return tidied if tidied != run else _move_safely(run, fleet, settings)


def _is_out(run: Run) -> bool:
    return bool(run.jobs) and run.jobs[-1].state in {"queued", "running"}


def _remove_orphans(db: Database, ours: Run, fleet: Fleet) -> None:
    """Another writer came first. If it ended the run, or the issue is gone, a job just submitted has no owner."""
    theirs = load_run(db, ours.key)
    owned = {job.key for job in theirs.jobs if not job.removed} if theirs else set()
    for job in ours.jobs:
        if job.state == "queued" and job.key not in owned:
            _remove(job, fleet)


def _shown(run: Run) -> object:
    return run.state, run.detail, [replace(job, progress="", lost_at=None, removed=False) for job in run.jobs]


def _remove_jobs(run: Run, fleet: Fleet) -> Run:
    def removed(job: Job) -> Job:
        if job.removed or not job.ended_at:
            return job
        return replace(job, removed=_remove(job, fleet) or now() - job.ended_at > _GIVE_UP_REMOVING)

    return replace(run, jobs=tuple(map(removed, run.jobs)))


def _remove(job: Job, fleet: Fleet) -> bool:
    try:
        fleet.runner(job.runner).cancel(job.key)
    except Exception as error:
        log.warning("cannot remove job %s from runner %s: %s", job.key, job.runner, error)
        return False
    return True


def _move_safely(run: Run, fleet: Fleet, settings: PlanSettings) -> Run:
    """Whatever goes wrong with one run ends that run, in a state that says so, and spares the others."""
    if not run.active or not run.plan:
        return run
    try:
        return _move(run, run.plan, fleet, settings, now())
    except sqlite3.Error:
        raise
    except (TriageError, OSError) as error:
        log.warning("run %s of %s failed: %s", run.key, run.ref, error)
        detail = str(error)
    except Exception as error:
        log.exception("run %s of %s failed", run.key, run.ref)
        detail = f"rocm-triage failed with {type(error).__name__}; its log has the details"
    ended = tuple(job if job.state == "ended" else jobs.give_up(job, detail, now()) for job in run.jobs)
    problem = detail if ended == run.jobs else ""  # otherwise the job's result says it
    return _finish(replace(run, jobs=ended, outcome=run.outcome or "runner-error", error=problem), now())


def _move(run: Run, plan: Plan, fleet: Fleet, settings: PlanSettings, at: datetime) -> Run:
    if run.stop_reason:
        ended = tuple(job if job.state == "ended" else jobs.end(job, None, at) for job in run.jobs)
        stopped = _finish(replace(run, jobs=ended), at, run.stop_reason)
        return stopped if run.outcome else replace(stopped, state="cancelled")
    if not run.jobs:
        return _begin(run, plan, fleet, at)
    job = run.jobs[-1]
    if job.state == "ended":
        return _continue(run, plan, settings, at)

    first = (run.verification.baseline if run.verification else run.jobs[0]).result
    job = jobs.follow(job, plan, first, fleet.runner(job.runner), settings, at)
    if job.result and job.result.detail:
        log.warning("job %s of %s on runner %s: %s", job.key, run.ref, job.runner, job.result.detail)
    if job.result and first:
        job = replace(job, comparison=compare(first, job.result))
    return replace(
        run,
        jobs=(*run.jobs[:-1], job),
        state="running" if job.state in {"running", "ended"} else run.state,
        outcome=run.outcome or (job.result.outcome if job.result else None),
    )


def _begin(run: Run, plan: Plan, fleet: Fleet, at: datetime) -> Run:
    if fleet.is_empty:
        return replace(_finish(run, at, "this bot is not set up to start runs"), state="refused", plan=None)
    placement, check = fleet.choose_for(plan), run.verification
    if emulator := None if check else emulating_runner(fleet, plan):
        job = Job(f"{run.key}-0", "reported", plan.stack.rocm, plan.stack, emulator, False, True, at, emulated=True)
        return replace(run, jobs=(job,))
    # Passing without the GPU would prove nothing about a failure that was seen on it.
    if not placement or (check and check.baseline.on_gpu and not placement.on_gpu):
        return _finish(replace(run, outcome="no-hardware"), at)
    sandboxed = fleet.runner(placement.runner_name).sandboxed
    if check and not sandboxed:
        return _finish(replace(run, outcome="runner-error"), at, "no runner can build the environment")
    release = check.release if check else plan.stack.triton or plan.stack.rocm or plan.rocm
    job = Job(f"{run.key}-0", "verify" if check else "reported", release, plan.stack, *placement, sandboxed, at)
    return replace(run, jobs=(job,))


def _continue(run: Run, plan: Plan, settings: PlanSettings, at: datetime) -> Run:
    step = search.next_step(run, plan, settings)
    if isinstance(step, search.End):
        return _finish(replace(run, bisection=step.bisection), at, "; ".join(step.notes))
    if isinstance(step, Run):
        return step
    # On the first job's runner, so that only the release or the switch changes.
    key, first = f"{run.key}-{len(run.jobs)}", run.jobs[0]
    job = Job(key, step.purpose, step.release, step.stack, first.runner, first.on_gpu, first.sandboxed, at)
    return replace(run, jobs=(*run.jobs, replace(job, switch=step.switch)))


def _keep_answer(db: Database, run: Run) -> None:
    """What passed with a switch may have been luck, if the failure proves to be flaky."""
    if run.flaky_on:
        forget_found_answer(db, run.ref)
    elif answer := workarounds.as_answer(run):
        save_found_answer(db, run.ref, answer, run.finished_at or now())


def _finish(run: Run, at: datetime, detail: str = "") -> Run:
    return replace(run, state="finished", finished_at=at, detail=detail)
