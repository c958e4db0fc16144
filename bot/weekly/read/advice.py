"""The answer or remedy that the bot gave on an issue, and what people said of it."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlite_utils import Database

from rocm_triage.bot.comment.subjects import read_subjects
from rocm_triage.classifiers.text.credit import credits_advice, takes_back
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.objections import load_objections
from rocm_triage.data.store.standing import load_written
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.issues import COMMENT_MARKER, Comment, Issue
from rocm_triage.data.types.objections import FAILURE


@dataclass(frozen=True, slots=True)
class Advice:
    given_at: datetime
    result: Literal["helped", "disputed", "unknown"]


def read_advice(db: Database, issue: Issue, before: datetime) -> Advice | None:
    """`issue` is the thread as it stood then. An objection outweighs any praise."""
    comment = next((each for each in issue.comments if _is_ours(db, issue.ref, each)), None)
    if not comment or not (given := _first_advice(db, issue.ref, comment)) or given[0] >= before:
        return None
    given_at, text = given
    if any(given_at <= each.at < before for each in load_objections(db, issue.ref)):
        return Advice(given_at, "disputed")
    return Advice(given_at, "helped" if _is_credited(issue, comment, given_at, text) else "unknown")


def _is_ours(db: Database, ref: str, comment: Comment) -> bool:
    """Anyone can type the marker."""
    if not comment.body.startswith(COMMENT_MARKER):
        return False
    written = load_written(db, ref)
    if written and written.comment_id:
        return written.comment_id == comment.id
    return comment.author.is_bot or comment.author.is_staff


def _first_advice(db: Database, ref: str, comment: Comment) -> tuple[datetime, str] | None:
    """The comment is edited in place. Without the log, its advice dates from the last edit, unless it was withdrawn."""
    writes = (each for each in logged_actions(db, ref) if each.kind in {"create-comment", "edit-comment"})
    versions = [(each.at, each.detail) for each in writes if not each.draft]
    if at := comment.created_at if read_subjects(comment.body).withdrawn else comment.updated_at or comment.created_at:
        versions.append((at, comment.body))
    return next(((at, text) for at, text in versions if _advises(text)), None)


def _advises(text: str) -> bool:
    """A known failure with no remedy only leads to questions."""
    subjects = read_subjects(text)
    only_asking = {FAILURE + name for name, failure in load_catalogue().failures.items() if not failure.remedy}
    return bool({*subjects.shown, *subjects.withdrawn} - only_asking)


def _is_credited(issue: Issue, comment: Comment, given_at: datetime, text: str) -> bool:
    """Once someone else has spoken, "that worked" may mean their words."""
    own, credited, is_alone = set(issue.reporter_comments), False, True
    for reply in issue.comments:
        if reply.is_automated:
            continue
        if reply not in own:
            is_alone = False
        elif (reply.created_at or given_at) > given_at:
            names_bot = f"@{comment.author.login.removesuffix('[bot]')}".lower() in reply.body.lower()
            praises = (is_alone or names_bot) and credits_advice(reply.body, text)
            credited = praises or (credited and not takes_back(reply.body))
    return credited
