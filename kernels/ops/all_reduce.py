"""A sum across two GPUs, one process each, as distributed training does it. The CPU stands in with Gloo."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from ..accuracy import Expected, within
from ..case import FP16, FP32, Case, Context, UnsupportedError, Variant
from ..inputs import Draw
from ..stack import gpu_count

RANKS = 2


def cases(context: Context) -> Iterator[Case]:
    if context.mode == "gpu" and gpu_count() < RANKS:
        raise UnsupportedError("all-reduce needs two GPUs")
    if context.mode == "gpu" and torch.cuda.get_device_name(0) != torch.cuda.get_device_name(1):
        raise UnsupportedError("all-reduce needs two GPUs of one kind")  # the second is often an integrated one
    if context.mode == "cpu" and not context.full:
        raise UnsupportedError("on the CPU, only the full profile runs all-reduce")
    if not torch.distributed.is_available() or sys.platform != "linux":
        raise UnsupportedError("this torch has no collectives")
    # Every case starts two processes, so there are few.
    for variant in context.variants([(RANKS, 1_000_003)], dtypes=[FP32, FP16] if context.full else [FP32]):
        yield Case(variant, inputs, all_reduce, reference)


def inputs(draw: Draw, variant: Variant[tuple[int, int]]) -> tuple[Tensor]:
    return (draw.normal(variant.dtype, *variant.shape),)


def all_reduce(context: Context, shards: Tensor) -> Tensor:
    script = Path(__file__).with_name("all_reduce_rank.py")
    environment = {**os.environ, "GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    with tempfile.TemporaryDirectory() as folder:
        torch.save(shards.cpu(), Path(folder, "shards"))
        commands = [[sys.executable, str(script), folder, context.device, str(rank)] for rank in range(RANKS)]
        _wait_for([subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL) for command in commands])
        return torch.stack([torch.load(Path(folder, f"sum{rank}"), weights_only=True) for rank in range(RANKS)])


def _wait_for(ranks: list[subprocess.Popen[bytes]]) -> None:
    """A rank waits for ever for one that died, so the first failure ends both."""
    codes = [rank.poll() for rank in ranks]
    while None in codes and not any(codes):
        time.sleep(0.05)
        codes = [rank.poll() for rank in ranks]
    for rank in ranks:
        rank.kill()
        rank.wait()
    for index, code in enumerate(codes):
        if code:
            raise RuntimeError(f"rank {index} ended with " + (f"signal {-code}" if code < 0 else f"status {code}"))


def reference(shards: Tensor) -> Expected:
    return within(shards.double().sum(0).expand(shards.shape), shards.dtype, terms=RANKS)
