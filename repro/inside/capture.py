"""Run a program with limits on its time and on how much of its output is kept."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import select
import signal
import subprocess
import time
from pathlib import Path
from typing import Mapping, Sequence

LOG_BYTES = 48_000
_GRACE_SECONDS = 8


@dataclasses.dataclass(frozen=True)
class Finished:
    code: int | None  # negative for a signal; None when the time ran out
    output: str  # both streams; of long output, the start and the end
    last_output_at: float = 0.0  # by the wall clock, like `ended_at`
    ended_at: float = 0.0

    @property
    def last_words(self) -> str:
        if self.code is None:
            return "it ran out of time"
        lines = [line.strip() for line in self.output.splitlines() if line.strip()]
        return " | ".join(lines[-3:])[-500:] or f"exit code {self.code}"


def capture(
    command: Sequence[str],
    seconds: float,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    keep: int = LOG_BYTES,
) -> Finished:
    """However it ends, the program's whole process group is killed."""
    try:
        process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        return Finished(127, f"{command[0]}: {error.strerror}")
    try:
        output, last_output_at = _read(process, time.monotonic() + seconds, keep)
        return Finished(process.poll(), output, last_output_at, time.time())
    finally:
        _stop(process)


def _read(process: subprocess.Popen[bytes], deadline: float, keep: int) -> tuple[str, float]:
    assert process.stdout
    head, tail, total, last_at = bytearray(), bytearray(), 0, 0.0
    while time.monotonic() < deadline:
        if process.poll() is not None:
            # A child that it left behind may hold the pipe open, and go on writing.
            deadline = min(deadline, time.monotonic() + 1)
        if not select.select([process.stdout], [], [], 0.1)[0]:
            continue
        chunk = os.read(process.stdout.fileno(), 2**16)
        if not chunk:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(max(0, deadline - time.monotonic()))
            break
        total, last_at = total + len(chunk), time.time()
        room = keep // 4 - len(head)
        head += chunk[:room]
        tail += chunk[room:]
        del tail[: len(head) - keep]
    dropped = total - len(head) - len(tail)
    gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
    return (head + gap + tail).decode("utf-8", "replace"), last_at


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        # A container engine needs a moment to remove what it has half built.
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_GRACE_SECONDS)
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    # A process that hangs in the GPU driver cannot be killed, and that hang is the result to report.
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(_GRACE_SECONDS)
    if process.stdout:
        process.stdout.close()


def exit_on_sigterm() -> None:
    """Make the signal unwind the stack, so that `finally` blocks clean up."""

    def stop(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_IGN)
        raise SystemExit(128 + number)

    signal.signal(signal.SIGTERM, stop)
