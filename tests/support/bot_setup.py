"""A bot on the loopback GitHub, with a runner whose jobs end when the test says so."""

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.bot import Bot
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import CaseResult, JobResult, JobStatus, ReproducerResult

REPO = "acme/rocm"
LABELS = ["bug", "enhancement", "question", "gfx90a", "gfx942", "gfx1100", "area: driver", "repro"]
SNIPPET = 'import torch\n\na = torch.randn(64, 64, device="cuda")\nprint((a @ a).sum())'


def crash_issue(gpu="Instinct MI210", rocm="6.4.1", snippet=SNIPPET):
    """Title and body of a run-time bug with a GPU, a release and a reproducer."""
    return (
        "[Issue]: PyTorch crashes with a memory access fault in matmul",
        "### Problem Description\n\nPyTorch 2.6.0 crashes every time that I multiply two matrices:\n\n"
        "```\nMemory access fault by GPU node-1 (Agent handle: 0x5600aa00) on address 0x7f0000001000.\n```\n\n"
        f"### Operating System\n\nUbuntu 24.04\n\n### GPU\n\n{gpu}\n\n### ROCm Version\n\n{rocm}\n\n"
        f"### Steps to Reproduce\n\n```python\n{snippet}\n```",
    )


class HeldRunner:
    sandboxed = True
    job_seconds = 7200

    def __init__(self):
        self.jobs, self.ended, self.removed = {}, set(), set()

    def finish(self):
        self.ended |= set(self.jobs)

    def submit(self, job):
        self.jobs.setdefault(job.key, job)

    def poll(self, key):
        if key not in self.jobs:
            return JobStatus("unknown")
        return JobStatus("done", result=self.fetch(key)) if key in self.ended else JobStatus("running")

    def fetch(self, key):
        job = self.jobs[key]
        cases = tuple(CaseResult(f"{op}/a", op, "gpu", "pass") for op in job.cases)
        return JobResult(cases, job.language and ReproducerResult("pass", 0, ""), "sha256:" + "0" * 64, job.gfx)

    def cancel(self, key):
        self.removed.add(key)

    def can_run(self, gfx):
        return gfx is not None

    def problems(self):
        return []


def make_bot(hub, db, runner=None, *, app=True, repository=None, **settings):
    repositories = [Repository(name=REPO, **(repository or {}))]
    runners = [{"name": "lab", "kind": "local"}] if runner else []
    config = Config(**{"mode": "live", "repositories": repositories, "runners": runners, **settings})
    return Bot(config, db, hub.client(app=app), Fleet({"lab": runner} if runner else {}), Classifier(config, db))
