"""One job's life: submitted, followed, judged and removed. Each function moves it on once, without waiting."""

import math
from dataclasses import replace
from datetime import datetime, timedelta

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.runs import Job, Outcome, Plan, Result
from rocm_triage.repro.inside.spec import Spec
from rocm_triage.repro.planning.nightlies import is_nightly
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.bundle import spec_for
from rocm_triage.repro.runners.job import JobResult, Runner, RunnerError
from rocm_triage.repro.runs.emulation import emulated_spec, without_hangs
from rocm_triage.repro.runs.judge import judge


def follow(job: Job, plan: Plan, first: Result | None, runner: Runner, settings: PlanSettings, at: datetime) -> Job:
    """`first` is the result that a later job is compared with."""
    try:
        if job.state == "new":
            if not (plan.gfx in runner.emulates if job.emulated else runner.can_run(plan.gfx if job.on_gpu else None)):
                raise RunnerError(f"the runner {job.runner} has no {plan.gfx if job.on_gpu else 'no-GPU checks'}")
            runner.submit(_spec(job, plan, first))
            return replace(job, state="queued", lost_at=None)
        status = runner.poll(job.key)
    except RunnerError as error:
        return _lost(job, str(error), settings, at) if error.temporary else give_up(job, str(error), at)
    job = replace(job, url=status.url or job.url, progress=status.detail[:200])
    if status.result:
        return _judged(job, status.result, plan, at)
    if status.state == "unknown":
        return _lost(job, "the runner no longer knows the job", settings, at)
    if status.state in {"broken", "cancelled"}:
        return give_up(job, status.detail or f"the runner says that the job is {status.state}", at)
    if status.state == "running":
        started_at = job.started_at or at
        # The runner's own limits end the job first; this is for one that has stopped keeping them.
        minutes = settings.run_minutes or math.ceil(runner.job_seconds / 60)
        if at - started_at > timedelta(minutes=minutes):
            return give_up(job, f"the job did not end within {minutes:g} minutes", at)
        return replace(job, state="running", started_at=started_at, lost_at=None)
    if at - job.created_at > timedelta(minutes=settings.queue_minutes):
        why = f"the job did not start within {settings.queue_minutes:g} minutes"
        outcome: Outcome = "no-hardware" if job.on_gpu else "runner-error"
        return end(job, Result(outcome, f"{why} ({status.detail})" if status.detail else why), at)
    return replace(job, state="queued", started_at=None, lost_at=None)


def end(job: Job, result: Result | None, at: datetime) -> Job:
    return replace(job, state="ended", result=result, ended_at=at, lost_at=None)


def give_up(job: Job, detail: str, at: datetime) -> Job:
    return end(job, Result("runner-error", detail[-2000:]), at)


def _spec(job: Job, plan: Plan, first: Result | None) -> Spec:
    """A later job repeats only what failed in `first`."""
    ops = {failure.op for failure in first.telling} if first else {None, *plan.cases}
    cases = tuple(op for op in plan.cases if op in ops)
    reproducer = plan.reproducer if job.sandboxed and None in ops else None
    variables = {**plan.variables, **(job.switch.variables if job.switch else {})}
    plan = replace(plan, stack=job.stack, cases=cases, reproducer=reproducer, variables=variables)
    spec = spec_for(plan, job.key, on_gpu=job.on_gpu)
    return emulated_spec(spec, plan) if job.emulated else spec


def _judged(job: Job, ran: JobResult, plan: Plan, at: datetime) -> Job:
    # Another copy of Triton, earlier on Python's path, would make every release look the same.
    found = ran.versions.get("triton")
    if job.sandboxed and job.stack.triton and found and version_key(found) != version_key(job.stack.triton):
        return give_up(job, f"Triton {job.stack.triton} was installed, but the job found {found}", at)
    found = ran.versions.get("rocm", "")
    if job.purpose == "bisect" and is_nightly(found) and is_nightly(job.stack.rocm) and found != job.stack.rocm:
        return give_up(job, f"ROCm {job.stack.rocm} was installed, but the job found {found}", at)
    result = judge(plan, without_hangs(ran) if job.emulated else ran, on_gpu=job.on_gpu)
    return end(job, replace(result, pins=ran.pins), at)


def _lost(job: Job, detail: str, settings: PlanSettings, at: datetime) -> Job:
    """A scheduler may restart, or list a new job late, so silence is borne for a while."""
    lost_at = job.lost_at or at
    if at - lost_at >= timedelta(minutes=settings.silence_minutes):
        return give_up(job, detail, at)
    return replace(job, lost_at=lost_at)
