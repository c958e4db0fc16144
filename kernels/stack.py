"""What torch says about itself and its GPUs, and which optional parts can run."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import os
import re
import shutil
import sysconfig
import warnings
from pathlib import Path
from typing import Any

import torch

from .case import UnsupportedError

GPU_DEVICE = "cuda"  # ROCm's torch uses this name too
OLDEST_TRITON = (3, 2)
# How an old Triton refuses an fp8 type, and how torch refuses a dtype.
MISSING_FEATURE = re.compile(
    r"type fp8\w{1,8} not supported in this architecture|fail to convert fp8\w{1,8}|not implemented for '\w{1,20}'"
)
TRITON_DISTRIBUTIONS = ("triton", "triton-rocm", "pytorch-triton-rocm", "triton-windows")


def versions() -> dict[str, Any]:
    """Nothing here touches the GPU or imports Triton, either of which may crash."""
    flags = getattr(torch._C, "_cuda_getArchFlags", lambda: None)()  # get_arch_list() is empty without a GPU
    return {
        "torch": str(torch.__version__),
        "hip": torch.version.hip,
        "cuda": torch.version.cuda,
        "torch_targets": (flags or "").split(),
        "triton": _installed_version("triton", TRITON_DISTRIBUTIONS),
        "aiter": _installed_version("aiter", ("amd-aiter", "aiter")),
    }


def devices() -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        available = torch.cuda.is_available()
    if not available:
        return {"gpus": [], "runtime_message": str(caught[0].message) if caught else None}
    gpus = [_describe(index) for index in range(gpu_count())]
    return {"gpus": gpus, "free_memory_bytes": torch.cuda.mem_get_info()[0]}


def gpu_count() -> int:
    """Until its runtime starts, torch counts through AMD SMI, which also sees GPUs that a container may not open."""
    torch.cuda.init()  # type: ignore[no-untyped-call]
    return torch.cuda.device_count()


def _describe(index: int) -> dict[str, Any]:
    properties = torch.cuda.get_device_properties(index)
    if torch.version.hip:
        # Old builds lack the name; ROCm reports gfx942 as capability 9.4, which does not tell the stepping.
        gfx = getattr(properties, "gcnArchName", "unknown").partition(":")[0]
    else:
        gfx = f"sm_{properties.major}{properties.minor}"
    return {"name": properties.name, "gfx": gfx, "memory_bytes": properties.total_memory}


def ping() -> dict[str, Any]:
    torch.cuda.synchronize()
    torch.zeros(1).to(GPU_DEVICE).cpu()
    return {}


def device_answers() -> bool:
    """Some device errors stay with the process; the next case must not inherit them."""
    try:
        if torch.cuda.is_initialized():  # type: ignore[no-untyped-call]
            ping()
    except RuntimeError:
        return False
    return True


def _installed_version(module: str, distributions: tuple[str, ...]) -> str | None:
    if importlib.util.find_spec(module) is None:
        return None
    for name in distributions:
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            continue
    return "unknown"


def release(module: str) -> tuple[int, ...]:
    """Major and minor version of an optional module; its absence skips the case."""
    if importlib.util.find_spec(module) is None:
        raise UnsupportedError(f"{module} is not installed")
    return tuple(int(part) for part in re.findall(r"\d+", importlib.import_module(module).__version__)[:2])


def require_torch() -> None:
    if release("torch") < (2, 0):
        raise UnsupportedError("the cases need torch 2.0 or newer")


def require_triton(mode: str) -> None:
    triton = release("triton")
    if triton < OLDEST_TRITON:
        raise UnsupportedError("the kernels need Triton {}.{} or newer".format(*OLDEST_TRITON))
    if mode == "cpu" and release("numpy") >= (2, 4) and triton < (3, 7):
        raise UnsupportedError("the interpreter of Triton before 3.7 needs NumPy older than 2.4")


def require_build_tools() -> None:
    """Triton builds a C extension before its first launch on a GPU, which a slim image has no tools for."""
    if not (os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")):
        raise UnsupportedError("Triton needs a C compiler: install gcc")
    if not Path(sysconfig.get_path("include", "posix_prefix"), "Python.h").exists():
        raise UnsupportedError("Triton needs Python's headers: install python3-dev")


def require_aiter(mode: str, gfx: str) -> None:
    if importlib.util.find_spec("aiter") is None:
        raise UnsupportedError("AITER is not installed")
    if mode != "gpu" or gfx not in ("gfx942", "gfx950"):
        raise UnsupportedError("these AITER kernels need a gfx942 or gfx950 GPU")


def use_full_precision() -> None:
    """Turn off the shortcuts that are allowed to lose accuracy, so that lost accuracy is a fault."""
    torch.backends.cuda.matmul.allow_tf32 = False
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction = False
    torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction = False
