"""One execution in one environment, and the interface of whatever executes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Protocol

from rocm_triage.data.errors import TriageError
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.triage import Reproducer

FAILURES = ("wrong", "error", "crash", "timeout")  # among the statuses of a case


@dataclass(frozen=True)
class Recipe:
    """An environment. Every word comes from our tables or passed an allowlist; none is a reporter's free text."""

    image: str
    setup: tuple[str, ...] = ()  # shell commands that install on top of the image; only they get the network


@dataclass(frozen=True)
class Job:
    key: str  # derived from the request; lower-case letters, digits and hyphens, 48 at most
    recipe: Recipe
    gfx: str  # the reported target
    on_gpu: bool  # False: compile the kernels for gfx and run the CPU checks
    cases: tuple[str, ...] = ()  # the suite's operations; with none, the suite is left out
    variables: Mapping[str, str] = field(default_factory=dict)
    reproducer: Reproducer | None = None  # only ever an approved one


@dataclass(frozen=True)
class JobStatus:
    # "done" says that there is a result to fetch, pass or fail. "failed" is the runner's failure, never a test's.
    state: Literal["unknown", "queued", "running", "done", "failed", "cancelled"]
    detail: str = ""
    url: str | None = None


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
    evidence: Evidence | None = None  # None from a runner with an older bundle


@dataclass(frozen=True)
class JobResult:
    """Validated and bounded, but every string in it is still untrusted."""

    cases: tuple[CaseResult, ...] = ()
    reproducer: ReproducerResult | None = None
    image_digest: str | None = None
    gfx: str | None = None  # the physical GPU that it ran on, if any
    versions: Mapping[str, str] = field(default_factory=dict)  # as found there: kernel, driver, hip, torch, triton


class RunnerError(TriageError):
    """The runner failed, so nothing was learned about the issue."""

    def __init__(self, message: str, *, temporary: bool = False) -> None:
        super().__init__(message)
        self.temporary = temporary  # the same call may work later, and the job may still be alive


class Runner(Protocol):
    """Keeps nothing in memory: after a restart, the job's key finds it again. No method waits for the job."""

    job_seconds: int  # the longest that its limits let a job take, once it has started

    def submit(self, job: Job) -> None:
        """Start the job, unless one with its key exists."""

    def poll(self, key: str) -> JobStatus: ...

    def fetch(self, key: str) -> JobResult: ...

    def cancel(self, key: str) -> None:
        """Stop the job and remove what it left behind. Also called once its result is stored; safe to repeat."""
