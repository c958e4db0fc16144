"""What is wrong in a file, told all at once so that one round of editing mends it."""

from collections.abc import Iterable
from dataclasses import dataclass

from rocm_triage.data.errors import InputError

_MAX_LISTED = 50


@dataclass(frozen=True)
class Problem:
    line: int
    cause: str

    def __str__(self) -> str:
        return f"line {self.line}: {self.cause}"


def refusal(file: object, mistakes: Iterable[Problem | str]) -> InputError:
    found = list(dict.fromkeys(map(str, mistakes)))
    if len(found) == 1:
        return InputError(f"{file}: {found[0]}")
    listed = "".join(f"\n({number}) {each}" for number, each in enumerate(found[:_MAX_LISTED], 1))
    more = f"\nand {len(found) - _MAX_LISTED:,} more" if len(found) > _MAX_LISTED else ""
    return InputError(f"{file}: {len(found):,} mistakes:{listed}{more}")
