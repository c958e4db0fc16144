"""The results of a run, and their JSON."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

SCHEMA = 1
FAILURES = ("wrong", "error", "crash", "timeout")
STATUSES = ("pass", "marginal", *FAILURES, "skipped")


@dataclass(frozen=True)
class Result:
    id: str
    op: str
    layer: str
    mode: str
    status: str
    reason: str | None
    attempts: int = 0
    failures: int = 0
    seconds: float = 0.0
    signal: str | None = None
    stderr: str = ""
    warnings: list[str] = field(default_factory=list)
    accuracy: dict[str, Any] | None = None
    speed: dict[str, Any] | None = None
    kernels: list[dict[str, Any]] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return self.status in FAILURES


@dataclass
class Suite:
    """What one run of the suite has found."""

    mode: str
    profile: str
    sizes: str
    system: dict[str, Any]
    cases: list[Result] = field(default_factory=list)
    complete: bool = False  # stays false if the run is cut short

    @property
    def failed(self) -> list[Result]:
        return [case for case in self.cases if case.failed]

    def count(self, status: str) -> int:
        return sum(case.status == status for case in self.cases)

    def as_json(self, paste_block: str) -> str:
        summary = {status: self.count(status) for status in STATUSES}
        layer = self.failed[0].layer if self.failed else None
        document = {"schema": SCHEMA, **asdict(self), "summary": summary, "first_failing_layer": layer}
        return json.dumps({**document, "paste_block": paste_block})


def write_whole(path: Path, text: str) -> None:
    """A reader sees the old file or the new one, even if the GPU takes the machine down."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        file.write(text + "\n")
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
