"""The calibrated models that judge a pair of issues: a weight for each named feature."""

import json
import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path

BUNDLED = Path(__file__).parents[2] / "data" / "models" / "pairs.json"

Features = Mapping[str, float]


@cache
def bundled_weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = json.loads(BUNDLED.read_text(encoding="utf-8"))
    return weights


def log_odds(model: str, features: Features) -> float:
    """`model` is glance, same or helps. Each has weights for use with the encoder, and without."""
    weights = bundled_weights()[model if "meaning" in features else f"{model} by words"]
    return weights["bias"] + sum(weight * features[name] for name, weight in weights.items() if name != "bias")


def chance(odds: float) -> float:
    return 1 / (1 + math.exp(-odds))
