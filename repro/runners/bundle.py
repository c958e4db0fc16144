"""A job as a folder that anyone can run without the bot: Containerfile, suite, reproducer and run script."""

from pathlib import Path

from rocm_triage.data.errors import InputError
from rocm_triage.repro.inside import spec
from rocm_triage.repro.runners.job import Job, Recipe

RUN_SCRIPT = "run.sh"


def containerfile(recipe: Recipe) -> str:
    """Only the environment. The suite and the reproducer are mounted, so equal environments share one image."""
    try:
        return spec.containerfile(recipe.image, list(recipe.setup))
    except spec.Failure as failure:
        raise InputError(str(failure)) from failure


def job_spec(job: Job) -> tuple[spec.Spec, str]:
    """The job as the bundle's own code knows it, and the reproducer's text."""
    described = spec.Spec(
        image=job.recipe.image,
        setup=list(job.recipe.setup),
        gfx=job.gfx,
        on_gpu=job.on_gpu,
        cases=list(job.cases),
        variables=dict(job.variables),
        language=job.reproducer.language if job.reproducer else None,
    )
    return described, job.reproducer.code if job.reproducer else ""


def write_bundle(job: Job, folder: Path) -> None:
    """Replaces an earlier bundle in the folder, and overwrites nothing else."""
    try:
        spec.write_folder(*job_spec(job), folder)
    except spec.Failure as failure:
        raise InputError(str(failure)) from failure
    except OSError as error:
        raise InputError(f"{folder}: {describe_os_error(error)}") from error


def describe_os_error(error: OSError) -> str:
    # copytree gathers the errors of all its files in one long message.
    return "the disk is full" if "No space left" in str(error) else error.strerror or str(error)[:200]
