"""Trains a model, and validates it on issues newer than those it learned from."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from rocm_triage.classifiers.labelling.cues import Cues
from rocm_triage.classifiers.labelling.evaluation import FieldScore, Trial, overall_score, score_trials
from rocm_triage.classifiers.labelling.evidence import gather_evidence
from rocm_triage.classifiers.labelling.examples import Example
from rocm_triage.classifiers.labelling.fitting import fit_weights
from rocm_triage.classifiers.labelling.model import DATA, NO_LABEL, Card, LabelModel
from rocm_triage.classifiers.reading import IssueReader, Reading
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.errors import InputError
from rocm_triage.data.times import optional_text

MIN_EXAMPLES = 30
MAX_EXAMPLES = 6_000  # memory grows with their square

# How often an applied label must be right in validation: a little more often than is promised for newer issues.
_PRECISION = {"kind": 0.955, "area": 0.9, "symptom": 0.905}
_OWN_PRECISION = 0.9
_VALIDATION_CUTS = (0.6, 0.7, 0.8, 0.9, 1.0)
_MIN_TO_COMPARE = 30
_TOLERANCE = 0.01


@dataclass(frozen=True)
class Training:
    model: LabelModel
    trials: Mapping[str, Mapping[int, Trial]]  # from validation, by variant and by the example's position

    @property
    def scores(self) -> dict[str, FieldScore]:
        return score_trials(list(self.best_trials.values()))

    @property
    def best_trials(self) -> Mapping[int, Trial]:
        return self.trials.get("semantic") or self.trials["lexical"]


@dataclass(frozen=True)
class Comparison:
    old: float
    new: float
    issues: int | None  # on which both were measured; None when each has the score of its own validation

    @property
    def is_worse(self) -> bool:
        return self.new < self.old - _TOLERANCE


def in_training_order(examples: Sequence[Example]) -> list[Example]:
    """Those that are never measured, then the rest from oldest to newest; no more than fit in memory."""
    if (count := sum(each.is_measured for each in examples)) < MIN_EXAMPLES:
        raise InputError(f"only {count} labelled issues were found, and training needs {MIN_EXAMPLES}")
    ordered = sorted(examples, key=lambda each: (each.is_measured, optional_text(each.issue.created_at) or ""))
    return ordered[-MAX_EXAMPLES:]


def train_model(
    examples: Sequence[Example],
    readings: Sequence[Reading],
    fields: Mapping[str, list[str]],
    encoder: str,
    repo: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Training:
    """`examples` are in training order, with a reading for each."""
    cues = _bundled_cues()
    evidence = [gather_evidence(reading, cues, own_labels=bool(repo)) for reading in readings]

    def fit(count: int) -> LabelModel:
        space, variants = fit_weights(examples[:count], evidence[:count], fields, cues, own_labels=bool(repo))
        always = {name: dict.fromkeys(fields, 0.0) for name in variants}
        return LabelModel(Card(fields, repo, encoder, always, [], 0.0), space, cues, variants)

    measured = sum(each.is_measured for each in examples)
    cuts = [len(examples) - measured + round(measured * share) for share in _VALIDATION_CUTS]
    trials: dict[str, dict[int, Trial]] = {}
    for done, (start, end) in enumerate(pairwise(cuts)):
        progress(done, len(cuts))
        earlier = fit(start)
        for variant in earlier.variants:
            for at in range(start, end):
                seen = evidence[at] if variant == "semantic" else replace(evidence[at], vector=None)
                trials.setdefault(variant, {})[at] = (examples[at].labels, earlier.judge(seen))
    progress(len(cuts) - 1, len(cuts))
    model = fit(len(examples))
    thresholds = {variant: _thresholds(list(trials[variant].values())) for variant in model.variants}
    judged = {name: {at: _judged(each, thresholds[name]) for at, each in trials[name].items()} for name in thresholds}
    refs = [issue_key(each.issue.ref) for each in examples if not each.written]
    score = overall_score(Training(model, judged).scores)
    return Training(replace(model, card=Card(fields, repo, encoder, thresholds, refs, score)), judged)


def compare(old: LabelModel, training: Training, readings: Sequence[Reading], reader: IssueReader) -> Comparison:
    """On the validation issues that the old model never saw, where there are enough of them."""
    seen, new = set(map(issue_key, old.card.trained_on)), training.model.card
    fresh = {at: trial for at, trial in training.best_trials.items() if issue_key(readings[at].issue.ref) not in seen}
    if len(fresh) < _MIN_TO_COMPARE or old.card.fields.keys() != new.fields.keys():
        return Comparison(old.card.validation_score, new.validation_score, None)
    old_trials = [
        (right, old.predict(reader.with_encoder(readings[at], old.card.encoder))) for at, (right, _) in fresh.items()
    ]
    scores = (overall_score(score_trials(each)) for each in (old_trials, list(fresh.values())))
    return Comparison(next(scores), next(scores), len(fresh))


def choose_threshold(trials: Sequence[Trial], field: str, precision: float) -> float:
    """The lowest confidence from which labels are right that often. Above 1, so never, if there is none."""
    guesses = [(got[field], right[field]) for right, got in trials if got[field].label != NO_LABEL]
    guesses.sort(key=lambda pair: -pair[0].confidence)
    threshold, correct = 1.1, 0
    for count, (prediction, right) in enumerate(guesses, 1):
        correct += prediction.label == right
        # Half an imagined mistake keeps a few lucky guesses from counting as proof.
        if correct / (count + 0.5) >= precision:
            threshold = prediction.confidence if count < len(guesses) else min(prediction.confidence, precision)
    return max(threshold, 0.5)


def _bundled_cues() -> Cues:
    table = tomllib.loads((DATA / "training" / "cues.toml").read_text(encoding="utf-8"))
    return Cues({f"{field}:{name}": text for field, groups in table.items() for name, text in groups.items()})


def _thresholds(trials: Sequence[Trial]) -> dict[str, float]:
    return {field: choose_threshold(trials, field, _PRECISION.get(field, _OWN_PRECISION)) for field in trials[0][1]}


def _judged(trial: Trial, thresholds: Mapping[str, float]) -> Trial:
    right, predictions = trial
    return right, {
        field: replace(each, applied=each.applied and each.confidence >= thresholds[field])
        for field, each in predictions.items()
    }
