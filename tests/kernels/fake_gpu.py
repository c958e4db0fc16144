"""Installed as sitecustomize: makes torch describe GPUs that are not there. FAKE_GPU holds what it says.

Tensors stay on the CPU and Triton interprets, so this checks the harness's GPU branches and not a GPU.
"""

import contextlib
import json
import os
import sys
import time
from types import SimpleNamespace


class Event:
    def __init__(self, enable_timing):
        assert enable_timing

    def record(self):
        self.seconds = time.perf_counter()

    def elapsed_time(self, end):
        return (end.seconds - self.seconds) * 1000


def synchronize():
    if os.environ.get("STICKY_ERROR"):
        raise RuntimeError("HIP error: an illegal memory access was encountered")


def install(spec):
    import torch

    started = []

    def device_count():
        """Until its runtime starts, torch asks AMD SMI, which may see more GPUs than the runtime can open."""
        return len(spec["gfx"]) + (0 if started else spec.get("out_of_reach", 0))

    def properties(index):
        started.append(True)
        if spec.get("abort"):
            os.abort()
        return SimpleNamespace(name=spec["name"], gcnArchName=spec["gfx"][index], total_memory=2**35, major=9, minor=0)

    torch.version.hip, torch.version.cuda = spec["hip"], spec.get("cuda")
    torch._C._cuda_getArchFlags = lambda: spec["built_for"]
    stream = SimpleNamespace(synchronize=synchronize)
    vars(torch.cuda).update(
        is_available=lambda: bool(spec["gfx"]),
        is_initialized=lambda: True,
        init=lambda: started.append(True),
        device_count=device_count,
        get_device_properties=properties,
        get_device_name=lambda index: spec["name"],
        mem_get_info=lambda: (int(spec["free_gib"] * 2**30), 2**35),
        empty_cache=lambda: None,
        synchronize=synchronize,
        reset_peak_memory_stats=lambda: None,
        max_memory_allocated=lambda: 2**27,
        Event=Event,
        Stream=lambda: stream,
        current_stream=lambda: stream,
        stream=contextlib.nullcontext,
    )
    zeros = torch.zeros
    torch.zeros = lambda *shape, pin_memory=False, **options: zeros(*shape, **options)


if "--worker" in sys.orig_argv:
    install(json.loads(os.environ["FAKE_GPU"]))
