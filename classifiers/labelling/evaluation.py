"""How well predictions match the right labels."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from rocm_triage.classifiers.labelling.model import NO_LABEL
from rocm_triage.data.types.triage import Prediction

Trial = tuple[Mapping[str, str], Mapping[str, Prediction]]  # one issue's right and predicted labels, by field


@dataclass(frozen=True)
class LabelScore:
    issues: int
    f1: float  # of the best guess, applied or not
    precision: float | None  # where the label was applied; None if it never was
    coverage: float | None  # the share of its issues to which it was applied; None if it has none
    confused_with: Mapping[str, int]  # the wrong guesses for its issues, commonest first


@dataclass(frozen=True)
class FieldScore:
    accuracy: float
    macro_f1: float
    precision: float | None
    coverage: float  # the share of issues to which any label was applied
    labels: Mapping[str, LabelScore]


def score_trials(trials: Sequence[Trial]) -> dict[str, FieldScore]:
    return {field: _score_field([(right[field], got[field]) for right, got in trials]) for field in trials[0][1]}


def overall_score(scores: Mapping[str, FieldScore]) -> float:
    """One number by which to compare models. F1 is in it because never giving a rare label is very accurate."""
    return fmean((score.accuracy + score.macro_f1) / 2 for score in scores.values())


def _score_field(pairs: Sequence[tuple[str, Prediction]]) -> FieldScore:
    names = sorted({right for right, _ in pairs} | {got.label for _, got in pairs})
    labels = {name: _score_label(name, pairs) for name in names}
    applied = [right == got.label for right, got in pairs if got.applied and got.label != NO_LABEL]
    return FieldScore(
        accuracy=fmean(right == got.label for right, got in pairs),
        macro_f1=fmean(score.f1 for score in labels.values() if score.issues),
        precision=_share(applied),
        coverage=len(applied) / len(pairs),
        labels=labels,
    )


def _score_label(name: str, pairs: Sequence[tuple[str, Prediction]]) -> LabelScore:
    its_issues = [got for right, got in pairs if right == name]
    guessed = [(right, got) for right, got in pairs if got.label == name]
    return LabelScore(
        issues=len(its_issues),
        f1=2 * sum(right == name for right, _ in guessed) / (len(its_issues) + len(guessed)),
        precision=_share([right == name for right, got in guessed if got.applied]),
        coverage=_share([got.applied and got.label == name for got in its_issues]),
        confused_with=dict(Counter(got.label for got in its_issues if got.label != name).most_common()),
    )


def _share(hits: Sequence[bool]) -> float | None:
    return fmean(hits) if hits else None
