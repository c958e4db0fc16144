"""How often a labelled issue gets a ready plan for its own GPU and ROCm release.

    python benchmarks/plan_accuracy.py CORPUS_FOLDER [--misses]

The folder holds check-set.csv and the issues as *-issues.jsonl.gz. Only the opening post is read, as when an issue
arrives. The issues that count are the run-time bugs on native Linux whose labels give both a GPU and a release.
"""

import argparse
import csv
import gzip
import json
from dataclasses import replace
from pathlib import Path

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.types.runs import Plan
from rocm_triage.repro.planning.plan import make_plan
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.stacks import same_release


def counts(row):
    at_run_time = row["kind"] == "bug" and row["symptom"] not in {"install-failure", "build-failure"}
    return at_run_time and row["os"] not in {"windows", "wsl"} and row["gfx"] and row["rocm"]


def read_issues(folder, refs):
    for path in sorted(folder.glob("*-issues.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            issues = (parse_issue(json.loads(line)) for line in lines)
            yield from (replace(issue, comments=()) for issue in issues if issue.ref in refs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--misses", action="store_true", help="list the reports that miss")
    options = parser.parse_args()
    with (options.corpus / "check-set.csv").open(newline="", encoding="utf-8") as file:
        labels = {row["ref"]: row for row in csv.DictReader(file) if counts(row)}
    issues = list(read_issues(options.corpus, labels))
    ready = right = held = 0
    for issue, triage in zip(issues, Classifier(Config()).triage(issues, related=False), strict=True):
        plan, label = make_plan(issue, triage, PlanSettings()), labels[issue.ref]
        is_right = isinstance(plan, Plan) and plan.gfx in label["gfx"] and same_release(plan.rocm, label["rocm"])
        # Only a reporter's own image has no release on record.
        is_held = is_right and same_release(plan.stack.rocm or plan.rocm, label["rocm"])
        ready += isinstance(plan, Plan)
        right += is_right
        held += is_held
        if options.misses and not is_held:
            planned = plan.stack.rocm if isinstance(plan, Plan) else plan.reason
            print(issue.ref, label["gfx"], label["rocm"], "->", plan.gfx, plan.rocm, planned)
    for what, count in (
        ("ready", ready),
        ("ready, for the labelled GPU and release", right),
        ("and the environment holds that very release", held),
    ):
        print(f"{what}: {count} of {len(labels)} ({count / len(labels):.0%})")


if __name__ == "__main__":
    main()
