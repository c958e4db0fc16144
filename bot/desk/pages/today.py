"""The list of `rocm-triage today`. A page only reads the stored rows, and has them updated in the background."""

import logging
from concurrent.futures import wait
from datetime import timedelta
from functools import partial
from typing import Literal

from starlette.responses import Response

from rocm_triage.bot.desk.routes import get, post
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.bot.today import snoozing
from rocm_triage.bot.today.listing import list_today, read_filters
from rocm_triage.bot.today.refresh import is_due, refresh
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.health import opening_span
from rocm_triage.data.store.today import load_choices
from rocm_triage.data.types.today import Item, Listing, Need

PAGE_SIZE = 25
PATIENCE_S = 0.5
RETRY_AFTER = timedelta(seconds=30)

_NEEDS: dict[Need, str] = {
    "no-reply": "No reply yet",
    "reporter-spoke-last": "Reporter wrote last",
    "follow-up-overdue": "Promise overdue",
    "objection": "Comment disputed",
    "run-finished": "Run finished",
    "fix-failed": "Fix failed its check",
    "regressed": "Back after a fix",
    "lead-fixed": "Incident is fixed",
    "raised-on-x": "Raised on X",
    "ci-unowned": "CI failure, no owner",
    "unowned": "Nobody has it",
    "unread": "Comments not stored",
}
_SINCE = {"1d": "In a day", "3d": "In 3 days", "1w": "In a week", "30d": "In 30 days"}
_FILTERS = ("since", "owner", "suggested", "area", "gpu", "repo", "need")

log = logging.getLogger(__name__)


@get("/today")
def today(visit: Visit) -> Response:
    state, sight, words = bring_up_to_date(visit), visit.viewer.sight, visit.query.get("q", "")
    asked = {name: visit.query.get(name, "") for name in _FILTERS}
    values = {
        "state": state,
        "choices": _choices(visit, asked),
        "snoozed": (snoozed := bool(visit.query.get("snoozed"))),
        "is_filtered": any((words.strip(), *asked.values())),
    }
    try:
        filters = read_filters(visit.db, visit.config, sight, words=words, snoozed=snoozed, **asked)
    except InputError as error:
        refusal = visit.render("today.html", mistake=str(error), **values)
        refusal.status_code = 400
        return refusal
    listings: list[Listing] = []

    def fetch(limit: int, offset: int) -> tuple[Item, ...]:
        listings.append(list_today(visit.db, filters, sight, limit=limit, offset=offset))
        return listings[0].items

    page = visit.paged(fetch, PAGE_SIZE)
    has_issues = bool(page.rows or opening_span(visit.db, sight))
    return visit.render("today.html", mistake=None, page=page, listing=listings[0], has_issues=has_issues, **values)


@post("/issues/{ref:ref}/snooze", needs="triage")
def snooze(visit: Visit) -> Response:
    until = snoozing.snooze(visit.db, visit.ref, visit.field("length"), visit.viewer.login)
    return visit.done(f"{visit.ref} is snoozed until {until:%Y-%m-%d %H:%M} UTC, or until there is news.")


@post("/issues/{ref:ref}/wake", needs="triage")
def wake(visit: Visit) -> Response:
    snoozing.wake(visit.db, visit.ref, visit.viewer.login)
    return visit.done(f"{visit.ref} is back on the list.")


def bring_up_to_date(visit: Visit) -> Literal["fresh", "updating", "failed"]:
    """The rows are the same for every sight, so all viewers share the work."""
    if not is_due(visit.db, visit.config):
        return "fresh"
    start = partial(visit.desk.in_background, "today", lambda tools: refresh(tools.db, tools.config), RETRY_AFTER)
    if (work := start()).done() and not work.exception():  # an earlier one
        visit.desk.forget("today")
        work = start()
    wait([work], PATIENCE_S)
    if work.done() and work.exception():
        log.error("the list of today could not be brought up to date", exc_info=work.exception())
        return "failed"
    return "fresh" if work.done() else "updating"


def _choices(visit: Visit, asked: dict[str, str]) -> dict[str, list[tuple[str, str]]]:
    """For each filter, its values and their words. One that only the address names is offered too, so that it shows."""
    stored = load_choices(visit.db, visit.viewer.sight)
    columns = {"owner": "owners", "area": "area", "gpu": "gpus", "repo": "repo"}
    offered = {name: {each: each for each in stored[column]} for name, column in columns.items()}
    offered["owner"] = {"none": "No owner", **offered["owner"]}
    offered |= {"need": {str(need): words for need, words in _NEEDS.items()}, "since": dict(_SINCE), "suggested": {}}
    for name, value in asked.items():
        if value:
            offered[name].setdefault(value, f"Try {value}" if name == "suggested" else value)
    return {name: list(each.items()) for name, each in offered.items()}
