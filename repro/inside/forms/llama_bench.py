"""llama-bench. Each row of its table is a place, if the GPU gave it."""

from __future__ import annotations

import re

from .. import supplied
from ..capture import Finished
from ..trial import Trial

_ROW = re.compile(r"^\|.*\| +((?:pp|tg)[0-9][^|]*?) +\| +[0-9.]+ ± [0-9.]+ +\|$")
# The table names ROCm as its back end even when the build found no device, and did the work on the CPU.
_NO_DEVICE = re.compile(r"failed to initialize ROCm|found 0 ROCm devices")


def run(trial: Trial) -> Finished:
    if not supplied.is_ready(trial):
        return supplied.NOT_RUN
    supplied.link(trial, "models")
    programs = supplied.SUPPLIES / "llama.cpp" / "build" / "bin"
    finished, lines = supplied.run_logged(trial, supplied.script(path=[programs]))
    rows = 0
    for line in lines:
        if row := _ROW.match(line):
            rows += 1
            trial.note("reached", row[1])
        if _NO_DEVICE.search(line) or (row and "ROCm" not in line):
            trial.note("no-gpu", "llama-bench")
    if finished.code == 0 and not rows:
        trial.lacking = "answer"
    return finished
