"""Where pip finds PyTorch, Triton and TheRock's ROCm."""

import re
from dataclasses import dataclass
from datetime import timedelta

from rocm_triage.data.tables import cached_table, one_of, read_table
from rocm_triage.data.tables.hardware import list_items
from rocm_triage.data.tables.images import covers
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.times import now

NIGHTLY_DAYS = 120  # for about this long TheRock keeps a nightly

_FORMS = ("index", "links", "therock")
_BUILDS = ("release", "candidate", "nightly")


@dataclass(frozen=True)
class Wheel:
    rocm: str
    torch: str  # may end in .*
    pythons: tuple[str, ...]  # none listed: any
    form: str
    url: str
    planned: bool  # seen only in PyTorch's build configuration

    @property
    def brings_rocm(self) -> bool:
        """AMD's lightweight wheels load the libraries of an installed ROCm."""
        return ".lw." not in self.torch

    @property
    def rocm_build(self) -> str:
        """The version of TheRock's packages that it goes with: 7.9.0 was published as 7.9.0rc1."""
        return self.torch.partition("+rocm")[2] or self.rocm


@dataclass(frozen=True)
class Index:
    """One of TheRock's."""

    builds: str
    first: str
    last: str
    gpus: str  # empty for an index that serves every GPU, through an extra
    url: str


@cached_table
def wheels() -> tuple[Wheel, ...]:
    return tuple(
        Wheel(
            row["rocm"],
            row["torch"],
            list_items(row["python"]),
            row["form"],
            row["url"],
            row["evidence"] == "build-config",
        )
        for row in read_table("wheels.csv", "rocm", "torch", "form", "url", form=one_of(_FORMS))
    )


@cached_table
def _indexes() -> tuple[Index, ...]:
    rows = read_table("therock-indexes.csv", "builds", "first", "url", builds=one_of(_BUILDS))
    return tuple(Index(row["builds"], row["first"], row["last"], row["gpus"], row["url"]) for row in rows)


def therock_indexes(build: str, gfx: str) -> list[Index]:
    """Those that may hold a release (7.13.0), a candidate (10.1.0rc2) or a nightly (7.13.0a20260514); best first."""
    # Nightlies of 2025 were named like candidates, with a date for a number.
    builds = "nightly" if re.search(r"[0-9]{8}$", build) else "candidate" if "rc" in build else "release"
    series = version_key(build)[:2]
    return [
        index
        for index in reversed(_indexes())
        if index.builds == builds
        and version_key(index.first)[:2] <= series <= version_key(index.last or build)[:2]
        and covers(index.gpus, gfx)
    ]


def has_expired(build: str) -> bool:
    """Whether it is a nightly that is too old to be on its index still."""
    day = re.search(r"[0-9]{8}$", build)
    return bool(day and day[0] < f"{now() - timedelta(days=NIGHTLY_DAYS):%Y%m%d}")


def therock_pythons(build: str) -> tuple[str, ...]:
    """Those that all of a series' builds have a torch for. Python 3.10 came late, and went again."""
    return ("3.11", "3.12", "3.13", *(["3.14"] if version_key(build) >= (7, 13, 0) else []))


def release_published_as(build: str) -> str | None:
    return next((wheel.rocm for wheel in wheels() if wheel.form == "therock" and wheel.rocm_build == build), None)


@cached_table
def triton_releases() -> tuple[str, ...]:
    """Oldest first."""
    return tuple(sorted({row["triton"] for row in read_table("triton.csv", "triton")}, key=version_key))
