"""Issues and posts that share one underlying fault."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

IncidentKind = Literal["complaint", "ci"]
IncidentState = Literal["open", "fixed", "regressed", "ended"]


@dataclass(frozen=True)
class Member:
    ref: str  # of an issue, or of a post
    seen_at: datetime
    is_open: bool
    why: str  # what ties it to the others, in words that quote nobody
    gpus: tuple[str, ...] = ()  # gfx targets
    release: str | None = None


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
    def first_seen(self) -> datetime:
        return self.members[0].seen_at

    @property
    def last_seen(self) -> datetime:
        return self.members[-1].seen_at
