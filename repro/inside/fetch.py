"""Set-up's downloads. The file is written into the image and run there, so it imports nothing of ours.

A refusal that will last is noted for the reproducer to report, and the suite still runs. Any other error fails the
build, so that no image is kept without the files.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import IO, Iterable
from urllib.error import HTTPError
from urllib.request import urlopen

# What a server reads beside the weights. None is code.
CONFIGURATION = """generation_config.json hf_quant_config.json quantize_config.json tokenizer.json tokenizer.model
tokenizer_config.json special_tokens_map.json added_tokens.json vocab.json merges.txt chat_template.jinja
chat_template.json preprocessor_config.json processor_config.json video_preprocessor_config.json""".split()  # noqa: SIM905


class Lacking(Exception):
    """Its text is a key of rocm_triage.repro.runs.obstacles.LACKING."""


def first_of(urls: Iterable[str], lacking: str) -> IO[bytes]:
    for url in urls:
        try:
            return urlopen(url, timeout=60)  # type: ignore[no-any-return]
        except HTTPError as error:
            if error.code not in (401, 403, 404, 410):
                raise
    raise Lacking(lacking)


def installed(package: str) -> dict[str, str]:
    """Read, since importing the package may be the very thing that fails."""
    found = importlib.util.find_spec(package)
    text = Path(found.origin).with_name("version.py").read_text() if found and found.origin else ""
    patterns = {"commit": r"git_version\b.*?['\"]([0-9a-f]{40})", "release": r"version_*\b.*?['\"]([0-9.]+)['\"+]"}
    patterns["release"] = r"(?m)^_+(?:release_)?" + patterns["release"]
    values = {name: re.findall(pattern, text) for name, pattern in patterns.items()}
    return {"{" + name + "}": found[0] for name, found in values.items() if found}


def archive(options: argparse.Namespace, folder: Path) -> None:
    urls = options.urls
    for name, value in installed(options.package).items() if options.package else ():
        urls = [url.replace(name, value) for url in urls]
    command = ["tar", "-xz", "--no-same-owner", "--strip-components=1", "-C", str(folder)]
    command += ["--wildcards", "--no-wildcards-match-slash", *("*/" + path for path in options.keep)]
    with first_of((url for url in urls if "{" not in url), "sources") as response:
        folder.mkdir(parents=True)
        with subprocess.Popen(command, stdin=subprocess.PIPE) as tar:
            assert tar.stdin
            shutil.copyfileobj(response, tar.stdin)
    if tar.returncode:
        raise SystemExit("the archive could not be unpacked")


def save(url: str, path: Path, room: int) -> int:
    """Returns the room that is left."""
    with first_of([url], "model") as response:
        promised = int(response.headers.get("Content-Length", 0))  # type: ignore[attr-defined]
        if promised > room:
            raise Lacking("model-size")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            for chunk in iter(lambda: response.read(2**20), b""):
                room -= file.write(chunk)
                if room < 0:
                    raise Lacking("model-size")
    if path.stat().st_size < promised:
        raise SystemExit(f"the download of {url} was cut short")
    return room


def model(options: argparse.Namespace, folder: Path) -> None:
    files, room, name = f"{options.hub}/{options.model}/resolve/main/", options.max_mb * 2**20, options.weights
    if name and not name.endswith(".gguf"):
        with first_of([f"{options.hub}/api/models/{options.model}"], "model") as response:
            listed = [each["rfilename"] for each in json.load(response)["siblings"]]
        pattern = rf"(?i)(?!mmproj)[\w.-]*[.-]{re.escape(name)}\.gguf"
        found = [each for each in listed if re.fullmatch(pattern, each, re.ASCII)]
        if not found:
            raise Lacking("model")
        save(files + found[0], folder / options.model / f"{name}.gguf", room)
        return
    room = save(files + (name or "config.json"), folder / options.model / (name or "config.json"), room)
    for each in () if name else CONFIGURATION:
        try:
            room = save(files + each, folder / options.model / each, room)
        except Lacking as lacking:
            if str(lacking) != "model":
                raise


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("urls", nargs="*", help="archives, of which the first that exists is unpacked")
    parser.add_argument("--keep", nargs="*", default=[])
    parser.add_argument("--package", help="whose {commit} and {release} the addresses name")
    for name in ("--hub", "--model", "--weights"):
        parser.add_argument(name)
    parser.add_argument("--max-mb", type=int)
    options = parser.parse_args()
    try:
        (model if options.model else archive)(options, options.folder)
    except Lacking as lacking:
        shutil.rmtree(options.folder, ignore_errors=True)
        (options.folder.parent / "lacking").write_text(str(lacking))


if __name__ == "__main__":
    main()
