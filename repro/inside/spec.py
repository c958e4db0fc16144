"""A job as a folder of files, and as one line of text for a workflow's input."""

from __future__ import annotations

import base64
import dataclasses
import json
import re
import shutil
import sys
import zlib
from pathlib import Path

SCHEMA = 1
JOB_FILE = "job.json"
CONTAINERFILE = "Containerfile"
REPRODUCER_FILES = {"python": "reproducer.py", "hip": "reproducer.hip", "shell": "reproducer.sh"}
MAX_REPRODUCER_BYTES = 2**18

_HERE = Path(__file__).resolve().parent
_SUITE = _HERE.parent.parent / "kernels"
_IMAGE = r"[a-z0-9][A-Za-z0-9._/:@-]{0,399}"
_AS_ROOT = "USER 0"  # an image's own user may not be allowed to install anything
_RUN_SCRIPT = """\
#!/bin/sh
# Builds the environment in Containerfile and runs the suite and the reproducer in a sandbox.
# Needs Python 3.8 and podman, docker or Apptainer. The reproducer is a stranger's code: read it first.
# Options: ./run.sh --help
cd "$(dirname "$0")" && exec python3 -B -m inside.drive "$@"
"""


class Failure(Exception):
    """The job could not be run, so it says nothing about the report."""


@dataclasses.dataclass(frozen=True)
class Spec:
    image: str
    setup: list[str]
    gfx: str
    on_gpu: bool
    cases: list[str]
    variables: dict[str, str]
    language: str | None  # of the reproducer, if there is one

    def __post_init__(self) -> None:
        containerfile(self.image, self.setup)
        _require(r"gfx[0-9a-f]{3,4}", self.gfx, "a GPU target")
        for case in self.cases:
            _require(r"\w[\w./-]{0,99}", case, "an operation of the suite")
        for name, value in self.variables.items():
            _require(r"[A-Za-z_]\w{0,99}", name, "the name of a variable")
            _require(r"[^\0]{0,4096}", value, f"a value for {name}")
        if self.language is not None and self.language not in REPRODUCER_FILES:
            raise Failure(f"reproducers in {self.language[:40]!r} cannot be run")

    @property
    def payload(self) -> list[str]:
        """The only files of the bundle that the sandbox sees."""
        return [
            JOB_FILE,
            CONTAINERFILE,
            "inside",
            "kernels",
            *([REPRODUCER_FILES[self.language]] if self.language else []),
        ]


def _require(pattern: str, text: str, what: str) -> None:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise Failure(f"{text[:80]!r} is not {what}")


def containerfile(image: str, setup: list[str]) -> str:
    _require(_IMAGE, image, "the name of an image")
    for command in setup:
        # A line break, a continuation or a flag of RUN would make more of it than one shell command.
        if not command.isprintable() or command.strip()[:1] in ("", "-") or command.rstrip().endswith("\\"):
            raise Failure(f"{command[:80]!r} is not a shell command on one line")
    return "".join([f"FROM {image}\n", f"{_AS_ROOT}\n" if setup else "", *(f"RUN {command}\n" for command in setup)])


def read_spec(folder: Path) -> Spec:
    """The environment comes from the Containerfile, so that whoever has the bundle can change it there."""
    try:
        fields = json.loads((folder / JOB_FILE).read_bytes())
        lines = [line.strip() for line in (folder / CONTAINERFILE).read_text(encoding="utf-8").split("\n")]
        base, *steps = [line for line in lines if line not in ("", _AS_ROOT) and not line.startswith("#")]
        if not base.startswith("FROM ") or not all(step.startswith("RUN ") for step in steps):
            raise Failure(f"the {CONTAINERFILE} may hold only a FROM line and RUN lines")
        return _from_json({**fields, "image": base[5:].strip(), "setup": [step[4:] for step in steps]})
    except (OSError, ValueError, TypeError) as error:
        raise Failure(f"the bundle cannot be read: {error}") from error


def _to_json(spec: Spec) -> dict[str, object]:
    return {"schema": SCHEMA, **dataclasses.asdict(spec)}


def _from_json(fields: dict[str, object]) -> Spec:
    if fields.pop("schema", None) != SCHEMA:
        raise Failure("the job comes from another version of rocm-triage")
    return Spec(**fields)  # type: ignore[arg-type]


def write_folder(spec: Spec, code: str, folder: Path) -> None:
    """Write a bundle, in place of an earlier one if the folder holds one."""
    if len(code.encode()) > MAX_REPRODUCER_BYTES:
        raise Failure(f"the reproducer is larger than the limit of {MAX_REPRODUCER_BYTES // 1024} KiB")
    folder.mkdir(parents=True, exist_ok=True)
    _clear(folder)
    fields = {name: value for name, value in _to_json(spec).items() if name not in ("image", "setup")}
    (folder / JOB_FILE).write_text(json.dumps(fields, indent=2) + "\n")
    (folder / CONTAINERFILE).write_text(containerfile(spec.image, spec.setup), encoding="utf-8")
    (folder / "run.sh").write_text(_RUN_SCRIPT)
    if spec.language:
        (folder / REPRODUCER_FILES[spec.language]).write_bytes(code.encode())
    for source in (_HERE, _SUITE):
        shutil.copytree(source, folder / source.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
    # The sandbox may run as another user, and has no capability to override permissions.
    for name in spec.payload:
        for path in (folder / name, *(folder / name).rglob("*")):
            path.chmod(0o755 if path.is_dir() else 0o644)
    (folder / "run.sh").chmod(0o755)


def _clear(folder: Path) -> None:
    names = (JOB_FILE, CONTAINERFILE, "run.sh", "inside", "kernels", "out", *REPRODUCER_FILES.values())
    present = [folder / name for name in names if (folder / name).exists()]
    if present and not ((folder / JOB_FILE).is_file() and (folder / "inside" / "drive.py").is_file()):
        raise Failure(f"{present[0]} exists and is not part of a bundle; choose another folder")
    for path in present:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def pack(spec: Spec, code: str) -> str:
    return base64.b64encode(zlib.compress(json.dumps([_to_json(spec), code]).encode(), 9)).decode()


def unpack(text: str, folder: Path) -> None:
    try:
        fields, code = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), 8 * MAX_REPRODUCER_BYTES))
        write_folder(_from_json(fields), code, folder)
    except (ValueError, TypeError, AttributeError, zlib.error) as error:
        raise Failure(f"the job's text is damaged: {error}") from error


if __name__ == "__main__":
    try:
        unpack(sys.stdin.read(), Path(sys.argv[1]))
    except (Failure, OSError) as failure:
        sys.exit(str(failure))
