"""Finds the bot's comment on an issue, whichever identity or instance wrote it, and tells who has touched it since."""

from collections.abc import Callable, Sequence

from sqlite_utils import Database

from rocm_triage.bot.comment.markers import is_as_stamped, read_boxes, read_stamp, stamp_of
from rocm_triage.bot.core import memory
from rocm_triage.bot.core.decide import OwnComment
from rocm_triage.bot.github.client import GitHub, RoleOf, may_have_run_the_bot
from rocm_triage.bot.github.errors import Unsettled
from rocm_triage.data.store.standing import Written, load_written
from rocm_triage.data.types.issues import COMMENT_MARKER, Comment, Issue


def find_own_comment(db: Database, github: GitHub, issue: Issue, role_of: RoleOf) -> OwnComment | None:
    written, logged = load_written(db, issue.ref), memory.last_body(db, issue.ref)

    def is_recorded(comment: Comment) -> bool:
        if written and written.comment_id:
            return comment.id == written.comment_id
        return logged is not None and stamp_of(logged) == stamp_of(comment.body)

    def was_replaced(comment: Comment) -> bool:
        """A person can replace all of the text. Then only its author and its editor show whose it was."""
        author = comment.author
        if author.login.lower() != github.login.lower() or not (author.is_bot or comment.was_edited):
            return False
        editor = github.last_editor(issue.repo or "", comment.id or 0)
        return editor != author.login if editor else author.is_bot and comment.was_edited

    comment = first_by_bot(issue.comments, github.login, role_of, is_recorded)
    comment = comment or next(filter(was_replaced, issue.comments), None)
    if not comment:
        if written and written.comment_id and github.comment(issue.repo or "", written.comment_id):
            raise Unsettled("GitHub's list of comments is incomplete")
        return None
    is_anothers = not (comment.author.is_bot or comment.author.login.lower() == github.login.lower())
    pasted = is_anothers and not is_recorded(comment) and not read_stamp(comment.body)
    body_hash = written.body_hash if written and written.comment_id == comment.id else None
    return OwnComment(comment, pasted or _is_edited(github, issue, comment, written, logged), pasted, body_hash)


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


def _is_edited(github: GitHub, issue: Issue, comment: Comment, written: Written | None, logged: str | None) -> bool:
    if read_stamp(comment.body):
        return not is_as_stamped(comment.body)
    # Either a person removed the stamp, or the comment is older than stamps are.
    if (written and written.body_hash) or not comment.body.startswith(COMMENT_MARKER):
        return True
    if not comment.was_edited or (logged and stamp_of(logged) == stamp_of(comment.body)):
        return False
    if not logged and any(box.ticked for box in read_boxes(comment.body)):
        return False
    return github.last_editor(issue.repo or "", comment.id or 0) != comment.author.login
