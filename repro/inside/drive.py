"""Build this bundle's environment, run its steps in the sandbox, and write out/result.json.

Exit code 0: nothing failed. 1: a case or the reproducer failed. 2: the job could not be run.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import fcntl
import json
import os
import shlex
import sys
import time
from pathlib import Path
from typing import Any

from .capture import capture, exit_on_sigterm
from .engines import Engine, Limits, Site, engine_class, engine_problem, find_engine
from .kfd import Gpu, find_gpus
from .replay import FRESH
from .spec import SCHEMA, CannotRun, Spec, read_spec
from .step import BUNDLE, MAX_STEP_BYTES, WITHOUT_SUITE, read_step

RESULT_FILE = "out/result.json"
STATUS_FILE = "out/status.json"
_ENGINE_FAILED = (125, 126, 127, 255)
_NO_ENGINE = "this machine has no working podman, docker or apptainer"
_NO_SANDBOX = (
    "this machine has no working podman or docker; Apptainer's sandbox is weaker, so it runs a reproducer only when"
    " it is named, with --engine apptainer or the runner's `engine`"
)


def _write(name: str, content: object) -> None:
    partial = BUNDLE / f"{name}.partial"
    partial.write_text(json.dumps(content))
    partial.replace(BUNDLE / name)


def _progress(detail: str, state: str = "running") -> None:
    _write(STATUS_FILE, {"state": state, "detail": detail})
    print(detail, file=sys.stderr, flush=True)


def _take_turn(spec: Spec, options: argparse.Namespace) -> Gpu | None:
    """Wait for free GPUs, and keep them until this process ends. A lock is on the device node, so all users see it."""
    slots: dict[Path, Gpu | None] = {options.cpu_lock or BUNDLE / "out": None}
    if spec.on_gpu:
        gpus = find_gpus(options.system_root)
        if not gpus:
            raise CannotRun("this machine has no AMD GPU that this user may open")
        slots = {gpu.render_node: gpu for gpu in [gpu for gpu in gpus if gpu.gfx == spec.gfx] or gpus}
    # On a machine with too few, the suite still runs on one, and the reproducer says what it lacks.
    wanted = spec.gpus if spec.gpus <= len(slots) else 1
    waiting = False
    while True:
        if taken := _lock(list(slots), wanted):
            first, *others = (slots[path] for path in taken)
            devices = {name: node for gpu in others if gpu for name, node in gpu.devices.items()}
            return first and dataclasses.replace(first, devices={**first.devices, **devices})
        if not waiting:
            _progress(f"waiting for {'the GPU' if spec.on_gpu else 'another job to end'}", "queued")
            waiting = True
        time.sleep(0.25)


def _lock(paths: list[Path], wanted: int) -> list[Path]:
    """All or none, so that two jobs never hold half each and wait for the rest."""
    held: dict[Path, int] = {}
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            held[path] = descriptor
        except BlockingIOError:
            os.close(descriptor)
        if len(held) == wanted:
            return list(held)
    for descriptor in held.values():
        os.close(descriptor)
    return []


def _run_step(engine: Engine, spec: Spec, step: str, image: str, gpu: Gpu | None) -> dict[str, Any]:
    command = engine.step_command(spec, step, image, gpu)
    seconds, started = engine.site.limits.step_seconds(step), time.monotonic()
    finished = capture(command, seconds, cwd=BUNDLE, keep=MAX_STEP_BYTES)
    late = time.monotonic() - started >= seconds
    if finished.code != 0:
        engine.clean()
    result = read_step(finished.output)
    if result is not None:
        return result
    if step == "suite" or (finished.code in _ENGINE_FAILED and not late):
        raise CannotRun(f"the container of the {step} gave no result: {finished.last_words}")
    return {}  # the reporter's code took its own container down, which must not cost the suite's result


def _open_engine(options: argparse.Namespace, *, for_reproducer: bool) -> Engine:
    command = shlex.split(options.engine or find_engine(for_reproducer=for_reproducer) or "")
    problem = engine_problem(command) if command else _NO_SANDBOX if for_reproducer else _NO_ENGINE
    if problem:
        raise CannotRun(problem)
    limits = Limits(**{field.name: getattr(options, field.name) for field in dataclasses.fields(Limits)})
    site = Site(limits, options.mount, not options.no_pull, options.build_network, options.image_folder)
    return engine_class(command)(command, site)


def run_job(options: argparse.Namespace) -> dict[str, Any]:
    spec = read_spec(BUNDLE)
    if options.no_gpu:
        spec = dataclasses.replace(spec, on_gpu=False)
    engine = _open_engine(options, for_reproducer=spec.language is not None)
    image = ""
    try:
        gpu = _take_turn(spec, options)
        _progress("preparing the environment")
        image, digest = engine.prepare(spec, _progress)
        result: dict[str, Any] = {"image_digest": digest, "gfx": gpu and gpu.gfx}
        if spec.language in WITHOUT_SUITE and not spec.cases:  # a second container would take as long as the build
            _progress("compiling" if spec.language == "compile" else "checking the install")
            result["reproducer"] = ran = _run_step(engine, spec, "reproducer", image, gpu)
            return {**result, "suite": {"passes": [], **ran.pop("found", {})}}
        # The suite goes first, in case the reporter's code leaves the GPU hung.
        _progress("running the suite" if spec.cases else "reading the versions")
        result["suite"] = _run_step(engine, spec, "suite", image, gpu)
        if spec.language:
            _progress("running the reproducer")
            result["reproducer"] = _run_step(engine, spec, "reproducer", image, gpu)
        return result
    finally:
        engine.clean()
        if image and spec.setup and spec.setup[-1].startswith(FRESH):
            engine.discard(image)


def summarise(result: dict[str, Any]) -> int:
    """Print what happened, for whoever ran the bundle by hand, and give the exit code."""
    suite, reproducer = result.get("suite", {}), result.get("reproducer")
    error = result.get("error") or suite.get("error") or (reproducer or {}).get("error")
    if error:
        _show(f"The job could not be run: {error}")
        return 2
    _show(f"Ran on {result['gfx']}." if result["gfx"] else "Ran without a GPU.")
    statuses = []
    for each in suite["passes"]:
        if "problem" in each:
            _show(f"suite ({each['mode']}): {each['problem']}")
        for case in (each["report"] or {}).get("cases", ()):
            statuses.append(case["status"])
            _show(f"{case['status']:8} {each['mode']:8} {case['id']}  {case.get('reason') or ''}".rstrip())
    if reproducer is not None:
        statuses.append(reproducer.get("status", "crash"))
        _show(f"{reproducer.get('log', '')}\nreproducer: {statuses[-1]}, exit code {reproducer.get('exit_code')}")
    if set(statuses) - {"pass", "marginal", "skipped"}:
        return 1
    cut_short = any(each["report"] and "problem" in each for each in suite["passes"])
    return 0 if set(statuses) - {"skipped"} and not cut_short else 2


def _show(text: str) -> None:
    """A stranger's output must not steer the terminal, nor start a line as a workflow's `::command::` does."""
    for line in text.replace("##[", "## [").split("\n"):
        print("|", "".join(letter if letter.isprintable() else " " for letter in line))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="run.sh", description=__doc__)
    parser.add_argument(
        "--engine", help="podman, docker or apptainer, with any options (a reproducer gets apptainer only by name)"
    )
    parser.add_argument("--no-gpu", action="store_true", help="compile for the target and run the CPU checks instead")
    parser.add_argument("--no-pull", action="store_true", help="use only images that are on this machine")
    parser.add_argument("--mount", action="append", default=[], metavar="HOST[:CONTAINER]", help="read-only")
    parser.add_argument("--build-network", metavar="NAME", help="the engine's network for the set-up commands")
    parser.add_argument("--image-folder", type=Path, metavar="DIR", help="where Apptainer's images are kept")
    parser.add_argument("--system-root", type=Path, default=Path("/"), metavar="DIR", help="holds sys/ and dev/")
    parser.add_argument("--cpu-lock", type=Path, metavar="PATH", help="jobs without a GPU that name it take turns")
    parser.add_argument("--clean", action="store_true", help="only remove the containers of a run that was killed")
    for field in dataclasses.fields(Limits):
        flag = "--" + field.name.replace("_", "-")
        parser.add_argument(flag, type=int, default=field.default, metavar="N", help="default: %(default)s")
    return parser


def main() -> int:
    options = _parser().parse_args()
    exit_on_sigterm()
    if options.clean:
        with contextlib.suppress(CannotRun):  # with no engine there are no containers
            _open_engine(options, for_reproducer=False).clean()
        return 0
    try:
        (BUNDLE / "out").mkdir(exist_ok=True)
        (BUNDLE / RESULT_FILE).unlink(missing_ok=True)
        try:
            result = run_job(options)
        except CannotRun as error:
            result = {"error": str(error)}
        _write(RESULT_FILE, {"schema": SCHEMA, **result})
    except OSError as error:
        result = {"error": str(error)}
    except KeyboardInterrupt:
        return 130
    return summarise(result)


if __name__ == "__main__":
    sys.exit(main())
