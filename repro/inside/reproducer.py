"""Build and run a reporter's code, and gather the evidence of what it did. Only ever called inside the sandbox."""

from __future__ import annotations

import dataclasses
import shutil
import signal
import socket
from pathlib import Path

from .forms import FORMS
from .spec import Spec
from .trial import Ending, Trial


def run_reproducer(spec: Spec, source: Path, scratch: Path, env: dict[str, str], seconds: float) -> dict[str, object]:
    shutil.copyfile(source, scratch / source.name)
    trial = Trial(spec, scratch / source.name, env, seconds)
    ending = FORMS[spec.language or ""](trial)
    described = _describe(ending, seconds)
    # Some engines give the sandbox the machine's own name, which libraries print and the public is not to read.
    if len(host := socket.gethostname()) > 6 and host != "localhost":
        described["log"] = str(described["log"]).replace(host, "HOST")
    return {**described, "evidence": dataclasses.asdict(trial.evidence(ending))}


def _describe(ending: Ending, seconds: float) -> dict[str, object]:
    code, log = ending.finished.code, ending.finished.output
    if code is None:
        status, log = "timeout", f"{log}\n[stopped after {seconds:g} seconds]"
    elif code < 0:
        # What the reporter's shell would have printed, and so what their report quotes.
        note = " [probably by the sandbox's memory limit]" if code == -signal.SIGKILL else ""
        status, log, code = "crash", f"{log}\n{signal.strsignal(-code)}{note}", 128 - code
    else:
        status = "pass" if code == 0 else "crash" if 128 < code < 160 else "fail"
    return {"status": status if ending.built else "build-failed", "exit_code": code, "log": log}
