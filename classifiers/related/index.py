"""The entries of the stored issues in memory, and a search whose cost hardly grows with their number."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rocm_triage.classifiers.models.features import Terms
from rocm_triage.classifiers.related.entries import BAGS, BUCKETS
from rocm_triage.classifiers.text.citations import cited_key
from rocm_triage.data.store.similarity import Entry
from rocm_triage.data.tables.trackers import Trackers

Array = NDArray[Any]

_UNDATED_AGE = 365.0
_FOUND = 500  # by words and age; the ranking then weighs everything else
_FOLLOWED = 50  # the best of them bring along the issues that they link
_MOST_POSTINGS = 100_000  # for one search, which leaves out its commonest words beyond that
_MOST_UNSORTED = 200  # changed entries, which every search returns, before the postings are sorted again
_TITLE_WEIGHT = 3
_AGE_WEIGHT = 0.05


class Runs:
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


class Index:
    """Issues are known by `Trackers.key`. Times are in days."""

    def __init__(self, entries: Iterable[Entry], trackers: Trackers) -> None:
        self.trackers = trackers
        self.entries = {trackers.key(entry.ref): entry for entry in entries}
        self.latest: float = _latest(list(self.entries.values()))  # the last thing that happened in any of them
        self.cited_by: dict[str, dict[str, float]] = defaultdict(dict)  # who links an issue, and since when
        self._cites: dict[str, dict[str, float]] = {}
        for key, entry in self.entries.items():
            self._link(key, entry)
        self._sort()

    def update(self, refs: Iterable[str], entries: Iterable[Entry]) -> None:
        """`entries` are the present ones of the changed `refs`. A ref that has none is gone."""
        for ref in refs:
            key = self.trackers.key(ref)
            if key in self.entries and self.entries[key].ref.lower() == ref.lower():
                self._remove(key)
        for entry in entries:
            key = self.trackers.key(entry.ref)
            self._remove(key)
            self.entries[key] = entry
            self._unsorted.add(key)
            self._count(entry, 1)
            self._link(key, entry)
            self.latest = max(self.latest, _latest([entry]))
        if len(self._unsorted) > _MOST_UNSORTED:
            self._sort()

    def weights(self, bag: str, terms: Terms | slice) -> Array:
        """Rare terms count most."""
        holders = self._holders[bag][terms]
        weights: Array = (1 + np.log((1 + len(self.entries)) / (1 + holders))) ** 2
        return weights

    def search(self, bags: Mapping[str, Terms], now: float) -> list[str]:
        """The keys of the issues from before `now` that may be like this one, in order of key."""
        terms = bags["words"]
        weights = self.weights("words", terms) * np.where(np.isin(terms, bags["title"]), _TITLE_WEIGHT, 1)
        starts, ends = (np.searchsorted(self._postings, each.astype(np.int64) << 32) for each in (terms, terms + 1))
        rarest = np.argsort(ends - starts, kind="stable")
        shared = np.zeros(len(self._keys), np.float32)
        for at in rarest[np.cumsum((ends - starts)[rarest]) <= _MOST_POSTINGS]:
            shared[self._postings[starts[at] : ends[at]] & 0xFFFF_FFFF] += weights[at]
        cosines = shared / self._lengths / np.float32(np.sqrt(weights.sum() + 1))
        scores = np.sqrt(cosines) - _AGE_WEIGHT * np.log(age(self._opened, now) + 3, dtype=np.float32)
        scores[self._opened >= now] = -np.inf
        best = np.argpartition(-scores, min(_FOUND, len(scores)) - 1)[:_FOUND]
        found = [self._keys[at] for at in best[np.argsort(-scores[best])].tolist()]
        found[:0] = self._unsorted
        followed = found[: len(self._unsorted) + _FOLLOWED]
        found += [cited for key in followed for cited in self._cites.get(key, ())]
        return sorted({key for key in found if (entry := self.entries.get(key)) and (entry.opened or 0) < now})

    def _sort(self) -> None:
        """Lists, for each word, the positions of the issues that hold it."""
        entries = list(self.entries.values())
        bags = {name: bags_named(name, entries) for name in BAGS}
        self._holders = {
            name: np.bincount(bag.values, minlength=BUCKETS).astype(np.float32) for name, bag in bags.items()
        }
        words = bags["words"]
        self._lengths = np.sqrt(words.sums(self.weights("words", slice(None))[words.values])) + 1e-6
        # A word in the high half of a number and a position in the low one, so that one plain sort orders both.
        self._postings = words.values.astype(np.int64)
        self._postings <<= 32
        self._postings |= np.repeat(np.arange(len(entries), dtype=np.int32), words.sizes)
        self._postings.sort()
        self._keys = list(self.entries)
        self._opened = np.array([entry.opened for entry in entries], np.float64)
        self._unsorted: set[str] = set()

    def _remove(self, key: str) -> None:
        if entry := self.entries.pop(key, None):
            self._count(entry, -1)
            for cited in self._cites.pop(key, ()):
                del self.cited_by[cited][key]

    def _count(self, entry: Entry, change: int) -> None:
        for name, holders in self._holders.items():
            holders[np.frombuffer(getattr(entry, name), np.uint32)] += change

    def _link(self, key: str, entry: Entry) -> None:
        for ref, at in json.loads(entry.citations).items() if entry.citations else ():
            cited = cited_key(self.trackers, ref, entry.ref, datetime.fromtimestamp(at * 86_400, UTC))
            if cited != key:
                first = min(at, self.cited_by[cited].get(key, at))
                self._cites.setdefault(key, {})[cited] = self.cited_by[cited][key] = first


def bags_named(name: str, entries: Sequence[Entry]) -> Runs:
    return Runs(list(map(attrgetter(name), entries)), np.uint32)


def age(opened: Array, now: float) -> Array:
    return np.where(np.isnan(opened), _UNDATED_AGE, np.maximum(now - opened, 0))


def _latest(entries: Sequence[Entry]) -> float:
    comments = np.frombuffer(b"".join(entry.comment_times for entry in entries), np.float64)
    return max([float(comments.max(initial=0)), *(max(entry.opened or 0, entry.closed or 0) for entry in entries)])
