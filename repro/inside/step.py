"""One step of a job, in a container of its own: `suite` or `reproducer`. Its last line of output is its result."""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import dataclasses
import json
import os
import platform
import resource
import socket
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path
from typing import Any

from .capture import capture, exit_on_sigterm
from .emulator import on_the_device
from .kfd import find_gpus, has_usable_devices
from .manifest import read_manifest
from .replay import VENV
from .reproducer import run_reproducer
from .spec import REPRODUCER_FILES, CannotRun, Spec, read_spec
from .toolchain import toolchain_variables

BUNDLE = Path(__file__).resolve().parent.parent
MAX_STEP_BYTES = 3 * 2**20
WITHOUT_SUITE = ("compile", "install")  # forms whose step also reads the versions
SUITE_REFUSED = 2  # its exit code when it cannot start, as without torch
_PACKAGES = {
    "torch": ("torch",),
    "triton": ("triton", "triton-rocm", "pytorch-triton-rocm"),
    "jax": ("jax",),
    "vllm": ("vllm",),
    "sglang": ("sglang",),
    "rocm": ("rocm-sdk-core",),
}
_PR_SET_DUMPABLE = 4
_GPU_ADVICE = "rootless podman needs crun, SELinux needs container_use_devices, and Kubernetes needs device_groups"


def run_suite(spec: Spec, scratch: Path, env: dict[str, str], seconds: float) -> dict[str, object]:
    modes = {"gpu": ["--device", "gpu"]}
    if not spec.on_gpu and not spec.emulated:
        modes = {"compile": ["--compile-for", spec.gfx], "cpu": ["--device", "cpu"]}
    deadline = time.monotonic() + seconds
    passes: list[dict[str, object]] = []
    for mode, options in modes.items() if spec.cases else ():
        if sys.version_info < (3, 9):
            passes.append({"mode": mode, "report": None, "exit_code": SUITE_REFUSED, "problem": "it needs Python 3.9"})
            continue
        out = scratch / f"{mode}.json"
        command = [sys.executable, str(BUNDLE / "kernels"), *options, "--only", ",".join(spec.cases)]
        command = on_the_device(spec, [*command, "--json", "--out", str(out)], env, scratch)
        finished = capture(command, deadline - time.monotonic(), cwd=scratch, env=env)
        saved = None
        with contextlib.suppress(OSError, ValueError):
            saved = json.loads(out.read_bytes())
        if _ran_out_of_space(saved):
            raise CannotRun("the suite filled the sandbox's scratch space: raise the runner's scratch_mb")
        whole = saved and saved["complete"]
        problem = {} if whole else {"exit_code": finished.code, "problem": finished.last_words}
        passes.append({"mode": mode, "report": saved, **problem})
    gpus = find_gpus() if spec.on_gpu else []
    found = {"gfx": gpus[0].gfx if gpus else None, "versions": _versions(), "manifest": read_manifest()}
    return {"ops": spec.cases, "passes": passes, **found}


def _ran_out_of_space(saved: dict[str, Any] | None) -> bool:
    """A kernel that could not be built for lack of room is the runner's fault, not the stack's."""
    failed = (case for case in (saved or {}).get("cases", ()) if case["status"] in ("error", "crash"))
    return any("No space left on device" in f"{case['reason']} {case['stderr']}" for case in failed)


def _versions() -> dict[str, str]:
    versions = {"kernel": platform.release(), "python": platform.python_version()}
    for name, path in (("driver", "/sys/module/amdgpu/version"), ("rocm", "/opt/rocm/.info/version")):
        with contextlib.suppress(OSError):
            versions[name] = Path(path).read_text().strip()
    installed = [str(path) for path in Path(VENV).glob("lib/*/site-packages")]  # by a replayed install
    for name, packages in _PACKAGES.items():
        for package in packages:
            for found in metadata.distributions(name=package, path=installed or sys.path):
                versions.setdefault(name, found.version)
    return versions


def require_no_network(host: str, port: int, patience: float) -> None:
    """A cluster accepts a network policy even when nothing enforces it, and enforcement starts a little late."""
    deadline = time.monotonic() + patience
    while True:
        try:
            socket.create_connection((host, port), timeout=3).close()
        except OSError:
            return
        if time.monotonic() > deadline:
            raise CannotRun("the reproducer was not run: the cluster does not enforce the policy that cuts its network")
        time.sleep(0.5)


def _restrict(options: argparse.Namespace) -> None:
    # Code that runs as the same user could otherwise trace this process, or write to its output through /proc.
    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
    limits = {
        resource.RLIMIT_CORE: 0,
        resource.RLIMIT_NPROC: options.processes,
        resource.RLIMIT_FSIZE: options.file_bytes,
    }
    for kind, value in limits.items():
        if value is not None:
            with contextlib.suppress(ValueError):  # the limit is lower already
                resource.setrlimit(kind, (value, value))


def run_step(options: argparse.Namespace, scratch: Path) -> dict[str, object]:
    spec = dataclasses.replace(read_spec(BUNDLE), on_gpu=options.gpu)
    # The root is read-only, so every cache must land in the scratch folder.
    env = {"USER": "repro", **os.environ, **spec.variables, "HOME": str(scratch), "TMPDIR": str(scratch)}
    env.update(toolchain_variables(env, scratch, options.memory_mb))
    if spec.on_gpu and not has_usable_devices():
        raise CannotRun(f"the container cannot open the GPU: {_GPU_ADVICE}")
    if options.step == "suite":
        return run_suite(spec, scratch, env, options.seconds)
    _restrict(options)
    if options.probe_cluster is not None:
        address = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
        require_no_network(*address, options.probe_cluster)
    found = {"found": {"versions": _versions(), "manifest": read_manifest()}} if spec.language in WITHOUT_SUITE else {}
    source = BUNDLE / REPRODUCER_FILES[spec.language or ""]
    return {**run_reproducer(spec, source, scratch, env, options.seconds), **found}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=("suite", "reproducer"))
    parser.add_argument("--seconds", type=float, required=True)
    parser.add_argument("--memory-mb", type=int, required=True, help="the sandbox's limit")
    parser.add_argument("--processes", type=int, help="for engines that cannot limit them")
    parser.add_argument("--file-bytes", type=int, help="for engines that cannot limit the scratch folder")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--probe-cluster", type=float, metavar="SECONDS", help="wait this long for the network's end")
    options = parser.parse_args()
    exit_on_sigterm()
    scratch = Path(tempfile.mkdtemp(prefix="job-"))  # goes with the container
    try:
        result = run_step(options, scratch)
    except (CannotRun, OSError) as error:
        result = {"error": str(error)}
    print("\n" + json.dumps(result), flush=True)


def read_step(output: str) -> dict[str, object] | None:
    """The result in a step's output, which the engine may have added its own warnings to."""
    for line in reversed(output.split("\n")):
        if line.startswith("{"):
            with contextlib.suppress(ValueError, RecursionError):
                return dict(json.loads(line))
    return None


if __name__ == "__main__":
    main()
