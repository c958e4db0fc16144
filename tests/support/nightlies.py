"""An index of dated nightlies on loopback, laid out as TheRock's is. Its wheels are real, and hold next to nothing."""

import functools
import hashlib
import json
import threading
import zipfile
from contextlib import contextmanager
from datetime import timedelta
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from rocm_triage.data.times import now


def nightly(days_ago, series="10.3.0"):
    return f"{series}a{now() - timedelta(days=days_ago):%Y%m%d}"


def commit(*of):
    return hashlib.sha1(repr(of).encode()).hexdigest()


def manifest(build, **addresses):
    """LLVM stands still, and the two large repositories move every day."""
    pins = {"llvm-project": commit(), **{name: commit(name, build) for name in ("rocm-systems", "rocm-libraries")}}
    submodules = [
        {
            "submodule_name": name,
            "submodule_path": name,
            "submodule_url": addresses.get(name, f"https://github.com/ROCm/{name}.git"),
            "pin_sha": pin,
            "patches": [],
        }
        for name, pin in pins.items()
    ]
    return {"the_rock_commit": commit(build), "submodules": submodules}


def publish(folder, build, torch=("2.15.0",), library=""):
    """`library` is the source of the module `_rocm_sdk_core`, whose names torch takes over."""
    core = {"__init__.py": library, "share/therock/therock_manifest.json": json.dumps(manifest(build))}
    _wheel(folder, "rocm-sdk-core", build, {f"_rocm_sdk_core/{name}": text for name, text in core.items()})
    _wheel(folder, "rocm", build, {}, f"rocm-sdk-core=={build}")
    for version in torch:
        files = {"torch/__init__.py": "from _rocm_sdk_core import *\n"}
        _wheel(folder, "torch", f"{version}+rocm{build}", files, f"rocm=={build}")


def _wheel(folder, name, version, files, *requires):
    stem = f"{name.replace('-', '_')}-{version}"
    fields = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    about = {
        "METADATA": "\n".join([*fields, *(f"Requires-Dist: {each}" for each in requires), ""]),
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    (folder / name).mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / name / f"{stem}-py3-none-any.whl", "w") as wheel:
        for path, text in {**files, **{f"{stem}.dist-info/{file}": text for file, text in about.items()}}.items():
            wheel.writestr(path, text)


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder, tables):
    """Writes the table that makes it the index of every nightly."""
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        tables.mkdir(exist_ok=True)
        (tables / "therock-indexes.csv").write_text(f"builds,first,url\nnightly,6.5,{url}\n")
        try:
            yield url
        finally:
            server.shutdown()
