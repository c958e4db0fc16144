"""The model of how threads end: words and cues in, the odds of each ending out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from rocm_triage.classifiers.endings.claims import Odds, choose_thresholds, true_claims
from rocm_triage.classifiers.endings.cues import Remark, cue_strengths, statements
from rocm_triage.classifiers.models.features import Document, Space, character_terms, fit_space, word_terms
from rocm_triage.classifiers.models.linear import Head, fit_head, load_arrays, save_arrays
from rocm_triage.data.types.endings import RESOLVED

BUNDLED = Path(__file__).parents[2] / "data" / "models" / "outcomes.npz"

# Chosen by cross-validation on the training threads.
_VIEWS = {"title": 0.5, "reporter": 0.7, "closing": 1, "all": 1, "reporter-states": 0.8, "others-state": 1, "runs": 1}
_CUE_SCALE = 0.25
_MARGIN_STRENGTH = 0.1
_MARGINS_TO_LOG_ODDS = 3
_CONFIRMED_STRENGTH = 10.0
_FOLDS = 5


@dataclass(frozen=True)
class Example:
    title: str
    thread: list[Remark]
    ending: str
    confirmed: bool


@dataclass(frozen=True)
class EndingModel:
    space: Space
    ending: Head
    confirmed: Head
    thresholds: Odds = field(default_factory=dict)  # above which a claim is sure

    def odds(self, title: str, thread: list[Remark]) -> Odds:
        row = self.space.row(_document(title, thread), _CUE_SCALE * np.array(cue_strengths(thread), np.float32))
        odds = self.ending.probabilities(row)
        resolved = sum(odds[label] for label in odds if label in RESOLVED)
        reporter_spoke = any(remark.by_reporter for remark in thread)
        confirmed = self.confirmed.probabilities(row)["True"] if reporter_spoke else 0.0
        return odds | {"resolved": resolved, "unresolved": 1 - resolved, "confirmed": confirmed}

    def save(self, path: Path) -> None:
        heads = {**self.ending.to_arrays("outcome"), **self.confirmed.to_arrays("confirmed")}
        sure = {"claims": np.array(list(self.thresholds)), "thresholds": np.array(list(self.thresholds.values()))}
        save_arrays(path, {**self.space.to_arrays(), **heads, **sure})


@cache
def bundled_model() -> EndingModel:
    arrays = load_arrays(BUNDLED)
    ending, confirmed = (Head.from_arrays(arrays, name) for name in ("outcome", "confirmed"))
    thresholds = dict(zip(arrays["claims"].tolist(), arrays["thresholds"].tolist(), strict=True))
    return EndingModel(Space.from_arrays(arrays), ending, confirmed, thresholds)


def fit_model(examples: Sequence[Example]) -> EndingModel:
    """Its thresholds come from cross-validation: each thread is scored by a model that was fitted without it."""
    trials = []
    for fold in range(_FOLDS):
        model = _fit([each for at, each in enumerate(examples) if at % _FOLDS != fold])
        trials += [
            (model.odds(each.title, each.thread), true_claims(each.ending, each.confirmed))
            for each in examples[fold::_FOLDS]
        ]
    return replace(_fit(examples), thresholds=choose_thresholds(trials))


def _fit(examples: Sequence[Example]) -> EndingModel:
    from scipy.sparse import hstack
    from sklearn.svm import LinearSVC

    documents = [_document(each.title, each.thread) for each in examples]
    space = fit_space(documents, _VIEWS, min_documents=3, max_terms=8000)
    cues = _CUE_SCALE * np.array([cue_strengths(each.thread) for each in examples])
    matrix = hstack([space.matrix(documents), cues]).tocsr()
    # Unbalanced, it calls a third more threads fixed than are.
    fitted = LinearSVC(C=_MARGIN_STRENGTH, class_weight="balanced", random_state=0)
    fitted.fit(matrix, [each.ending for each in examples])
    weights = (_MARGINS_TO_LOG_ODDS * fitted.coef_.T).astype(np.float32)
    bias = (_MARGINS_TO_LOG_ODDS * fitted.intercept_).astype(np.float32)
    confirmed = fit_head(matrix, [str(each.confirmed) for each in examples], _CONFIRMED_STRENGTH)
    return EndingModel(space, Head(tuple(map(str, fitted.classes_)), weights, bias), confirmed)


def _document(title: str, thread: list[Remark]) -> Document:
    def stated(remarks: list[Remark], least_weight: float) -> str:
        return " ".join(
            sentence for each in remarks if each.weight > least_weight for sentence in statements(each.text)
        )

    reporters = [remark for remark in thread if remark.by_reporter]
    others = [remark for remark in thread if not remark.by_reporter]
    return {
        "title": word_terms(title),
        "reporter": word_terms(reporters[-1].text if reporters else ""),
        "closing": word_terms(" ".join(remark.text for remark in others if remark.weight > 0.6)),
        "all": word_terms(" ".join(remark.text for remark in thread)),
        "reporter-states": word_terms(stated(reporters, 0.3)),
        "others-state": word_terms(stated(others, 0.3)),
        "runs": character_terms(stated(thread, 0.4), (5,)),
    }
