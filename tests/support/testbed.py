"""What `.ci/testbed` installs. Without it tests skip, unless ROCM_TRIAGE_REQUIRE_TESTBED=1 makes that a failure."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

TESTBED = (Path(__file__).parents[2] / ".testbed").resolve()


def require(present, what):
    if not present:
        stop = pytest.fail if os.environ.get("ROCM_TRIAGE_REQUIRE_TESTBED") == "1" else pytest.skip
        stop(f"needs {what}; run .ci/testbed as root")


def program(name):
    path = shutil.which(name, path=os.pathsep.join([str(TESTBED / "bin"), os.environ["PATH"], "/usr/sbin"]))
    require(path, name)
    return path


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}: {done.stdout}{done.stderr}"
    return done.stdout


def wait_for(look, what, seconds=120):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Daemons:
    """Servers that a test started. Leaving the `with` ends them, and the kernel does if the tests are killed."""

    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def start(self, name, *command, prefix=()):
        with (self.folder / f"{name}.log").open("w") as log:
            words = [*prefix, "setpriv", "--pdeathsig=KILL", *map(str, command)]
            self.processes.append(subprocess.Popen(words, stdout=log, stderr=log, cwd=self.folder))
        return self.processes[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
            process.wait()
