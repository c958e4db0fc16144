"""A trained model: one linear layer over terms, cues and the embedding, with a softmax for each field."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from rocm_triage.classifiers.labelling.cues import Cues
from rocm_triage.classifiers.labelling.evidence import Evidence, gather_evidence
from rocm_triage.classifiers.models.features import Space
from rocm_triage.classifiers.models.linear import Head, load_arrays, save_arrays, softmax
from rocm_triage.classifiers.reading import Reading
from rocm_triage.data.errors import InputError
from rocm_triage.data.types.triage import Prediction

DATA = Path(__file__).parents[2] / "data"
BUNDLED_MODEL = DATA / "models" / "labels.npz"
FIELDS = ("kind", "area", "symptom")
NO_LABEL = ""  # among a repository's own labels: none of them

_FORMAT = 1


@dataclass(frozen=True)
class Card:
    """The part of a model that is kept as JSON."""

    fields: Mapping[str, list[str]]  # the labels of each; an issue gets one from every field
    repo: str | None  # whose own labels they are; None for kind, area and symptom
    encoder: str
    thresholds: Mapping[str, Mapping[str, float]]  # the confidence from which a label is applied, by variant and field
    trained_on: list[str]  # refs
    validation_score: float


@dataclass(frozen=True)
class LabelModel:
    card: Card
    space: Space
    cues: Cues
    variants: Mapping[str, Head]  # "lexical", and "semantic" if it was trained with an encoder

    def predict(self, reading: Reading) -> dict[str, Prediction]:
        predictions = self.judge(gather_evidence(reading, self.cues, own_labels=bool(self.card.repo)))
        return predictions if self.card.repo else _with_evident_crash(predictions, reading)

    def judge(self, evidence: Evidence) -> dict[str, Prediction]:
        variant, dense = "lexical", evidence.cues
        if evidence.vector is not None and "semantic" in self.variants:
            variant, dense = "semantic", np.concatenate([dense, evidence.vector])
        scores = self.variants[variant].scores(self.space.row(evidence.document, dense))
        predictions = {}
        for field, labels in self.card.fields.items():
            shares, scores = softmax(scores[: len(labels)]), scores[len(labels) :]
            confidence = round(float(shares.max()), 3)
            applied = confidence >= self.card.thresholds[variant][field] and evidence.is_readable
            predictions[field] = Prediction(labels[shares.argmax()], confidence, applied)
        return predictions if self.card.repo else _consistent(predictions)


def _with_evident_crash(predictions: dict[str, Prediction], reading: Reading) -> dict[str, Prediction]:
    """Where the words leave a bug's symptom in doubt, a process that died of a bad access is the best guess."""
    symptom, errors = predictions["symptom"], [each.text for each in reading.signatures]
    if errors[:1] != ["Segmentation fault"] or predictions["kind"].label != "bug" or symptom.applied:
        return predictions
    confidence = symptom.confidence if symptom.label == "crash" else min(symptom.confidence, 1 - symptom.confidence)
    return predictions | {"symptom": Prediction("crash", confidence, False)}


def _consistent(predictions: dict[str, Prediction]) -> dict[str, Prediction]:
    """Only a bug has a symptom. Where the two disagree, the surer one stands, and the other is not applied."""
    kind, symptom = predictions["kind"], predictions["symptom"]
    if kind.label == "bug" or symptom.label == "none":
        return predictions
    if kind.confidence >= symptom.confidence:
        return predictions | {"symptom": Prediction("none", min(kind.confidence, 1 - symptom.confidence), False)}
    return predictions | {"kind": Prediction("bug", min(symptom.confidence, 1 - kind.confidence), False)}


def save_model(model: LabelModel, path: Path) -> None:
    description = {"format": _FORMAT, "card": asdict(model.card), "cues": model.cues.groups}
    arrays = {"json": np.frombuffer(json.dumps(description).encode(), np.uint8), **model.space.to_arrays()}
    for name, head in model.variants.items():
        arrays |= head.to_arrays(name)
    save_arrays(path, arrays)


def load_model(path: Path | None = None) -> LabelModel:
    """Read once, and again when the file has been replaced."""
    path = path or BUNDLED_MODEL
    return _load(path.absolute(), path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(maxsize=8)
def _load(path: Path, _modified: int) -> LabelModel:
    arrays = load_arrays(path)
    try:
        description = json.loads(arrays["json"].tobytes())
        if description["format"] != _FORMAT:
            raise InputError(f"{path}: made by another version of rocm-triage; train it again")
        card = Card(**description["card"])
        variants = {name: Head.from_arrays(arrays, name) for name in card.thresholds}
        return LabelModel(card, Space.from_arrays(arrays), Cues(description["cues"]), variants)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a labelling model") from error
