"""One issue: what the bot made of it, beside its report and thread."""

from dataclasses import replace
from datetime import timedelta

from starlette.responses import Response

from rocm_triage.bot.classify.stored import load_with_staff
from rocm_triage.bot.core.chosen_labels import as_corrected
from rocm_triage.bot.core.handling import why_not_handled
from rocm_triage.bot.core.preview import as_shown, why_not_ours
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.core.stored_drafts import draft_of
from rocm_triage.bot.desk.errors import NotHere
from rocm_triage.bot.desk.pages.issue.facts import facts_read
from rocm_triage.bot.desk.pages.issue.labels import labels_of, with_written_labels
from rocm_triage.bot.desk.pages.issue.remembering import remembered
from rocm_triage.bot.desk.pages.issue.reproducing import run_form
from rocm_triage.bot.desk.pages.issue.runs import progress_of
from rocm_triage.bot.desk.routes import get
from rocm_triage.bot.desk.viewer import ON_X, Viewer
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.bot.markdown import fenced
from rocm_triage.bot.reader import with_stored_reading
from rocm_triage.bot.scope import configured_as
from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.desk_orders import load_label_choices
from rocm_triage.data.store.drafts import load_draft
from rocm_triage.data.store.objections import load_objections
from rocm_triage.data.store.standing import load_mute, load_silence
from rocm_triage.data.store.today import load_item
from rocm_triage.data.types.answers import Resolution
from rocm_triage.data.types.incidents import Incident
from rocm_triage.data.types.issues import COMMENT_MARKER, Issue
from rocm_triage.data.types.triage import Triage

COMMENTS_A_PAGE = 15
RETRY_AFTER = timedelta(seconds=30)


@get("/issues/{ref:ref}", classifier=True)
def show(visit: Visit) -> Response:
    db, config = visit.db, visit.config
    if not (issue := load_with_staff(db, visit.ref)):
        raise NotHere
    repository = configured_as(config, visit.viewer.trackers, issue.repo)
    is_indexed, own_model = _is_indexed(visit), repository.model if repository else None
    [judged] = visit.classifier.triage([issue], own_model=own_model, related=is_indexed)
    judged, choices = with_stored_reading(config, db, issue, judged), load_label_choices(db, issue.ref)
    fleet, unhandled = fleet_for(config, visit.desk.db_path), why_not_handled(db, config, issue)
    # A draft that was made without the earlier issues would lack their answer.
    draft = (
        draft_of(db, config, visit.classifier, issue.ref, fleet, judged) if is_indexed else load_draft(db, issue.ref)
    )
    triage = _for_viewer(as_shown(as_corrected(judged, choices)), visit.viewer)
    newest_first = issue.comments[::-1]
    return visit.render(
        "issue.html",
        issue=issue,
        triage=triage,
        is_indexed=is_indexed,
        may_triage=not unhandled and visit.viewer.may("triage", issue.ref),
        draft=draft,
        silence=None if draft else unhandled or _why_no_draft(visit, issue, triage),
        item=load_item(db, issue.ref),
        objections=load_objections(db, issue.ref),
        labels=labels_of(config, repository, with_written_labels(db, issue), triage, choices),
        facts=facts_read(triage.environment),
        run_form=run_form(visit, issue, triage, fleet),
        progress=progress_of(visit),
        remembered=remembered(db, issue),
        thread=visit.paged(lambda limit, offset: newest_first[offset : offset + limit], COMMENTS_A_PAGE),
        passage_of=_passage,
        deeds=load_deeds(db, issue.ref),
    )


def _is_indexed(visit: Visit) -> bool:
    """The page does not wait for a large backlog."""
    index = visit.classifier.kept_index
    if not index or not index.is_far_behind():
        return True
    indexing = visit.desk.in_background("index", lambda tools: tools.classifier.index(), RETRY_AFTER)
    if indexing.done():
        indexing.result()  # a failure must not look like work that goes on
    return False


def _for_viewer(triage: Triage, viewer: Viewer) -> Triage:
    """The classifiers look through the whole store."""
    answers = tuple(
        replace(each, agreeing=tuple(filter(viewer.may_name, each.agreeing)))
        for each in triage.answers
        if viewer.may_name(each.resolution.ref)
    )
    related = tuple(each for each in triage.related if viewer.may_name(each.ref))
    incident = triage.incident and _incident_for(triage.incident, viewer)
    return replace(triage, answers=answers, related=related, incident=incident)


def _incident_for(incident: Incident, viewer: Viewer) -> Incident | None:
    members = incident.members if viewer.sees(ON_X) else incident.issues
    return replace(incident, members=members).only(viewer.may_name)


def _passage(resolution: Resolution) -> str:
    """As its author's Markdown."""
    pieces = (
        f"\n{fenced(each.text)}\n" if each.is_code else ("\n" if each.opens_line else " ") + each.text
        for each in resolution.passage
    )
    return "".join(pieces).strip() + ("\n…" if resolution.is_partial else "")


def _why_no_draft(visit: Visit, issue: Issue, triage: Triage) -> str:
    mute, (_, stored) = load_mute(visit.db, issue.ref), load_silence(visit.db, issue.ref)
    if mute and mute.muted:
        return f"{mute.login} muted the bot here"
    if any(each.body.startswith(COMMENT_MARKER) for each in issue.comments):
        return "the bot’s comment is in the thread, and no change to it waits"
    if stored and visit.viewer.may_read(stored):
        return stored
    return why_not_ours(triage) or "the bot has nothing to say that is worth a notification"
