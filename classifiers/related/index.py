"""The stored issues as arrays, and the signals that say how each relates to a new issue.

Every signal is taken as of the moment the new issue was opened. Later comments, which may link the two, never count.
"""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlite_utils import Database

from rocm_triage.classifiers.models.encoder import DIMENSIONS, STEP
from rocm_triage.classifiers.models.features import Terms
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.entries import BUCKETS, bags_of, days
from rocm_triage.classifiers.text.citations import cited_key
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.similarity import load_columns, load_thread

Array = NDArray[Any]

_UNDATED_AGE = 365.0
_CLOSE_ENOUGH_TO_FOLLOW = 0.4  # an issue this like the new one vouches for the issues that its thread links
# Which of the new issue's bags is compared with which of a stored one's.
_WORDINGS = {"words": ("words", "words"), "our title": ("title", "words"), "its title": ("words", "title")}


class _Runs:
    """Many short arrays, end to end."""

    def __init__(self, blobs: Sequence[bytes], dtype: type) -> None:
        self.values: Array = np.frombuffer(b"".join(blobs), dtype)
        self.sizes = np.fromiter(map(len, blobs), np.intp, len(blobs)) // self.values.itemsize
        self.starts = np.cumsum(self.sizes) - self.sizes

    def sums(self, each: Array) -> Array:
        sums = np.zeros(len(self.sizes), np.float32)
        filled = self.sizes > 0
        sums[filled] = np.add.reduceat(each, self.starts[filled], dtype=np.float32)
        return sums


class _Bags(_Runs):
    """Sets of terms, compared by cosine with rare terms counting most."""

    def __init__(self, blobs: Sequence[bytes]) -> None:
        super().__init__(blobs, np.uint32)
        holders = np.bincount(self.values, minlength=BUCKETS).astype(np.float32)
        self.weights = (1 + np.log((1 + len(blobs)) / (1 + holders))) ** 2
        self._lengths = np.sqrt(self.sums(self.weights[self.values])) + 1e-6

    def query(self, terms: Terms) -> Array:
        weights = np.zeros(BUCKETS, np.float32)
        weights[terms] = self.weights[terms] / np.sqrt(self.weights[terms].sum())
        return weights

    def cosines(self, terms: Terms) -> Array:
        cosines: Array = self.sums(self.query(terms)[self.values]) / self._lengths
        return cosines


class Index:
    def __init__(self, db: Database) -> None:
        self.db = db
        self.trackers = load_trackers(db)
        columns = load_columns(db)
        self.refs: Sequence[str] = columns.get("ref", ())
        if not self.refs:
            return
        self.keys = [self.trackers.key(ref) for ref in self.refs]
        self._position = {key: at for at, key in enumerate(self.keys)}
        self._repos = np.array([hash(key.partition("#")[0]) for key in self.keys])
        self._opened, self._closed = np.array([columns["opened"], columns["closed"]], np.float64)
        self._bags = {name: _Bags(columns[name]) for name in ("words", "title", "hardware", "signatures")}
        self._comments = _Runs(columns["comment_times"], np.float64)
        packed = b"".join(vector or bytes(DIMENSIONS) for vector in columns["vector"])
        self._vectors = np.frombuffer(packed, np.int8).reshape(-1, DIMENSIONS)
        cited = (
            (source, cited_key(self.trackers, ref, self.refs[source], datetime.fromtimestamp(at * 86_400, UTC)), at)
            for source, text in enumerate(columns["citations"])
            for ref, at in (json.loads(text).items() if text else ())
        )
        links = [
            (source, self._position[key], at) for source, key, at in cited if self._position.get(key, source) != source
        ]
        self._links = np.array(links, [("source", np.intp), ("target", np.intp), ("at", np.float64)])

    def now_for(self, reading: Reading) -> float:
        """For a text with no date, just after the last thing in the store."""
        latest = np.nanmax(np.concatenate([self._opened, self._closed, self._comments.values, [0]]))
        return days(reading.issue.created_at) or float(latest) + 1

    def earlier(self, reading: Reading) -> Array:
        """The positions of the other issues that were there when this one was opened."""
        allowed = ~(self._opened >= self.now_for(reading))
        if (own := self._position.get(self.trackers.key(reading.issue.ref))) is not None:
            allowed[own] = False
        return np.flatnonzero(allowed)

    def signals(self, reading: Reading) -> dict[str, Array]:
        """A value for every stored issue."""
        now = self.now_for(reading)
        bags = bags_of(reading)
        signals = {name: self._bags[name].cosines(bags[name]) for name in ("hardware", "signatures")}
        # Roots, because the first few shared words tell the most.
        signals |= {name: np.sqrt(self._bags[its].cosines(bags[our])) for name, (our, its) in _WORDINGS.items()}
        likeness = 2 * signals["words"] ** 2
        if reading.vector is not None:
            signals["meaning"] = np.einsum("ij,j->i", self._vectors, reading.vector * STEP)
            likeness = signals["words"] ** 2 + signals["meaning"] / 2
        age = np.nan_to_num(np.maximum(now - self._opened, 0), nan=_UNDATED_AGE)
        comments = self._comment_counts(now)
        quiet = age.copy()
        quiet[comments > 0] = now - self._comments.values[(self._comments.starts + comments - 1)[comments > 0]]
        key = self.trackers.key(reading.issue.ref)
        links = self._links[(self._links["at"] < now) & (self._links["source"] != self._position.get(key, -1))]
        vouched = np.zeros(len(age))
        np.maximum.at(vouched, links["target"], likeness[links["source"]] - _CLOSE_ENOUGH_TO_FOLLOW)
        return signals | {
            "age": np.log(age + 3),
            "quiet": np.log(quiet + 3),
            "open": ~(self._closed < now),
            "comments": np.log1p(comments),
            "cited": np.log1p(np.bincount(links["target"], minlength=len(age))),
            "vouched": vouched,
            "same repository": self._repos == hash(key.partition("#")[0]),
        }

    def thread_signal(self, reading: Reading, positions: Array) -> Array:
        """How like this issue the closest comment on each of these is: others often add "me too" with their log."""
        bags = self._bags["words"]
        query = bags.query(bags_of(reading)["words"])
        counts = self._comment_counts(self.now_for(reading))
        best = np.zeros(len(positions))
        for at in np.flatnonzero(counts[positions]):
            packed_sizes, packed_words = load_thread(self.db, self.refs[positions[at]])
            sizes = np.frombuffer(packed_sizes, np.uint32)[: counts[positions[at]]]
            terms = np.frombuffer(packed_words, np.uint32)[: sizes.sum()]
            comment = np.repeat(np.arange(len(sizes)), sizes)
            lengths = np.sqrt(np.bincount(comment, bags.weights[terms])) + 1e-6
            best[at] = (np.bincount(comment, query[terms]) / lengths).max(initial=0)
        return np.sqrt(best)

    def likeness(self, one: Terms, other: Terms) -> float:
        """The cosine of two sets of words."""
        weights = self._bags["words"].weights
        return float(weights[np.intersect1d(one, other)].sum() / np.sqrt(weights[one].sum() * weights[other].sum() + 1))

    def _comment_counts(self, now: float) -> Array:
        return self._comments.sums(self._comments.values < now).astype(np.intp)
