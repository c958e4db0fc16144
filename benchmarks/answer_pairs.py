"""How well the same problem and a helpful answer are told, by cross-validation:  answer_pairs.py STORE [--write]

STORE holds the corpus, from `rocm-triage import`. With --write the bundled weights are fitted again, on all the labels.
"""

import argparse
import csv
import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.answers.matching import answer_features, gather
from rocm_triage.classifiers.related import weights
from rocm_triage.classifiers.related.ranking import shortlist
from rocm_triage.classifiers.related.sameness import glances, read_neighbour
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_issue

LABELS = Path(__file__).parents[1] / "data" / "training" / "answer-pairs.csv"
FOLDS = 5
STRENGTH = 0.1
WAVE_SHARE = 0.5
GLANCE = [
    "meaning",
    "words",
    "our title",
    "its title",
    "signatures",
    "hardware",
    "thread",
    "quiet",
    "stands out",
    "wave",
]

FEATURES = {
    "glance": GLANCE,
    "same": [
        *GLANCE,
        *["comments", "title in thread", "shared phrase", "same first error", "only one has an error", "same reporter"],
        *["only a common error", "other errors", "age"],
        *["other platform", "both off Linux", "other system", "other GPU", "both outside support"],
    ],
    "helps": [
        *["same problem", "strength", "confirmed", "by a maintainer", "unsupported", "fix", "speaks of it"],
        *["agreement", "same reporter", "open", "same first error", "other errors"],
    ],
}


def fit(rows, truths, names):
    """Weights for the features as they are, though they are fitted on one scale."""
    matrix = np.array([[row[name] for name in names] for row in rows], float)
    # One long wave of issues about WSL would otherwise teach more than all other subjects together.
    shares = [WAVE_SHARE if row["both off Linux"] else 1 for row in rows]
    mean, spread = matrix.mean(axis=0), matrix.std(axis=0) + 1e-9
    fitted = LogisticRegression(C=STRENGTH).fit((matrix - mean) / spread, truths, shares)
    each = fitted.coef_[0] / spread
    return dict(zip(["bias", *names], np.round([fitted.intercept_[0] - each @ mean, *each], 3).tolist(), strict=True))


def measure(title, examples, names):
    """Prints how often an issue's likeliest pair is right, and gives the weights fitted on all. Folds are of issues."""
    issues, rows, truths = map(np.array, zip(*examples, strict=True))
    odds = np.zeros(len(rows))
    for fold in range(FOLDS):
        held = issues % FOLDS == fold
        fitted = fit(rows[~held], truths[~held], names)
        odds[held] = [fitted["bias"] + sum(fitted[name] * row[name] for name in names) for row in rows[held]]
    best = [max(np.flatnonzero(issues == each), key=odds.__getitem__) for each in np.unique(issues)]
    steps = {
        least: truths[[at for at in best if weights.chance(odds[at]) >= least]] for least in (0.3, 0.4, 0.5, 0.6, 0.8)
    }
    right = "  ".join(f"from {least}: {each.sum()} of {len(each)}" for least, each in steps.items())
    print(f"{title:17}average precision {average_precision_score(truths, odds):.2f}  {right}")
    return fit(rows, truths, names)


def read_pairs(stored, reading, labels):
    refs, signals = shortlist(stored, reading)
    pairs = zip(refs, glances(signals), strict=True)
    return [read_neighbour(stored, reading, ref, glance) for ref, glance in pairs if ref in labels]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    db = open_store(options.store, create=False)
    classifier = Classifier(Config(), db)
    stored = classifier.kept_index.current()
    labels = defaultdict(dict)
    with LABELS.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            labels[row["ref"]][row["earlier"]] = row["label"]
    # Staff's chores and notices resemble each other, and get no comment.
    issues = [replace(each, comments=()) for ref in labels if not (each := load_issue(db, ref)).author.is_staff]
    encoded = list(classifier.reader.read(issues))
    fitted = weights.bundled_weights()  # changed in place, so that each model sees those fitted before it
    for suffix, readings in [("", encoded), (" by words", [replace(each, vector=None) for each in encoded])]:
        known = [labels[each.issue.ref] for each in readings]
        pairs = [read_pairs(stored, *each) for each in zip(readings, known, strict=True)]
        same = [
            (at, each.features, known[at][each.issue.ref] != "different")
            for at, some in enumerate(pairs)
            for each in some
        ]
        for model in ("glance", "same"):
            fitted[model + suffix] = measure(
                model + suffix, same, [name for name in FEATURES[model] if name in same[0][1]]
            )
        helps = []
        for at, reading in enumerate(readings):
            candidates = gather(stored, reading, pairs[at])
            for each in candidates:
                is_help = known[at][each.neighbour.issue.ref] in {"solves", "helps"}
                helps.append((at, answer_features(stored, reading, each, candidates), is_help))
        fitted["helps" + suffix] = measure("helps" + suffix, helps, FEATURES["helps"])
    if options.write:
        weights.BUNDLED.write_text(json.dumps(fitted, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
