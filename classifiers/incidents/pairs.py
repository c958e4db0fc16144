"""The chance that two issues share one fault. It is the same whichever of them came first."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rocm_triage.classifiers.incidents.model import Counts, IncidentModel
from rocm_triage.classifiers.incidents.traits import Traits, marks
from rocm_triage.classifiers.related.weights import chance
from rocm_triage.data.tables.hardware import is_integrated

# Added to the weight of each bag, so that two short texts are not alike for sharing a few words.
_SLACK = {"words": 1.5, "title": 0.5, "log": 1.5, "errors": 0.3, "common errors": 0.3, "tests": 0.1}
_MOST_CLUES = 24
_WAVE_DAYS = 45
_BY_A_PERSONS_WORD = 0.95
_IN_ONE_WAVE = 0.6  # enough to join them, and not to tell a reporter so
_FAILED_ANOTHER_WAY = 0.1
# The first that a log shows, since a hang of the firmware often brings page faults with it.
_CRASHES = {"firmware": re.compile(r"\bMES\b"), "page fault": re.compile(r"Memory access fault|hub page fault")}
_CRASH_DAYS = {"firmware": 2 * _WAVE_DAYS, "page fault": _WAVE_DAYS}
_REASONS = {
    "called the same": "called the same in a thread",
    "test": "the same failing test",
    "error": "the same error",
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
    terms = {name: traits.bags[name] for name in _SLACK}
    bags = {name: dict(zip(bag.tolist(), model.rarity(bag, own).tolist(), strict=True)) for name, bag in terms.items()}
    return Weighed(traits, bags, {name: math.sqrt(sum(bag.values()) + _SLACK[name]) for name, bag in bags.items()})


def clues(one: Weighed) -> dict[int, float]:
    """The terms under which an issue is filed and looked for, and what sharing each is worth."""
    traits, bags, crash = one.traits, one.bags, _apu_crash(one.traits)
    worth = {**bags["words"], **{term: 1.5 * weight for term, weight in bags["log"].items()}}
    rarest = sorted(worth, key=lambda term: (-worth[term], term))[:_MOST_CLUES]
    found = {term: worth[term] / 2 for term in rarest}
    for name, factor in [("title", 2), ("common errors", 2), ("errors", 3), ("tests", 3)]:
        found |= {term: factor * weight for term, weight in list(bags[name].items())[:_MOST_CLUES]}
    found |= dict.fromkeys(marks("gpu", traits.gpus[:3]).tolist(), 0.5)
    found |= dict.fromkeys(marks("crash", [" ".join(crash)] if crash else []).tolist(), 5)
    found |= dict.fromkeys(marks("known", traits.known_failures).tolist(), 2)
    return found | dict.fromkeys(marks("link", [*traits.keys, *traits.links]).tolist(), 5)


def features(one: Weighed, other: Weighed) -> dict[str, float]:
    def cosine(ours: str, theirs: str) -> float:
        bag = one.bags[ours]
        return sum(map(bag.__getitem__, bag.keys() & other.bags[theirs])) / one.sizes[ours] / other.sizes[theirs]

    a, b = one.traits, other.traits
    # Roots, because the first few shared words tell the most.
    titles = (math.sqrt(cosine("title", "words")) + math.sqrt(cosine("words", "title"))) / 2
    words, error = (math.sqrt(cosine("words", "words")) + titles) / 2, math.sqrt(cosine("errors", "errors"))
    test, days = cosine("tests", "tests"), abs(a.opened - b.opened)
    lately = math.exp(-days / _WAVE_DAYS)
    gpu = 0 if a.is_ci or b.is_ci else _overlap(a.gpus, b.gpus)  # CI has few kinds of machine
    # A person words all their issues alike, and files a second fault more often than one fault twice.
    is_own = a.reporter is not None and a.reporter == b.reporter
    is_cross_post = is_own and _repositories(a).isdisjoint(_repositories(b))
    found = {
        "words": words,
        "one person's words": words * (is_own and not is_cross_post and not error),
        "log": cosine("log", "log"),
        "error": error * (1 + lately) / 2,
        "common error": cosine("common errors", "common errors") * (1 + lately * gpu) / 2,
        "test": test * lately,
        "known failure": bool(_overlap(a.known_failures, b.known_failures)),
        "failed otherwise": not error and bool((a.errors and b.errors) or (a.tests and b.tests and not test)),
        "gpu": gpu,
        "both off Linux": a.platform == b.platform and a.platform in {"wsl", "windows"},
        "other platform": bool(a.platform and b.platform and a.platform != b.platform),
        "framework": a.framework is not None and a.framework == b.framework,
        "days apart": math.log(days + 3),
        "years apart": max(0, days - 2 * _WAVE_DAYS) / 365,
        "linked": 0 if is_own else max(each.links.get(key, 0) for each, to in [(a, b), (b, a)] for key in to.keys),
        "called the same": bool(_overlap(a.same_as, b.keys) or _overlap(b.same_as, a.keys)),
    }
    return found if a.vector is None or b.vector is None else found | {"meaning": float(np.dot(a.vector, b.vector))}


def judge(model: IncidentModel, one: Weighed, other: Weighed) -> tuple[float, str]:
    """The chance, and what speaks most for it."""
    a, b = one.traits, other.traits
    if _overlap(a.closed_for, b.keys) or _overlap(b.closed_for, a.keys):
        return _BY_A_PERSONS_WORD, "closed as a duplicate"
    found = features(one, other)
    weights = model.weights["with the encoder" if "meaning" in found else "by words"]
    likely = chance(weights["bias"] + sum(weights[name] * value for name, value in found.items()))
    why = next((words for name, words in _REASONS.items() if found[name] > 0.3), "a similar description")
    rests_on_tests = a.tests and b.tests and not (found["error"] or found["called the same"])
    if rests_on_tests and (not found["test"] or _failed_anew(a, b)):
        return min(likely, _FAILED_ANOTHER_WAY), why
    if likely < _IN_ONE_WAVE and not found["other platform"]:
        if a.is_ci and b.is_ci and found["test"] > 0.5 and not _failed_anew(a, b):
            return _IN_ONE_WAVE, _REASONS["test"]
        crash = _apu_crash(a)
        if crash and crash == _apu_crash(b) and abs(a.opened - b.opened) <= _CRASH_DAYS[crash[0]]:
            return _IN_ONE_WAVE, "the same crash on one APU"
    return likely, why


def _failed_anew(a: Traits, b: Traits) -> bool:
    """One test fails for many causes, and its log looks the same each time."""
    ours, theirs = a.bags["all errors"], b.bags["all errors"]
    earlier, later = sorted([a, b], key=lambda each: each.opened)
    was_over = bool(earlier.closed and earlier.closed < later.opened)
    return was_over or bool(len(ours) and len(theirs) and not np.isin(ours, theirs).any())


def _apu_crash(traits: Traits) -> tuple[str, str] | None:
    """On a card these errors have many causes. On an APU they come in waves, each from one kernel or firmware."""
    log = "\n".join([*traits.errors, *traits.common_errors])
    crash = next((name for name, pattern in _CRASHES.items() if pattern.search(log)), None)
    is_apu = not traits.is_ci and traits.gpus and is_integrated(traits.gpus[0])
    return (crash, traits.gpus[0]) if crash and is_apu else None


def _repositories(traits: Traits) -> set[str]:
    return {key.partition("#")[0] for key in traits.keys}


def _overlap(ours: list[str], theirs: list[str]) -> float:
    return len(set(ours).intersection(theirs)) / math.sqrt(len(ours) * len(theirs)) if ours and theirs else 0.0
