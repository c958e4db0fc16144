"""Each kind of runner on its test bed, with one gfx942, and what the runners' tests share."""

import contextlib
import re
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from rocm_triage.bot.config import Config
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.repro.inside.spec import Spec
from support import stand_in
from support.testbed import wait_for

IMAGE = "rocm/pytorch:rocm6.4.1_ubuntu24.04_py3.12_pytorch_release_2.7.1"
LIMITS = {"memory_mb": 2048, "scratch_mb": 256, "processes": 256}


@dataclass
class Bed:
    settings: dict
    folder: Path
    config: dict = field(default_factory=dict)

    def fleet(self, **changes):
        return fleet_for(Config(runners=[{**self.settings, **changes}], **self.config), self.folder / "store.db")

    def runner(self, **changes):
        """A new one each time, as after a restart of the bot."""
        return self.fleet(**changes).runner(self.settings["name"])

    def reach(self, job, state, detail="", **changes):
        def look():
            status = self.runner(**changes).poll(job.key)
            reached = status.state == state and detail in status.detail
            assert reached or status.state in ("queued", "running"), status
            return reached and status

        return wait_for(look, f"{state} {detail}", seconds=240)

    def result(self, job, **changes):
        runner = self.runner(**changes)
        runner.submit(job)
        try:
            return self.reach(job, "done", **changes).result
        finally:
            runner.cancel(job.key)

    def failure(self, job, **changes):
        runner = self.runner(**changes)
        runner.submit(job)
        try:
            return self.reach(job, "broken", **changes).detail
        finally:
            runner.cancel(job.key)


def make_job(code=None, language="shell", *, image=IMAGE, setup=(), gfx="gfx942", on_gpu=False, **fields):
    reproducer = {} if code is None else {"language": language, "code": code}
    return Spec(image, setup, gfx, on_gpu, key=f"test-{secrets.token_hex(6)}", **reproducer, **fields)


def sleeper(**fields):
    """A job that never ends by itself. `is_running` finds its process from outside the container."""
    return make_job(f"sleep 240.{secrets.randbelow(10**9)}", **fields)


def process_of(command):
    """The /proc folder of the process with this command line, if there is one."""
    wanted = "\0".join([*command.split(), ""]).encode()
    for path in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (path / "cmdline").read_bytes() == wanted:
                return path
    return None


def is_running(job):
    return bool(process_of(job.code))


def container_of(job):
    """Waits for a sleeper to run."""
    process = wait_for(lambda: process_of(job.code), "the job's start")
    container = re.search("[0-9a-f]{64}", (process / "cgroup").read_text())[0]
    assert container in stand_in.containers()
    return container


def podman_settings(folder, /, *gpus, **changes):
    root = stand_in.fake_gpus(folder / "machine", *gpus)
    return stand_in.runner(IMAGE, system_root=str(root), limits=LIMITS, **changes)


def run_options(settings):
    """The same settings as options of run.sh."""
    return Config(runners=[settings]).runners[0].options()
