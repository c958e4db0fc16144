"""The child process: imports torch once, then answers one JSON request a line until it dies or is dismissed."""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
import threading
import time
import traceback
from typing import Any

from .catalog import Rung
from .settings import Settings


def main() -> int:
    # Libraries print to standard output, so replies get a descriptor of their own.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    faulthandler.enable()
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a GPU process dumps gigabytes
        threading.Thread(target=_die_with_parent, args=(os.getppid(),), daemon=True).start()
    for line in sys.stdin:
        request = json.loads(line)
        faulthandler.dump_traceback_later(request.pop("deadline"))  # shows where a hang is
        reply = _answer(request)
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.flush()
        sys.stderr.flush()
        print(json.dumps(reply), file=replies, flush=True)
    return 0


def _die_with_parent(parent: int) -> None:
    """A hung worker must not keep the GPU after the supervisor was killed."""
    while os.getppid() == parent:
        time.sleep(1)
    os.killpg(os.getpid(), signal.SIGKILL)


def _answer(request: dict[str, Any]) -> dict[str, Any]:
    try:
        from . import execute, stack
        from .case import UnsupportedError
    except Exception as error:  # a broken torch raises anything
        return {**_failure(error), "restart": True}
    question = request.pop("question")
    try:
        if "rung" in request:
            settings, rung = Settings(**request.pop("settings")), Rung(**request.pop("rung"))
            reply = getattr(execute, question)(settings, rung, **request)
        else:
            reply = getattr(stack, question)()
    except UnsupportedError as reason:
        return {"status": "skipped", "reason": str(reason)}
    except Exception as error:
        failure = _failure(error)
        if missing := stack.MISSING_FEATURE.search(failure["reason"]):
            return {"status": "skipped", "reason": f"this version lacks a feature: {missing[0]}"}
        return {**failure, "restart": not stack.device_answers()}
    return {"status": "pass", "reason": None, **reply}


def _failure(error: BaseException) -> dict[str, Any]:
    traceback.print_exc()
    while error.__cause__ is not None:  # Triton wraps the cause in an excerpt of the kernel's source
        error = error.__cause__
    message = getattr(error, "error_message", None) or str(error)
    first_line = message.strip().partition("\n")[0]
    return {"status": "error", "reason": f"{type(error).__name__}: {first_line}"}
