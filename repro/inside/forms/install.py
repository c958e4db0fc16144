"""An install, which the set-up has replayed and recorded, and then the first use of what it installed."""

from __future__ import annotations

import os

from ..capture import LOG_BYTES, Finished
from ..replay import OUTAGE, VENV, met_an_outage, read_record
from ..spec import CannotRun
from ..trial import Trial
from .compile import run_script


def run(trial: Trial) -> Finished:
    status = read_record("status").strip()
    if not status.isdigit():
        raise CannotRun("the image holds no record of the install")
    is_outage = met_an_outage(installed=status == "0")
    if status == "0" and not is_outage:
        trial.note("reached", "installed")
        return run_script(trial, f"{VENV}/bin:{os.environ['PATH']}:/opt/rocm/bin")
    trial.built = False
    if is_outage:
        trial.note("errors", OUTAGE)
    silent = "".join(f"\n[no answer from {address}]" for address in read_record("silent").split())
    return Finished(int(status) or 1, read_record("log")[-LOG_BYTES:] + silent)
