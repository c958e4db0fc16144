"""What a run does after its first job: the newest release, repeats, switches and a bisection, in that order."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace

from rocm_triage.data.errors import TriageError
from rocm_triage.data.types.runs import Bisection, Comparison, Plan, Purpose, Result, Run, Stack
from rocm_triage.data.types.searches import Switch
from rocm_triage.repro.planning.nightlies import build_order, is_nightly, list_nightlies, nightly_stack
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runs import bisection, repeats, workarounds

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class NextJob:
    purpose: Purpose
    release: str
    stack: Stack
    switch: Switch | None = None


@dataclass(frozen=True)
class End:
    notes: tuple[str, ...] = ()  # why it did less than was asked
    bisection: Bisection | None = None


def next_step(run: Run, plan: Plan, settings: PlanSettings) -> NextJob | End | Run:
    """A Run has learned which nightlies there are. That is stored first, so that every later pass decides the same."""
    first = run.jobs[0]
    result = first.result or Result("runner-error")
    if run.verification or not result.failed:
        is_void = result.outcome in {"runner-error", "no-hardware"}
        return _no_search(run, "the first job gave no result" if is_void else "no failure was seen")
    if not result.built:
        return _no_search(run, "other releases cannot be built on this runner")
    if first.emulated:
        return _no_search(run, "the GPU was emulated")
    if len(run.jobs) == 1 and settings.try_newest and (newest := bisection.newest_after(plan, first.release)):
        return NextJob("newest", *newest)

    can_switch = first.on_gpu and bool(workarounds.fitting_switches(plan, result)) if run.request.workarounds else False
    why_not = "no known switch fits this failure" if first.on_gpu else "the failure was seen without a GPU"
    notes = (f"there was no search for a workaround, because {why_not}",) if run.request.workarounds else ()
    notes = () if can_switch else notes
    if not (can_switch or run.request.bisect):
        return End(notes)
    match repeats.of_the_failure(run):
        case "undecided":
            return NextJob("repeat", first.release, first.stack)
        case "contradicted":
            return _no_search(run, "the failure is flaky")
        case "unanswered":
            return _no_search(run, "the repeats of the failure gave no answer")
    if can_switch and (switch := workarounds.next_switch(run, plan, result)):
        return NextJob("workaround", first.release, first.stack, switch)
    step = _bisect(run, plan, settings) if run.request.bisect else End()
    return replace(step, notes=(*notes, *step.notes)) if isinstance(step, End) else step


def _no_search(run: Run, why: str) -> End:
    asked = {"bisection": run.request.bisect, "search for a workaround": run.request.workarounds}
    searches = " and no ".join(name for name, is_asked in asked.items() if is_asked)
    return End((f"there was no {searches}, because {why}",) if searches else ())


def _bisect(run: Run, plan: Plan, settings: PlanSettings) -> NextJob | End | Run:
    """From a nightly it goes back through the nightlies. From a release, it turns to them at the end."""
    reported = run.jobs[0].release
    may_list = plan.axis == "rocm" and run.nightlies is None
    if may_list and is_nightly(reported):
        return _with_nightlies(run, plan, None, reported)
    probes = [job for job in run.jobs if job.purpose == "bisect"]
    seen: dict[str, Comparison] = {job.release: job.comparison or "untested" for job in probes}
    builds = _builds(run, plan, seen)
    seen = {build: comparison for build, comparison in seen.items() if build in builds}
    while build := bisection.next_probe(builds, seen, plan.last_good):
        nightly = next((each for each in run.nightlies or () if each.version == build), None)
        stack = nightly_stack(plan, nightly) if nightly else bisection.stack_for(plan, build)
        if stack is None:
            seen[build] = "untested"
        elif len(probes) < settings.bisect_steps:
            return NextJob("bisect", build, stack)
        else:
            break
    found = bisection.conclude(builds, seen)
    if may_list and found.last_good and not build:
        return _with_nightlies(run, plan, found.last_good, found.first_bad)
    notes = [f"the bisection stopped at its limit of {settings.bisect_steps} builds"] if build else []
    notes += ["the index of nightlies could not be read, so only releases were tried"] if run.index_failed else []
    return _confirm(run, found, tuple(notes))


def _with_nightlies(run: Run, plan: Plan, after: str | None, before: str) -> Run:
    first = run.jobs[0].result
    torch = plan.stack.torch or (first.versions.get("torch") if first else None)
    try:
        return replace(run, nightlies=list_nightlies(plan, after, before, torch))
    except TriageError as error:
        log.warning("run %s of %s cannot list the nightlies: %s", run.key, run.ref, error)
        return replace(run, nightlies=(), index_failed=True)


def _builds(run: Run, plan: Plan, seen: Mapping[str, Comparison]) -> list[str]:
    """Oldest first. The last one fails."""
    reported = run.jobs[0].release
    nightlies = [each.version for each in run.nightlies or ()]
    if not is_nightly(reported):
        return [*sorted([*bisection.older_releases(plan, reported), *nightlies], key=build_order), reported]
    # A release lies on a branch of its own, so it is tried only when no nightly passes.
    builds = [*nightlies, reported]
    found = bisection.conclude(builds, seen)
    if found.last_good or bisection.next_probe(builds, seen):
        return builds
    return [*bisection.older_releases(plan, builds[0]), *builds[: builds.index(found.first_bad) + 1]]


def _confirm(run: Run, found: Bisection, notes: tuple[str, ...]) -> NextJob | End:
    ends: dict[str, Comparison] = {found.last_good: "passes", found.first_bad: "fails"} if found.last_good else {}
    for build, expected in ends.items():
        name = run.release_name(build)
        match repeats.of_an_end(run, build, expected):
            case "undecided":
                return NextJob("confirm", build, next(job.stack for job in run.jobs if job.release == build))
            case "contradicted":
                return End((*notes, "the bisection names no range, because the failure is flaky"))
            case "unanswered":
                return End((*notes, f"the bisection names no range, because {name} gave no answer when run again"))
    return End(notes, found)
