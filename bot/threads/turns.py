"""Who replied to an issue, when, and whose turn it is."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rocm_triage.classifiers.text.replies import read_reply
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue

Reason = Literal["no-reply", "reporter-spoke-last", "follow-up-overdue", "objection"]


@dataclass(frozen=True, slots=True)
class Wait:
    reason: Reason
    since: datetime

    def is_due(self, promised_before: datetime) -> bool:
        """A follow-up is owed only once its time has run out."""
        return self.reason != "follow-up-overdue" or self.since < promised_before


@dataclass(frozen=True, slots=True)
class Turns:
    first_reply_at: datetime | None = None  # the first substantive one by staff
    last_replier: str | None = None
    wait: Wait | None = None  # on the maintainers; a follow-up counts here from the moment that it is promised
    reporter_was_asked: bool = False  # and has not replied
    fixed_in: str | None = None  # as staff last said
    reporter_wrote_at: datetime | None = None  # the first of their comments that staff have not answered


def owners_of(assignees: tuple[str, ...], turns: Turns | None) -> tuple[str, ...]:
    """The assignees, else the maintainer who last replied."""
    return assignees or ((turns.last_replier,) if turns and turns.last_replier else ())


def read_turns(issue: Issue) -> Turns:
    opened_at = issue.created_at or now()
    first_reply_at = replier = reporter_since = promised_at = fixed_in = None
    asked = False
    reporters = set(issue.reporter_comments)
    for comment in issue.comments:
        by_reporter = comment in reporters
        if comment.is_automated or not (by_reporter or comment.author.is_staff):
            continue
        reply, written_at = read_reply(comment.body), comment.created_at or opened_at
        if by_reporter:
            # "Thanks" and "I will try that" leave the turn where it was.
            if reply.kind == "substantive" or reply.asks or (asked and reply.kind == "retest"):
                reporter_since, asked = reporter_since or written_at, False
        elif reply.kind == "acknowledgement":
            promised_at = written_at
        elif reply.kind != "courtesy":
            reporter_since, asked, fixed_in = None, reply.asks, reply.fixed_in or fixed_in
            promised_at = written_at if reply.promises and not reply.asks else None
            if reply.kind == "substantive":
                first_reply_at, replier = first_reply_at or written_at, comment.author.login
    wait = None
    if not first_reply_at:
        wait = Wait("no-reply", opened_at)
    elif reporter_since:
        wait = Wait("reporter-spoke-last", reporter_since)
    elif promised_at and not asked:
        wait = Wait("follow-up-overdue", promised_at)
    return Turns(first_reply_at, replier, wait, asked, fixed_in, reporter_since)
