"""Finds the bot's comment on an issue, whichever identity or instance wrote it, and tells who has touched it since."""

from collections.abc import Callable, Sequence

from sqlite_utils import Database

from rocm_triage.bot.comment.markers import is_as_stamped, read_boxes, read_stamp, stamp_of
from rocm_triage.bot.core import memory
from rocm_triage.bot.core.decide import OwnComment
from rocm_triage.bot.github.client import GitHub, may_have_run_the_bot
from rocm_triage.data.store.standing import Written, load_written
from rocm_triage.data.types.issues import COMMENT_MARKER, Comment, Issue

RoleOf = Callable[[str], str | None]


def find_own_comment(db: Database, github: GitHub, issue: Issue, role_of: RoleOf) -> OwnComment | None:
    written, logged = load_written(db, issue.ref), memory.last_body(db, issue.ref)

    def is_recorded(comment: Comment) -> bool:
        if written and written.comment_id:
            return comment.id == written.comment_id
        return logged is not None and stamp_of(logged) == stamp_of(comment.body)

    comment = first_by_bot(issue.comments, github.login, role_of, is_recorded)
    if not comment:
        return None
    foreign = comment.author.login.lower() != github.login.lower() and not is_recorded(comment)
    body_hash = written.body_hash if written and written.comment_id == comment.id else None
    edited = _is_edited(github, issue, comment, written, logged)
    # With no stamp, it may be a draft that a maintainer pasted among their own words.
    pasted = foreign and not comment.author.is_bot and not read_stamp(comment.body)
    return OwnComment(comment, edited or pasted, foreign, body_hash)


def first_by_bot(
    comments: Sequence[Comment], login: str, role_of: RoleOf, is_recorded: Callable[[Comment], bool] = lambda _: False
) -> Comment | None:
    def is_by_bot(comment: Comment) -> bool:
        if is_recorded(comment):
            return True
        if comment.author.login.lower() == login.lower():  # a person's edit may have moved or removed the marker
            return any(line.startswith((COMMENT_MARKER, "**Automated triage")) for line in comment.body.split("\n"))
        return comment.body.startswith(COMMENT_MARKER) and may_have_run_the_bot(comment.author, role_of)

    return next(filter(is_by_bot, comments), None)


def is_unlisted(db: Database, github: GitHub, issue: Issue) -> bool:
    """Whether the comment that the thread lacks is there all the same."""
    written = load_written(db, issue.ref)
    return bool(written and written.comment_id and github.has_comment(issue.repo or "", written.comment_id))


def _is_edited(github: GitHub, issue: Issue, comment: Comment, written: Written | None, logged: str | None) -> bool:
    if read_stamp(comment.body):
        return not is_as_stamped(comment.body)
    # Either a person removed the stamp, or the comment is older than stamps are.
    if written and written.body_hash:
        return True
    if not comment.was_edited or (logged and stamp_of(logged) == stamp_of(comment.body)):
        return False
    if not logged and any(box.ticked for box in read_boxes(comment.body)):
        return False
    return github.last_editor(issue.repo or "", comment.id or 0) != comment.author.login
