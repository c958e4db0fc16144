"""Tolerances, and the comparison of a result with its reference."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

# A sum of n terms drifts by about sqrt(n) roundings. The margin covers the worst of millions of elements.
ACCUMULATION_MARGIN = 16
CHUNK = 2**22  # elements compared at once, which bounds the host memory of large cases


@dataclass(frozen=True)
class Expected:
    values: Tensor
    tolerance: Tensor  # absolute; broadcasts to the values
    name: str = "output"


def roundoff(dtype: torch.dtype) -> float:
    return float(torch.finfo(dtype).eps) / 2


def row_rms(values: Tensor) -> Tensor:
    return values.square().mean(-1, keepdim=True).sqrt()


def exactly(values: Tensor, name: str = "output") -> Expected:
    return Expected(values, torch.zeros(()), name)


def within(
    values: Tensor,
    dtype: torch.dtype,
    terms: int = 1,
    roundings: float = 0,
    scale: Tensor | None = None,
    name: str = "output",
) -> Expected:
    """Allow what a sound implementation loses against the fp64 `values`.

    That is one unit in the last place of `dtype`, an fp32 sum of `terms` terms, and `roundings` of
    intermediate results to `dtype`. The last two go with `scale`, by default the values' root mean square.
    """
    if scale is None:
        scale = values.square().mean().sqrt()
    unit = roundoff(dtype)
    drift = ACCUMULATION_MARGIN * math.sqrt(terms) * min(unit, roundoff(torch.float32)) + roundings * unit
    subnormal_step = torch.finfo(dtype).tiny * 2 * unit
    return Expected(values, values.abs().mul_(2 * unit).add_(drift * scale).add_(subnormal_step), name)


def compare(outputs: Sequence[Tensor], expected: Sequence[Expected], margin: int) -> tuple[str | None, dict[str, Any]]:
    """What is wrong, if anything, and the figures over all outputs. Past `margin` tolerances a mismatch is gross."""
    if len(outputs) != len(expected):
        return f"{len(outputs)} outputs, expected {len(expected)}", {}
    faults, figures = [], []
    for output, wanted in zip(outputs, expected):
        if output.shape != wanted.values.shape:
            return f"{wanted.name} has shape {tuple(output.shape)}, expected {tuple(wanted.values.shape)}", {}
        figures.append(_measure(output, wanted, margin))
        if figures[-1]["mismatches"]:
            faults.append(_describe(wanted.name, figures[-1]))
    return "; ".join(faults) or None, _merge(figures)


def _measure(output: Tensor, wanted: Expected, margin: int) -> dict[str, Any]:
    tolerance = wanted.tolerance.expand(output.shape)
    chunks = (torch.split(tensor.reshape(-1), CHUNK) for tensor in (output, wanted.values, tolerance))
    return _merge([_measure_chunk(got.double(), want.double(), allowed, margin) for got, want, allowed in zip(*chunks)])


def _measure_chunk(got: Tensor, want: Tensor, allowed: Tensor, margin: int) -> dict[str, Any]:
    error = (got - want).abs_()
    mismatches = int((~(error <= allowed)).sum())  # written this way round so that NaN counts
    gross = mismatches and int((~(error <= margin * allowed)).sum())
    error.nan_to_num_(0.0, 0.0)
    return {
        "elements": got.numel(),
        "mismatches": mismatches,
        "gross_mismatches": gross,
        "nans": int(got.isnan().sum()),
        "infinities": int(got.isinf().sum()),
        "worst_error": float(error.max()),
        "worst_tolerance_used": float((error / allowed).nan_to_num_(0.0, 0.0).max()),
    }


def _merge(figures: Sequence[dict[str, Any]]) -> dict[str, Any]:
    columns = {key: [entry[key] for entry in figures] for key in figures[0]}
    return {key: max(column) if key.startswith("worst") else sum(column) for key, column in columns.items()}


def _describe(name: str, figures: dict[str, Any]) -> str:
    parts = [f"{name}: {figures['mismatches']} of {figures['elements']} elements differ"]
    parts += [f"{figures[key]} {word}" for key, word in (("nans", "NaN"), ("infinities", "infinite")) if figures[key]]
    if figures["worst_tolerance_used"] > 1:
        parts.append(f"worst error {figures['worst_error']:.3g} ({figures['worst_tolerance_used']:.3g}x tolerance)")
    elif figures["mismatches"] > figures["nans"] + figures["infinities"]:
        parts.append(f"worst error {figures['worst_error']:.3g}")
    return ", ".join(parts)
