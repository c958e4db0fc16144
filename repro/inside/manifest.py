"""The commits that a build of TheRock was made from, as the manifest in its installation gives them."""

from __future__ import annotations

import contextlib
import json
import sys
from pathlib import Path

_MANIFEST = "share/therock/therock_manifest.json"
_MAX_BYTES = 2**18


def read_manifest() -> object:
    """The wheels' comes first, since torch loads those beside any other ROCm. A replayed install has its own Python."""
    folders = [*sorted(Path("/opt").glob("replay/lib/*/site-packages")), *map(Path, sys.path)]
    roots = [root for folder in folders for root in sorted(folder.glob("_rocm_sdk_core*"))]
    for root in [*roots, Path("/opt/rocm"), *sorted(Path("/opt/rocm").glob("core*"))]:
        if (root / _MANIFEST).is_file():
            with contextlib.suppress(OSError, ValueError, RecursionError), (root / _MANIFEST).open("rb") as file:
                return json.loads(file.read(_MAX_BYTES))
            break
    return None
