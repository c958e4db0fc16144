"""One try of a reproducer, watched. An exit code alone does not say whether a program did its work.

A witness is a little code of ours inside the reporter's process (see witness/). It writes the time to the file `pulse`
for as long as it moves, and appends lines of the form `times<TAB>text` to these files of notes:

    planned   a place, which is the form's own name for a part of the work, that a whole run reaches
    reached   a place that this run came to
    errors    one that it met, whether or not it printed it
    exits     the status of a process that failed, as a shell gives it
    no-gpu    it asked for a GPU, and was told that there is none
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import re
import signal
import struct
import tempfile
from collections import Counter
from pathlib import Path
from typing import Iterator, Sequence

from .capture import Finished, capture
from .emulator import on_the_device
from .spec import Spec

WITNESSES = Path(__file__).resolve().parent / "witness"
MAX_PLACES = 5_000
MAX_ERRORS = 20

_DEVICES = Path("/dev")
_IN_OPEN = 0x20
_PULSE = struct.Struct("<d?")  # the time, and whether it then began to wait by its own choice


class Trial:
    def __init__(self, spec: Spec, source: Path, env: dict[str, str], seconds: float) -> None:
        self.spec, self.source, self.seconds = spec, source, seconds
        self.code = source.read_text(encoding="utf-8", errors="replace")
        self.folder = Path(tempfile.mkdtemp(prefix=".witness-", dir=source.parent))
        (self.folder / "pulse").write_bytes(bytes(_PULSE.size))
        self._env = {
            **env,
            "PYTHONUNBUFFERED": "1",
            "PYTHONFAULTHANDLER": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(WITNESSES), env.get("PYTHONPATH")])),
            "PYTEST_ADDOPTS": "-rfEs",  # skipped tests are named, however quiet it is told to be
            "ROCM_TRIAGE_SOURCE": str(source),
            "ROCM_TRIAGE_WITNESS": str(self.folder),
        }
        self._notes: list[tuple[str, str]] = []  # the form's own
        self.built, self.stalled, self._opened_gpu = True, False, False
        self.lacking: str | None = None  # a key of rocm_triage.repro.runs.obstacles.LACKING
        self.failed_tests = 0

    def build(self, command: Sequence[str]) -> Finished:
        """What this does with the GPU is no evidence: a compiler may ask for the machine's targets."""
        finished = capture(command, self.seconds, cwd=self.source.parent, env=self._env)
        self.built = finished.code == 0
        if self.built:
            self.note("reached", "built")
        return finished

    def run(self, command: Sequence[str]) -> Finished:
        command = on_the_device(self.spec, command, self._env, self.source.parent)
        with _watching_the_gpu() as events:
            finished = capture(command, self.seconds, cwd=self.source.parent, env=self._env)
            with contextlib.suppress(OSError):
                self._opened_gpu = bool(os.read(events, 4096))
        # Silence alone is no hang: a witness must have seen it move, and then stand for half of its time.
        moved_at, waits = _PULSE.unpack_from(self.read("pulse").ljust(_PULSE.size, b"\0"))
        still_for = finished.ended_at - max(moved_at, finished.last_output_at)
        self.stalled = finished.code is None and moved_at > 0 and not waits and still_for > self.seconds / 2
        return finished

    def note(self, kind: str, text: str) -> None:
        self._notes.append((kind, text))

    def rows(self, name: str) -> list[tuple[str, str]]:
        rows = (line.partition("\t") for line in self.read(name).decode("utf-8", "replace").split("\n"))
        return [(first, text) for first, tab, text in rows if tab]

    def is_unfinished(self) -> bool:
        """A thread or a process never came back from the reporter's code."""
        return any(self.folder.glob("running-*"))

    def evidence(self) -> dict[str, object]:
        """The fields of rocm_triage.data.types.evidence.Evidence."""
        reached = self._count("reached")
        exits = sorted(int(status) for status in self._count("exits") if re.fullmatch(r"[0-9]{1,3}", status))
        return {
            "gpu": "missing" if self._count("no-gpu") else "opened" if self._opened_gpu else "untouched",
            "reached": dict(list(reached.items())[:MAX_PLACES]),
            "errors": dict(list(self._count("errors").items())[-MAX_ERRORS:]),
            "failed_children": [ending_of(status) for status in exits[-MAX_ERRORS:]],
            "left_work": not set(self._count("planned")) <= set(reached),
            "unfinished": self.is_unfinished(),
            "stalled": self.stalled,
            "failed_tests": self.failed_tests,
            "lacking": self.lacking,
        }

    def _count(self, kind: str) -> Counter[str]:
        counts = Counter(text[:200] for each, text in self._notes if each == kind)
        for times, text in self.rows(kind):
            counts[text[:600]] += int(times) if re.fullmatch(r"[0-9]{1,12}", times) else 0
        return counts

    def read(self, name: str) -> bytes:
        """The reporter's code can reach these files, so none is waited for or read without a limit."""
        try:
            with open(os.open(self.folder / name, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                return file.read(2**24) or b""
        except OSError:
            return b""


def ending_of(status: int) -> str:
    """What the reporter's shell would have printed, and so what their issue quotes."""
    return str(signal.strsignal(status - 128)) if 128 < status < 160 else f"exit code {status}"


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
