"""Ranks the stored issues for an issue."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.index import Array, Index
from rocm_triage.classifiers.related.signals import Candidates
from rocm_triage.data.store.similarity import CommentWords
from rocm_triage.data.types.answers import Resolution
from rocm_triage.data.types.issues import Issue

NEAREST = 5
SHORTLIST = 60  # only their threads are read

# Fitted to the links that commenters made, by `benchmarks/related.py --fit`. That data has hardly any link between
# repositories, so the weight of being in the same one is set low by hand.
_WEIGHTS = {  # with the encoder, and without
    "hardware": (0.93, 1.14),
    "signatures": (1.3, 1.99),
    "words": (2.69, 4.37),
    "our title": (3.24, 4.76),
    "its title": (3.07, 4.46),
    "meaning": (5.36, 0.0),
    "age": (-0.4, -0.45),
    "quiet": (-0.44, -0.41),
    "open": (0.98, 1.03),
    "comments": (0.2, 0.22),
    "cited": (0.88, 1.01),
    "vouched": (5.82, 4.08),
    "same repository": (1.0, 1.0),
    "thread": (3.39, 3.91),
}


@dataclass(frozen=True)
class StoredIssues:
    """The index, and how to get what it does not hold."""

    index: Index
    issue: Callable[[str], Issue | None]
    title: Callable[[str], str | None]
    comment_words: Callable[[str], CommentWords]
    ending: Callable[[Issue], str]
    objections: Callable[[], Mapping[str, float]] = dict  # their weight, by an answer's id
    found: Callable[[str], Resolution | None] = lambda ref: None  # the workaround that a run found for an issue


def shortlist(stored: StoredIssues, reading: Reading, size: int = SHORTLIST) -> tuple[list[str], dict[str, Array]]:
    """The refs of the likeliest issues, and all their signals."""
    candidates = Candidates(stored.index, reading)
    if not candidates.keys:
        return [], {}
    signals = candidates.signals()
    positions = np.argsort(-weigh(signals), kind="stable")[:size]
    kept = {name: values[positions] for name, values in signals.items()}
    thread = candidates.thread_signal(positions, stored.comment_words)
    return [candidates.entries[at].ref for at in positions], kept | {"thread": thread}


def weigh(signals: Mapping[str, Array]) -> Array:
    column = 0 if "meaning" in signals else 1
    total: Array = np.sum([_WEIGHTS[name][column] * values for name, values in signals.items()], axis=0)
    return total
