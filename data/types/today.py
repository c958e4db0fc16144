"""An issue that needs a person, and why."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Need = Literal[
    "fix-failed",  # it was closed, and a run on a later release still fails
    "objection",  # to the bot's comment
    "regressed",  # its incident is back after the fix
    "run-finished",  # and no maintainer has written since
    "lead-fixed",  # the lead of its incident is fixed, and it is still open
    "reporter-spoke-last",
    "no-reply",
    "follow-up-overdue",
    "raised-on-x",  # since a maintainer last wrote
    "ci-unowned",
    "unowned",
    "unread",  # its comments are not in the store, so whose turn it is cannot be told
]


@dataclass(frozen=True)
class Suggestion:
    login: str  # or a team, as org/name; never with an @
    why: str  # such as "handled 6 like it"


@dataclass(frozen=True)
class Item:
    """It tells of no other repository unless that is public, so whoever may see the issue may see all of this."""

    ref: str
    title: str  # untrusted
    priority: int  # higher is more urgent
    need: Need  # the most pressing, where there are several
    since: datetime  # when that arose
    happened: str  # our words: "sent the logs that were asked for, 9 days ago"
    quote: str | None  # what the person wrote then; untrusted
    reasons: tuple[str, ...]  # our words for the rest of its priority, the weightiest first
    owners: tuple[str, ...]  # the assignees, else the maintainer who last replied
    suggestions: tuple[Suggestion, ...]  # up to three, where it has no owner
    incident: str | None
    area: str | None
    gpus: tuple[str, ...]  # gfx targets
    is_ci: bool
    news_at: datetime  # the last thing that happened to it
    snoozed_until: datetime | None = None

    @property
    def why(self) -> str:
        return "; ".join((*self.reasons[:1], self.happened, *self.reasons[1:]))

    @property
    def suggested_owner(self) -> Suggestion | None:
        return self.suggestions[0] if self.suggestions else None


@dataclass(frozen=True)
class Filters:
    since: datetime | None = None  # only those with news since then
    owner: str | None = None  # a login; "none" for those with no owner
    suggested: str | None = None  # a login, as the first suggestion
    area: str | None = None
    gpus: tuple[str, ...] = ()  # any of these gfx targets
    repo: str | None = None
    need: str | None = None
    words: str = ""  # all of them, in the title or the opening post
    snoozed: bool = False  # the snoozed ones, in place of the others
    ref: str | None = None


@dataclass(frozen=True)
class Listing:
    items: tuple[Item, ...]  # one page, the most urgent first
    total: int  # on all pages
    snoozed: int  # how many that match are snoozed
    as_of: datetime  # now; or, where `is_stale`, when the store ends
    is_stale: bool  # nothing has reached the store for a month, so ages count back from `as_of`
