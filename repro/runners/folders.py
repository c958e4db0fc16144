"""One folder for each job, which is all that the runners on a file system remember."""

import json
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rocm_triage.data.text import clean_text
from rocm_triage.repro.inside.drive import RESULT_FILE, STATUS_FILE
from rocm_triage.repro.inside.spec import Spec, write_folder
from rocm_triage.repro.runners.bundle import describe_os_error
from rocm_triage.repro.runners.job import JobResult, JobStatus, RunnerError, final_status
from rocm_triage.repro.runners.results import MAX_RESULT_BYTES, parse_result

LOG_FILE = "log.txt"
_LOW_DISK_BYTES = 2**16


@contextmanager
def staged_bundle(spec: Spec, parent: Path) -> Iterator[Path]:
    """The job's bundle in a folder of its own, which is removed unless the caller has moved it."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=".new-", dir=parent))
        try:
            write_folder(spec, staging)
            yield staging
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    except OSError as error:
        raise RunnerError(f"the job could not be written to {parent}: {describe_os_error(error)}") from error


def publish(staging: Path, folder: Path) -> bool:
    """Whether we were first: of two processes that submit one job, only one can rename."""
    try:
        staging.rename(folder)
    except OSError:
        if not folder.exists():
            raise
        return False
    return True


def ended_status(folder: Path) -> JobStatus:
    return final_status(lambda: read_result(folder))


def read_result(folder: Path) -> JobResult:
    try:
        # Neither follow a link nor wait on a pipe, whatever the job's machine left there.
        with open(os.open(folder / RESULT_FILE, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise RunnerError("the job's result is not a file")
            return parse_result(file.read(MAX_RESULT_BYTES + 1))
    except OSError as error:
        raise RunnerError(f"the job's result cannot be read: {error.strerror}") from error


def has_result(folder: Path) -> bool:
    return os.path.lexists(folder / RESULT_FILE)


def read_progress(folder: Path) -> JobStatus | None:
    try:
        status = json.loads(_tail(folder / STATUS_FILE))
        return JobStatus("queued" if status["state"] == "queued" else "running", str(status["detail"])[:300])
    except (ValueError, KeyError, TypeError):
        return None


def why_no_result(folder: Path) -> str:
    """To follow a sentence that says that the job ended without one."""
    if folder.exists() and shutil.disk_usage(folder).free < _LOW_DISK_BYTES:
        return ": the disk is full"
    lines = _tail(folder / LOG_FILE).strip().splitlines()
    return f"; its last words: {lines[-1].strip('| ')[:300]}" if lines else ""


def _tail(path: Path) -> str:
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 4096))
            return clean_text(file.read(4096).decode("utf-8", "replace"))
    except OSError:
        return ""
