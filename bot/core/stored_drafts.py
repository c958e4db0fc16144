"""Drafts from the store alone, for one that was only imported. They name only what is known to be public."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.stored import load_with_staff
from rocm_triage.bot.comment.render import Extras
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.chosen_labels import as_corrected
from rocm_triage.bot.core.decide import Situation
from rocm_triage.bot.core.gate import Reviews, decide_with_review
from rocm_triage.bot.core.handling import why_not_handled
from rocm_triage.bot.core.label_policy import LabelHistory
from rocm_triage.bot.core.labels import Vocabulary
from rocm_triage.bot.core.orders import mutings
from rocm_triage.bot.core.preview import offer_for, why_not_ours
from rocm_triage.bot.reader import with_stored_reading
from rocm_triage.bot.scope import configured_as, passes_filter
from rocm_triage.data.store import transaction
from rocm_triage.data.store.desk_orders import load_label_choices
from rocm_triage.data.store.drafts import (
    StoredDraft,
    forget_draft,
    list_drafts,
    load_draft,
    newest_open_refs,
    save_draft,
)
from rocm_triage.data.store.issues import load_issue, load_title
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.store.standing import load_mute, load_silence
from rocm_triage.data.times import now
from rocm_triage.data.types.answers import fingerprints
from rocm_triage.data.types.issues import COMMENT_MARKER, Issue
from rocm_triage.data.types.triage import Triage

if TYPE_CHECKING:
    from rocm_triage.repro.runners.fleet import Fleet


def draft_of(
    db: Database,
    config: Config,
    classifier: Classifier,
    ref: str,
    fleet: "Fleet | None" = None,
    triage: Triage | None = None,
) -> StoredDraft | None:
    """The issue's newest draft, in any state. If it has none, a preview is stored, so that it can be acted on.

    None if the bot has nothing to say there. Give `triage` if it is at hand.
    """
    stored, issue = load_draft(db, ref), load_with_staff(db, ref)
    if not issue or (stored and not _is_untouched(db, stored)):
        return stored
    is_moot = stored and stored.state == "waiting" and issue.state != "open"
    made = None if is_moot else _made(db, config, classifier, issue, fleet, triage)
    with transaction(db):
        if (present := load_draft(db, ref)) != stored:  # someone acted meanwhile
            return present
        if made and not (stored and stored.code == made.code):
            return save_draft(
                db, replace(made, state=stored.state, id=stored.id) if stored else replace(made, state="preview")
            )
        if stored and not made:
            forget_draft(db, stored)
        return stored if made else None


def fill_queue(
    db: Database,
    config: Config,
    classifier: Classifier,
    fleet: "Fleet | None" = None,
    *,
    days: float = 7,
    most: int = 100,
    progress: Callable[[int, int], None] = lambda *_: None,
) -> int:
    """Queues the drafts of the open issues of the store's last `days`, and gives how many it added.

    It leaves alone those that the core has looked at, and reads at most `most` others, the newest.
    """
    for draft in list_drafts(db):  # a later import may have outdated them
        draft_of(db, config, classifier, draft.ref, fleet)
    issues: list[Issue] = []
    for ref in newest_open_refs(db, timedelta(days=days)):
        if len(issues) < most and not load_silence(db, ref)[0] and (issue := load_issue(db, ref)):
            repository = configured_as(config, load_trackers(db), issue.repo)
            if not why_not_handled(db, config, issue) and (not repository or passes_filter(repository, issue)):
                issues.append(issue)
    added = 0
    for done, issue in enumerate(reversed(issues), 1):
        made = draft_of(db, config, classifier, issue.ref, fleet)
        with transaction(db):
            if made and made.state == "preview" and load_draft(db, issue.ref) == made:
                save_draft(db, replace(made, state="waiting"))
                added += 1
        progress(done, len(issues))
    return added


def _is_untouched(db: Database, draft: StoredDraft) -> bool:
    """It was made from the store, and neither a person nor the core has taken it up."""
    is_only_queued = draft.state == "waiting" and not (draft.edited or load_silence(db, draft.ref)[0])
    return draft.state == "preview" or is_only_queued


def _made(
    db: Database, config: Config, classifier: Classifier, issue: Issue, fleet: "Fleet | None", triage: Triage | None
) -> StoredDraft | None:
    mutes = [mute for mute, sender in mutings(issue) if sender.is_staff]
    mute = load_mute(db, issue.ref) or (mutes[-1] if mutes else None)
    has_spoken = any(each.body.startswith(COMMENT_MARKER) for each in issue.comments)
    if why_not_handled(db, config, issue) or has_spoken or (mute and mute.muted):
        return None
    triage = triage or next(classifier.triage([issue]))
    triage = as_corrected(with_stored_reading(config, db, issue, triage), load_label_choices(db, issue.ref))
    if why_not_ours(triage):
        return None
    trackers, answer = load_trackers(db), triage.answer
    named = {each.ref for each in triage.related if each.shown}
    named |= {answer.resolution.ref, *answer.agreeing} if answer else set()
    named |= {triage.known.lead} if triage.known else set()
    titles = {ref: load_title(db, ref) if trackers.may_show(ref, issue.repo) else None for ref in named}
    source = load_issue(db, answer.resolution.ref) if answer and titles[answer.resolution.ref] is not None else None
    offer = offer_for(issue, triage, config, fleet) if fleet else None
    situation = Situation(
        now=now(),
        judged_at=now(),
        labels=LabelHistory(issue, ""),
        vocabulary=Vocabulary({}),
        operator_asked=True,
        extras=Extras(load_runs(db, issue.ref), offer=offer, suite_url=config.repro.suite_url),
        titles=titles,
        sources=dict.fromkeys(fingerprints(source) if source else (), True),
    )
    return decide_with_review(issue, triage, situation, config.model_copy(update={"mode": "draft"}), Reviews()).draft
