"""Fits the model of incidents to model-labelled groups of issues."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from rocm_triage.classifiers.incidents.model import IncidentModel, count, unpack_counts
from rocm_triage.classifiers.incidents.pairs import features, weigh
from rocm_triage.classifiers.incidents.traits import Traits
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.errors import InputError

LABELS = Path(__file__).parents[2] / "data" / "training" / "incident-labels.csv"
HELD_OUT = "held-out"  # begins the name of a stretch that is only scored
_LEAST_PAIRS = 20
# What each feature is taken to be worth before any example. There are too few to teach a rare one from nothing.
_EXPECTED = (
    {"bias": -12, "words": 10, "one person's words": -4, "meaning": 5, "log": 3}
    | {"error": 5, "common error": 3, "test": 4, "known failure": 2, "failed otherwise": -2}
    | {"gpu": 1, "both off Linux": 1, "other platform": -1, "framework": 0.5}
    | {"days apart": -0.6, "years apart": -2, "linked": 3, "called the same": 4}
)
_DOUBT = 0.25  # of an expected weight, as a share of it


@dataclass(frozen=True)
class Label:
    stretch: str  # only the issues of one stretch were compared with each other
    type: str  # bug, ci, question, task or other
    group: str  # empty for an issue that shares its fault with no other


def read_labels() -> dict[str, Label]:
    """By `issue_key`."""
    with LABELS.open(encoding="utf-8") as file:
        return {issue_key(row.pop("ref")): Label(**row) for row in csv.DictReader(file)}


def fit_model(issues: Mapping[str, Traits], labels: Mapping[str, Label]) -> IncidentModel:
    """`issues` are by `issue_key`. The labels of the held-out stretches are not used."""
    holders = unpack_counts()
    for traits in issues.values():
        count(holders, traits)
    model = IncidentModel(holders, {})
    tuning = [
        (label, weigh(issues[key], model, holders))
        for key, label in labels.items()
        if key in issues and not label.stretch.startswith(HELD_OUT) and (label.group or label.type in {"bug", "ci"})
    ]
    pairs = [(one, other) for one, other in combinations(tuning, 2) if one[0].stretch == other[0].stretch]
    truths = [bool(one.group) and one.group == other.group for (one, _), (other, _) in pairs]
    if sum(truths) < _LEAST_PAIRS:
        raise InputError(f"the store holds too few of the issues in {LABELS}: import ROCm's and TheRock's of 2025")
    rows = [features(one, other) | {"bias": 1} for (_, one), (_, other) in pairs]
    if not all("meaning" in row for row in rows):
        raise InputError("the store's issues were indexed without the encoder, which training needs")
    by_words = [name for name in _EXPECTED if name != "meaning"]
    weights = {"with the encoder": _fit(rows, truths, list(_EXPECTED)), "by words": _fit(rows, truths, by_words)}
    return replace(model, weights=weights)


def _fit(rows: Sequence[Mapping[str, float]], truths: Sequence[bool], names: Sequence[str]) -> dict[str, float]:
    """Logistic regression that is drawn towards the expected weights, and not towards zero."""
    matrix, wanted = np.array([[row[name] for name in names] for row in rows], float), np.array(truths, float)
    expected = np.array([_EXPECTED[name] for name in names], float)
    variance = (_DOUBT * np.maximum(abs(expected), 1)) ** 2

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        odds, away = matrix @ weights, (weights - expected) / variance
        value = np.logaddexp(0, odds).sum() - wanted @ odds + away @ (weights - expected) / 2
        return value, matrix.T @ (np.exp(-np.logaddexp(0, -odds)) - wanted) + away

    fitted = minimize(loss, expected, jac=True, method="L-BFGS-B").x
    return dict(zip(names, np.round(fitted, 2).tolist(), strict=True))
