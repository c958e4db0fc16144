"""What is wrong in a file, told all at once so that one round of editing mends it."""

from collections.abc import Iterable
from dataclasses import dataclass

from rocm_triage.data.errors import Mistakes

_MAX_LISTED = 50


@dataclass(frozen=True)
class Problem:
    line: int
    cause: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


def refusal(file: object, mistakes: Iterable[Problem | str]) -> Mistakes:
    lines = [f"{file}: {each}" for each in dict.fromkeys(map(str, mistakes))]
    if len(lines) > _MAX_LISTED:
        lines[_MAX_LISTED:] = [f"{file}: and {len(lines) - _MAX_LISTED:,} more mistakes"]
    return Mistakes(*lines)
