"""Slurm. The bundle lies on a file system that the nodes share, and the batch job runs it."""

import contextlib
import fcntl
import math
import os
import secrets
import shlex
import shutil
import subprocess
from pathlib import Path

from rocm_triage.repro.inside.spec import RUN_SCRIPT, Spec
from rocm_triage.repro.runners import folders
from rocm_triage.repro.runners.bundle import describe_os_error
from rocm_triage.repro.runners.job import JobStatus, Runner, RunnerError, checked_key
from rocm_triage.repro.runners.settings import SlurmSettings

# Holds the batch job's name, which is made before sbatch is called, so that a lost answer loses nothing.
_NAME_FILE = "slurm-name"
_SUBMITTED_FILE = "slurm-submitted"
_ENGINE_MEMORY_MB = 512  # beside the sandbox's own limit
_WAITING = {"PENDING", "CONFIGURING", "REQUEUED", "REQUEUE_HOLD", "REQUEUE_FED", "RESV_DEL_HOLD"}
_ACTIVE = {"RUNNING", "COMPLETING", "SUSPENDED", "STOPPED", "SIGNALING", "STAGE_OUT", "RESIZING"}
_STOPS = {
    "TIMEOUT": "reached its time limit",
    "DEADLINE": "reached its deadline",
    "NODE_FAIL": "lost its node",
    "BOOT_FAIL": "lost its node",
    "PREEMPTED": "was preempted",
    "OUT_OF_MEMORY": "ran out of memory",
}
_PASSING_TROUBLE = ("unable to contact", "timed out", "connection", "try again", "temporarily", "submit limit")


class SlurmRunner(Runner):
    def __init__(self, settings: SlurmSettings) -> None:
        super().__init__(settings.limits.job_seconds, settings.gpus, settings.no_gpu_checks)
        self._settings, self.emulates = settings, settings.emulate

    def problems(self) -> list[str]:
        folder = self._settings.folder
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        problems = [] if os.access(nearest, os.W_OK) else [f"{folder} cannot be written to"]
        for gfx in self._settings.gpus or [""]:
            try:
                self._call("sbatch", "--test-only", *self._resources(gfx), "--wrap=true")
            except RunnerError as error:
                problems.append(f"{gfx}: {error}" if gfx else str(error))
        return problems

    def submit(self, spec: Spec) -> None:
        folder = self._job_folder(spec.key)
        if not folder.exists():
            with folders.staged_bundle(spec, self._settings.folder) as staging:
                (staging / _NAME_FILE).write_text(f"rocm-triage-{spec.key}-{secrets.token_hex(4)}")
                (staging / "batch.sh").write_text(self._batch_script())
                folders.publish(staging, folder)
        try:
            with (folder / _NAME_FILE).open("r+") as name:
                fcntl.flock(name, fcntl.LOCK_EX)
                if not (folder / _SUBMITTED_FILE).exists():
                    self._submit_once(spec, folder, name.read())
                    (folder / _SUBMITTED_FILE).touch()
        except OSError as error:
            raise RunnerError(f"{folder}: {describe_os_error(error)}", temporary=True) from error

    def _submit_once(self, spec: Spec, folder: Path, name: str) -> None:
        if self._look_up(name):
            return
        try:
            self._call(
                "sbatch",
                *self._resources(spec.gfx if spec.on_gpu else ""),
                # Without --export=NONE the job would get the bot's environment, tokens included.
                *("--export=NONE", "--no-requeue", f"--job-name={name}", f"--chdir={folder}"),
                *(f"--output={folders.LOG_FILE}", str(folder / "batch.sh")),
            )
        except RunnerError as error:
            if not error.temporary:
                shutil.rmtree(folder, ignore_errors=True)
            raise

    def _resources(self, gfx: str) -> list[str]:
        """The operator's options come last, so that they win."""
        limits = self._settings.limits
        ours = [
            "--nodes=1",
            f"--mem={limits.memory_mb + _ENGINE_MEMORY_MB}M",
            f"--time={math.ceil(limits.job_seconds / 60)}",
        ]
        return [*ours, *self._settings.sbatch_options, *(self._settings.gpus[gfx] if gfx else ())]

    def _batch_script(self) -> str:
        run = shlex.join(["sh", RUN_SCRIPT, *self._settings.options()])
        return "\n".join(["#!/bin/bash", *self._settings.prologue, f"exec {run}", ""])

    def poll(self, key: str) -> JobStatus:
        folder = self._job_folder(key)
        name = _read_name(folder)
        if not name:
            return JobStatus("unknown")
        found = None if folders.has_result(folder) else self._look_up(name)
        with contextlib.suppress(OSError):
            os.listdir(folder / "out")  # makes NFS forget that the result was not there
        if folders.has_result(folder):
            return folders.ended_status(folder)
        if not found:
            submitted = (folder / _SUBMITTED_FILE).exists()
            return JobStatus("broken", "Slurm no longer knows the job") if submitted else JobStatus("unknown")
        number, state, reason = found
        if state in _WAITING:
            return JobStatus("queued", f"Slurm job {number} is pending ({reason})")
        if state in _ACTIVE:
            return folders.read_progress(folder) or JobStatus("running", f"Slurm job {number} is starting")
        if state == "CANCELLED":
            return JobStatus("cancelled", f"Slurm job {number} was cancelled")
        if not (folder / folders.LOG_FILE).exists() and state not in _STOPS:
            return JobStatus("broken", f"Slurm job {number} wrote nothing: do the nodes see {self._settings.folder}?")
        why = _STOPS.get(state, f"ended as {state} without a result")
        return JobStatus("broken", f"Slurm job {number} {why}{folders.why_no_result(folder)}")

    def cancel(self, key: str) -> None:
        folder = self._job_folder(key)
        name = _read_name(folder)
        if name and not folders.has_result(folder):
            self._call("scancel", f"--name={name}")  # the job removes its container when it is signalled
        shutil.rmtree(folder, ignore_errors=True)

    def _job_folder(self, key: str) -> Path:
        return self._settings.folder / checked_key(key)

    def _look_up(self, name: str) -> tuple[str, str, str] | None:
        """Number, state and reason. The queue forgets a job minutes after its end; accounting learns of it late."""
        listed = self._call("squeue", "--noheader", "--all", "--states=all", f"--name={name}", "--format=%i|%T|%r")
        if not listed.strip():
            try:
                columns = "--format=JobID,State,Reason"
                listed = self._call("sacct", "-nPX", "--starttime=now-14days", f"--name={name}", columns)
            except RunnerError as error:
                if "accounting storage is disabled" not in str(error):
                    raise RunnerError(str(error), temporary=True) from error
        for line in listed.splitlines():
            if line.count("|") == 2:
                number, state, reason = line.split("|")
                return number, state.partition(" ")[0], reason  # "CANCELLED by 0"
        return None

    def _call(self, program: str, *arguments: str) -> str:
        command = [*self._settings.command_prefix, program, *arguments]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=60)
        except OSError as error:
            raise RunnerError(f"{command[0]} cannot be run: {error.strerror}") from error
        except subprocess.TimeoutExpired as error:
            raise RunnerError(f"{program} did not answer within a minute", temporary=True) from error
        if done.returncode == 0:
            return done.stdout
        said = " ".join(done.stderr.split())[-300:] or f"exit code {done.returncode}"
        # Only a submission can be refused for good. After any other error the job may still be alive.
        temporary = program != "sbatch" or not done.stderr or any(words in said.lower() for words in _PASSING_TROUBLE)
        raise RunnerError(said if said.startswith(program) else f"{program}: {said}", temporary=temporary)


def _read_name(folder: Path) -> str | None:
    try:
        return (folder / _NAME_FILE).read_text()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise RunnerError(f"{folder}: {error.strerror}", temporary=True) from error
