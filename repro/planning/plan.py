"""An issue in, the closest real environment out."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from rocm_triage.data.tables.releases import find_release, newest_release
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Needs, Plan
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.planning.cases import choose_cases
from rocm_triage.repro.planning.compiling import plan_build
from rocm_triage.repro.planning.differences import NOT_LINUX, framework_name, list_differences, missing_software
from rocm_triage.repro.planning.own_image import own_image
from rocm_triage.repro.planning.replay import NoRelease, plan_replay
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.stacks import closest_stack, is_exact
from rocm_triage.repro.planning.supplies import ONE_GPU, with_sources
from rocm_triage.repro.planning.wanted import (
    Refusal,
    carried_variables,
    choose_gfx,
    choose_rocm,
    read_wanted,
    safe_version,
)
from rocm_triage.repro.runners.bundle import spec_for

_ASK = {
    "gpu": "the GPU (the output of `rocminfo | grep gfx`)",
    "rocm": "the ROCm release (the output of `cat /opt/rocm/.info/version` or `pip show rocm torch`)",
}
_BEFORE_RUN_TIME = {
    "install-failure": "it is an installation that fails, and the report shows no failing install of ROCm's libraries"
    " with pip, uv, apt, dnf or zypper",
    "build-failure": "it is a build that fails, and the report does not hold the whole of its source, with the error",
}


@dataclass(frozen=True)
class NoPlan:
    gfx: str | None
    rocm: str | None
    reason: str  # trusted Markdown
    ask: tuple[str, ...] = ()  # "gpu", "rocm"
    needs: Needs = "gpu"


def plan_json(ref: str, plan: Plan | NoPlan) -> dict[str, Any]:
    ready, lacking = (plan, None) if isinstance(plan, Plan) else (None, plan)
    return {
        "ref": ref,
        "status": "ready" if not lacking else "incomplete" if lacking.ask else "not-applicable",
        "reason": lacking and lacking.reason,
        "ask": list(lacking.ask if lacking else ()),
        "needs": plan.needs,
        "gfx": plan.gfx or None,
        "rocm": plan.rocm or None,
        "planned_rocm": ready and (ready.stack.rocm or None),
        "image": ready and ready.stack.image,
        "exact": bool(ready and ready.exact),
        "differences": list(ready.differences if ready else ()),
        "containerfile": ready and spec_for(ready).containerfile,
        "cases": list(ready.cases if ready else ()),
        "lacking": ready and ready.lacking,
        "variables": dict(ready.variables if ready else {}),
    }


def make_plan(
    issue: Issue,
    triage: Triage,
    settings: PlanSettings,
    *,
    gpu: str | None = None,
    rocm: str | None = None,
    insist: bool = False,
) -> Plan | NoPlan:
    """`gpu` and `rocm` replace the reported ones. With either, or `insist`, a person has overruled the labels."""
    environment = triage.environment
    gfx = choose_gfx(environment, gpu)
    release, nightly = choose_rocm(environment, rocm)
    overruled = bool(insist or gpu or rocm)
    is_early = triage.symptom.label in _BEFORE_RUN_TIME
    if overruled or _is_a_failure(triage):
        try:
            if early := _without_gpu(issue, triage, settings, gfx, release, nightly, gpu=gpu, rocm=rocm):
                return early
        except NoRelease:
            return NoPlan(gfx, release, f"the report does not give {_ASK['rocm']}", ("rocm",), "cpu")
        except Refusal as refusal:
            if is_early or not triage.install:  # otherwise the labels say that a GPU may show it
                return NoPlan(gfx, release, str(refusal), needs="cpu")
    if not overruled and (reason := _nothing_to_run(triage)):
        return NoPlan(gfx, release, reason, needs="cpu" if is_early else "gpu")
    if not gfx or not release:
        ask = tuple(name for name, known in (("gpu", gfx), ("rocm", release)) if not known)
        reason = f"the report does not give {' or '.join(_ASK[name] for name in ask)}"
        return NoPlan(gfx, release, reason, ask)

    wanted = read_wanted(issue, triage, gfx, release, nightly)
    named = own_image(environment, wanted, settings)
    own, unusable = (None, f"the reporter's image {named}") if isinstance(named, str) else (named, None)
    stack = closest_stack(wanted, own)
    if not stack:
        what = f"image with {framework_name(wanted.framework)}" if wanted.needs_framework else "image or wheel"
        reason = f"no {what} that the suite can run in is known for ROCm {release} on {gfx}"
        return NoPlan(gfx, release, reason)
    if own and stack.image != own.name:
        own, unusable = None, "the suite cannot run in the reporter's image"

    cases = choose_cases(issue, triage)
    other_gpu = bool(environment.gfx) and gfx not in environment.gfx
    variables, left_out = carried_variables(environment, settings, other_gpu=other_gpu)
    unreleased = not (own or rocm or nightly) and _predates(issue, release)
    differences = [f"the report is older than ROCm {release}, so it probably means a nightly"] if unreleased else []
    differences += list_differences(environment, wanted, stack, own_image=own is not None)
    differences += [unusable] if unusable else []
    differences += [ONE_GPU] if "all-reduce" in cases else []
    differences += [f"not set: {', '.join(left_out[:10])}{', …' if left_out[10:] else ''}"] if left_out else []
    same_software = (own is not None or is_exact(stack, wanted)) and not any(missing_software(wanted, stack))
    plan = Plan(
        gfx,
        release,
        stack,
        cases,
        nightly,
        exact=wanted.os not in NOT_LINUX and not unreleased and same_software,
        differences=tuple(differences),
        variables=variables,
        signatures=triage.signatures,
        symptom=triage.symptom.label,
        last_good=None if stack.triton else safe_version(environment.rocm_working),
    )
    return with_sources(plan, triage, settings)


def _without_gpu(
    issue: Issue,
    triage: Triage,
    settings: PlanSettings,
    gfx: str | None,
    release: str | None,
    nightly: str | None,
    *,
    gpu: str | None,
    rocm: str | None,
) -> Plan | None:
    """None where the issue has neither a build nor an install that fails."""
    if triage.reproducer and triage.reproducer.language == "compile":
        return plan_build(issue, triage, triage.reproducer, gfx, release, nightly, chosen=bool(gpu))
    if not triage.install:
        return None
    try:
        plan = plan_replay(issue, triage, triage.install, settings, gfx, release, nightly)
    except NoRelease:
        # The guide of any day installs the newest release.
        if not (current := issue.created_at and newest_release(issue.created_at.date())):
            raise
        plan = plan_replay(issue, triage, triage.install, settings, gfx, current.version, None)
        guess = f"the report names no ROCm release, so this is {current.version}, the newest when it was filed"
        plan = replace(plan, exact=False, differences=(guess, *plan.differences))
    if rocm and (plan.stack.rocm not in {release, nightly} or triage.install.repositories):
        raise Refusal("the reporter's commands choose the release themselves")
    return plan


def _predates(issue: Issue, rocm: str) -> bool:
    """Nightlies carry the number of the release to come. Repositories open a few days before the announcement."""
    release = find_release(rocm)
    written = issue.created_at
    if not release or release.stream == "classic":
        return False
    return bool(release.date and written and written.date() < release.date - timedelta(days=7))


def _has_program(triage: Triage) -> bool:
    return triage.reproducer is not None and triage.reproducer.language != "shell"


def _is_a_failure(triage: Triage) -> bool:
    """An unsure label gives way to an error message or a program in the issue."""
    if triage.reproducer and triage.reproducer.language == "compile":
        return True  # the source and its error are both there
    shows_one = triage.signatures or _has_program(triage) or triage.install
    return triage.kind.label == "bug" or (not triage.kind.applied and bool(shows_one))


def _nothing_to_run(triage: Triage) -> str | None:
    if not _is_a_failure(triage):
        return "this is not a report of a failure"
    return _BEFORE_RUN_TIME.get(triage.symptom.label) if triage.symptom.applied and not _has_program(triage) else None
