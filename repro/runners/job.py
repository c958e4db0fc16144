"""What every runner is: it takes a job's spec, and tells how the job stands and what it found."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from rocm_triage.data.errors import TriageError
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.searches import Pin
from rocm_triage.repro.inside.spec import Spec

FAILURES = ("wrong", "error", "crash", "timeout")  # among the statuses of a case


@dataclass(frozen=True)
class CaseResult:
    id: str
    op: str
    mode: str  # gpu, cpu or compile
    status: str  # pass, marginal, skipped or one of FAILURES
    reason: str | None = None
    log: str = ""


@dataclass(frozen=True)
class ReproducerResult:
    status: Literal["pass", "fail", "crash", "timeout", "build-failed"]
    exit_code: int | None
    log: str
    evidence: Evidence | None = None  # None where it was not watched to its end


@dataclass(frozen=True)
class JobResult:
    """Validated and bounded, but every string in it is still untrusted."""

    cases: tuple[CaseResult, ...] = ()
    reproducer: ReproducerResult | None = None
    image_digest: str | None = None
    gfx: str | None = None  # the physical GPU that it ran on, if any
    versions: Mapping[str, str] = field(default_factory=dict)  # as found there: kernel, driver, hip, torch, triton
    pins: tuple[Pin, ...] = ()


@dataclass(frozen=True)
class JobStatus:
    # "done" comes with a result, pass or fail. "broken" is the runner's fault, never that of a check.
    state: Literal["unknown", "queued", "running", "done", "broken", "cancelled"]
    detail: str = ""
    url: str | None = None
    result: JobResult | None = None


class RunnerError(TriageError):
    """The runner failed, so nothing was learned about the issue."""

    def __init__(self, message: str, *, temporary: bool = False) -> None:
        super().__init__(message)
        self.temporary = temporary  # the same call may work later, and the job may still be alive


class Runner(ABC):
    """Keeps nothing in memory: after a restart, the job's key finds it again. No method waits for the job."""

    sandboxed = True  # False: the suite runs in the bot's own Python, without the planned stack or the reproducer
    emulates: Collection[str] = ()  # the targets that it may emulate

    def __init__(self, job_seconds: int, gpus: Collection[str] = (), no_gpu_checks: bool = True) -> None:
        self.job_seconds = job_seconds  # the longest that its limits let a job take, once it has started
        self.gpus, self.no_gpu_checks = gpus, no_gpu_checks

    def can_run(self, gfx: str | None) -> bool:
        """On that GPU; with None, the checks that need no GPU."""
        return gfx in self.gpus if gfx else self.no_gpu_checks

    @abstractmethod
    def problems(self) -> list[str]:
        """What is missing or unreachable, a line each."""

    @abstractmethod
    def submit(self, spec: Spec) -> None:
        """Start a job that it can run, unless one with that key exists."""

    @abstractmethod
    def poll(self, key: str) -> JobStatus: ...

    @abstractmethod
    def cancel(self, key: str) -> None:
        """Stop the job and remove what it left behind. Also called once its result is stored; safe to repeat."""


def checked_key(key: str) -> str:
    if not re.fullmatch(r"[a-z0-9](?:[a-z0-9-]{0,46}[a-z0-9])?", key):
        raise RunnerError(f"{key[:80]!r} is not a job's key")
    return key


def final_status(read_result: Callable[[], JobResult], url: str | None = None) -> JobStatus:
    """Of a job that has ended: `done` only if its result is usable."""
    try:
        return JobStatus("done", url=url, result=read_result())
    except RunnerError as error:
        if error.temporary:
            raise
        return JobStatus("broken", str(error), url)
