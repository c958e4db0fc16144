"""Inside the worker: list, check, compile and time cases."""

from __future__ import annotations

import functools
import importlib
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from . import accuracy, calibration, stack, timing
from .case import BF16, Case, Context, UnsupportedError
from .catalog import Rung
from .inputs import Blank, Draw, upload
from .settings import Settings
from .targets import target_named

_outputs: list[Tensor] = []


def list_cases(settings: Settings, rung: Rung) -> dict[str, Any]:
    return {"names": list(_cases(settings, rung))}


def run_case(settings: Settings, rung: Rung, name: str) -> dict[str, Any]:
    context, case = _context(settings, rung), _cases(settings, rung)[name]
    if settings.mode == "compile":
        return _compile(context, case)
    if settings.mode == "cpu" and rung.layer == "triton" and case.variant.dtype == BF16:
        raise UnsupportedError("Triton's interpreter computes bf16 wrongly, without an error")
    outputs = _as_tuple(case.run(context, *_uploaded(settings, rung, name)))
    if settings.mode == "gpu":
        torch.cuda.synchronize()  # a fault belongs to this case, not the next
    _outputs[:] = [output.detach().cpu() for output in outputs]
    return {}


def verify(settings: Settings, rung: Rung, name: str) -> dict[str, Any]:
    """Judge the outputs of the last run. This is a request of its own, so that a slow CPU is not taken for a hang."""
    case = _cases(settings, rung)[name]
    margin = calibration.margin(settings.mode, settings.gfx, rung.op)
    fault, figures = accuracy.compare(_outputs, _expected(settings, rung, name), margin)
    status = "pass" if not fault else "marginal" if figures.get("gross_mismatches") == 0 else "wrong"
    reply: dict[str, Any] = {"status": status, "reason": fault, "accuracy": figures}
    if settings.mode == "gpu" and case.variant.large:
        reply["timed"] = ["case", "library"] if case.library else ["case"]
    return reply


def time_case(settings: Settings, rung: Rung, name: str) -> dict[str, Any]:
    context, case = replace(_context(settings, rung), poison=False), _cases(settings, rung)[name]
    inputs = _uploaded(settings, rung, name)
    call = functools.partial(case.run, context, *inputs)
    moved = sum(tensor.numel() * tensor.element_size() for tensor in (*inputs, *_as_tuple(call())))
    return {**timing.measure(call), "flops": case.flops, "bytes": moved, "dtype": case.variant.dtype_name}


def time_library(settings: Settings, rung: Rung, name: str) -> dict[str, Any]:
    library = _cases(settings, rung)[name].library
    assert library is not None
    return timing.measure(functools.partial(library, *_uploaded(settings, rung, name)))


def _launch(mode: str, kernel: Any, grid: Sequence[int], *arguments: Any, **options: Any) -> None:
    try:
        kernel[grid](*arguments, **options)
    except (RuntimeError, subprocess.CalledProcessError):
        if mode == "gpu" and sys.platform == "linux":
            stack.require_build_tools()
        raise


def _context(settings: Settings, rung: Rung) -> Context:
    device = stack.GPU_DEVICE if settings.mode == "gpu" else "cpu"
    interpreted = settings.mode == "cpu" and rung.layer == "triton"
    sizes = "small" if interpreted else settings.sizes
    launch = functools.partial(_launch, settings.mode)
    return Context(settings.mode, device, target_named(settings.gfx), settings.profile == "full", sizes, launch)


@functools.cache
def _cases(settings: Settings, rung: Rung) -> dict[str, Case]:
    stack.require_torch()
    stack.use_full_precision()
    # Triton reads this when it is imported, and cannot compile while it is set.
    os.environ["TRITON_INTERPRET"] = "1" if settings.mode == "cpu" else "0"
    if rung.layer == "triton":
        stack.require_triton(settings.mode)
    elif rung.layer == "aiter":
        stack.require_aiter(settings.mode, settings.gfx)
    module = importlib.import_module(f"{__package__}.{rung.module}")
    return {case.variant.name: case for case in module.cases(_context(settings, rung))}


# Repeats of one case share its inputs and reference, so that a soak spends its time on the device.
@functools.lru_cache(maxsize=1)
def _inputs(settings: Settings, rung: Rung, name: str) -> Sequence[Tensor]:
    torch.cuda.empty_cache()  # what the last case left cached must not crowd this one
    case = _cases(settings, rung)[name]
    return case.inputs(Draw(f"{rung.op}/{name}"), case.variant)


@functools.lru_cache(maxsize=1)
def _expected(settings: Settings, rung: Rung, name: str) -> tuple[accuracy.Expected, ...]:
    return _as_tuple(_cases(settings, rung)[name].reference(*_inputs(settings, rung, name)))


def _uploaded(settings: Settings, rung: Rung, name: str) -> list[Tensor]:
    return [upload(tensor, _context(settings, rung).device) for tensor in _inputs(settings, rung, name)]


def _compile(context: Context, case: Case) -> dict[str, Any]:
    from . import compiler

    kernels = []

    def build(*arguments: Any, **options: Any) -> None:
        kernels.append(compiler.build(context.target, *arguments, **options))

    case.run(replace(context, launch=build), *case.inputs(Blank(case.variant.name), case.variant))
    return compiler.judge(kernels, context.target, case.variant.dtype_name)


def _as_tuple(result: Any) -> tuple[Any, ...]:
    return tuple(result) if isinstance(result, (tuple, list)) else (result,)
