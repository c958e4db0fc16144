"""What the bot did on an issue before, from its log and from GitHub's history; either one is enough."""

from datetime import datetime

from sqlite_utils import Database

from rocm_triage.bot.core.decide import Write
from rocm_triage.bot.core.label_policy import LabelHistory
from rocm_triage.bot.github.client import GitHub
from rocm_triage.data import times
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions
from rocm_triage.data.store.standing import load_written
from rocm_triage.data.types.issues import Issue

_PRESENT = {"create-comment", "found-comment"}
_WRITES = {"create-comment", "edit-comment"}
_DELETED = "comment-deleted"


def remember(db: Database, ref: str, action: Write, *, draft: bool) -> None:
    log_action(db, LoggedAction(ref, action.kind, action.detail, action.reason, draft, times.now()))


def label_history(db: Database, issue: Issue, bot_login: str) -> LabelHistory:
    delivered = _delivered(db, issue.ref)

    def names(kind: str) -> frozenset[str]:
        return frozenset(name for each in delivered if each.kind == kind for name in each.detail.lower().split("\n"))

    return LabelHistory(issue, bot_login, names("add-labels"), names("remove-label"))


def comment_deleted_at(db: Database, github: GitHub, issue: Issue, *, present: bool, now: datetime) -> datetime | None:
    """When the bot's comment was deleted, if it was. Also logs its coming and going, to know that next time."""
    last = next((each for each in reversed(_delivered(db, issue.ref)) if each.kind in {*_PRESENT, _DELETED}), None)
    was_present = last is not None and last.kind in _PRESENT
    if present:
        if not was_present:
            log_action(db, LoggedAction(issue.ref, "found-comment", "", "it was not in the log", False, now))
        return None
    deletions = [event.at for event in issue.events if event.kind == "comment_deleted"]
    if last and was_present:
        at = max((each for each in deletions if each >= last.at), default=now)
        log_action(db, LoggedAction(issue.ref, _DELETED, "", "someone deleted the bot's comment", False, at))
        return at
    deletions = _own_deletions(db, github, issue, deletions) if deletions else []
    return max([*deletions, last.at] if last else deletions, default=None)


def last_body(db: Database, ref: str) -> str | None:
    return next((each.detail for each in reversed(_delivered(db, ref)) if each.kind in _WRITES), None)


def _own_deletions(db: Database, github: GitHub, issue: Issue, deletions: list[datetime]) -> list[datetime]:
    """The log shows no comment, but the store may be new, or the answer to the post may have been lost."""
    authors = github.deleted_comments(issue)
    history = label_history(db, issue, github.login)
    # Labels that this store does not know of may be an earlier store's, or an earlier identity's.
    unlogged = [event for event in history.events("labeled") if (event.label or "").lower() not in history.added]

    def may_be_own(author: str | None, at: datetime) -> bool:
        labellers = {event.actor.login for event in unlogged if event.at <= at} - {issue.author.login}
        if author is None:
            return github.login in labellers or load_written(db, issue.ref) is not None
        return author == github.login or (author in labellers and not history.added)

    return [at for at in deletions if any(may_be_own(author, at) for author in authors.get(at, {None}))]


def _delivered(db: Database, ref: str) -> list[LoggedAction]:
    return [action for action in logged_actions(db, ref) if not action.draft]
