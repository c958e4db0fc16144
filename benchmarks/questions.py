"""Set the bot's questions beside what maintainers asked in the same threads.

python benchmarks/questions.py data/training/asked-labels.csv ISSUES.jsonl.gz

The labels are model-labelled: what staff asked for in their first two replies, and how the thread ended.
"""

import csv
import gzip
import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.comment.requests import questions_of
from rocm_triage.bot.comment.support import support_line
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.failures.conditions import open_requests
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.tables.catalogue import load_catalogue

# What the labels call a request, where that is not its id.
LABELS = {
    "boot-log": {"dmesg"},
    "all-gpus": {"gpu", "rocminfo"},
    "commands": {"command", "reproducer"},
    "dkms-status": {"packages"},
    "error-output": {"error-log"},
    "make-log": {"error-log"},
    "build": {"install-method"},
}


def main(labels: Path, corpus: Path) -> None:
    with labels.open() as rows:
        truth = {issue_key(row["ref"]): row for row in csv.DictReader(rows)}
    with gzip.open(corpus, "rt") as lines:
        every = (parse_issue(json.loads(line)) for line in lines)
        issues = [replace(issue, comments=()) for issue in every if issue_key(issue.ref) in truth]
    said: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    for issue, triage in zip(issues, Classifier(Config()).triage(issues, related=False), strict=True):
        if triage.kind.label != "bug" or triage.internal:
            continue
        row, text, questions = truth[issue_key(issue.ref)], assemble(issue), questions_of(triage)
        theirs = set(row["asked"].split(";"))
        wordings = {key: open_requests([key], text, triage.environment).get(key) for key in load_catalogue().requests}
        ours = {wording: key for key, wording in reversed(wordings.items()) if wording in questions}.values()
        hits = {key: bool(theirs & LABELS.get(key, {key})) for key in ours}
        hits |= {"(any question)": any(hits.values())} if hits else {}
        hits |= {"(support line)": row["ending"] == "unsupported"} if support_line(triage) else {}
        said.update(hits.keys())
        shared.update(key for key, hit in hits.items() if hit)
    print(f"{len(issues)} bugs. Said by the bot, and of those by staff too:")
    for key, count in said.most_common():
        print(f"{key:20} {count:3} {shared[key]:3}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
