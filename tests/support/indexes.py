"""Package indexes on loopback, for real pip and real apt, and `rocm-triage repro` against them."""

import contextlib
import functools
import hashlib
import http.server
import json
import threading
import zipfile

from support import stand_in
from support.testbed import program, run


class _Files(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.server.broken and self.server.broken in self.path:
            self.send_error(self.server.status)
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    """Paths that hold the server's `broken` get its `status`."""
    folder.mkdir(exist_ok=True)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Files, directory=folder)) as server:
        server.broken, server.status, server.folder = None, 502, folder
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def add_wheel(index, name, version, *requires, code=""):
    (index / name).mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    fields = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requires)]
    with zipfile.ZipFile(index / name / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}/__init__.py", code)
        wheel.writestr(f"{info}/METADATA", "\n".join(["Metadata-Version: 2.1", *fields, ""]))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def signing_key(home, public):
    home.mkdir(mode=0o700)
    gpg = (program("gpg"), "--batch", f"--homedir={home}", "--passphrase=", "--pinentry-mode=loopback")
    run(*gpg, "--quick-generate-key", "test", "rsa3072", "sign")
    public.write_text(run(*gpg, "--armor", "--export"))
    return gpg


def add_repository(folder, suite, gpg, **depends):
    """A signed repository of empty packages, each with what it depends on."""
    entries = []
    binary = folder / f"dists/{suite}/main/binary-amd64"
    binary.mkdir(parents=True)
    for name, needed in depends.items():
        control = f"Package: {name}\nVersion: 1.0\nArchitecture: amd64\nMaintainer: test\nDescription: test\n"
        control += f"Depends: {needed}\n" if needed else ""
        (folder / name / "DEBIAN").mkdir(parents=True)
        (folder / name / "DEBIAN/control").write_text(control)
        run("dpkg-deb", "--build", folder / name)
        deb = (folder / f"{name}.deb").read_bytes()
        entries.append(f"{control}Filename: {name}.deb\nSize: {len(deb)}\nSHA256: {hashlib.sha256(deb).hexdigest()}\n")
    listing = "\n".join(entries).encode()
    (binary / "Packages").write_bytes(listing)
    release = binary.parents[1] / "Release"
    release.write_text(
        f"Suite: {suite}\nComponents: main\nArchitectures: amd64\nDate: Thu, 01 Jan 2026 00:00:00 UTC\nSHA256:\n"
        f" {hashlib.sha256(listing).hexdigest()} {len(listing)} main/binary-amd64/Packages\n"
    )
    run(*gpg, "--clearsign", "--output", release.with_name("InRelease"), release)


def write_config(folder, runner, *, top="", **plan):
    settings = "".join(f"{key} = {json.dumps(value)}\n" for key, value in plan.items())
    (folder / "bot.toml").write_text(f"{top}\n[plan]\n{settings}{stand_in.as_toml(runner)}")
    return folder / "bot.toml"


def write_issue(folder, title, body):
    (folder / "issue.json").write_text(json.dumps({"title": title, "body": body}))
    return folder / "issue.json"
