"""A reproduction: what was asked, the jobs that it took, and what they showed."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.installs import Install
from rocm_triage.data.types.searches import Nightly, Pin, Switch
from rocm_triage.data.types.supplies import Sources
from rocm_triage.data.types.triage import Reproducer, Signature

Outcome = Literal[
    "reproduced",
    "other-failure",
    "not-reproduced",
    "stack-ok",
    "no-gpu-checks",
    "inconclusive",
    "no-hardware",
    "runner-error",
]
# How another release compares with the one on which the failure was first seen.
Comparison = Literal["fails", "passes", "differs", "untested"]
Needs = Literal["gpu", "cpu"]  # cpu: a failure to install, configure or compile
Axis = Literal["rocm", "triton"]
# repeat: the first job again. confirm: an end of a bisection's range again.
Purpose = Literal["reported", "newest", "repeat", "workaround", "bisect", "confirm", "verify"]

REPRODUCER = "reproducer"  # its name among the suite's case ids
SILENT_SYMPTOMS = {"wrong-result", "performance"}  # a program can show these, and still exit with 0


@dataclass(frozen=True)
class RunRequest:
    source: str  # names the click, comment or label event, so that handling it twice finds the same run
    requested_by: str
    gpu: str | None = None
    rocm: str | None = None
    bisect: bool = False
    approved_sha256: str | None = None
    automatic: bool = False
    workarounds: bool = False
    approved_by: str | None = None  # where the approval is that of an earlier run

    @property
    def key(self) -> str:
        return "repro-" + hashlib.sha256(self.source.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Stack:
    """An environment that can be built, and what it holds as far as the tables know."""

    image: str
    rocm: str  # a release, or a nightly's full version
    # Shell commands that install on top of the image. Only they get the network, so none holds a reporter's free text.
    setup: tuple[str, ...] = ()
    os: str | None = None
    python: str | None = None
    framework: str | None = None
    framework_version: str | None = None
    torch: str | None = None
    triton: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """What to run for an issue, and what to look for. A run keeps its own, which no later edit of the issue changes."""

    gfx: str
    rocm: str  # as reported or asked for, 6.4 or 6.4.1; `stack.rocm` is what will run
    stack: Stack
    cases: tuple[str, ...]  # the suite's operations
    nightly: str | None = None  # the full version, where `rocm` stands for one
    exact: bool = False  # Linux, the same build of ROCm, and the framework or application
    differences: tuple[str, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    signatures: tuple[Signature, ...] = ()
    symptom: str = "none"
    reproducer: Reproducer | None = None  # an approved one, or the checks that we wrote for an install
    last_good: str | None = None  # the reporter's word, which only chooses where a bisection starts
    needs: Needs = "gpu"  # with "cpu" there are no cases, and an install may have no `gfx` or `rocm`
    install: Install | None = None  # the checked values that the stack's set-up replays
    sources: Sources | None = None  # of the reproducer's supplies
    lacking: str | None = None  # why the reproducer cannot be run: one sentence of trusted Markdown
    components: tuple[str, ...] = ()  # of ROCm, that the issue is about

    @property
    def axis(self) -> Axis:
        """Whose releases the follow-up and the bisection try."""
        return "triton" if self.stack.triton else "rocm"


@dataclass(frozen=True)
class FailedCheck:
    check: str  # a case id, or REPRODUCER; untrusted, like `reason`
    op: str | None  # the suite's operation; None for the reproducer
    status: str
    reason: str = ""
    reported: bool = False  # it has the issue's own signature
    mode: str | None = None  # how the case ran
    beside_the_point: bool = False  # the wrong values or slowness could stay, though this were gone


@dataclass(frozen=True)
class Result:
    """A job's result, judged. Strings that came from the job are untrusted."""

    outcome: Outcome
    detail: str = ""  # why nothing was learned, in the runner's words: for the operator, never for the public
    passed: tuple[str, ...] = ()
    failures: tuple[FailedCheck, ...] = ()  # most telling first
    matched: Signature | None = None  # the signature that the first failure shows
    skipped: int = 0
    modes: tuple[str, ...] = ()  # how the cases ran: gpu, cpu, compile
    obstacle: str | None = None  # why the approved reproducer tells nothing
    excerpt: str = ""
    signatures: tuple[Signature, ...] = ()  # of the first failure
    built: bool = False  # false where the runner used its own Python in place of the planned environment
    image_digest: str | None = None
    versions: Mapping[str, str] = field(default_factory=dict)
    marginal: tuple[str, ...] = ()  # just outside a tolerance that is not calibrated for this GPU: no failure, no pass
    passed_in: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # the suite's passes, by mode
    clean: bool = False  # the reproducer exited with 0, and nothing went wrong but for errors that it caught
    evidence: Evidence | None = None  # None without a reproducer, and where it was not watched
    pins: tuple[Pin, ...] = ()  # from the manifest, in a build of TheRock's

    @property
    def failed(self) -> bool:
        return self.outcome in {"reproduced", "other-failure"}

    @property
    def telling(self) -> tuple[FailedCheck, ...]:
        """The failures to look for on other releases. One that has another cause must not hide a fix."""
        first = self.failures[:1]
        if first and first[0].op and first[0].reported:
            return tuple(failure for failure in self.failures if failure.reported)
        return first

    @property
    def unwatched(self) -> bool:
        """It judges a reproducer by its exit code and its output alone, as release 0.1.0 did."""
        judged = REPRODUCER in self.passed or any(failure.check == REPRODUCER for failure in self.telling)
        return judged and self.evidence is None

    @property
    def shows_the_fault(self) -> bool:
        """Whether a pass elsewhere would show a fix. The suite may give a common error for a cause of its own."""
        if self.outcome != "reproduced" or not self.built or not self.matched:
            return False
        return self.evidence is not None if self.telling[0].check == REPRODUCER else not self.matched.generic


@dataclass(frozen=True)
class Job:
    """A plan on one stack and one runner. It is stored before it is submitted, and its result before it is removed."""

    key: str
    purpose: Purpose
    release: str  # on the plan's axis
    stack: Stack
    runner: str
    on_gpu: bool
    sandboxed: bool  # false where the runner builds nothing, and uses its own Python
    created_at: datetime
    state: Literal["new", "queued", "running", "ended"] = "new"
    progress: str = ""  # the runner's last word on it; untrusted
    started_at: datetime | None = None
    lost_at: datetime | None = None  # since when the runner has not answered for it
    ended_at: datetime | None = None
    url: str | None = None
    result: Result | None = None  # None for one that was cancelled
    comparison: Comparison | None = None
    removed: bool = False
    switch: Switch | None = None  # set on top of the plan's variables
    emulated: bool = False  # then it is not `on_gpu`


@dataclass(frozen=True)
class Bisection:
    first_bad: str  # the oldest release seen to fail
    last_good: str | None  # None when no older release passed
    undecided: tuple[str, ...] = ()  # between the two, and skipped or never tried


@dataclass(frozen=True)
class Verification:
    """What a closed issue's run is to check."""

    baseline: Job  # the job that reproduced it
    release: str
    final: bool  # the release came after the closing, so a failure on it ends the wait for a fix


@dataclass(frozen=True)
class Run:
    key: str
    ref: str
    request: RunRequest
    requested_at: datetime
    state: Literal["queued", "running", "finished", "cancelled", "refused"] = "queued"
    outcome: Outcome | None = None  # of the first job; set while follow-ups still run
    detail: str = ""  # why it was refused or stopped, or did less than was asked; always our own words
    finished_at: datetime | None = None
    plan: Plan | None = None  # None when refused
    jobs: tuple[Job, ...] = ()
    bisection: Bisection | None = None
    verification: Verification | None = None
    stop_reason: str | None = None  # set to ask for it to be stopped
    revision: int = 0
    error: str = ""  # what went wrong outside any job, for the operator
    nightlies: tuple[Nightly, ...] | None = None  # that a bisection may try; None until it has asked
    index_failed: bool = False  # their index did not answer

    @property
    def active(self) -> bool:
        return self.state in {"queued", "running"}

    @property
    def has_work(self) -> bool:
        return self.active or not all(job.removed for job in self.jobs)

    @property
    def flaky_on(self) -> str | None:
        """The release on which two jobs that ran the same thing disagreed."""
        first = {self.jobs[0].release: "fails"} if self.jobs else {}
        first |= {job.release: job.comparison or "untested" for job in self.jobs if job.purpose == "bisect"}
        again = (job for job in self.jobs if job.purpose in {"repeat", "confirm"})
        return next(
            (job.release for job in again if job.comparison not in {None, "untested", first[job.release]}), None
        )

    @property
    def is_baseline(self) -> bool:
        """A fix can be verified against it, if need be after it is repeated under watch."""
        result = self.jobs[0].result if self.jobs and not self.verification else None
        if result and (self.jobs[0].emulated or self.flaky_on):
            return False
        return result is not None and (
            result.shows_the_fault or (result.outcome == "reproduced" and result.built and result.unwatched)
        )

    @property
    def fixed_in(self) -> str | None:
        """The release on which a closed issue's failure was seen to be gone."""
        baseline = self.verification.baseline.result if self.verification else None
        passed = baseline and baseline.shows_the_fault and self.jobs and self.jobs[0].comparison == "passes"
        return self.release_name(self.jobs[0].release) if passed else None

    def release_name(self, release: str) -> str:
        return f"{'Triton' if self.plan and self.plan.axis == 'triton' else 'ROCm'} {release}"
