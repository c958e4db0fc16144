"""What the sandbox saw a reproducer do, apart from what it printed. Its strings are untrusted."""

from dataclasses import dataclass
from typing import Literal

Shortfall = Literal["stopped-early", "never-called", "work-skipped", "tests-skipped", "compiled-only"]


@dataclass(frozen=True)
class Evidence:
    """The same for every form of reproducer. A place is the form's own name for a part of the work, such as a line."""

    gpu: Literal["opened", "untouched", "missing"]  # missing: it asked for one, and was told that there is none
    shortfall: Shortfall | None = None  # what it left undone
    reached: tuple[str, ...] = ()
    failed_at: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()  # that it met, whether it printed, caught or ignored them
    stalled: bool = False  # when its time ran out it had long stood still
