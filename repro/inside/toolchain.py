"""The variables that let an image's compilers work in the sandbox, for the suite and a reproducer alike."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path
from typing import Mapping

_MB_PER_COMPILER = 4096  # of the memory limit, which the scratch space and the program share with it


def toolchain_variables(env: Mapping[str, str], scratch: Path, memory_mb: int) -> dict[str, str]:
    # TheRock's builds up to 10.0 lack the clang configuration that passes this, so their programs find no HIP runtime.
    link_flags = f"{env.get('HIPCC_LINK_FLAGS_APPEND', '')} -frtlib-add-rpath".strip()
    # Left to themselves, AITER and torch size a build by the host, and the sandbox's memory limit kills it.
    jobs = max(1, min(len(os.sched_getaffinity(0)), memory_mb // _MB_PER_COMPILER))
    return {"HIPCC_LINK_FLAGS_APPEND": link_flags, "MAX_JOBS": str(jobs), **_linker(env), **_aiter(env, scratch)}


def _linker(env: Mapping[str, str]) -> dict[str, str]:
    """Triton before 3.5 calls ld.lld, and does not look for it in TheRock's folders."""
    roots = [root for folder in sys.path for root in sorted(Path(folder).glob("_rocm_sdk_*"))]
    found = (root / "lib/llvm/bin/ld.lld" for root in [*roots, Path(env.get("ROCM_PATH", "/opt/rocm"))])
    linker = env.get("TRITON_HIP_LLD_PATH") or next((str(path) for path in found if os.path.isfile(path)), None)
    return {"TRITON_HIP_LLD_PATH": linker} if linker else {}


def _aiter(env: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """AITER builds into one folder, and imports only from there. Links keep the image's modules, and take no space."""
    package = importlib.util.find_spec("aiter")
    if not package or not package.origin:
        return {}
    prebuilt = Path(env.get("AITER_JIT_DIR") or Path(package.origin).with_name("jit"))
    folder = scratch / ".aiter" / "jit"  # where an AITER too old for the variable would copy all of it
    folder.mkdir(parents=True)
    for module in prebuilt.glob("*.so"):
        (folder / module.name).symlink_to(module)
    return {"AITER_JIT_DIR": str(folder)}
