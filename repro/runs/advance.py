"""Moves runs on. Every change is stored before the next is made, so a kill at any point loses nothing."""

import logging
import sqlite3
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal

from sqlite_utils import Database

from rocm_triage.data.errors import TriageError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.runs import keys_with_work, load_run, update_run
from rocm_triage.data.times import now
from rocm_triage.data.types.runs import Comparison, Experiment, Result, Run, Stack, Step
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs import bisection, steps
from rocm_triage.repro.runs.judge import compare

log = logging.getLogger(__name__)

_GIVE_UP_REMOVING = timedelta(hours=1)  # by then the job has met its own time limits, or its runner is gone


def advance_runs(db: Database, fleet: Fleet, settings: PlanSettings, ref: str | None = None) -> set[str]:
    """Take every run as far as it goes without waiting. Gives the refs that now have something new to show."""
    changed = set()
    for key in keys_with_work(db, ref):
        before = load_run(db, key)
        after = before and _advance(db, before, fleet, settings)
        if before and after and _shown(after) != _shown(before):
            changed.add(after.ref)
    return changed


def _advance(db: Database, run: Run, fleet: Fleet, settings: PlanSettings) -> Run | None:
    while (moved := _remove_jobs(run, fleet)) != run or (moved := _move_safely(run, fleet, settings)) != run:
        with transaction(db):
            saved = update_run(db, moved)
        if saved is None:
            return _after_conflict(db, moved, fleet)
        was_out, run = _is_out(run), saved
        if was_out and _is_out(run):
            break  # one poll a pass
    return run


def _is_out(run: Run) -> bool:
    return bool(run.steps) and run.steps[-1].state in {"queued", "running"}


def _after_conflict(db: Database, ours: Run, fleet: Fleet) -> Run | None:
    """Another writer came first. If it ended the run, or the issue is gone, a job just submitted has no owner."""
    theirs = load_run(db, ours.key)
    owned = {step.key for step in theirs.steps if not step.removed} if theirs else set()
    for step in ours.steps:
        if step.state == "queued" and step.key not in owned:
            _remove(step, fleet)
    return theirs


def _shown(run: Run) -> object:
    return run.state, run.detail, [replace(step, progress="", lost_at=None, removed=False) for step in run.steps]


def _remove_jobs(run: Run, fleet: Fleet) -> Run:
    def removed(step: Step) -> Step:
        if step.removed or not step.ended_at:
            return step
        return replace(step, removed=_remove(step, fleet) or now() - step.ended_at > _GIVE_UP_REMOVING)

    return replace(run, steps=tuple(map(removed, run.steps)))


def _remove(step: Step, fleet: Fleet) -> bool:
    try:
        fleet.runner(step.runner).cancel(step.key)
    except Exception as error:
        log.warning("cannot remove job %s from runner %s: %s", step.key, step.runner, error)
        return False
    return True


def _move_safely(run: Run, fleet: Fleet, settings: PlanSettings) -> Run:
    """Whatever goes wrong with one run ends that run, in a state that says so, and spares the others."""
    if not run.active or not run.experiment:
        return run
    try:
        return _move(run, run.experiment, fleet, settings, now())
    except sqlite3.Error:
        raise
    except (TriageError, OSError) as error:
        log.warning("run %s of %s failed: %s", run.key, run.ref, error)
        detail = str(error)
    except Exception as error:
        log.exception("run %s of %s failed", run.key, run.ref)
        detail = f"rocm-triage failed with {type(error).__name__}; its log has the details"
    ended = tuple(step if step.state == "ended" else steps.fail(step, detail, now()) for step in run.steps)
    problem = detail if ended == run.steps else ""  # otherwise the job's result says it
    return _finish(replace(run, steps=ended, outcome=run.outcome or "runner-error", error=problem), now())


def _move(run: Run, experiment: Experiment, fleet: Fleet, settings: PlanSettings, at: datetime) -> Run:
    if run.stop_reason:
        ended = tuple(step if step.state == "ended" else steps.end(step, None, at) for step in run.steps)
        stopped = _finish(replace(run, steps=ended), at, run.stop_reason)
        return stopped if run.outcome else replace(stopped, state="cancelled")
    if not run.steps:
        return _begin(run, experiment, fleet, at)
    step = run.steps[-1]
    if step.state == "ended":
        return _continue(run, experiment, settings, at)

    first = (run.verification.baseline if run.verification else run.steps[0]).result
    job = steps.job_of(experiment, step, first)
    step = steps.follow(step, job, experiment, fleet.runner(step.runner), settings, at)
    if step.result and step.result.detail:
        log.warning("job %s of %s on runner %s: %s", step.key, run.ref, step.runner, step.result.detail)
    if step.result and first:
        step = replace(step, comparison=compare(first, step.result))
    return replace(
        run,
        steps=(*run.steps[:-1], step),
        state="running" if step.state in {"running", "ended"} else run.state,
        outcome=run.outcome or (step.result.outcome if step.result else None),
    )


def _begin(run: Run, experiment: Experiment, fleet: Fleet, at: datetime) -> Run:
    if fleet.is_empty:
        return replace(_finish(run, at, "this bot is not set up to start runs"), state="refused", experiment=None)
    gfx = experiment.wanted.gfx
    placement = fleet.choose(gfx)
    # Passing without the GPU would prove nothing about a failure that was seen on it.
    if not placement or (run.verification and run.verification.baseline.on_gpu and not placement.on_gpu):
        return _finish(replace(run, outcome="no-hardware"), at)
    if run.verification and not placement.sandboxed:
        return _finish(replace(run, outcome="runner-error"), at, "no runner can build the environment")
    purpose: Literal["verify", "reported"] = "verify" if run.verification else "reported"
    stack = experiment.stack
    release = (stack.triton if experiment.axis == "triton" else stack.rocm) or experiment.wanted.rocm
    if run.verification:
        release = run.verification.release
    step = Step(
        f"{run.key}-0", purpose, release, stack, placement.runner_name, placement.on_gpu, placement.sandboxed, at
    )
    return replace(run, steps=(step,))


def _continue(run: Run, experiment: Experiment, settings: PlanSettings, at: datetime) -> Run:
    first = run.steps[0]
    result = first.result or Result("runner-error")
    if run.verification or not (result.failed and result.built):
        why = "other releases cannot be built on this runner" if result.failed else "no failure was seen"
        return _finish(run, at, f"there was no bisection, because {why}" if run.request.bisect else "")
    if len(run.steps) == 1 and settings.try_newest and (newest := bisection.newest_after(experiment, first.release)):
        return _add_step(run, "newest", *newest, at)
    return _bisect(run, experiment, settings, at) if run.request.bisect else _finish(run, at)


def _bisect(run: Run, experiment: Experiment, settings: PlanSettings, at: datetime) -> Run:
    first = run.steps[0]
    releases = [*bisection.older_releases(experiment, first.release), first.release]
    probes = [step for step in run.steps if step.purpose == "bisect"]
    seen: dict[str, Comparison] = {step.release: step.comparison or "untested" for step in probes}
    while release := bisection.next_probe(releases, seen, experiment.last_good):
        stack = bisection.stack_for(experiment, release)
        if stack is None:
            seen[release] = "untested"
        elif len(probes) < settings.bisect_steps:
            return _add_step(run, "bisect", release, stack, at)
        else:
            break
    detail = f"the bisection stopped at its limit of {settings.bisect_steps} jobs" if release else ""
    return _finish(replace(run, bisection=bisection.conclude(releases, seen)), at, detail)


def _add_step(run: Run, purpose: Literal["newest", "bisect"], release: str, stack: Stack, at: datetime) -> Run:
    """On the first job's runner, so that only the release changes."""
    first = run.steps[0]
    step = Step(f"{run.key}-{len(run.steps)}", purpose, release, stack, first.runner, first.on_gpu, first.sandboxed, at)
    return replace(run, steps=(*run.steps, step))


def _finish(run: Run, at: datetime, detail: str = "") -> Run:
    return replace(run, state="finished", finished_at=at, detail=detail)
