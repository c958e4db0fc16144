"""AMD's emulator of GPUs, rocjitsu, through its command `mirage`."""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Mapping, Sequence

from .spec import CannotRun, Spec

PROFILES = {"gfx942": "mi300x", "gfx950": "mi350x", "gfx1250": "mi450x"}


def on_the_device(spec: Spec, command: Sequence[str], env: Mapping[str, str], folder: Path) -> list[str]:
    """The command itself, unless the job's GPU is emulated. The emulator passes on only the named variables."""
    if not spec.emulated:
        return list(command)
    in_wheels = (str(path) for root in sys.path for path in sorted(Path(root).glob("_rocm_sdk_*/bin/mirage")))
    mirage = shutil.which("mirage", path=env.get("PATH")) or next(in_wheels, None)
    if not mirage:
        raise CannotRun("the emulator is missing: this build of ROCm has no `mirage`")
    variables = [word for name, value in env.items() if value for word in ("--env", f"{name}={value}")]
    session = [mirage, "run", "--profile", PROFILES[spec.gfx], "--emulator", "rocjitsu", *variables]
    return [*session, "--", "env", f"--chdir={folder}", *command]
