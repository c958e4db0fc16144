"""How well CI failures are told from other issues, and whether "the same error" names an issue with the same fault.

    python benchmarks/ci_failures.py STORE STRETCH

STORE is an import of the corpus, and STRETCH one of those in data/training/incident-labels.csv.
"""

import csv
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import preview
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_issue

LABELS = Path(__file__).parents[1] / "data/training/incident-labels.csv"


def main(store: Path, stretch: str) -> None:
    rows = {row["ref"]: row for row in csv.DictReader(LABELS.read_text().splitlines())}
    db, config = open_store(store), Config()
    stored = [load_issue(db, ref) for ref, row in rows.items() if row["stretch"] == stretch]
    if not stored or not all(stored):
        sys.exit(f"{stretch} is no stretch of {LABELS.name}, or {store} lacks some of its issues")
    issues = sorted((replace(each, comments=(), labels=()) for each in stored), key=lambda each: each.created_at)
    types, taken, counts, seen = Counter(), Counter(), Counter(), set()
    for issue, triage in zip(issues, Classifier(config, db).triage(issues), strict=True):
        kind, group = rows[issue.ref]["type"], rows[issue.ref]["group"]
        types[kind] += 1
        is_repeat = kind == "ci" and bool(group) and group in seen
        seen.add(group)
        counts["CI failures that repeat an earlier issue's fault"] += is_repeat
        counts["CI failures left among the complaints"] += kind == "ci" and not triage.internal
        if not triage.ci:
            continue
        taken[kind] += 1
        shown = preview(issue, triage, config, db=db)
        named = [rows.get(each.ref) for each in triage.related if each.shown]
        is_right = bool(group) and any(row and row["group"] == group for row in named)
        counts["taken, and labelled"] += bool(shown.labels)
        counts["comments"] += bool(shown.comment)
        counts["comments that name an issue with the same fault"] += is_right
        counts["comments that name only unlabelled issues"] += bool(named) and not any(named)
    for kind, total in types.most_common():
        print(f"{kind}: {taken[kind]} of {total} taken for a CI failure")
    print(f"precision {taken['ci'] / (taken.total() or 1):.2f}, recall {taken['ci'] / (types['ci'] or 1):.2f}")
    for name, count in sorted(counts.items()):
        print(f"{name}: {count}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
