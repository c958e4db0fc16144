"""A job as a folder that anyone can run without the bot: Containerfile, suite, reproducer and run script."""

import errno
from pathlib import Path

from rocm_triage.data.errors import InputError
from rocm_triage.data.types.runs import Plan
from rocm_triage.repro.inside.spec import CannotRun, Spec, write_folder
from rocm_triage.repro.planning.supplies import supply_commands


def spec_for(plan: Plan, key: str = "", *, on_gpu: bool | None = None) -> Spec:
    stack = plan.stack
    on_gpu = plan.needs == "gpu" if on_gpu is None else on_gpu
    language, code = (plan.reproducer.language, plan.reproducer.code) if plan.reproducer else (None, "")
    supplies = plan.reproducer and plan.reproducer.supplies
    setup, gpus = (*stack.setup, *(supply_commands(plan) if on_gpu else ())), supplies.gpus if supplies else 1
    try:
        return Spec(stack.image, setup, plan.gfx, on_gpu, plan.cases, plan.variables, language, code, key, gpus)
    except CannotRun as error:
        raise InputError(str(error)) from error


def write_bundle(spec: Spec, folder: Path) -> None:
    """Replaces an earlier bundle in the folder, and overwrites nothing else."""
    try:
        write_folder(spec, folder)
    except CannotRun as error:
        raise InputError(str(error)) from error
    except OSError as error:
        raise InputError(f"{folder}: {describe_os_error(error)}") from error


def describe_os_error(error: OSError) -> str:
    return "the disk is full" if error.errno == errno.ENOSPC else error.strerror or str(error)
