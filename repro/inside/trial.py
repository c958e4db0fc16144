"""One try of a reproducer, watched. An exit code alone does not say whether a program did its work.

A witness is a little code of ours inside the reporter's process (see witness/). It appends lines of the form
`kind<TAB>place<TAB>text` to the file `notes`, and writes the time to the file `pulse` for as long as it moves.
"""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import os
import struct
import tempfile
import time
from pathlib import Path
from typing import Iterator, Sequence

from .capture import Finished, capture
from .spec import Spec

WITNESSES = Path(__file__).resolve().parent / "witness"
MAX_PLACES = 5_000
MAX_ERRORS = 20

_DEVICES = Path("/dev")
_IN_OPEN = 0x20
_PULSE = struct.Struct("<dq")  # the time, and the line that was running


@dataclasses.dataclass(frozen=True)
class Ending:
    """What a form tells of its run. A place is the form's own name for a part of the work: a line, a test, a stage."""

    finished: Finished
    built: bool = True
    shortfall: str | None = None  # what it left undone, as a name in rocm_triage.data.types.evidence.Shortfall
    reached: Sequence[str] = ()
    failed_at: Sequence[str] = ()
    errors: Sequence[str] = ()  # that the program met, whether or not it printed them
    waiting: bool = False  # it was stopped where it waits by its own choice


@dataclasses.dataclass(frozen=True)
class Evidence:
    gpu: str
    shortfall: str | None
    reached: list[str]
    failed_at: list[str]
    errors: list[str]
    stalled: bool


class Trial:
    def __init__(self, spec: Spec, source: Path, env: dict[str, str], seconds: float) -> None:
        self.spec, self.source, self.seconds = spec, source, seconds
        self.code = source.read_text(encoding="utf-8", errors="replace")
        self.folder = Path(tempfile.mkdtemp(prefix=".witness-", dir=source.parent))
        (self.folder / "notes").touch()
        (self.folder / "pulse").write_bytes(bytes(_PULSE.size))
        self._env = {
            **env,
            "PYTHONUNBUFFERED": "1",
            "PYTHONFAULTHANDLER": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(WITNESSES), env.get("PYTHONPATH")])),
            "ROCM_TRIAGE_WITNESS": str(self.folder),
        }
        self._opened_gpu = self._stalled = False

    def prepare(self, command: Sequence[str]) -> Finished:
        """What this does with the GPU is no evidence: a compiler may ask for the machine's targets."""
        return capture(command, self.seconds, cwd=self.source.parent, env=self._env)

    def run(self, command: Sequence[str], **variables: str) -> Finished:
        with _watching_the_gpu() as events:
            finished = capture(command, self.seconds, cwd=self.source.parent, env={**self._env, **variables})
            with contextlib.suppress(OSError):
                self._opened_gpu |= bool(os.read(events, 4096))
        # Silence alone is no hang: a witness must have seen it move, and then stand for half of its time.
        moved_at = self.pulse()[0]
        still_since = max(moved_at, finished.last_output_at)
        self._stalled = finished.code is None and moved_at > 0 and finished.ended_at - still_since > self.seconds / 2
        return finished

    def notes(self, kind: str) -> list[tuple[str, str]]:
        """The place and the text of each, oldest first."""
        lines = self.read("notes").decode("utf-8", "replace").split("\n")
        rows = (line.split("\t", 2) for line in dict.fromkeys(lines))
        return [(row[1], row[2]) for row in rows if len(row) == 3 and row[0] == kind]

    def pulse(self) -> tuple[float, int]:
        at, line = _PULSE.unpack_from(self.read("pulse").ljust(_PULSE.size, b"\0"))
        return min(at, time.time()), line

    def read(self, name: str) -> bytes:
        """The reporter's code can reach these files, so none is waited for or read without a limit."""
        try:
            with open(os.open(self.folder / name, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                return file.read(2**22) or b""
        except OSError:
            return b""

    def evidence(self, ending: Ending) -> Evidence:
        return Evidence(
            gpu="missing" if self.notes("no-gpu") else "opened" if self._opened_gpu else "untouched",
            shortfall=ending.shortfall,
            reached=[place[:200] for place in dict.fromkeys(ending.reached)][:MAX_PLACES],
            failed_at=[place[:200] for place in dict.fromkeys(ending.failed_at)][:MAX_PLACES],
            errors=[error[:600] for error in dict.fromkeys(ending.errors)][-MAX_ERRORS:],
            stalled=self._stalled and not ending.waiting,
        )


@contextlib.contextmanager
def _watching_the_gpu() -> Iterator[int]:
    """A descriptor that is readable once any process has opened the GPU, as every release of ROCm must to use it."""
    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    try:
        for node in (_DEVICES / "kfd", *_DEVICES.glob("dri/renderD*")):
            libc.inotify_add_watch(events, bytes(node), _IN_OPEN)
        yield events
    finally:
        with contextlib.suppress(OSError):
            os.close(events)
