"""Searching a table of switches for those that make a failure go away. Pure: the jobs so far say what comes next."""

import re

from rocm_triage.data.tables.searches import KnownSwitch, switches
from rocm_triage.data.types.runs import REPRODUCER, Job, Plan, Result, Run
from rocm_triage.data.types.searches import Switch
from rocm_triage.repro.runs.repeats import Standing, standing

_PASSES = 2  # one, and its repeat
_OFF_UNLESS_SET = {"TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL": "0"}
_PRODUCT = re.compile(r"[\w)\]] @ \w")


def next_switch(run: Run, plan: Plan, first: Result) -> Switch | None:
    fitting = (each for each in fitting_switches(plan, first) if _standing(run, each) == "undecided")
    return next(fitting, None)


def fitting_switches(plan: Plan, first: Result) -> list[Switch]:
    code = plan.reproducer.code if plan.reproducer and first.telling[0].check == REPRODUCER else ""
    errors = [each.line for each in first.signatures]
    clues = [code, "matmul" if _PRODUCT.search(code) else "", first.excerpt, *errors, *plan.components]
    text = "\n".join([*clues, *(failure.check for failure in first.telling)]).lower()
    software = {plan.stack.framework, *first.versions, *(["torch"] if plan.stack.torch else [])}
    return [
        each.switch
        for each in switches()
        if _fits(each, text, plan.symptom)
        and (not each.software or not software.isdisjoint(each.software))
        and _changes_something(each.switch, plan, code)
    ]


def tried(run: Run) -> list[tuple[Switch, Standing]]:
    by_name = {job.switch.name: job.switch for job in run.jobs if job.switch}
    return [(switch, _standing(run, switch)) for switch in by_name.values()]


def found(run: Run) -> list[Switch]:
    """None where the failure later proved to be flaky."""
    return [] if run.flaky_on else [switch for switch, stands in tried(run) if stands == "holds"]


def jobs_with(run: Run, switch: Switch) -> list[Job]:
    return [job for job in run.jobs if job.switch and job.switch.name == switch.name]


def as_answer(run: Run) -> str | None:
    """For later issues, where what went away is the reported fault itself."""
    cures = found(run)
    if not cures or not run.plan or not run.is_baseline:
        return None
    job = run.jobs[0]
    ways = ", and also with ".join(f"`{switch.assignments}` ({switch.name})" for switch in cures)
    software = f"ROCm {job.stack.rocm}" if job.stack.rocm else "the reporter's image"
    return f"On {run.plan.gfx} with {software}, what failed every time passed twice with {ways}."


def _standing(run: Run, switch: Switch) -> Standing:
    return standing(jobs_with(run, switch), "passes", _PASSES)


def _fits(known: KnownSwitch, text: str, symptom: str) -> bool:
    """A row with no condition fits every failure."""
    return symptom in known.symptoms or any(word in text for word in known.words) or not (known.words or known.symptoms)


def _changes_something(switch: Switch, plan: Plan, code: str) -> bool:
    """A reproducer that sets a variable itself overrules ours."""
    present = {**_OFF_UNLESS_SET, **plan.variables}
    return any(
        present.get(name) != value and not re.search(rf"\b{name}[\"'\] ]{{0,3}}=(?!=)", code)
        for name, value in switch.variables.items()
    )
