"""The chance that two issues share one fault. It is the same whichever of them came first."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rocm_triage.classifiers.incidents.model import Counts, IncidentModel
from rocm_triage.classifiers.incidents.traits import Traits, marks
from rocm_triage.classifiers.related.weights import chance

# Added to the weight of each bag, so that two short texts are not alike for sharing a few words.
_SLACK = {"words": 1.5, "title": 0.5, "log": 1.5, "diagnosis": 3.0, "errors": 0.3, "common errors": 0.3, "tests": 0.1}
_MOST_CLUES = 24
_WAVE_DAYS = 45
_BY_A_PERSONS_WORD = 0.95
_REASONS = {
    "called the same": "called the same in a thread",
    "tests": "the same failing test",
    "errors": "the same error",
    "linked": "linked in a thread",
    "known failure": "the same known failure",
    "log": "a similar log",
}


@dataclass(frozen=True)
class Weighed:
    """An issue's traits, ready for many comparisons."""

    traits: Traits
    bags: Mapping[str, dict[int, float]]
    sizes: Mapping[str, float]


def weigh(traits: Traits, model: IncidentModel, own: Counts) -> Weighed:
    bags = {
        name: dict(zip(bag.tolist(), model.rarity(bag, own).tolist(), strict=True)) for name, bag in traits.bags.items()
    }
    return Weighed(traits, bags, {name: math.sqrt(sum(bag.values()) + _SLACK[name]) for name, bag in bags.items()})


def clues(one: Weighed) -> dict[int, float]:
    """The terms under which an issue is filed and looked for, and what sharing each is worth."""
    traits, bags = one.traits, one.bags
    worth = {**bags["words"], **{term: 1.5 * weight for term, weight in bags["log"].items()}}
    rarest = sorted(worth, key=lambda term: (-worth[term], term))[:_MOST_CLUES]
    found = {term: worth[term] / 2 for term in rarest}
    for name, factor in [("title", 2), ("common errors", 2), ("errors", 3), ("tests", 3)]:
        found |= {term: factor * weight for term, weight in list(bags[name].items())[:_MOST_CLUES]}
    found |= dict.fromkeys(marks("gpu", traits.gpus[:3]).tolist(), 0.5)
    found |= dict.fromkeys(marks("known", traits.known_failures).tolist(), 2)
    return found | dict.fromkeys(marks("link", [*traits.keys, *traits.links]).tolist(), 5)


def features(one: Weighed, other: Weighed) -> dict[str, float]:
    def cosine(ours: str, theirs: str) -> float:
        bag = one.bags[ours]
        return sum(map(bag.__getitem__, bag.keys() & other.bags[theirs])) / one.sizes[ours] / other.sizes[theirs]

    a, b = one.traits, other.traits
    found = {name: cosine(name, name) for name in ("log", "diagnosis", "errors", "common errors", "tests")}
    # Roots, because the first few shared words tell the most.
    found["words"] = math.sqrt(cosine("words", "words"))
    found["titles"] = (math.sqrt(cosine("title", "words")) + math.sqrt(cosine("words", "title"))) / 2
    if a.vector is not None and b.vector is not None:
        found["meaning"] = float(np.dot(a.vector, b.vector))
    gpus, both_linked = _overlap(a.gpus, b.gpus), _overlap(list(a.links), list(b.links))
    # Someone who links their own issue from a new one has more often found a second fault than filed one twice.
    is_own = a.reporter is not None and a.reporter == b.reporter
    linked = max(each.links.get(key, 0) for each, to in [(a, b), (b, a)] for key in to.keys)
    days = abs(a.opened - b.opened)
    lately = math.exp(-days / _WAVE_DAYS)
    return found | {
        "error lately": lately * bool(found["errors"]),
        "test lately": lately * found["tests"],
        "common error on the gpu lately": lately * gpus * bool(found["common errors"]),
        "framework": a.framework is not None and a.framework == b.framework,
        "known failure": bool(_overlap(a.known_failures, b.known_failures)),
        "other errors": bool(a.errors and b.errors and not found["errors"]),
        "other tests": bool(a.tests and b.tests and not found["tests"]),
        "gpu": gpus * (not a.is_ci and not b.is_ci),  # CI has few kinds of machine
        "both off Linux": a.platform == b.platform and a.platform in {"wsl", "windows"},
        "other platform": bool(a.platform and b.platform and a.platform != b.platform),
        "area": a.area == b.area,
        "reporter": is_own,
        "days apart": math.log(days + 3),
        "years apart": max(0, days - 2 * _WAVE_DAYS) / 365,
        "linked": linked * (not is_own),
        "called the same": bool(_overlap(a.same_as, b.keys) or _overlap(b.same_as, a.keys)),
        "both link a third": both_linked * (not is_own),
    }


def judge(model: IncidentModel, one: Weighed, other: Weighed) -> tuple[float, str]:
    """The chance, and what speaks most for it."""
    a, b = one.traits, other.traits
    if _overlap(a.closed_for, b.keys) or _overlap(b.closed_for, a.keys):
        return _BY_A_PERSONS_WORD, "closed as a duplicate"
    found = features(one, other)
    weights = model.weights["with the encoder" if "meaning" in found else "by words"]
    why = next((words for name, words in _REASONS.items() if found[name] > 0.3), "a similar description")
    return chance(weights["bias"] + sum(weights[name] * value for name, value in found.items())), why


def _overlap(ours: list[str], theirs: list[str]) -> float:
    return len(set(ours).intersection(theirs)) / math.sqrt(len(ours) * len(theirs)) if ours and theirs else 0.0
