"""Measure the catalogue and the reproducer finder on a corpus: python benchmarks/known_failures.py CORPUS_FOLDER"""

import csv
import gzip
import json
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.snippets.reproducers import find_reproducer
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.tables.catalogue import load_catalogue


def main(folder: Path) -> None:
    filed = {}
    for path in sorted(folder.glob("*-issues.jsonl.gz")):
        with gzip.open(path, "rt") as lines:
            filed |= {(issue := parse_issue(json.loads(line))).ref: replace(issue, comments=()) for line in lines}
    findings = {ref: match_failures(assemble(issue), read_environment(assemble(issue))) for ref, issue in filed.items()}

    recent = [ref for ref, issue in filed.items() if issue.created_at and issue.created_at.year >= 2024]
    for ref in recent:
        if findings[ref] and findings[ref][0].remedy:
            print(ref, findings[ref][0].id)
    first = Counter(("remedy" if findings[ref][0].remedy else "questions") for ref in recent if findings[ref])
    print(f"Of {len(recent)} issues since 2024: {dict(first)}")

    cited = [(key, ref) for key, entry in load_catalogue().failures.items() if entry.remedy for ref in entry.evidence]
    found_in = {issue_key(ref): [finding.id for finding in each] for ref, each in findings.items()}
    hits = [key for key, ref in cited if key in found_in.get(issue_key(ref), ())]
    print(f"Evidence matched: {len(hits)} of {len(cited)} threads, of {len(set(hits))} entries")

    outcomes: Counter[tuple[str, str]] = Counter()
    with (folder / "check-set.csv").open() as labels:
        for row in csv.DictReader(labels):
            found = find_reproducer(assemble(filed[row["ref"]]))
            outcomes[row["reproducer"], found.language if found else "none"] += 1
    print("Reproducers (label, found):", dict(sorted(outcomes.items())))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
