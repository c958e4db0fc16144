"""The supervisor's end of the worker: deadlines, signals, standard error, and a new worker after each death."""

from __future__ import annotations

import contextlib
import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import IO, Any

from .privacy import scrub

STARTUP_SECONDS = 300.0  # a first import of ROCm's torch from a slow disk
GRACE_SECONDS = 1.0  # for the worker to print its stack when the deadline passes
KEPT_BYTES = 4000  # of each end of standard error
REASON_LENGTH = 400
CLUE = re.compile(
    r"(?:LLVM ERROR|Memory access fault|HSA_STATUS_ERROR|HW Exception|rocBLAS error|MIOpen Error|Assertion |"
    r"what\(\):|(?<=: error: )).+"
)


class Child:
    def __init__(self, log: Path) -> None:
        self._log = log
        self._process: subprocess.Popen[str] | None = None
        self._replies: queue.Queue[str | None] = queue.Queue()

    def ask(self, question: str, deadline: float, **arguments: Any) -> dict[str, Any]:
        """The worker's reply, or the crash or timeout that came instead. It has a status and a reason.

        `restart` is true in it if the worker was lost.
        """
        if self._process is None:
            self._start()
            # The import of torch must not count against a case's deadline.
            started = self._exchange("versions", STARTUP_SECONDS, {})
            if started["status"] != "pass":
                return started
        return self._exchange(question, deadline, arguments)

    def close(self) -> None:
        if self._process is None:
            return
        process, self._process = self._process, None
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)  # with its compilers and ranks
        # A process that is stuck in the driver cannot be killed; the suite goes on without it.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(10)

    def _start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                [sys.executable, str(Path(__file__).parent), "--worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        self._replies = queue.Queue()
        threading.Thread(target=_forward, args=(self._process.stdout, self._replies), daemon=True).start()

    def _exchange(self, question: str, deadline: float, arguments: dict[str, Any]) -> dict[str, Any]:
        process = self._process
        assert process is not None and process.stdin is not None
        offset = self._log.stat().st_size
        request = json.dumps({"question": question, "deadline": deadline, **arguments}) + "\n"
        with contextlib.suppress(OSError):  # a dead worker shows below, as the end of its replies
            os.write(process.stdin.fileno(), request.encode())
        reply = self._await_reply(process, deadline)
        if reply.get("restart"):
            self.close()
        if reply["status"] in ("pass", "skipped"):
            return reply
        stderr = self._stderr_since(offset)
        reason, clue = reply["reason"], CLUE.search(stderr)
        if clue and clue[0].strip() not in reason:
            reason += f": {clue[0].strip()}"
        return {**reply, "reason": scrub(reason)[:REASON_LENGTH], "stderr": scrub(stderr)}

    def _await_reply(self, process: subprocess.Popen[str], deadline: float) -> dict[str, Any]:
        with contextlib.suppress(queue.Empty):
            line = self._replies.get(timeout=deadline + GRACE_SECONDS)
            if line is not None:
                return dict(json.loads(line))
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
        if process.poll() is None:
            return {"status": "timeout", "reason": f"no answer within {deadline:g} s", "restart": True}
        return {"status": "crash", "restart": True, **_cause_of_death(process.returncode)}

    def _stderr_since(self, offset: int) -> str:
        """Both ends of it: a compiler gives the cause first, a runtime last."""
        with self._log.open("rb") as log:
            length = log.seek(0, os.SEEK_END) - offset
            log.seek(offset)
            if length <= 2 * KEPT_BYTES:
                return log.read(length).decode(errors="replace")
            head = log.read(KEPT_BYTES)
            log.seek(-KEPT_BYTES, os.SEEK_END)
            return (head + b"\n[...]\n" + log.read(KEPT_BYTES)).decode(errors="replace")


def _forward(lines: IO[str], replies: queue.Queue[str | None]) -> None:
    for line in lines:
        if line.startswith('{"status"') and line.endswith("\n"):  # a sitecustomize may print before the worker starts
            replies.put(line)
    replies.put(None)


def _cause_of_death(code: int) -> dict[str, Any]:
    if code >= 0:
        shown = f"{code:#x}" if code > 255 else str(code)  # Windows reports an access violation as 0xc0000005
        return {"reason": f"the process exited with status {shown}"}
    name = {member.value: member.name for member in signal.Signals}.get(-code, f"signal {-code}")
    return {"reason": f"killed by {name}", "signal": name}
