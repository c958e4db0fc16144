"""This machine. A job is a detached process that runs its bundle, so it outlives the bot."""

import contextlib
import dataclasses
import fcntl
import functools
import os
import shutil
import signal
import subprocess
import sys
import time
from abc import abstractmethod
from importlib.util import find_spec
from pathlib import Path
from shlex import split

from rocm_triage.repro.inside.engines import engine_problem, find_engine
from rocm_triage.repro.inside.kfd import find_gpus
from rocm_triage.repro.inside.spec import Spec
from rocm_triage.repro.runners import folders
from rocm_triage.repro.runners.job import JobStatus, Runner, RunnerError, checked_key
from rocm_triage.repro.runners.settings import HostSettings, LocalSettings

_NO_ENGINE = "neither podman nor docker works on this machine, so no reproducer can run"
NO_TORCH = "the suite needs PyTorch: install the `kernels` extra (pip install '.[kernels]' in the clone)"

_ALIVE = "alive"  # the job's process holds a lock on it, which the kernel drops however that process ends
_DETACH = f'"$@" >{folders.LOG_FILE} 2>&1 & echo $! >pid'
_STOP_SECONDS = 20
# What engines and Python need. The bot's tokens are not among them.
_PASSED_ON = {"PATH", "HOME", "USER", "LANG", "TMPDIR", "PYTHONPATH", "LD_LIBRARY_PATH", "OMP_NUM_THREADS"}
_PASSED_ON |= {"ROCR_VISIBLE_DEVICES", "REGISTRY_AUTH_FILE", "DBUS_SESSION_BUS_ADDRESS"}
_PASSED_ON_PREFIXES = ("XDG_", "DOCKER_", "CONTAINERS_", "SSL_CERT_")


def _environment() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if name in _PASSED_ON or name.startswith(_PASSED_ON_PREFIXES) or name.lower().endswith("_proxy")
    }


class _DetachedRunner(Runner):
    def __init__(self, settings: LocalSettings | HostSettings, folder: Path) -> None:
        super().__init__(settings.limits.job_seconds)
        self._folder, self._limits = (settings.folder or folder).absolute(), settings.limits

    @abstractmethod
    def _options(self) -> list[str]:
        """Of the bundle's run script."""

    def _drive(self) -> list[str]:
        return [sys.executable, "-B", "-m", "inside.drive", f"--cpu-lock={self._folder}", *self._options()]

    def _job_folder(self, key: str) -> Path:
        return self._folder / checked_key(key)

    def submit(self, spec: Spec) -> None:
        folder = self._job_folder(spec.key)
        if folder.exists():
            return
        with folders.staged_bundle(spec, self._folder) as staging, (staging / _ALIVE).open("w") as alive:
            fcntl.flock(alive, fcntl.LOCK_EX)
            if folders.publish(staging, folder):
                subprocess.run(
                    ["/bin/sh", "-c", _DETACH, "sh", *self._drive()],
                    cwd=folder,
                    env=_environment(),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[alive.fileno()],
                    start_new_session=True,
                )

    def poll(self, key: str) -> JobStatus:
        folder = self._job_folder(key)
        if not folder.exists():
            return JobStatus("unknown")
        alive = _is_alive(folder)  # asked first: a process that has ended has written all that it will
        if folders.has_result(folder):
            return folders.ended_status(folder)
        if alive:
            return folders.read_progress(folder) or JobStatus("queued", "starting")
        self._remove_containers(folder)
        return JobStatus("broken", f"the job's process ended without a result{folders.why_no_result(folder)}")

    def cancel(self, key: str) -> None:
        folder = self._job_folder(key)
        if not folder.exists():
            return
        _stop(folder, signal.SIGTERM)
        _stop(folder, signal.SIGKILL)
        if not folders.has_result(folder):
            self._remove_containers(folder)
        shutil.rmtree(folder, ignore_errors=True)

    def _remove_containers(self, folder: Path) -> None:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run([*self._drive(), "--clean"], cwd=folder, env=_environment(), capture_output=True, timeout=90)


def _is_alive(folder: Path) -> bool:
    try:
        with (folder / _ALIVE).open() as alive:
            fcntl.flock(alive, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _stop(folder: Path, number: signal.Signals) -> None:
    deadline, sent = time.monotonic() + _STOP_SECONDS, False
    # While the lock is held, the number cannot have gone to another process.
    while _is_alive(folder) and time.monotonic() < deadline:
        if not sent:
            with contextlib.suppress(OSError, ValueError):  # the number is written just after the start
                os.kill(int((folder / "pid").read_text()), number)
                sent = True
        time.sleep(0.05)


class LocalRunner(_DetachedRunner):
    """podman or docker."""

    def __init__(self, settings: LocalSettings, folder: Path) -> None:
        super().__init__(settings, folder)
        self._settings, self.emulates = settings, settings.emulate

    @functools.cached_property
    def _engine(self) -> str | None:
        return self._settings.engine or find_engine()

    def _options(self) -> list[str]:
        return self._settings.model_copy(update={"engine": self._engine}).options()

    def can_run(self, gfx: str | None) -> bool:
        settings = self._settings
        able = any(gpu.gfx == gfx for gpu in find_gpus(settings.system_root)) if gfx else settings.no_gpu_checks
        return able and bool(self._engine)

    def problems(self) -> list[str]:
        problems = [engine_problem(split(self._engine)) if self._engine else _NO_ENGINE]
        root = self._settings.system_root
        if not find_gpus(root) and not self.emulates:
            hint = " (is this user in the render and video groups?)" if (root / "dev/kfd").exists() else ""
            problems.append(f"this machine has no AMD GPU to use{hint}")
        problems += [
            f"{mount} does not exist" for mount in self._settings.mounts if not Path(mount.split(":")[0]).exists()
        ]
        return [problem for problem in problems if problem]


class HostRunner(_DetachedRunner):
    """The suite's no-GPU checks with this Python. It has no sandbox, so it leaves out the stack and any reproducer."""

    sandboxed = False

    def _options(self) -> list[str]:
        return ["--engine=none", *self._limits.options()]

    def submit(self, spec: Spec) -> None:
        if spec.on_gpu or not spec.cases:
            raise RunnerError("without podman or docker, only the suite's no-GPU checks can run")
        if problems := self.problems():
            raise RunnerError(problems[0])
        super().submit(dataclasses.replace(spec, language=None, code="", variables={}))

    def problems(self) -> list[str]:
        return [] if find_spec("torch") else [NO_TORCH]
