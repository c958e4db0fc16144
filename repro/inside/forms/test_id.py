"""Tests of a framework, under pytest. Each test is a place, and a plugin among the witnesses notes it."""

from __future__ import annotations

import shutil

from .. import supplied
from ..capture import Finished
from ..trial import Trial

_NOT_FOUND = (4, 5)  # pytest's exit codes for an id, and for a keyword, that names nothing


def run(trial: Trial) -> Finished:
    if not supplied.is_ready(trial):
        return supplied.NOT_RUN
    # Tests write beside themselves.
    shutil.copytree(supplied.SUPPLIES / "tests", trial.source.parent, symlinks=True, dirs_exist_ok=True)
    finished = trial.run(supplied.script({"PYTEST_PLUGINS": "rocm_triage_pytest"}))
    passed, skipped, failed, broken = (len(trial.rows(name)) for name in ("passed", "skipped", "failed", "broken"))
    supplied.settle_tests(trial, finished, passed=passed, skipped=skipped, failed=failed)
    if finished.code in _NOT_FOUND and not failed and not broken:
        trial.lacking = "skipped" if skipped else "test"
    trial.stalled &= len(trial.rows("reached")) > passed + skipped + failed
    return finished
