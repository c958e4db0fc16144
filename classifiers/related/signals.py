"""The signals that say how each of some stored issues relates to a new issue.

Every signal is taken as of the moment the new issue was opened. Later comments, which may link the two, never count.
"""

from collections.abc import Callable

import numpy as np

from rocm_triage.classifiers.models.encoder import DIMENSIONS, unpack_vector
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.entries import BAGS, BUCKETS, bags_of, days
from rocm_triage.classifiers.related.index import Array, Index, Runs, age, bags_named
from rocm_triage.data.store.similarity import CommentWords

_CLOSE_ENOUGH_TO_FOLLOW = 0.4  # an issue this like the new one vouches for the issues that its thread links
# Which of the new issue's bags is compared with which of a stored one's.
_WORDINGS = {"words": ("words", "words"), "our title": ("title", "words"), "its title": ("words", "title")}


class Candidates:
    """The earlier issues that the index finds for an issue. Each signal has a value for each of them."""

    def __init__(self, index: Index, reading: Reading) -> None:
        self._index, self._vector, self._bags = index, reading.vector, bags_of(reading)
        self._now = days(reading.issue.created_at) or index.latest + 1
        self._key = index.trackers.key(reading.issue.ref)
        self.keys = [key for key in index.search(self._bags, self._now) if key != self._key]
        self.entries = [index.entries[key] for key in self.keys]
        self._comments = Runs([entry.comment_times for entry in self.entries], np.float64)
        self._comment_counts = self._comments.sums(self._comments.values < self._now).astype(np.intp)

    def signals(self) -> dict[str, Array]:
        now, comments = self._now, self._comment_counts
        theirs = {name: bags_named(name, self.entries) for name in BAGS}
        weights = {name: self._index.weights(name, bag.values) for name, bag in theirs.items()}

        def cosines(our: str, its: str) -> Array:
            return self._cosines(our, its, theirs[its], weights[its])

        signals = {name: cosines(name, name) for name in ("hardware", "signatures")}
        # Roots, because the first few shared words tell the most.
        signals |= {name: np.sqrt(cosines(our, its)) for name, (our, its) in _WORDINGS.items()}
        likeness = 2 * signals["words"] ** 2
        if self._vector is not None:
            vectors = unpack_vector(b"".join(entry.vector or bytes(DIMENSIONS) for entry in self.entries))
            signals["meaning"] = np.einsum("ij,j->i", vectors.reshape(-1, DIMENSIONS), self._vector)
            likeness = signals["words"] ** 2 + signals["meaning"] / 2
        ages = age(np.array([entry.opened for entry in self.entries], np.float64), now)
        quiet = ages.copy()
        quiet[comments > 0] = now - self._comments.values[(self._comments.starts + comments - 1)[comments > 0]]
        citers = [
            [citer for citer, at in self._index.cited_by.get(key, {}).items() if at < now and citer != self._key]
            for key in self.keys
        ]
        vouches = dict(zip(self.keys, np.maximum(likeness - _CLOSE_ENOUGH_TO_FOLLOW, 0).tolist(), strict=True))
        repository = self._key.partition("#")[0]
        return signals | {
            "age": np.log(ages + 3),
            "quiet": np.log(quiet + 3),
            "open": ~(np.array([entry.closed for entry in self.entries], np.float64) < now),
            "comments": np.log1p(comments),
            "cited": np.log1p(list(map(len, citers))),
            "vouched": np.array([max(vouches.get(citer, 0) for citer in each) if each else 0 for each in citers]),
            "same repository": np.array([key.partition("#")[0] == repository for key in self.keys]),
        }

    def thread_signal(self, positions: Array, comment_words: Callable[[str], CommentWords]) -> Array:
        """How like this issue the closest comment on each of these is: others often add "me too" with their log."""
        threads = [comment_words(self.entries[at].ref).each()[: self._comment_counts[at]] for at in positions]
        comments = Runs([comment for thread in threads for comment in thread], np.uint32)
        cosines = self._cosines("words", "words", comments, self._index.weights("words", comments.values))
        best = np.zeros(len(positions))
        np.maximum.at(best, np.repeat(np.arange(len(threads)), list(map(len, threads))), cosines)
        return np.sqrt(best)

    def _cosines(self, our: str, its: str, theirs: Runs, weights: Array) -> Array:
        is_ours = np.zeros(BUCKETS, bool)
        is_ours[self._bags[our]] = True
        lengths = np.sqrt(theirs.sums(weights) * self._index.weights(its, self._bags[our]).sum()) + 1e-6
        cosines: Array = theirs.sums(weights * is_ours[theirs.values]) / lengths
        return cosines
