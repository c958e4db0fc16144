"""How often the GPU, release and system are read exactly right, on issues as they were filed.

python benchmarks/environment_accuracy.py LABELS.csv ISSUES.jsonl.gz...
"""

import argparse
import csv
import gzip
import json
import re
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Issue

Reading = tuple[set[str], str, str]


def as_filed(paths: list[Path]) -> Iterator[Issue]:
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
            yield from (replace(parse_issue(json.loads(line)), comments=()) for line in lines if line.strip())


def reader(issue: Issue) -> Reading:
    environment = read_environment(assemble(issue))
    return set(environment.gfx), value_of(environment.rocm) or "", value_of(environment.os) or ""


def baseline(issue: Issue) -> Reading:
    """Every gfx name, the first number after "ROCm" and the first system that is named."""
    text = f"{issue.title}\n{issue.body}".lower().replace("optional for linux users", "")
    rocm = re.search(r"rocm\D{0,20}(\d+\.\d+(?:\.\d+)?)", text)
    os = re.search(r"ubuntu|debian|rhel|fedora|suse|wsl|windows|linux", text)
    return set(re.findall(r"gfx\d{2,3}[0-9a-f]\b", text)), rocm[1] if rocm else "", os[0] if os else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="a CSV with the columns ref, kind, gfx, rocm and os")
    parser.add_argument("issues", type=Path, nargs="+", help="JSON Lines of GitHub issues")
    arguments = parser.parse_args()
    with arguments.labels.open(encoding="utf-8") as file:
        labels = {row["ref"]: row for row in csv.DictReader(file) if row["kind"] == "bug"}
    issues = [issue for issue in as_filed(arguments.issues) if issue.ref in labels]
    if not issues:
        parser.error("none of the labelled bugs is among the issues")
    print(f"{len(labels)} bugs; {len(labels) - len(issues)} are not among the issues and count as wrong")
    for read in (baseline, reader):
        right: Counter[str] = Counter()
        started = time.process_time()
        for issue in issues:
            gfx, rocm, os = read(issue)
            label = labels[issue.ref]
            right["gfx"] += gfx == set(filter(None, label["gfx"].split(";")))
            right["rocm"] += version_key(rocm) == version_key(label["rocm"])
            right["os"] += os == label["os"]
        milliseconds = (time.process_time() - started) * 1000 / len(issues)
        scores = "  ".join(f"{field} {count / len(labels):.3f}" for field, count in right.items())
        print(f"{read.__name__:9} {scores}  {milliseconds:.1f} ms an issue")


if __name__ == "__main__":
    main()
