"""How many issues of ROCm's trackers are taken for not ours, and how many of unrelated projects for ours."""

import gzip
import json
import sys
from dataclasses import replace
from pathlib import Path

from rocm_triage.classifiers.scope import read_scope
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.types.issues import Issue


def records(corpus: Path, names: str) -> list[dict[str, str]]:
    return [json.loads(line) for path in corpus.glob(names) for line in gzip.decompress(path.read_bytes()).splitlines()]


def count_ours(issues: list[Issue], *, presumed: bool) -> str:
    return f"{sum(read_scope(assemble(each), presumed=presumed).about_rocm for each in issues)} of {len(issues)}"


def main(corpus: Path) -> None:
    own = [parse_issue(each) for each in records(corpus, "*-issues.jsonl.gz")]
    forms = [replace(each, labels=(), comments=()) for each in own if "### Problem Description" in each.body]
    unrelated = [Issue("", each["title"] or "", each["body"] or "") for each in records(corpus, "nlbse24-test.*")]
    print("ROCm's issues that count on its trackers:", count_ours(own, presumed=True))
    print("Its bug forms that would count on any other:", count_ours(forms, presumed=False))
    print("Issues of unrelated projects that count:", count_ours(unrelated, presumed=False))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
