"""How many of TheRock's issues get something to run, and how many get it wrongly.

    python benchmarks/reproducers.py CORPUS_FOLDER [--half tune] [--misses]

data/training/therock-forms.csv has 200 of its issues, drawn at random and model-labelled from their opening posts,
which are all that is read here. Rules are tuned on one half, so only that half's misses are ever listed.
A replay is TheRock's rerun command, or a ready plan for a failure that needs no GPU.
"""

import argparse
import csv
from pathlib import Path

from plan_accuracy import read_issues

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.data.types.runs import Plan
from rocm_triage.repro.planning.plan import make_plan
from rocm_triage.repro.planning.settings import PlanSettings

LABELS = Path(__file__).parents[1] / "data/training/therock-forms.csv"


def measure(corpus, labels):
    """For each figure, whether it holds of each issue that it is about."""
    found, ready, invented = {}, {}, {}
    issues = list(read_issues(corpus, labels))
    if len(issues) != len(labels):
        raise SystemExit(f"{corpus} holds {len(issues)} of the {len(labels)} labelled issues")
    for issue, triage in zip(issues, Classifier(Config()).triage(issues, related=False), strict=True):
        plan, label = make_plan(issue, triage, PlanSettings()), labels[issue.ref]
        is_replayed = isinstance(plan, Plan) and plan.needs == "cpu"
        group = found if label["runnable"] == "yes" else invented
        group[issue.ref] = bool(triage.reproducer or triage.rerun or is_replayed)
        if label["runnable"] == "yes" and label["needs"] == "cpu":
            ready[issue.ref] = is_replayed
    return (
        ("a reproducer or a replay, of the runnable", found, True),
        ("a ready plan without a GPU, of those that need none", ready, True),
        ("one invented, of the rest", invented, False),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--half", choices=("tune", "test"), help="in place of both")
    parser.add_argument("--misses", action="store_true", help="list the tuning half's")
    options = parser.parse_args()
    with LABELS.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for half in [options.half] if options.half else ["tune", "test"]:
        for what, results, wanted in measure(options.corpus, {row["ref"]: row for row in rows if row["half"] == half}):
            count = sum(results.values())
            print(f"{half}: {what}: {count} of {len(results)} ({count / max(1, len(results)):.0%})")
            if options.misses and half == "tune":
                print("   ", *(ref for ref, result in results.items() if result != wanted))


if __name__ == "__main__":
    main()
