"""Issues, triages and a runner that does as it is told, for tests of planning and of runs."""

from types import SimpleNamespace

from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.store.runs import load_run
from rocm_triage.data.types.environment import Environment, Fact, Gpu
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import RunRequest
from rocm_triage.data.types.triage import Prediction, Reproducer, Triage
from rocm_triage.repro.planning.plan import make_plan, plan_json
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import CaseResult, JobResult, JobStatus, ReproducerResult, Runner
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.requests import request_run

ISSUE = Issue("acme/widgets#7", "It crashes")
ERROR = "RuntimeError: HIP error: invalid device function"
OTHER_ERROR = "RuntimeError: miopenStatusInternalError"
SPECIFIC = "LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.fdot2"  # unlike those two, it has few causes
PROGRAM = Reproducer("python", "import torch\ntorch.ones(4, device='cuda').sum()\n")
DIGEST = "sha256:" + "ab" * 32


def triage(gfx="gfx1100", *, error=ERROR, reproducer=PROGRAM, kind="bug", symptom="crash", variables=None, **facts):
    """Each keyword is a fact of the environment; None leaves it out."""
    facts = {"rocm": "7.1.1", "os": "ubuntu", **facts}
    environment = Environment(
        gpus=tuple(Gpu(each, "") for each in gfx.split()),
        variables={name: Fact(value, "") for name, value in (variables or {}).items()},
        **{name: Fact(value, "") for name, value in facts.items() if value},
    )
    labels = (Prediction(label, 0.99, True) for label in (kind, "runtime", symptom))
    return Triage(ISSUE.ref, *labels, environment, find_signatures(error), reproducer=reproducer)


def planned(issue, found, **options):
    """What `plan --json` says, and the stack."""
    plan = make_plan(issue, found, PlanSettings(), **options)
    return SimpleNamespace(**plan_json(issue.ref, plan), stack=getattr(plan, "stack", None))


def result(job, error=None, *, status="fail", exit_code=1, failing=None, **seen):
    """The suite passes but for `failing`, an operation and its log. The reproducer fails if there is an `error`.

    Other keywords change the evidence, which is that of a reproducer that did all of its work.
    """
    mode = "gpu" if job.on_gpu else "compile"
    cases = tuple(
        CaseResult(f"{op}/fp16", op, mode, *(("error", "raised", failing[1]) if op in (failing or ()) else ("pass",)))
        for op in job.cases
    )
    evidence = Evidence(**{"gpu": "opened" if job.on_gpu else "untouched", "reached": {"work": 2}, **seen})
    ran = ReproducerResult(*((status, exit_code, error) if error is not None else ("pass", 0, "done")), evidence)
    return JobResult(cases, ran if job.language else None, DIGEST, job.gfx if job.on_gpu else None, {"hip": "7.1"})


class ScriptedRunner(Runner):
    """Jobs are in `state` until a test changes it; `answer(job)` gives their results."""

    def __init__(self, answer=result, *, gpus=("gfx1100",), no_gpu_checks=False, state="done"):
        super().__init__(7200, gpus, no_gpu_checks)
        self.answer, self.state = answer, state
        self.jobs, self.submitted, self.detail = {}, [], ""

    def problems(self):
        return []

    def submit(self, job):
        if job.key not in self.jobs:
            self.jobs[job.key] = job
            self.submitted.append(job)

    def poll(self, key):
        if key not in self.jobs:
            return JobStatus("unknown")
        return JobStatus(self.state, self.detail, result=self.fetch(key) if self.state == "done" else None)

    def fetch(self, key):
        return self.answer(self.jobs[key])

    def cancel(self, key):
        self.jobs.pop(key, None)


def start(db, found=None, *, source="click", approve=True, issue=ISSUE, **options):
    found = found or triage()
    approved = found.reproducer.sha256 if approve and found.reproducer else None
    request = RunRequest(source, "maintainer", **{"approved_sha256": approved, **options})
    return request_run(db, issue, found, request, PlanSettings())


def advance(db, runner, run, passes=2, **settings):
    for _ in range(passes):
        advance_runs(db, Fleet({"lab": runner}), PlanSettings(**settings))
    return load_run(db, run.key)
