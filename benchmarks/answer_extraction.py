"""How well the passage that resolved a thread is found, by cross-validation:  answer_extraction.py STORE [--write]

STORE holds the corpus, from `rocm-triage import`. With --write the bundled model is fitted again, on all the labels.
"""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

from rocm_triage.classifiers.answers.extraction import BUNDLED, find_resolution
from rocm_triage.classifiers.answers.remarks import read_remarks
from rocm_triage.classifiers.answers.training import Example, fit_extraction
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.tables.releases import version_key

LABELS = Path(__file__).parents[1] / "data" / "training" / "answer-threads.csv"
FOLDS = 5


def read_examples(db):
    with LABELS.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return rows, [
        Example(
            load_issue(db, row["ref"]),
            tuple(int(each) for each in row["comments"].split(";") if each),
            row["kind"],
            int(row["confirming_comment"].split(";")[0]) if row["confirming_comment"] else None,
            int(row["passage_at"]) if row["passage_at"] else None,
        )
        for row in rows
    ]


def checks(row, example, found):
    """What can be checked on this thread, and whether it came out right."""
    if example.answers:
        yield "threads with an answer in which one is found", bool(found)
    else:
        yield "threads with no answer in which none is found", not found
    if not found:
        return
    remark = next(each for each in read_remarks(example.issue) if each.comment.created_at == found.said_at)
    yield "found comments that are a labelled one", remark.position in example.answers
    if found.strength >= 0.4:
        yield "  of those with a strength from 0.4", remark.position in example.answers
    if remark.position in example.answers:
        yield "kinds that are right, in a labelled comment", found.kind == example.kind
    if (opening := example.opening(remark)) is not None:
        yield "passages that hold the labelled sentence", remark.pieces[opening] in found.passage
    if found.confirmed:
        yield "stated confirmations that are right", row["confirmed"] == "reporter"
    if row["confirmed"] == "reporter":
        yield "confirmations that are stated", found.confirmed
    if found.fixed_in:
        yield "stated releases that are right", version_key(found.fixed_in) == version_key(row["fixed_in"])
    if row["fixed_in"]:
        yield "releases that are stated", bool(found.fixed_in)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    rows, examples = read_examples(open_store(options.store, create=False))
    results = defaultdict(list)
    for fold in range(FOLDS):
        model = fit_extraction([each for at, each in enumerate(examples) if at % FOLDS != fold])
        for row, example in zip(rows[fold::FOLDS], examples[fold::FOLDS], strict=True):
            for name, is_right in checks(row, example, find_resolution(example.issue, model)):
                results[name].append(is_right)
    for name, each in results.items():
        print(f"{name:50}{sum(each):4} of {len(each):3}  {sum(each) / len(each):.0%}")
    if options.write:
        fit_extraction(examples).save(BUNDLED)


if __name__ == "__main__":
    main()
