"""The command line. Needs no torch, except to run cases."""

from __future__ import annotations

import argparse
import importlib.util
import json
import shutil
import signal
import sys
import tempfile
import zipapp
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NoReturn

from . import compare, render
from .catalog import LADDER, OPS
from .child import Child
from .results import SCHEMA, Suite, write_whole
from .supervisor import Request, Run
from .targets import TARGETS

INTERRUPTED = 130
EPILOG = """examples:
  %(prog)s                                 check this machine's GPU
  %(prog)s --only conv,sdpa --profile full
  %(prog)s --compile-for gfx942            build the Triton kernels; needs no GPU
  %(prog)s --compare old.json new.json     two files from --out

exit status: 0 nothing failed, 1 a case failed or regressed, 2 bad usage or no torch,
             3 a comparison is inconclusive, 130 interrupted"""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}\n")


def _operations(text: str) -> list[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in OPS:
            raise argparse.ArgumentTypeError(f"unknown operation {name!r}; choose from {', '.join(OPS)}")
    return names


def _target(text: str) -> str:
    name = text.lower().partition(":")[0]  # rocminfo prints gfx942:sramecc+:xnack-
    if name not in TARGETS:
        raise argparse.ArgumentTypeError(f"unknown target {text!r}; choose from {', '.join(TARGETS)}")
    return name


def _positive(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 100_000:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and up to 100000")
    return float(text)


def _parser() -> Parser:
    invoked = Path(sys.argv[0])
    parser = Parser(
        prog=f"python {invoked.name}" if invoked.is_file() and invoked.suffix != ".py" else "rocm-triage check",
        description="Check that a GPU and its ROCm stack compute correctly, and find the layer that breaks.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--device", choices=("auto", "cpu", "gpu"), default="auto", help="auto: the GPU if there is one, else the CPU")
    add("--compile-for", type=_target, metavar="GFX", help="only build the Triton kernels for this target")
    add("--only", type=_operations, action="extend", metavar="OP", help="operations to run: repeat, or use commas")
    add("--case", action="append", default=[], metavar="ID", help="cases to run: an id, or a pattern like '*/fp16/*'")
    add(
        "--profile",
        choices=("quick", "full", "soak"),
        default="quick",
        help="quick (default): minutes; full: more and larger shapes; soak: repeat the quick cases",
    )
    add("--soak-minutes", type=_positive, metavar="N", help="length of a soak (default 30)")
    add("--timeout", type=_positive, default=120.0, metavar="SECONDS", help="deadline for one case (default 120)")
    add("--json", action="store_true", help="print one JSON object instead of the summary")
    add("--out", type=Path, metavar="FILE", help="keep the JSON in FILE, updated after every case")
    instead = parser.add_argument_group("instead of running").add_mutually_exclusive_group().add_argument
    instead("--list", action="store_true", help="list the operations")
    instead("--zipapp", type=Path, metavar="FILE", help="write the suite as one file that needs only torch")
    instead("--compare", type=Path, nargs=2, metavar=("OLD", "NEW"), help="show what broke or slowed down")
    return parser


def main() -> int:
    parser = _parser()
    arguments = parser.parse_args()
    try:
        if arguments.list:
            return _list(arguments.json)
        if arguments.zipapp:
            return _bundle(arguments.zipapp)
        if arguments.compare:
            comparison = compare.compare(*arguments.compare)
            print(json.dumps(comparison) if arguments.json else compare.as_text(comparison))
            return compare.exit_status(comparison)
        return _check(_request(arguments), arguments.out, arguments.json)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return 1
    except OSError as error:
        parser.error(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        parser.error(str(error))


def _list(as_json: bool) -> int:
    if as_json:
        rungs = {op: [rung for rung in LADDER if rung.op == op] for op in OPS}
        ops = [
            {"op": op, "layers": [rung.layer for rung in own], "summary": "; ".join(rung.summary for rung in own)}
            for op, own in rungs.items()
        ]
        print(json.dumps({"schema": SCHEMA, "ops": ops, "targets": list(TARGETS)}))
    else:
        print("\n".join(f"{rung.op:<17}{rung.layer:<9}{rung.summary}" for rung in LADDER))
    return 0


def _bundle(path: Path) -> int:
    zipapp.create_archive(
        Path(__file__).parent, path, "/usr/bin/env python3", filter=lambda file: file.suffix == ".py", compressed=True
    )
    print(f"Wrote {path}. Run it with the Python that has torch: python {path.name}")
    return 0


def _request(arguments: argparse.Namespace) -> Request:
    if arguments.compile_for and arguments.device == "gpu":
        raise ValueError("--compile-for runs nothing, so it cannot go with --device gpu")
    if arguments.compile_for and arguments.profile == "soak":
        raise ValueError("--compile-for runs nothing, so there is nothing to soak")
    if arguments.soak_minutes and arguments.profile != "soak":
        raise ValueError("--soak-minutes needs --profile soak")
    if arguments.out:
        _require_writable(arguments.out)
    if importlib.util.find_spec("torch") is None:
        raise ValueError(
            'torch is not installed: use the Python that has a ROCm torch, or pip install ".[kernels]" in the clone'
        )
    return Request(
        device=arguments.device,
        compile_for=arguments.compile_for,
        ops=arguments.only or OPS,
        patterns=arguments.case,
        profile=arguments.profile,
        timeout=arguments.timeout,
        soak_minutes=arguments.soak_minutes or 30,
    )


def _require_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise ValueError(f"--out needs a regular file, which {path} is not")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from error


def _check(request: Request, out: Path | None, as_json: bool) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's time limit ends the run as Ctrl-C does
    with ExitStack() as cleanup:
        folder = tempfile.mkdtemp()
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)  # on Windows a dying worker still holds the log
        run = Run(request, cleanup.enter_context(closing(Child(Path(folder, "stderr")))))
        suite = Suite(run.settings.mode, request.profile, run.settings.sizes, run.system)
        if request.device == "auto" and suite.mode == "cpu":
            print("No GPU was found, so the suite runs in CPU mode.", file=sys.stderr)
        print(render.heading(suite), file=sys.stderr)
        _collect(run, suite, out)
    print(suite.as_json(render.paste_block(suite)) if as_json else render.summary(suite))
    return int(bool(suite.failed)) if suite.complete else INTERRUPTED


def _collect(run: Run, suite: Suite, out: Path | None) -> None:
    def save() -> None:
        if out:
            write_whole(out.resolve(), suite.as_json(render.paste_block(suite)))

    save()
    try:
        for result in run.results():
            suite.cases.append(result)
            print(render.case_line(result), file=sys.stderr, flush=True)
            save()
        suite.complete = True
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
    save()
