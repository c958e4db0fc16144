"""What the sandbox saw a reproducer do, apart from what it printed. Its strings are untrusted."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Evidence:
    """The same for every form of reproducer. A place is the form's own name for a part of the work, such as a call."""

    gpu: Literal["opened", "untouched", "missing"]  # missing: it asked for one, and was told that there is none
    reached: Mapping[str, int] = field(default_factory=dict)  # how often it came to each place
    errors: Mapping[str, int] = field(default_factory=dict)  # that it met, whether it printed, caught or ignored them
    failed_children: tuple[str, ...] = ()  # how those of its processes and commands ended that did not exit with 0
    left_work: bool = False  # part of its work never ran
    unfinished: bool = False  # a thread or a process never came back from the reporter's code
    stalled: bool = False  # when its time ran out it had long stood still
    failed_tests: int = 0  # of those that the reproducer names
    lacking: str | None = None  # the form's word for what kept it from its work, such as a test that was skipped
