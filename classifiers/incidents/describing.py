"""An incident's title, lead and state, from its issues."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from rocm_triage.classifiers.incidents.traits import Traits
from rocm_triage.data.tables.releases import find_release, version_key
from rocm_triage.data.types.incidents import IncidentState
from rocm_triage.data.types.issues import Issue

_TITLE_CHARACTERS = 120
_CI_CATCHES_UP = timedelta(days=2)  # until then, jobs still run on branches without the fix


@dataclass(frozen=True)
class Fix:
    at: datetime
    release: str | None = None  # that is said or was seen to hold it


@dataclass(frozen=True)
class Thread:
    """A member, and how it stands."""

    issue: Issue
    traits: Traits
    fix: Fix | None = None
    is_duplicate: bool = False


def name_faults(threads: Sequence[Thread]) -> tuple[dict[str, str], str]:
    """The fault in each issue's own words, and the ref of the one that names it best.

    Nothing is put together from two issues, since one of them may be private.
    """
    error = _shared(threads, lambda each: each.errors)
    test = _shared(threads, lambda each: each.tests)
    holders = Counter(word for each in threads for word in each.traits.bags["words"].tolist())
    gpu = _shared(threads, lambda each: each.gpus if len(each.gpus) == 1 else [])

    def name(traits: Traits) -> str:
        said = [test] if test and test in traits.tests else []
        if error in traits.errors:
            words = " fails: ".join([*said, error])
        else:
            words = traits.title or " ".join(traits.common_errors[:1])
        where = f" ({gpu})" if traits.gpus == [gpu] and gpu not in words.lower() and not traits.is_ci else ""
        return (words if len(words) <= _TITLE_CHARACTERS else f"{words[: _TITLE_CHARACTERS - 1]}…") + where

    def aptness(each: Thread) -> tuple[bool, float]:
        """A title is apt whose words the others use too."""
        title = each.traits.bags["title"].tolist()
        return error in each.traits.errors, sum(holders[word] - 1 for word in title) / (len(title) + 3)

    return {each.issue.ref: name(each.traits) for each in threads}, max(threads, key=aptness).issue.ref


def choose_lead(threads: Sequence[Thread]) -> Thread:
    """The one that people point to, or else the oldest that was not merely closed. `threads` are oldest first."""
    pointed_at = Counter(key for each in threads for key in each.traits.same_as)

    def claim(each: Thread) -> tuple[bool, bool, int]:
        is_followed = each.issue.state == "open" or bool(each.fix)
        return not each.is_duplicate, is_followed, sum(pointed_at[key] for key in each.traits.keys)

    return max(threads, key=claim)


def judge_state(lead: Thread, threads: Sequence[Thread]) -> tuple[IncidentState, datetime | None]:
    """With when it was last fixed."""
    if not lead.fix:
        return "open", None
    fix = max((each.fix for each in threads if each.fix), key=lambda each: each.at)
    before = [each.traits.release for each in threads if each.issue.created_at and each.issue.created_at <= fix.at]
    has_returned = any(each.issue.state == "open" and _is_after(each, fix, filter(None, before)) for each in threads)
    return "regressed" if has_returned else "fixed", fix.at


def _is_after(thread: Thread, fix: Fix, broken: Iterable[str]) -> bool:
    """It was seen on software that should hold the fix. Users go on reporting old releases for months."""
    opened, release = thread.issue.created_at, thread.traits.release
    if not opened or opened <= fix.at:
        return False
    if thread.traits.is_ci:
        return opened > fix.at + _CI_CATCHES_UP
    if not release:
        return False
    if fix.release:
        return version_key(release) >= version_key(fix.release)
    known = find_release(release)
    is_newer = all(version_key(release)[:2] > version_key(each)[:2] for each in broken)
    return bool(is_newer and known and known.date and known.date > fix.at.date())


def _shared(threads: Sequence[Thread], values: Callable[[Traits], Sequence[str]]) -> str | None:
    """What most of them hold."""
    counts = Counter(value for each in threads for value in dict.fromkeys(values(each.traits)))
    return next((value for value, holders in counts.most_common(1) if 2 * holders > len(threads)), None)
