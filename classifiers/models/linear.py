"""Linear classifiers: fitted by scikit-learn, applied with numpy alone, kept as plain arrays."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rocm_triage.classifiers.models.features import Arrays, Floats, Row
from rocm_triage.data.errors import InputError


@dataclass(frozen=True)
class Head:
    labels: tuple[str, ...]
    weights: Floats  # a row for each column of the space, a column for each label
    bias: Floats

    def scores(self, row: Row) -> Floats:
        scores: Floats = row.values @ self.weights[row.columns] + self.bias
        return scores

    def probabilities(self, row: Row) -> dict[str, float]:
        return dict(zip(self.labels, softmax(self.scores(row)).tolist(), strict=True))

    def to_arrays(self, name: str) -> Arrays:
        # A byte a weight loses no accuracy, and compresses well.
        step = np.abs(self.weights).max(axis=1, keepdims=True, initial=1e-4) / 127
        return {
            f"{name}.labels": np.array(self.labels),
            f"{name}.weights": np.round(self.weights / step).astype(np.int8),
            f"{name}.step": step.astype(np.float32),
            f"{name}.bias": self.bias,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str) -> "Head":
        weights = arrays[f"{name}.weights"] * arrays[f"{name}.step"]
        return cls(tuple(arrays[f"{name}.labels"].tolist()), weights, arrays[f"{name}.bias"])


def softmax(scores: Floats) -> Floats:
    raised = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares: Floats = raised / raised.sum(axis=-1, keepdims=True)
    return shares


def fit_head(
    matrix: Any, labels: Sequence[str], strength: float = 10.0, weights: Sequence[float] | None = None
) -> Head:
    """Logistic regression. A higher `strength` follows the examples more closely; `weights` has one for each."""
    from sklearn.linear_model import LogisticRegression

    fitted = LogisticRegression(C=strength, max_iter=500).fit(matrix, labels, sample_weight=weights)
    coefficients, bias = fitted.coef_, fitted.intercept_
    if len(fitted.classes_) == 2:
        coefficients, bias = np.vstack([-coefficients, coefficients]) / 2, np.hstack([-bias, bias]) / 2
    return Head(tuple(map(str, fitted.classes_)), coefficients.T.astype(np.float32), bias.astype(np.float32))


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Whole or not at all, since a running server may be reading the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
    partial.replace(path)


def load_arrays(path: Path) -> Arrays:
    try:
        with np.load(path, allow_pickle=False) as archive:
            return dict(archive)
    except FileNotFoundError:
        raise InputError(f"{path}: no such model; `rocm-triage train` makes one") from None
    except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a model file") from error
