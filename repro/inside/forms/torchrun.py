"""A Python program on several GPUs. The witness follows it in every rank, and torchrun fails if any rank does."""

from __future__ import annotations

from .. import supplied
from ..capture import Finished
from ..trial import Trial
from . import shell


def run(trial: Trial) -> Finished:
    return shell.run(trial) if supplied.has_gpus(trial) else supplied.NOT_RUN
