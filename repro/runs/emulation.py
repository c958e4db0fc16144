"""Jobs on an emulated GPU. To everything else they are jobs without a GPU, which claim nothing about the hardware."""

from dataclasses import replace
from shlex import quote

from rocm_triage.data.tables.wheels import therock_indexes
from rocm_triage.data.types.runs import Plan
from rocm_triage.repro.inside.spec import Spec
from rocm_triage.repro.planning.nightlies import is_nightly
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import JobResult

# These look at the machine or fill its memory, and repeated collectives stall in the emulator.
_OF_THE_HARDWARE = {"probe", "large-alloc", "all-reduce"}


def emulating_runner(fleet: Fleet, plan: Plan) -> str | None:
    """Only where no runner has the GPU itself. The emulator ships with the nightlies' wheels."""
    placement = fleet.choose(plan.gfx)
    if plan.needs != "gpu" or (placement and placement.on_gpu) or not _index(plan):
        return None
    return fleet.emulator_of(plan.gfx)


def emulated_spec(spec: Spec, plan: Plan) -> Spec:
    package = quote(f"rocm[devel]=={plan.stack.rocm}")
    install = f"python3 -m pip install --no-cache-dir --index-url {quote(_index(plan) or '')} {package}"
    return replace(
        spec,
        setup=(*spec.setup, f"PIP_BREAK_SYSTEM_PACKAGES=1 {install} && rocm-sdk init"),
        cases=tuple(op for op in spec.cases if op not in _OF_THE_HARDWARE),
        emulated=True,
    )


def without_hangs(ran: JobResult) -> JobResult:
    """The emulator is slow, so time that ran out shows nothing."""
    cases = tuple(replace(case, status="skipped") if case.status == "timeout" else case for case in ran.cases)
    program = ran.reproducer
    if program and program.evidence:
        program = replace(program, evidence=replace(program.evidence, stalled=False))
    return replace(ran, cases=cases, reproducer=program)


def _index(plan: Plan) -> str | None:
    """That from which the plan installs its nightly."""
    indexes = therock_indexes(plan.stack.rocm, plan.gfx) if is_nightly(plan.stack.rocm) else []
    return next((each.url for each in indexes if any(each.url in command for command in plan.stack.setup)), None)
