"""Each recent issue votes for those who handled it: the more alike and the more recent, the louder."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import exp

import numpy as np

from rocm_triage.classifiers.models.encoder import unpack_vector
from rocm_triage.classifiers.related.index import Array, bags_named
from rocm_triage.classifiers.text.replies import read_reply
from rocm_triage.data.store.similarity import Entry
from rocm_triage.data.types.issues import Author, Issue
from rocm_triage.data.types.today import Suggestion

RECENT = 500  # so many of a repository's latest issues vote
# Chosen by `benchmarks/owners.py --tune`, on issues from before July 2025.
HALF_LIFE_DAYS = 60.0
SHARPNESS = 12.0
_GONE_AFTER_DAYS = 180  # with no issue handled
_MEANING = 0.5  # its share of the likeness, where there is an encoder; words have the rest
_MOST_ALIKE, _LEAST_LIKENESS = 20, 0.3  # what "like it" means; half of that for words alone


@dataclass(frozen=True)
class Handled:
    entry: Entry
    handlers: tuple[tuple[str, datetime], ...]  # each with the moment by which that was known


def read_handlers(issue: Issue) -> tuple[tuple[str, datetime], ...]:
    """Its assignees, or else the staff who really replied. Staff must be marked as such.

    No export says when someone was assigned, so that counts from their first comment, or else from the last change.
    """
    last_change = issue.closed_at or issue.updated_at or issue.created_at
    wrote: dict[str, datetime] = {}
    for each in issue.comments:
        login = each.author.login
        if login in wrote or each.is_automated or not each.created_at or login == Author().login:
            continue
        replies = not issue.assignees and each.author.is_staff and login != issue.author.login
        if login in issue.assignees or (replies and read_reply(each.body).kind == "substantive"):
            wrote[login] = each.created_at
    silent = {login: last_change for login in issue.assignees if last_change and not login.endswith("[bot]")}
    return tuple((silent | wrote).items())


class Record:
    """Who had handled what in one repository, as far as was known at a moment."""

    def __init__(self, issues: Sequence[Handled], at: datetime) -> None:
        ages = [{who: (at - since).days for who, since in each.handlers if since <= at} for each in issues]
        present = {who for each in ages for who, days in each.items() if days <= _GONE_AFTER_DAYS}
        self._entries = [each.entry for each, known in zip(issues, ages, strict=True) if known]
        self._ages = [{who: days for who, days in known.items() if who in present} for known in ages if known]
        self._taken = Counter(who for each in self._ages for who, days in each.items() if days <= _GONE_AFTER_DAYS)
        self._words = bags_named("words", self._entries)
        self._terms, self._term_at, holders = np.unique(self._words.values, return_inverse=True, return_counts=True)
        self._rarity = np.log((1 + len(self._entries)) / holders).astype(np.float32) ** 2
        self._lengths = np.sqrt(self._words.sums(self._rarity[self._term_at])) + 1e-6 if self._terms.size else 1.0
        vectors = [unpack_vector(each.vector) for each in self._entries if each.vector]
        self._vectors = np.array(vectors) if vectors and len(vectors) == len(self._entries) else None

    def suggest(
        self, entry: Entry, half_life: float = HALF_LIFE_DAYS, sharpness: float = SHARPNESS
    ) -> list[Suggestion]:
        """The likeliest first."""
        if not self._terms.size:
            return []
        likeness, least = self._likeness(entry)
        votes: defaultdict[str, float] = defaultdict(float)
        alike = defaultdict(list)
        for place, at in enumerate(np.argsort(-likeness, kind="stable").tolist()):
            ref, ages, alikeness = self._entries[at].ref, self._ages[at], float(likeness[at])
            for who, days in ages.items() if ref != entry.ref else ():
                votes[who] += exp(sharpness * alikeness) * 0.5 ** (days / half_life) / len(ages)
                if place < _MOST_ALIKE and alikeness >= least:
                    alike[who].append(ref)
        return [Suggestion(who, self._why(who, alike[who])) for who in sorted(votes, key=lambda who: -votes[who])]

    def _likeness(self, entry: Entry) -> tuple[Array, float]:
        ours = self._rarity * np.isin(self._terms, np.frombuffer(entry.words, np.uint32))
        words = self._words.sums(ours[self._term_at]) / self._lengths / (np.sqrt(ours.sum()) + 1e-6)
        if self._vectors is None or not entry.vector:
            return words, _LEAST_LIKENESS / 2
        return (1 - _MEANING) * words + _MEANING * (self._vectors @ unpack_vector(entry.vector)), _LEAST_LIKENESS

    def _why(self, who: str, alike: list[str]) -> str:
        if alike:
            return f"handled {len(alike)} like it{', such as' if len(alike) > 1 else ':'} {alike[0]}"
        return f"handled {self._taken[who]} here lately, though none much like it"
