"""The core's side of the queue: it reads what people made of the drafts, and stores the one that stands now."""

from dataclasses import replace

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.core.decide import OwnComment
from rocm_triage.bot.core.gate import Reviews
from rocm_triage.bot.core.handling import why_not_handled
from rocm_triage.bot.github.errors import Unsettled
from rocm_triage.data.store import transaction
from rocm_triage.data.store.drafts import (
    StoredDraft,
    list_drafts,
    load_draft,
    load_drafts,
    load_trusts,
    save_draft,
    text_of,
)
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.issues import Issue


def read_reviews(db: Database, ref: str, own: OwnComment | None) -> Reviews:
    """Also notes a draft that was posted though GitHub's answer was lost."""
    drafts = load_drafts(db, ref)
    newest = drafts[-1] if drafts else None
    if own and newest and newest.state == "approved" and text_of(own.comment.body) == clean_text(newest.text):
        newest = note_posted(db, newest)
    return Reviews(newest, tuple(each for each in drafts if each.state == "rejected"), frozenset(load_trusts(db)))


def store_draft(db: Database, reviews: Reviews, draft: StoredDraft | None) -> StoredDraft | None:
    """Only if nobody acted on it while the core decided. Otherwise the core decides again, and writes nothing yet."""
    if not draft or draft == reviews.draft:
        return draft
    with transaction(db):
        if load_draft(db, draft.ref) != reviews.draft:
            raise Unsettled("someone is working on the draft")
        return save_draft(db, draft)


def note_posted(db: Database, draft: StoredDraft) -> StoredDraft:
    return save_draft(db, replace(draft, state="posted"))


def drop_if_unhandled(db: Database, config: Config, ref: str) -> None:
    """Nobody could approve or reject it there. An edit is kept, in case the bot works there again."""
    with transaction(db):
        if (draft := load_draft(db, ref)) and draft.is_open and (reason := why_not_handled(db, config, Issue(ref))):
            save_draft(db, replace(draft.returned(reason), state="dropped"))


def refs_with_private_links(db: Database) -> list[str]:
    """Of the waiting drafts in which the bot names an issue of a repository that has since become private."""
    trackers = load_trackers(db)

    def is_private(repo: str, draft: StoredDraft) -> bool:
        holder = trackers.holder(repo)
        return bool(holder and holder.public is False) and not trackers.may_show(repo, Issue(draft.ref).repo)

    drafts = (replace(each, edited=None) for each in list_drafts(db))
    return [each.ref for each in drafts if any(is_private(repo, each) for repo in each.linked_repos)]
