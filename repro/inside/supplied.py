"""For the forms that run other projects' programs, with what set-up fetched for them."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Iterator, Mapping, Sequence

from .capture import Finished
from .kfd import find_gpus
from .trial import Trial

SUPPLIES = Path("/opt/reproducer")
NOT_RUN = Finished(0, "")

_SCRIPT = """trap '_failed=$?' ERR; . ./reproducer.sh; exit "${_failed:-0}\""""
_MAX_LINE = 4_000


def has_gpus(trial: Trial) -> bool:
    """Too few fail in ways of their own, which must not be taken for the reporter's."""
    if trial.spec.on_gpu and 1 < trial.spec.gpus > len(find_gpus()):
        trial.lacking = "gpus"
    return not trial.lacking


def is_ready(trial: Trial) -> bool:
    if not trial.spec.on_gpu:
        trial.lacking = "gpu"
    elif (SUPPLIES / "lacking").exists():
        trial.lacking = (SUPPLIES / "lacking").read_text()
    return has_gpus(trial)


def link(trial: Trial, name: str) -> None:
    (trial.source.parent / name).symlink_to(SUPPLIES / name)


def script(variables: Mapping[str, str] | None = None, path: Sequence[Path] = ()) -> list[str]:
    """The command that runs every line of the reproducer, and fails if any of them did."""
    exports = [f"export {name}={shlex.quote(value)}; " for name, value in (variables or {}).items()]
    exports += [f'PATH={shlex.quote(os.pathsep.join(map(str, path)))}:"$PATH"; '] if path else []
    return ["bash", "-c", "".join(exports) + _SCRIPT]


def run_logged(trial: Trial, command: Sequence[str]) -> tuple[Finished, Iterator[str]]:
    """With every line of its output, of which a result keeps only the start and the end."""
    log = trial.folder / "output"
    log.touch()
    finished = trial.run(["bash", "-o", "pipefail", "-c", '"$@" 2>&1 | tee "$0"', str(log), *command])
    return finished, (line[:_MAX_LINE] for line in trial.read("output").decode("utf-8", "replace").split("\n"))


def settle_tests(trial: Trial, finished: Finished, *, passed: int, skipped: int, failed: int) -> None:
    """A test that is missing or skipped has not passed, though its runner exits with 0."""
    trial.failed_tests = failed
    if finished.code == 0 and (skipped or not passed):
        trial.lacking = "skipped" if skipped else "test"
