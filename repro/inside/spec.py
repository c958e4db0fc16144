"""What a job is to run: as a value, as a folder of files, and as one line of text for a workflow's input."""

from __future__ import annotations

import base64
import dataclasses
import json
import re
import shutil
import sys
import zlib
from pathlib import Path
from typing import Any, Mapping, Sequence

SCHEMA = 1
JOB_FILE = "job.json"
CONTAINERFILE = "Containerfile"
RUN_SCRIPT = "run.sh"
_HERE = Path(__file__).resolve().parent
# By form. Any but a Python or a HIP program is a shell script.
REPRODUCER_FILES = {
    **{form.stem: "reproducer.sh" for form in _HERE.glob("forms/[a-z]*.py")},
    "python": "reproducer.py",
    "hip": "reproducer.hip",
}
# All that the sandbox may see.
PAYLOAD = (JOB_FILE, CONTAINERFILE, "inside", "kernels", *sorted(set(REPRODUCER_FILES.values())))
MAX_REPRODUCER_BYTES = 2**18

_SUITE = _HERE.parent.parent / "kernels"
_IMAGE = r"[a-z0-9][A-Za-z0-9._/:@-]{0,399}"
_LITTER = re.compile(r"/\.|/__pycache__/")
_AS_ROOT = "USER 0"  # an image's own user may not be allowed to install anything
_RUN_SCRIPT_TEXT = """\
#!/bin/sh
# Builds the environment in Containerfile and runs the suite and the reproducer in a sandbox.
# Needs Python 3.8 and podman, docker or Apptainer. The reproducer is a stranger's code: read it first.
# Options: ./run.sh --help
cd "$(dirname "$0")" && exec python3 -B -m inside.drive "$@"
"""


class CannotRun(Exception):
    """The job could not be run, so it says nothing about the issue."""


@dataclasses.dataclass(frozen=True)
class Spec:
    image: str
    setup: Sequence[str]
    gfx: str  # the reported target
    on_gpu: bool  # False: compile the kernels for gfx and run the CPU checks
    cases: Sequence[str] = ()  # the suite's operations; with none, the suite is left out
    variables: Mapping[str, str] = dataclasses.field(default_factory=dict)
    language: str | None = None  # of the reproducer, if there is one
    code: str = ""  # the reproducer, which a bundle has as a file
    key: str = ""  # the job's name on its runner, which is no part of a bundle
    gpus: int = 1  # that the reproducer needs
    emulated: bool = False  # with no GPU, run as on one, in AMD's emulator

    def __post_init__(self) -> None:
        _require(_IMAGE, self.image, "the name of an image")
        for command in self.setup:
            # A line break, a continuation or a flag of RUN would make more of it than one shell command.
            if not command.isprintable() or command.strip()[:1] in ("", "-") or command.rstrip().endswith("\\"):
                raise CannotRun(f"{command[:80]!r} is not a shell command on one line")
        if self.gfx or self.language != "install":
            _require(r"gfx[0-9a-f]{3,4}", self.gfx, "a GPU target")
        _require(r"[1-8]", str(self.gpus), "a number of GPUs")
        for case in self.cases:
            _require(r"\w[\w./-]{0,99}", case, "an operation of the suite")
        for name, value in self.variables.items():
            _require(r"[A-Za-z_]\w{0,99}", name, "the name of a variable")
            _require(r"[^\0]{0,4096}", value, f"a value for {name}")
        if self.language is not None and self.language not in REPRODUCER_FILES:
            raise CannotRun(f"reproducers in {self.language[:40]!r} cannot be run")
        if len(self.code.encode()) > MAX_REPRODUCER_BYTES:
            raise CannotRun(f"the reproducer is larger than the limit of {MAX_REPRODUCER_BYTES // 1024} KiB")

    @property
    def containerfile(self) -> str:
        """Only the environment. The suite and the reproducer are mounted, so equal environments share one image."""
        runs = [f"RUN {command}" for command in self.setup]
        return "\n".join([f"FROM {self.image}", *([_AS_ROOT] if runs else []), *runs, ""])

    def files(self) -> dict[str, bytes]:
        """The payload of a new bundle, by path."""
        texts = {JOB_FILE: json.dumps(_to_json(self, "image", "setup"), indent=2) + "\n"}
        texts[CONTAINERFILE] = self.containerfile
        if self.language:
            texts[REPRODUCER_FILES[self.language]] = self.code
        files = {name: text.encode() for name, text in texts.items()}
        for root in (_HERE, _SUITE):
            paths = {str(path.relative_to(root.parent)): path for path in sorted(root.rglob("*")) if path.is_file()}
            files.update({name: path.read_bytes() for name, path in paths.items() if not _LITTER.search(name)})
        return files


def _require(pattern: str, text: str, what: str) -> None:
    if not re.fullmatch(pattern, text, re.ASCII):
        raise CannotRun(f"{text[:80]!r} is not {what}")


def read_spec(folder: Path) -> Spec:
    """The environment comes from the Containerfile, so that whoever has the bundle can change it there."""
    try:
        fields = json.loads((folder / JOB_FILE).read_bytes())
        lines = [line.strip() for line in (folder / CONTAINERFILE).read_text(encoding="utf-8").split("\n")]
        base, *runs = [line for line in lines if line not in ("", _AS_ROOT) and not line.startswith("#")]
        if not base.startswith("FROM ") or not all(line.startswith("RUN ") for line in runs):
            raise CannotRun(f"the {CONTAINERFILE} may hold only a FROM line and RUN lines")
        return _from_json({**fields, "image": base[5:].strip(), "setup": [line[4:] for line in runs]})
    except (OSError, ValueError, TypeError) as error:
        raise CannotRun(f"the bundle cannot be read: {error}") from error


def _to_json(spec: Spec, *left_out: str) -> dict[str, object]:
    fields = {name: value for name, value in vars(spec).items() if name not in ("code", "key", *left_out)}
    return {"schema": SCHEMA, **fields}


def _from_json(fields: dict[str, Any]) -> Spec:
    if fields.pop("schema", None) != SCHEMA:
        raise CannotRun("the job comes from another version of rocm-triage")
    return Spec(**fields)


def write_folder(spec: Spec, folder: Path) -> None:
    """Write a bundle, in place of an earlier one if the folder holds one."""
    _clear(folder)
    for name, content in {**spec.files(), RUN_SCRIPT: _RUN_SCRIPT_TEXT.encode()}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
        # The sandbox may run as another user, and has no capability to override permissions.
        (folder / name).chmod(0o755 if name == RUN_SCRIPT else 0o644)
        for parent in list(Path(name).parents)[:-1]:
            (folder / parent).chmod(0o755)


def _clear(folder: Path) -> None:
    present = [folder / name for name in (*PAYLOAD, RUN_SCRIPT, "out") if (folder / name).exists()]
    if present and not ((folder / JOB_FILE).is_file() and (folder / "inside" / "drive.py").is_file()):
        raise CannotRun(f"{present[0]} exists and is not part of a bundle; choose another folder")
    for path in present:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def pack(spec: Spec) -> str:
    return base64.b64encode(zlib.compress(json.dumps([_to_json(spec), spec.code]).encode(), 9)).decode()


def unpack(text: str, folder: Path) -> None:
    try:
        fields, code = json.loads(zlib.decompressobj().decompress(base64.b64decode(text), 8 * MAX_REPRODUCER_BYTES))
        write_folder(_from_json({**fields, "code": code}), folder)
    except (ValueError, TypeError, AttributeError, zlib.error) as error:
        raise CannotRun(f"the job's text is damaged: {error}") from error


if __name__ == "__main__":
    try:
        unpack(sys.stdin.read(), Path(sys.argv[1]))
    except (CannotRun, OSError) as error:
        sys.exit(str(error))
