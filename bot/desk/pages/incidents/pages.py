"""The pages only read. Merging and splitting are the core's, as for `rocm-triage incidents`."""

import re
from typing import cast

from starlette.responses import RedirectResponse, Response

from rocm_triage.bot.comment.answers import source_url
from rocm_triage.bot.core import incidents as core
from rocm_triage.bot.desk.errors import NotHere
from rocm_triage.bot.desk.pages.incidents.charts import grid, last_weeks, timeline
from rocm_triage.bot.desk.pages.today import bring_up_to_date
from rocm_triage.bot.desk.routes import get, post
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.bot.markdown import fenced
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.incident_decisions import stored_ref
from rocm_triage.data.store.incidents import latest_seen, present_id
from rocm_triage.data.store.listed_incidents import (
    Filters,
    Shelf,
    View,
    list_in_view,
    load_in_view,
    member_repos,
    view_of,
)
from rocm_triage.data.store.posts import load_post
from rocm_triage.data.tables.hardware import known_targets
from rocm_triage.data.types.answers import Resolution
from rocm_triage.data.types.incidents import Incident
from rocm_triage.repro.runs.words import headline

PAGE_SIZE = 15  # about a screenful; each row has a chart to draw
_SHELVES = {"": "Going on", "regressed": "Back after a fix", "fixed": "Left open", "all": "All"}


@get("/incidents")
def incidents(visit: Visit) -> Response:
    state, view, query = bring_up_to_date(visit), _view(visit), visit.query
    shelf = query["show"] if query.get("show") in _SHELVES else ""
    asked = {name: query.get(name, "").strip() for name in ("q", "kind", "gpu", "repo")}
    filters = Filters(cast(Shelf, shelf or "current"), *asked.values())
    page = visit.paged(lambda limit, offset: list_in_view(visit.db, view, filters, limit, offset), PAGE_SIZE)
    latest = latest_seen(visit.db)
    return visit.render(
        "incidents.html",
        state=state,
        page=page,
        timelines=[last_weeks(each, latest) for each in page.rows],
        shelves=_SHELVES,
        shelf=shelf,
        is_filtered=any(asked.values()),
        gpus=sorted({*known_targets(), asked["gpu"]} - {""}, key=lambda each: (len(each), each)),
        repos=sorted({*filter(view.named.__contains__, member_repos(visit.db)), asked["repo"]} - {""}),
    )


@get("/incidents/{id}")
def incident(visit: Visit) -> Response:
    db, viewer, found = visit.db, visit.viewer, _in_path(visit)
    if found.id != visit.path["id"]:  # it was merged
        return RedirectResponse(f"/incidents/{found.id}", 303)
    members = [*(each for each in found.issues if each.ref == found.lead)]
    members += [each for each in reversed(found.members) if each.ref != found.lead]
    page = visit.paged(lambda limit, offset: members[offset : offset + limit])
    answer = core.answer_of(db, found)
    # What the bot ran is not public, as an issue's thread may be.
    answer = answer if answer and (answer.by != "run" or viewer.sees(answer.ref)) else None
    run = core.run_of(db, found, viewer.sees)
    return visit.render(
        "incident.html",
        incident=found,
        page=page,
        posts={each.ref: load_post(db, each.ref[2:]) for each in page.rows if each.is_post},
        timeline=timeline(found, latest_seen(db)),
        grid=grid(found),
        answer=answer,
        passage=answer and _as_markdown(answer),
        answer_url=answer and source_url(answer, backlink=True),
        run=run,
        run_headline=run and headline(run),
        may_merge=any(viewer.may("triage", each.ref) for each in found.issues),
    )


@post("/incidents/{id}/merge", needs="triage")
def merge(visit: Visit) -> Response:
    found = _in_path(visit)
    other = _named(visit, visit.field("other").strip(), found)
    if other in found.refs:
        raise InputError(f"{other} is in this incident already")
    _require(visit, [found.lead, other])
    merged = core.merge(visit.db, [found.lead, other], visit.viewer.login)
    return visit.done(f"{other} is now in this incident.", f"/incidents/{merged.id}")


@post("/incidents/{id}/split", needs="triage")
def split(visit: Visit) -> Response:
    found, refs = _in_path(visit), list(dict.fromkeys(visit.fields("member")))
    if not refs:
        raise InputError("tick the members that do not belong here")
    if not set(refs) <= set(found.refs):
        raise InputError("the incident has changed since you opened it; tick the members again")
    if all(each.ref in refs for each in found.issues):
        raise InputError("no issue would be left; tick only those that do not belong here")
    visit.require(*refs)
    parted = core.split(visit.db, refs, visit.viewer.login)
    to = next((each.id for each in (found, parted) if each and load_in_view(visit.db, each.id, _view(visit))), None)
    became = f"now form {parted.id}" if parted else f"{'is' if len(refs) == 1 else 'are'} out of the incident"
    return visit.done(f"{', '.join(refs)} {became}.", f"/incidents/{to}" if to else "/incidents")


def _as_markdown(answer: Resolution) -> str:
    """Its pieces are sentences and blocks of code, as the maintainer typed them."""
    pieces = (
        f"\n\n{fenced(each.text)}\n\n" if each.is_code else ("\n" if each.opens_line else " ") + each.text
        for each in answer.passage
    )
    return "".join(pieces).strip() + "\n\n…" * answer.is_partial


def _view(visit: Visit) -> View:
    return view_of(visit.db, visit.viewer.sight, visit.viewer.may_name)


def _in_path(visit: Visit) -> Incident:
    if not (found := load_in_view(visit.db, visit.path["id"], _view(visit))):
        raise NotHere
    return found


def _named(visit: Visit, name: str, here: Incident) -> str:
    """The ref that stands for what was typed. What is hidden gets the same answer as what does not exist."""
    view, unknown = _view(visit), InputError(f"{name} is not an incident, an issue or a post that you can see here")
    if found := re.search(r"(?:^|/incidents/)(inc-\w+)", name, re.I):
        name = found[1]
    elif found := re.search(r"/status/([0-9]+)", name):
        name = f"x:{found[1]}"
    elif re.fullmatch(r"#?[0-9]+", name):
        name = f"{here.lead.partition('#')[0]}#{name.removeprefix('#')}"
    if present_id(visit.db, name):
        if not (other := load_in_view(visit.db, name, view)):
            raise unknown
        return other.lead
    try:
        ref = stored_ref(visit.db, name)
    except InputError:
        raise unknown from None
    if ref not in view.own and (ref.startswith("x:") or not visit.viewer.may_name(ref)):
        raise unknown
    return ref


def _require(visit: Visit, refs: list[str]) -> None:
    """The role in each repository that the bot handles. An issue of one that it only reads may come along."""
    handled = {each.name.lower() for each in visit.config.handled}
    guarded = [ref for ref in refs if visit.viewer.repo_of(ref) in handled]
    visit.require(*(guarded or refs))
