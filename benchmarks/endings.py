"""Measure the model of how threads ended on the newest labelled threads; with --write, rebuild it first.

Neither the model nor its thresholds have seen those threads.

python benchmarks/endings.py [--write] FILE...     (issues with their comments, as `import` reads them)
"""

import argparse
import csv
from pathlib import Path

from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.endings import Ending, read_ending
from rocm_triage.classifiers.endings.claims import CLAIMS, true_claims
from rocm_triage.classifiers.endings.cues import remarks
from rocm_triage.classifiers.endings.model import BUNDLED, Example, bundled_model, fit_model
from rocm_triage.data.types.issues import Issue

LABELS = Path(__file__).parents[1] / "data" / "training" / "outcome-labels.csv"
KEPT_APART = 100

Labels = dict[str, tuple[str, bool]]


def measure(issues: list[Issue], labels: Labels) -> None:
    pairs = [(true_claims(*labels[issue.ref]), claims_made(read_ending(issue))) for issue in issues]
    thresholds = bundled_model().thresholds
    print(f"{'claim':18}threshold  labelled  stated  right  precision")
    for claim in CLAIMS:
        hits = [claim in true for true, made in pairs if claim in made]
        labelled, precision = sum(claim in true for true, _ in pairs), f"{sum(hits) / len(hits):.2f}" if hits else "-"
        print(f"{claim:18}{thresholds.get(claim, '-'):>9}{labelled:10}{len(hits):8}{sum(hits):7}{precision:>11}")
    print(f"\nunsure: {sum(not made for _, made in pairs)} of {len(pairs)}")


def claims_made(ending: Ending) -> set[str]:
    made = {
        "resolved": ending.resolved is True,
        "unresolved": ending.resolved is False,
        "confirmed": ending.confirmed,
        ending.label: not ending.likely,
    }
    return {claim for claim, is_made in made.items() if is_made}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    with LABELS.open(encoding="utf-8") as file:
        labels = {row["ref"]: (row["outcome"], row["confirmed"] == "yes") for row in csv.DictReader(file)}
    issues = [each for each in read_inputs(arguments.files, Config()) if isinstance(each, Issue) and each.ref in labels]
    if len(issues) < len(labels):
        parser.error(f"the files lack {len(labels) - len(issues)} of the labelled threads")
    issues.sort(key=lambda issue: issue.number or 0)
    if arguments.write:
        examples = [Example(each.title, remarks(each), *labels[each.ref]) for each in issues[:-KEPT_APART]]
        fit_model([each for each in examples if each.thread]).save(BUNDLED)
    measure(issues[-KEPT_APART:], labels)


if __name__ == "__main__":
    main()
