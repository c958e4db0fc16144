"""Drafts: one after another, to approve, edit or reject; and each kind's record, by which it comes to be trusted."""

import re
from concurrent.futures import Future, wait
from datetime import timedelta
from functools import partial

from starlette.responses import Response

from rocm_triage.bot.core import review
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.core.stored_drafts import fill_queue
from rocm_triage.bot.desk.errors import NotAllowed, NotHere
from rocm_triage.bot.desk.lanes import Tools
from rocm_triage.bot.desk.routes import get, post, ref_path
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.data.store import drafts
from rocm_triage.data.store.drafts import StoredDraft
from rocm_triage.data.store.issues import load_issue, load_title

EARLIER, LATER = 3, 9  # of the queue, shown around the draft in hand
LATEST_COMMENTS = 3
REFILL_AFTER = timedelta(minutes=10)
FILL_PATIENCE_S = 1


@get("/drafts")
def first(visit: Visit) -> Response:
    filling = _fill_if_only_imported(visit)
    if waiting := drafts.list_drafts(visit.db, "waiting", visit.viewer.sight, 1):
        return _one(visit, waiting[0])
    is_filling = filling is not None and not filling.done()
    if filling and not is_filling:
        filling.result()  # a failure must not look like an empty queue
    approved = drafts.count_drafts(visit.db, "approved", visit.viewer.sight)
    return _render(visit, "drafts_none.html", is_filling=is_filling, approved=approved)


@get("/drafts/{ref:ref}")
def one(visit: Visit) -> Response:
    if not (draft := drafts.load_draft(visit.db, visit.ref)):
        raise NotHere
    return _one(visit, draft)


@get("/drafts/reviewed")
def reviewed(visit: Visit) -> Response:
    page = visit.paged(partial(drafts.latest_reviewed, visit.db, visit.viewer.sight))
    return _render(visit, "drafts_reviewed.html", page=page)


@get("/drafts/kinds")
def kinds(visit: Visit) -> Response:
    """The counts cover every repository, and so does a trust."""
    viewer = visit.viewer
    may_trust = all(viewer.may("repro", each.name) for each in visit.config.handled)
    records = review.records(visit.db) if viewer.sees_all else None
    return _render(visit, "drafts_kinds.html", records=records, may_trust=may_trust)


@post("/drafts/{ref:ref}/approve", needs="triage")
def approve(visit: Visit) -> Response:
    said = review.approve(visit.db, visit.config, visit.ref, visit.field("code"), visit.viewer.login)
    return _move_on(visit, said)


@post("/drafts/{ref:ref}/edit", needs="triage")
def edit(visit: Visit) -> Response:
    about = (visit.db, visit.config, visit.ref, visit.field("code"), visit.viewer.login, visit.field("text", ""))
    return _move_on(visit, review.approve(*about)) if visit.field("approve", "") else visit.done(review.edit(*about))


@post("/drafts/{ref:ref}/reject", needs="triage")
def reject(visit: Visit) -> Response:
    return _move_on(visit, review.reject(visit.db, visit.config, visit.ref, visit.field("code"), visit.viewer.login))


@post("/drafts/{ref:ref}/reopen", needs="triage")
def reopen(visit: Visit) -> Response:
    return visit.done(review.reopen(visit.db, visit.config, visit.ref, visit.viewer.login))


@post("/drafts/kinds", needs="repro")
def trust(visit: Visit) -> Response:
    """It lets the bot speak unread in every repository, so it takes the higher role in each."""
    if not visit.viewer.sees_all:
        raise NotAllowed("That takes a role in every repository.")
    visit.require(*[each.name for each in visit.config.handled] or [""])
    return visit.done(review.trust(visit.db, visit.field("kind"), visit.viewer.login, on=visit.field("on") == "1"))


def _one(visit: Visit, draft: StoredDraft) -> Response:
    db, sight = visit.db, visit.viewer.sight
    earlier = drafts.waiting_before(db, draft, sight, EARLIER)
    later = drafts.list_drafts(db, "waiting", sight, EARLIER + LATER - len(earlier), after=draft.id or 0)
    issue = load_issue(db, draft.ref)
    said = [each for each in issue.comments if not each.is_automated] if issue else []
    records = (
        [each for each in review.records(db) if each.kind in draft.kinds and each.total]
        if visit.viewer.sees_all
        else []
    )
    around = {"earlier": earlier, "later": later, "records": records}
    thread = {"issue": issue, "comments": said[-LATEST_COMMENTS:], "more": max(0, len(said) - LATEST_COMMENTS)}
    return _render(visit, "drafts.html", draft=draft, **around, **thread)


def _render(visit: Visit, template: str, **values: object) -> Response:
    waiting = drafts.count_drafts(visit.db, "waiting", visit.viewer.sight)
    last = re.fullmatch(r"[\w-][\w.-]*/[\w.-]+/[0-9]+", visit.query.get("after", ""))  # the one just dealt with
    return visit.render(
        template, waiting=waiting, last=last and last[0], title_of=partial(load_title, visit.db), **values
    )


def _move_on(visit: Visit, said: str) -> Response:
    """In the queue, to the next draft, and from its end to those that were passed over. Elsewhere it stays."""
    if not visit.field("in_queue", "") or not (draft := drafts.load_draft(visit.db, visit.ref)):
        return visit.done(said)
    later = drafts.list_drafts(visit.db, "waiting", visit.viewer.sight, 1, after=draft.id or 0)
    following = later or drafts.list_drafts(visit.db, "waiting", visit.viewer.sight, 1)
    path = f"/drafts/{ref_path(following[0].ref)}" if following else "/drafts"
    return visit.done(f"{draft.ref}: {said}", f"{path}?after={ref_path(draft.ref)}")


def _fill_if_only_imported(visit: Visit) -> Future[int] | None:
    def fill(tools: Tools) -> int:
        return fill_queue(tools.db, visit.config, tools.classifier, fleet_for(visit.config, tools.db_path))

    if not drafts.is_only_imported(visit.db):
        return None
    filling = visit.desk.in_background("drafts", fill, REFILL_AFTER)
    wait([filling], FILL_PATIENCE_S)
    return filling
