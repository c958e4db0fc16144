"""An incident's title, lead and state, from its issues."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from rocm_triage.classifiers.incidents.model import bundled_model, unpack_counts
from rocm_triage.classifiers.incidents.traits import Traits
from rocm_triage.data.tables.releases import find_release, version_key
from rocm_triage.data.types.incidents import IncidentState

_TITLE_CHARACTERS = 120
_FEWEST_WORDS = 2
_PLACEHOLDER = re.compile(r"\b(?:N|ADDR|PCI|ID|TMP|URL|TIME)\b")  # in a signature
_CI_CATCHES_UP = 2  # days, in which jobs still run on branches without the fix


@dataclass(frozen=True)
class Standing:
    is_open: bool
    is_duplicate: bool = False
    fixed_at: float | None = None  # in days since 1970; only on positive evidence
    fixed_in: str | None = None  # the release that is said, or was seen, to hold the fix


@dataclass(frozen=True)
class Thread:
    ref: str
    traits: Traits
    standing: Standing


def name_faults(threads: Sequence[Thread]) -> tuple[dict[str, str], str]:
    """The fault in each issue's own words, and the ref of the one that names it best.

    Nothing is put together from two issues, since one of them may be private.
    """
    error = _shared(threads, lambda each: each.errors)
    test = _shared(threads, lambda each: each.tests)
    gpus = [each.traits.gpus for each in threads if each.traits.gpus and not each.traits.is_ci]
    gpu = gpus[0][0] if len(gpus) > 1 and all(each == gpus[0][:1] for each in gpus) else None
    holders = Counter(word for each in threads for word in each.traits.bags["words"].tolist())
    model, no_counts = bundled_model(), unpack_counts()

    def name(traits: Traits) -> str:
        words = traits.title or " ".join(traits.common_errors[:1])
        test_name = test.rpartition("::")[2] if test and test in traits.tests else ""
        if error and error in traits.errors:
            words = _PLACEHOLDER.sub("…", error).rstrip("…:= ")
        if test_name not in words:
            words = f"{test_name}: {words}"
        where = f" ({gpu})" if gpu and traits.gpus == [gpu] and gpu not in words.lower() else ""
        return (words if len(words) <= _TITLE_CHARACTERS else f"{words[: _TITLE_CHARACTERS - 1]}…") + where

    def aptness(each: Thread) -> tuple[bool, bool, float]:
        """A title is apt that is more than a generic error, is short, and whose rare words the others use too."""
        title = each.traits.bags["title"]
        shared = model.rarity(title, no_counts) @ [holders[word] - 1 for word in title.tolist()]
        is_telling = len(title) >= _FEWEST_WORDS  # the words of a generic error are not among them
        length = len(each.traits.title) + _TITLE_CHARACTERS / 2
        return error in each.traits.errors, is_telling, float(shared) / length

    return {each.ref: name(each.traits) for each in threads}, max(threads, key=aptness).ref


def choose_lead(threads: Sequence[Thread]) -> Thread:
    """The one that people point to, or else the oldest that was not merely closed. `threads` are oldest first."""
    pointed_at = Counter(key for each in threads for key in each.traits.same_as)

    def claim(each: Thread) -> tuple[bool, bool, int]:
        is_followed = each.standing.is_open or bool(each.standing.fixed_at)
        return not each.standing.is_duplicate, is_followed, sum(pointed_at[key] for key in each.traits.keys)

    return max(threads, key=claim)


def judge_state(lead: Thread, threads: Sequence[Thread]) -> tuple[IncidentState, datetime | None]:
    """With when it was last fixed."""
    if not lead.standing.fixed_at:
        return "open", None
    fix = max((each.standing for each in threads), key=lambda each: each.fixed_at or 0)
    at = fix.fixed_at or 0
    broken = [each.traits.release for each in threads if each.traits.opened <= at and each.traits.release]
    later = (each.traits for each in threads if each.standing.is_open and each.traits.opened > at)
    has_returned = any(_should_be_fixed(each, at, fix.fixed_in, broken) for each in later)
    return "regressed" if has_returned else "fixed", _from_days(at)


def _should_be_fixed(later: Traits, fixed_at: float, fixed_in: str | None, broken: Sequence[str]) -> bool:
    """Whether it was seen on software that holds the fix. Users go on reporting old releases for months."""
    if later.is_ci:
        return later.opened > fixed_at + _CI_CATCHES_UP
    if not later.release:
        return False
    if fixed_in:
        return version_key(later.release) >= version_key(fixed_in)
    known = find_release(later.release)
    is_newer = all(version_key(later.release)[:2] > version_key(each)[:2] for each in broken)
    return bool(is_newer and known and known.date and known.date > _from_days(fixed_at).date())


def _from_days(days: float) -> datetime:
    return datetime.fromtimestamp(round(days * 86_400), UTC)


def _shared(threads: Sequence[Thread], values: Callable[[Traits], Sequence[str]]) -> str | None:
    """What most of them hold."""
    counts = Counter(value for each in threads for value in dict.fromkeys(values(each.traits)))
    return next((value for value, holders in counts.most_common(1) if 2 * holders > len(threads)), None)
