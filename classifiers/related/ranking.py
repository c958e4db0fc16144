"""Ranks the stored issues for an issue, and decides which are worth showing."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.helpfulness import likely_to_help
from rocm_triage.classifiers.related.index import Array, Index
from rocm_triage.classifiers.related.signals import Candidates
from rocm_triage.classifiers.text.citations import cited_key, cited_refs
from rocm_triage.data.store.similarity import CommentWords
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Related

NEAREST = 5
MAX_SHOWN = 3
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
_EVEN_SCORE = 7.0  # the sum that is reported as 0.5


@dataclass(frozen=True)
class StoredIssues:
    """The index, and how to get what it does not hold."""

    index: Index
    issue: Callable[[str], Issue | None]
    comment_words: Callable[[str], CommentWords]
    ending: Callable[[Issue], str]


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


def find_related(stored: StoredIssues, reading: Reading) -> tuple[Related, ...]:
    refs, signals = shortlist(stored, reading)
    if not refs:
        return ()
    sums = weigh(signals)
    issue, index = reading.issue, stored.index
    known = {cited_key(index.trackers, ref, issue.ref, issue.created_at) for ref in cited_refs(issue.body)}
    found: list[Related] = []
    for at in np.argsort(-sums, kind="stable")[:NEAREST]:
        other = stored.issue(refs[at])
        if other is None:
            continue
        shown = (
            sum(each.shown for each in found) < MAX_SHOWN
            and index.trackers.key(other.ref) not in known
            and index.trackers.may_show(other.ref, issue.repo)
            and likely_to_help(index, reading, other, {name: float(values[at]) for name, values in signals.items()})
        )
        ending = None if not shown else "open" if other.state == "open" else stored.ending(other)
        score = round(1 / (1 + math.exp((_EVEN_SCORE - sums[at]) / 2)), 3)
        found.append(Related(other.ref, other.title, score, shown, ending))
    return tuple(found)
