"""Issues as they are filed on the trackers of projects that run on ROCm."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import preview
from rocm_triage.bot.core.triage_json import issue_json
from rocm_triage.data.types.issues import Author, Issue
from rocm_triage.repro.planning.plan import make_plan, plan_json

CASES = [json.loads(line) for line in Path(__file__).with_name("other-trackers.jsonl").read_text().splitlines()]
NOT_OURS = {
    "non-amd-gets-rocm-questions",
    "non-amd-gets-known-failure",
    "ryzen-cpu-read-as-failing-gpu",
    "amd-but-not-rocm-backend",
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["kind"])
def test_it_is_read_and_answered_as_expected(case):
    issue = Issue(
        "example/tracker#1", case["title"], case["body"], Author("someone"), datetime(2026, 12, 1, tzinfo=UTC)
    )
    config, expected = Config(), dict(case["expect"])
    [triage] = Classifier(config).triage([issue])
    found = issue_json(triage, preview(issue, triage, config))
    comment = found["comment"] or ""
    assert found["about_rocm"] is (case["kind"] not in NOT_OURS)
    assert [text for text in expected.pop("comment_has", []) if text not in comment] == []
    assert [text for text in expected.pop("comment_lacks", []) if text in comment] == []
    assert set(found["missing"]).isdisjoint(expected.pop("not_asked", []))
    facts = found["environment"] | {
        "silent": not (comment or found["labels"]),
        "symptom_label": found["symptom"]["label"],
        "plan_status": plan_json(issue.ref, make_plan(issue, triage, config.plan))["status"],
    }
    assert {key: facts[key] for key in expected} == expected
