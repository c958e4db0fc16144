"""How often a linked issue is among the five nearest:  related.py STORE LINKS.csv [--fit]

STORE holds the corpus, from `rocm-triage import`. With --fit it also fits the weights of
classifiers/related/ranking.py, and measures weights fitted on the older half of the links on the newer half.
"""

import argparse
import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.related.choosing import consult
from rocm_triage.classifiers.related.ranking import NEAREST, shortlist
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_issue

CANDIDATES = 150
BY_HAND = {"same repository": 1.0}


def fit(signals, linked, names):
    """The weights under which the linked issues take the largest share of a softmax over the candidates."""
    found = linked.any(axis=1)
    signals, linked = signals[found], linked[found]

    def loss(weights):
        shares = softmax(signals @ weights, axis=1)
        won = (shares * linked).sum(axis=1, keepdims=True)
        slope = np.tensordot(shares - shares * linked / won, signals, 2)
        return 0.02 * weights @ weights - np.log(won).sum(), 0.04 * weights + slope

    bounds = [(BY_HAND.get(name), BY_HAND.get(name)) for name in names]
    return minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x


def hit_rate(signals, linked, weights):
    return np.take_along_axis(linked, np.argsort(-signals @ weights)[:, :NEAREST], axis=1).any(axis=1).mean()


def show_fit(stored, readings, links):
    signals, linked = [], []
    for reading in readings:
        refs, values = shortlist(stored, reading, CANDIDATES)
        if len(refs) == CANDIDATES:
            signals.append(np.column_stack(list(values.values())))
            linked.append([ref in links[reading.issue.ref] for ref in refs])
    signals, linked, names, half = np.array(signals), np.array(linked), list(values), len(linked) // 2
    print("  weights:", dict(zip(names, fit(signals, linked, names).round(2).tolist(), strict=True)))
    older = fit(signals[:half], linked[:half], names)
    print(f"  newer half, fitted on the older: {hit_rate(signals[half:], linked[half:], older):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("links", type=Path)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    db = open_store(options.store, create=False)
    classifier = Classifier(Config(), db)
    stored = classifier.kept_index.current()
    with options.links.open(encoding="utf-8") as file:
        links = {row["ref"]: row["linked"].split(";") for row in csv.DictReader(file)}
    issues = [replace(load_issue(db, ref), comments=(), labels=()) for ref in links]
    issues.sort(key=lambda issue: issue.created_at)
    encoded = list(classifier.reader.read(issues))
    for name, readings in [("with", encoded), ("without", [replace(each, vector=None) for each in encoded])]:
        hits = [any(hit.ref in links[each.issue.ref] for hit in consult(stored, each)[0]) for each in readings]
        print(f"{name} the encoder: {np.mean(hits):.3f}")
        if options.fit:
            show_fit(stored, readings, links)


if __name__ == "__main__":
    main()
