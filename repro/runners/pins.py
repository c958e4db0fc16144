"""A manifest of TheRock's, which a job reported and so is untrusted, to checked values."""

import re
from typing import Annotated

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from rocm_triage.data.types.searches import Pin

THEROCK = "TheRock"

_Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
_ON_GITHUB = re.compile(r"https://github\.com/([A-Za-z0-9-]{1,39}/\w[\w.-]{0,99}?)(?:\.git)?/?", re.ASCII)


class _Submodule(BaseModel):
    submodule_name: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_./-]{0,79}$")]
    submodule_url: str | None = None
    pin_sha: _Commit | None = None


class _Manifest(BaseModel):
    the_rock_commit: _Commit
    submodules: list[_Submodule] = Field(max_length=100)


def read_pins(manifest: object) -> tuple[Pin, ...]:
    """All or none: with a part left out, the submodule that matters would seem not to have moved."""
    try:
        read = _Manifest.model_validate(manifest)
    except ValidationError:
        return ()
    pins = []
    for each in read.submodules:
        found = _ON_GITHUB.fullmatch(each.submodule_url or "")
        pins += [Pin(each.submodule_name, found[1] if found else None, each.pin_sha)] if each.pin_sha else []
    return (*pins, Pin(THEROCK, "ROCm/TheRock", read.the_rock_commit))
