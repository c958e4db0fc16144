"""Build and run a reporter's code, and gather the evidence of what it did. Only ever called inside the sandbox."""

from __future__ import annotations

import importlib
import shutil
import signal
import socket
from pathlib import Path

from .capture import Finished
from .spec import Spec
from .trial import Trial, ending_of


def run_reproducer(spec: Spec, source: Path, scratch: Path, env: dict[str, str], seconds: float) -> dict[str, object]:
    shutil.copyfile(source, scratch / source.name)
    trial = Trial(spec, scratch / source.name, env, seconds)
    finished = importlib.import_module(f".forms.{spec.language}", __package__).run(trial)
    status, code, log = _describe(finished, seconds)
    # Some engines give the sandbox the machine's own name, which libraries print and the public is not to read.
    if len(host := socket.gethostname()) > 6 and host != "localhost":
        log = log.replace(host, "HOST")
    status = status if trial.built else "build-failed"
    return {"status": status, "exit_code": code, "log": log, "evidence": trial.evidence()}


def _describe(finished: Finished, seconds: float) -> tuple[str, int | None, str]:
    code, log = finished.code, finished.output
    if code is None:
        return "timeout", None, f"{log}\n[stopped after {seconds:g} seconds]"
    if code < 0:
        note = " [probably by the sandbox's memory limit]" if code == -signal.SIGKILL else ""
        return "crash", 128 - code, f"{log}\n{ending_of(128 - code)}{note}"
    return "pass" if code == 0 else "crash" if 128 < code < 160 else "fail", code, log
