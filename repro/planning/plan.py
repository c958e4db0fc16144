"""An issue in, the closest real environment out."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from rocm_triage.data.tables.releases import find_release
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Plan
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.planning.cases import choose_cases
from rocm_triage.repro.planning.differences import NOT_LINUX, framework_name, list_differences, missing_software
from rocm_triage.repro.planning.own_image import own_image
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.stacks import closest_stack, is_exact
from rocm_triage.repro.planning.supplies import ONE_GPU, with_sources
from rocm_triage.repro.planning.wanted import (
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
_BEFORE_RUN_TIME = {"install-failure": "an installation", "build-failure": "a build"}


@dataclass(frozen=True)
class NoPlan:
    gfx: str | None
    rocm: str | None
    reason: str  # trusted Markdown
    ask: tuple[str, ...] = ()  # "gpu", "rocm"


def plan_json(ref: str, plan: Plan | NoPlan) -> dict[str, Any]:
    ready, lacking = (plan, None) if isinstance(plan, Plan) else (None, plan)
    return {
        "ref": ref,
        "status": "ready" if not lacking else "incomplete" if lacking.ask else "not-applicable",
        "reason": lacking and lacking.reason,
        "ask": list(lacking.ask if lacking else ()),
        "gfx": plan.gfx,
        "rocm": plan.rocm,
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
    if not (insist or gpu or rocm) and (reason := _nothing_to_run(triage)):
        return NoPlan(gfx, release, reason)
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


def _predates(issue: Issue, rocm: str) -> bool:
    """Nightlies carry the number of the release to come. Repositories open a few days before the announcement."""
    release = find_release(rocm)
    written = issue.created_at
    if not release or release.stream == "classic":
        return False
    return bool(release.date and written and written.date() < release.date - timedelta(days=7))


def _nothing_to_run(triage: Triage) -> str | None:
    """An unsure label gives way to an error message or a program in the issue."""
    has_program = triage.reproducer is not None and triage.reproducer.language != "shell"
    if triage.kind.label != "bug" and (triage.kind.applied or not (triage.signatures or has_program)):
        return "this is not a report of a failure"
    stage = _BEFORE_RUN_TIME.get(triage.symptom.label)
    if stage and triage.symptom.applied and not has_program:
        return f"it is {stage} that fails, which running kernels cannot show"
    return None
