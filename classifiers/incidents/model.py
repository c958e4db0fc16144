"""The model of incidents: how many issues hold each term, and a weight for each feature of a pair."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rocm_triage.classifiers.incidents.traits import Traits
from rocm_triage.classifiers.models.features import Floats, Terms
from rocm_triage.classifiers.models.linear import load_arrays, save_arrays

BUNDLED = Path(__file__).parents[2] / "data" / "models" / "incidents.npz"
_SLOTS = 2**17  # for the terms; the one after them counts the issues
_RAREST = 3  # holders; a term with fewer is no rarer

Counts = NDArray[np.uint32]


@dataclass(frozen=True)
class IncidentModel:
    holders: Counts
    weights: dict[str, dict[str, float]]  # "with the encoder", and "by words"

    def rarity(self, terms: Terms, own: Counts) -> Floats:
        """From near 0 for a term that all issues hold, to 1 for the rarest.

        The model's counts tell a new store what is common. The store's `own` teach it the phrases of a new form.
        """
        issues, slots = int(self.holders[_SLOTS]), terms % _SLOTS
        here = own[slots] * min(1, issues / max(1, int(own[_SLOTS])))
        holders = np.maximum(np.maximum(self.holders[slots], here), _RAREST)
        rarities: Floats = (np.log(3 * issues / holders) / np.log(3 * issues / _RAREST)) ** 2
        return rarities

    def save(self, path: Path) -> None:
        save_arrays(path, {"holders": self.holders, "json": np.frombuffer(json.dumps(self.weights).encode(), np.uint8)})


@cache
def bundled_model() -> IncidentModel:
    arrays = load_arrays(BUNDLED)
    return IncidentModel(arrays["holders"], json.loads(arrays["json"].tobytes()))


def unpack_counts(packed: bytes | None = None) -> Counts:
    return np.frombuffer(packed, np.uint32).copy() if packed else np.zeros(_SLOTS + 1, np.uint32)


def count(counts: Counts, traits: Traits) -> None:
    terms = np.concatenate([traits.bags[name] for name in ("words", "log", "errors", "common errors", "tests")])
    counts[np.append(terms % _SLOTS, _SLOTS)] += 1
