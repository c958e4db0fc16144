"""The public Python interface. Every other module may change between releases.

>>> from rocm_triage.bot.api import triage
>>> triage("Crash on RX 7900 XTX", "It segfaults with ROCm 7.1.0.")["environment"]["gfx"]
['gfx1100']
"""

from typing import Any

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import preview
from rocm_triage.bot.core.triage_json import issue_json
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.tables import using_tables
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.planning.plan import make_plan, plan_json

__all__ = ["InputError", "TriageError", "plan", "triage"]


def triage(title: str, body: str = "") -> dict[str, Any]:
    """What `rocm-triage triage --json` prints for an issue, with no store and so no related issues."""
    config = Config()
    with using_tables(config.tables):
        issue, triage = _read(title, body, config)
        return issue_json(triage, preview(issue, triage, config))


def plan(title: str, body: str = "", *, gpu: str | None = None, rocm: str | None = None) -> dict[str, Any]:
    """What `rocm-triage plan --json` prints for an issue. `gpu` and `rocm` replace what the issue says."""
    config = Config()
    with using_tables(config.tables):
        issue, triage = _read(title, body, config)
        return plan_json(issue.ref, make_plan(issue, triage, config.plan, gpu=gpu, rocm=rocm))


def _read(title: str, body: str, config: Config) -> tuple[Issue, Triage]:
    issue = parse_issue({"title": title, "body": body}, "text")
    [triage] = Classifier(config).triage([issue])
    return issue, triage
