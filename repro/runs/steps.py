"""One job's life: submitted, followed, judged and removed. Each function moves it on once, without waiting."""

import math
from dataclasses import replace
from datetime import datetime, timedelta

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.runs import Experiment, Outcome, Result, Step
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.job import Job, JobResult, Recipe, Runner, RunnerError
from rocm_triage.repro.runs.judge import judge


def job_of(experiment: Experiment, step: Step, first: Result | None) -> Job:
    """A later step repeats only what failed in `first`."""
    ops = {failure.op for failure in first.telling} if first else {None, *experiment.cases}
    return Job(
        step.key,
        Recipe(step.stack.image, step.stack.setup),
        experiment.wanted.gfx,
        step.on_gpu,
        tuple(op for op in experiment.cases if op in ops),
        experiment.variables,
        experiment.reproducer if step.sandboxed and None in ops else None,
    )


def follow(step: Step, job: Job, experiment: Experiment, runner: Runner, settings: PlanSettings, at: datetime) -> Step:
    try:
        if step.state == "new":
            runner.submit(job)
            return replace(step, state="queued", lost_at=None)
        status = runner.poll(step.key)
        step = replace(step, url=status.url or step.url, progress=status.detail[:200])
        if status.state == "done":
            return _judged(step, runner.fetch(step.key), experiment, at)
    except RunnerError as error:
        return _lost(step, str(error), settings, at) if error.temporary else fail(step, str(error), at)
    if status.state == "unknown":
        return _lost(step, "the runner no longer knows the job", settings, at)
    if status.state in {"failed", "cancelled"}:
        return fail(step, status.detail or f"the runner says that the job has {status.state}", at)
    if status.state == "running":
        started_at = step.started_at or at
        # The runner's own limits end the job first; this is for one that has stopped keeping them.
        minutes = settings.run_minutes or math.ceil(runner.job_seconds / 60)
        if at - started_at > timedelta(minutes=minutes):
            return fail(step, f"the job did not end within {minutes:g} minutes", at)
        return replace(step, state="running", started_at=started_at, lost_at=None)
    if at - step.created_at > timedelta(minutes=settings.queue_minutes):
        why = f"the job did not start within {settings.queue_minutes:g} minutes"
        outcome: Outcome = "no-hardware" if step.on_gpu else "runner-error"
        return end(step, Result(outcome, f"{why} ({status.detail})" if status.detail else why), at)
    return replace(step, state="queued", started_at=None, lost_at=None)


def end(step: Step, result: Result | None, at: datetime) -> Step:
    return replace(step, state="ended", result=result, ended_at=at, lost_at=None)


def fail(step: Step, detail: str, at: datetime) -> Step:
    return end(step, Result("runner-error", detail[-2000:]), at)


def _judged(step: Step, fetched: JobResult, experiment: Experiment, at: datetime) -> Step:
    # Another copy of Triton, earlier on Python's path, would make every release look the same.
    found = fetched.versions.get("triton")
    if step.sandboxed and step.stack.triton and found and version_key(found) != version_key(step.stack.triton):
        return fail(step, f"Triton {step.stack.triton} was installed, but the job found {found}", at)
    return end(step, judge(experiment, fetched, on_gpu=step.on_gpu), at)


def _lost(step: Step, detail: str, settings: PlanSettings, at: datetime) -> Step:
    """A scheduler may restart, or list a new job late, so silence is borne for a while."""
    lost_at = step.lost_at or at
    if at - lost_at >= timedelta(minutes=settings.silence_minutes):
        return fail(step, detail, at)
    return replace(step, lost_at=lost_at)
