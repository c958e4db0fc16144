"""Labels and environments on the check set, with and without the reader. Each issue is read as it was filed.

    check_set.py export CORPUS FOLDER
    rocm-triage reader --import RESULTS --db FOLDER/readings.db
    check_set.py score CORPUS FOLDER

CORPUS is the folder with check-set.csv and the issues. `score` leaves each issue's tokens in FOLDER/tokens.csv.
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

import readings

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config
from rocm_triage.data.store import open_store
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.environment import value_of


def triaged(corpus):
    with (corpus / "check-set.csv").open(encoding="utf-8") as file:
        right = {row["ref"]: row for row in csv.DictReader(file)}
    issues = read_inputs([str(each) for each in corpus.glob("*-issues.jsonl.gz")], Config(), None, None)
    filed = [replace(each, comments=(), labels=(), assignees=()) for each in issues if each.ref in right]
    return [
        (right[issue.ref], issue, each) for issue, each in zip(filed, Classifier(Config()).triage(filed), strict=True)
    ]


def hits(row, triage):
    found = {head: row[head] == getattr(triage, head).label for head in ("kind", "area", "symptom")}
    found |= {f"{head}, where applied": hit for head, hit in found.items() if getattr(triage, head).applied}
    if row["kind"] == "bug":
        environment = triage.environment
        found["gfx"] = set(environment.gfx) == set(filter(None, row["gfx"].split(";")))
        found["rocm"] = version_key(value_of(environment.rocm) or "") == version_key(row["rocm"])
        found["os"] = (value_of(environment.os) or "") == row["os"]
    return found


def export(options):
    reader = readings.batch_reader(open_store(None), options.model)
    asked = (readings.requests_for(reader, issue, triage) for _, issue, triage in triaged(options.corpus))
    readings.export([request for each in asked for request in each], options.folder)


def score(options):
    db, imported = open_store(None), open_store(options.folder / "readings.db", create=False)
    without, with_it, tokens = [], [], {}
    for row, issue, triage in triaged(options.corpus):
        read, tokens[issue.ref] = readings.as_read(db, imported, issue, triage)
        without.append(hits(row, triage))
        with_it.append(hits(row, read))
    with (options.folder / "tokens.csv").open("w", encoding="utf-8") as file:
        csv.writer(file).writerows([("ref", "tokens"), *tokens.items()])
    print(readings.describe_tokens(list(tokens.values())))
    print(f"{'':24}{'without the reader':>20}{'with it':>20}")
    for name in sorted({name for each in with_it for name in each}):
        counted = ([each[name] for each in column if name in each] for column in (without, with_it))
        print(f"{name:24}" + "".join(f"{sum(each) / max(len(each), 1):13.3f} of {len(each):3}" for each in counted))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=["export", "score"])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    readings.add_model_option(parser)
    options = parser.parse_args()
    {"export": export, "score": score}[options.command](options)


if __name__ == "__main__":
    main()
