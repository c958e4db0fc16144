"""Issues and posts that share one underlying fault."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

IncidentKind = Literal["complaint", "ci"]
IncidentState = Literal["open", "fixed", "regressed", "ended"]
LeadState = Literal["open", "closed", "fixed", "regressed"]

BY_A_PERSON = "a person's decision"


@dataclass(frozen=True)
class Member:
    ref: str  # of an issue, or of a post
    seen_at: datetime
    is_open: bool  # never true of a post
    why: str  # what ties it to the others, in words that quote nobody
    gpus: tuple[str, ...] = ()  # gfx targets
    release: str | None = None
    title: str = ""  # untrusted; a post has none
    fault: str = ""  # untrusted; the incident's title in this issue's own words

    @property
    def is_post(self) -> bool:
        return self.ref.startswith("x:")


@dataclass(frozen=True)
class Incident:
    id: str  # never changes, and still finds the incident after a merge
    title: str  # untrusted; names the fault
    kind: IncidentKind
    state: IncidentState
    lead: str  # the issue where it is followed
    members: tuple[Member, ...]  # oldest first
    fixed_at: datetime | None = None

    @property
    def refs(self) -> tuple[str, ...]:
        return tuple(each.ref for each in self.members)

    @property
    def issues(self) -> tuple[Member, ...]:
        return tuple(each for each in self.members if not each.is_post)

    @property
    def first_seen(self) -> datetime:
        return self.members[0].seen_at

    @property
    def last_seen(self) -> datetime:
        return self.members[-1].seen_at

    @property
    def gpus(self) -> tuple[str, ...]:
        return _commonest_first(gpu for each in self.members for gpu in each.gpus)

    @property
    def releases(self) -> tuple[str, ...]:
        return _commonest_first(each.release for each in self.members if each.release)

    def only(self, may_show: Callable[[str], bool]) -> "Incident | None":
        """With nothing left of the issues that may not be shown. None if what remains is no incident."""
        kept = replace(self, members=tuple(each for each in self.members if each.is_post or may_show(each.ref)))
        if len(kept.members) < 2 or not kept.issues:
            return None
        if not any(each.fault == self.title for each in kept.issues) and kept.members != self.members:
            kept = replace(kept, title=kept.issues[0].fault or kept.issues[0].title)
        if self.lead in kept.refs:
            is_back = any(each.is_open and self.fixed_at and each.seen_at > self.fixed_at for each in kept.issues)
            is_hidden = self.state == "regressed" and kept.members != self.members and not is_back
            return replace(kept, state="fixed") if is_hidden else kept
        state: IncidentState = "ended" if self.state == "ended" else "open"  # a fix is the lead's news
        return replace(kept, lead=kept.issues[0].ref, state=state, fixed_at=None)


@dataclass(frozen=True)
class KnownProblem:
    """What a member may be told of its incident."""

    lead: str  # an earlier issue, which the member's repository may see
    state: LeadState  # "closed" is with no confirmed fix
    shown: bool  # otherwise it only keeps a line that the comment has
    is_decided: bool = False  # by a person
    chance: float = 1.0
    fixed_in: str | None = None
    title: str = ""  # untrusted
    since: datetime | None = None
    closed_at: datetime | None = None


def _commonest_first(values: Iterable[str]) -> tuple[str, ...]:
    return tuple(value for value, _ in Counter(values).most_common())
