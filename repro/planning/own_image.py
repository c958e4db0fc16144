"""Whether the image that an issue names can be used."""

import re
from fnmatch import fnmatchcase

from rocm_triage.data.tables.images import Image, covers, describe_image
from rocm_triage.data.types.environment import Environment
from rocm_triage.repro.planning.differences import framework_name
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.stacks import same_release
from rocm_triage.repro.planning.wanted import Wanted

_MOVING_TAG = re.compile(r"(?![^.]*[0-9]{4})[^.]*")  # has neither a version nor a date: latest, nightly, main


def own_image(environment: Environment, wanted: Wanted, settings: PlanSettings) -> Image | str | None:
    """The reporter's image, or why it cannot be used."""
    if not environment.image:
        return None
    name = environment.image.value.removeprefix("docker.io/")
    image = describe_image(name) or describe_image(f"{name}:latest")
    if image is None or not any(fnmatchcase(image.repository, pattern) for pattern in settings.allowed_images):
        return "is not on the allowlist"
    if _MOVING_TAG.fullmatch(image.name.rpartition(":")[2]):
        return "has a moving tag, which may hold something else today"
    if not _holds(image, wanted, environment):
        return "holds another build of ROCm"
    presented = (gpu.reported_gfx for gpu in environment.gpus if gpu.gfx == wanted.gfx and gpu.reported_gfx)
    if not any(covers(image.gpus, gfx) for gfx in (wanted.gfx, *presented)):
        return "was built for another GPU"
    if wanted.needs_framework and image.framework != wanted.framework:
        return f"is not known to come with {framework_name(wanted.framework)}"
    return image


def _holds(image: Image, wanted: Wanted, environment: Environment) -> bool:
    """A tag that names no release is taken to hold the reported one. SGLang's name only the major version."""
    if not image.rocm:
        return not environment.rocm or environment.rocm.value == wanted.rocm
    return not wanted.nightly and (same_release(image.rocm, wanted.rocm) or wanted.rocm.startswith(f"{image.rocm}."))
