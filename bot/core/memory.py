"""What the bot did on an issue before, from its log and from GitHub's history; either one is enough."""

from datetime import datetime

from sqlite_utils import Database

from rocm_triage.bot.core.decide import Write
from rocm_triage.bot.core.label_policy import LabelHistory
from rocm_triage.bot.github.client import GitHub, RoleOf, may_have_run_the_bot
from rocm_triage.data import times
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions
from rocm_triage.data.store.standing import load_written
from rocm_triage.data.types.issues import Author, Event, Issue

_PRESENT = {"create-comment", "found-comment"}
_WRITES = {"create-comment", "edit-comment"}
_DELETED = "comment-deleted"


def remember(db: Database, ref: str, write: Write, *, draft: bool) -> None:
    log_action(db, LoggedAction(ref, write.kind, write.detail, write.reason, draft, times.now()))


def label_history(db: Database, issue: Issue, bot_login: str) -> LabelHistory:
    delivered = _delivered(db, issue.ref)

    def names(kind: str) -> frozenset[str]:
        return frozenset(name for each in delivered if each.kind == kind for name in each.detail.lower().split("\n"))

    return LabelHistory(issue, bot_login, names("add-labels"), names("remove-label"))


def comment_deleted_at(
    db: Database, github: GitHub, history: LabelHistory, role_of: RoleOf, *, present: bool, now: datetime
) -> datetime | None:
    """When the bot's comment was deleted, if it was. Also logs its coming and going, to know that next time."""
    issue = history.issue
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
    deletions = _own_deletions(db, github, history, role_of) if deletions else []
    return max([*deletions, last.at] if last else deletions, default=None)


def last_body(db: Database, ref: str) -> str | None:
    return next((each.detail for each in reversed(_delivered(db, ref)) if each.kind in _WRITES), None)


def _own_deletions(db: Database, github: GitHub, history: LabelHistory, role_of: RoleOf) -> list[datetime]:
    """The log shows no comment, but the store may be new, or the answer to the post may have been lost."""
    issue = history.issue
    authors, has_posted = github.deleted_comments(issue), load_written(db, issue.ref) is not None

    def may_be_own(author: Author | None, deletion: Event) -> bool:
        before = [each for each in issue.events[: issue.events.index(deletion)] if each.kind == "labeled"]
        # Labels that this store does not know of may be an earlier store's, or an earlier identity's.
        unlogged = [each for each in before if (each.label or "").lower() not in history.added]
        labellers = {each.actor.login for each in unlogged} - {issue.author.login}
        if author is None:  # GitHub will not say
            return has_posted or github.login in labellers
        if author == Author():  # a deleted account: a spammer's, unless it also labelled
            return has_posted or author.login in labellers
        was_following = unlogged != before
        is_earlier_identity = not was_following and (author.login in labellers or may_have_run_the_bot(author, role_of))
        return author.login == github.login or is_earlier_identity

    deletions = (each for each in issue.events if each.kind == "comment_deleted")
    return [each.at for each in deletions if any(may_be_own(author, each) for author in authors.get(each.at, [None]))]


def _delivered(db: Database, ref: str) -> list[LoggedAction]:
    return [action for action in logged_actions(db, ref) if not action.draft]
