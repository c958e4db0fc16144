"""A model server. Its places are "ready" and "answered": only tokens that came back show that the model ran."""

from __future__ import annotations

import re
import sys
from pathlib import Path

from .. import supplied
from ..capture import Finished
from ..trial import Trial

_CLIENT = Path(__file__).resolve().parent.parent / "one_request.py"


def run(trial: Trial) -> Finished:
    if not supplied.is_ready(trial):
        return supplied.NOT_RUN
    supplied.link(trial, "models")
    port = re.findall(r"--port ([0-9]+)", trial.code)[-1]
    offline = {"HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1"}
    trial.note("planned", "answered")
    finished = trial.run([sys.executable, "-S", str(_CLIENT), port, *supplied.script(offline)])
    if trial.rows("refused"):
        trial.lacking = "request"
    elif finished.code == 0 and ("1", "answered") not in trial.rows("reached"):
        trial.lacking = "answer"
    # Starting may be slow and silent. A request for a few tokens is not.
    asked = trial.rows("asked")
    trial.stalled = finished.code is None and bool(asked) and finished.ended_at - _time(asked) > trial.seconds / 2
    return finished


def _time(asked: list[tuple[str, str]]) -> float:
    return float(asked[0][1]) if re.fullmatch(r"[0-9]{1,12}\.[0-9]{1,9}", asked[0][1]) else float("inf")
