"""What a run tries after a failure, in search of the commits behind it or of a way around it."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Nightly:
    """A build that its index listed. Every value has a checked form."""

    version: str
    index: str
    torch: str | None = None  # the full version of the one built against it, where the plan needs torch


@dataclass(frozen=True)
class Pin:
    """The commit at which a build holds a submodule, or TheRock itself. Its form is checked, but a job reported it."""

    name: str
    repository: str | None  # owner/name, if it is on GitHub
    commit: str


@dataclass(frozen=True)
class Switch:
    name: str  # follows "with"
    variables: Mapping[str, str]

    @property
    def assignments(self) -> str:
        return " ".join(f"{name}={value}" for name, value in self.variables.items())
