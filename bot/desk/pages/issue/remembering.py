"""Remember this answer: a draft first, with what it would match, and then the switch."""

from concurrent.futures import wait
from dataclasses import dataclass
from datetime import timedelta

from sqlite_utils import Database
from starlette.responses import Response

from rocm_triage.bot.comment.lessons import conditions_in_words
from rocm_triage.bot.core.lessons import state_of, would_match
from rocm_triage.bot.core.teaching import propose_lesson, switch_lesson
from rocm_triage.bot.desk.errors import NotHere
from rocm_triage.bot.desk.lanes import Tools
from rocm_triage.bot.desk.routes import get, issue_path, post
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.classifiers.failures.drafting import Unteachable, find_cure
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.lessons import Lesson, load_lesson, source_hash
from rocm_triage.data.types.answers import Resolution
from rocm_triage.data.types.issues import Issue

KEEP_MATCHES = timedelta(minutes=2)
PATIENCE_S = 0.05


@dataclass(frozen=True)
class Remembered:
    cure: Resolution | None  # the maintainer's answer that would be quoted
    lesson: Lesson | None
    state: str | None
    has_draft: bool


@dataclass(frozen=True)
class Match:
    ref: str
    title: str
    is_open: bool
    line: str


def remembered(db: Database, issue: Issue) -> Remembered:
    try:
        cure = find_cure(issue)
    except Unteachable:
        cure = None
    lesson = load_lesson(db, issue.ref)
    return Remembered(
        cure, lesson, state_of(db, lesson) if lesson else None, bool(load_lesson(db, issue.ref, draft=True))
    )


@post("/issues/{ref:ref}/remember", needs="triage", classifier=True)
def propose(visit: Visit) -> Response:
    comment = visit.field("comment", "")
    if comment and not (comment.isdecimal() and len(comment) < 19):
        raise InputError("that is not the number of a comment")
    phrase = visit.field("phrase", "").strip() or None
    try:
        propose_lesson(visit.db, visit.classifier, visit.ref, visit.viewer.login, phrase, int(comment or 0) or None)
    except Unteachable as reason:
        raise InputError(f"this issue cannot be remembered: {reason}") from None
    return visit.done("This is a draft. Nothing changes until you switch it on.", f"{issue_path(visit.ref)}/remember")


@get("/issues/{ref:ref}/remember")
def preview(visit: Visit) -> Response:
    db, issue = visit.db, load_issue(visit.db, visit.ref)
    if not issue or not (lesson := load_lesson(db, issue.ref, draft=True) or load_lesson(db, issue.ref)):
        raise NotHere

    def match(tools: Tools) -> list[Match]:
        return [Match(each.ref, each.title, each.state == "open", line) for each, line in would_match(tools.db, lesson)]

    # It reads the whole store. All viewers share the result, and each is shown their part of it.
    matching = visit.desk.in_background(("lesson", issue.ref, lesson.code), match, KEEP_MATCHES)
    wait([matching], PATIENCE_S)
    matches = [each for each in matching.result() if visit.viewer.may_name(each.ref)] if matching.done() else None
    quoted = (each.id for each in issue.comments if source_hash(each.body, each.author.login) == lesson.source)
    return visit.render(
        "issue_remember.html",
        issue=issue,
        lesson=lesson,
        state=state_of(db, lesson),
        conditions=conditions_in_words(lesson.failure.when[0]),
        comment_id=next(quoted, None),
        is_public=visit.viewer.trackers.may_show(issue.ref, None),
        matches=matches,
        page=visit.paged(lambda limit, offset: (matches or [])[offset : offset + limit]),
    )


@post("/issues/{ref:ref}/remember/on", needs="triage")
def switch_on(visit: Visit) -> Response:
    switch_lesson(visit.db, visit.ref, visit.viewer.login, on=True, code=visit.field("code"))
    return visit.done("Remembered. The bot offers this answer on issues that match.", issue_path(visit.ref))


@post("/issues/{ref:ref}/remember/off", needs="triage")
def switch_off(visit: Visit) -> Response:
    switch_lesson(visit.db, visit.ref, visit.viewer.login, on=False)
    return visit.done("Forgotten. The bot no longer offers this answer.", issue_path(visit.ref))
