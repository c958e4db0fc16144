"""A build: a script that writes the reporter's files, and configures, compiles or links them. It runs no program."""

from __future__ import annotations

import os

from ..capture import Finished
from ..trial import Trial

# Every line runs, since a report may show a command that works beside the one that fails.
_SHELL = """trap '_failed=$?' ERR; . ./reproducer.sh; exit "${_failed:-$?}" """


def run(trial: Trial) -> Finished:
    return run_script(trial, f"{os.environ['PATH']}:/opt/rocm/bin:/opt/rocm/llvm/bin")


def run_script(trial: Trial, path: str) -> Finished:
    """Without the witness for Python: that every command succeeds is all the evidence there is."""
    variables = [f"PATH={path}", f"GPU_TARGET={trial.spec.gfx}", "HIP_PLATFORM=amd"]
    return trial.build(["env", "-u", "PYTHONPATH", *variables, "bash", "-c", _SHELL])
