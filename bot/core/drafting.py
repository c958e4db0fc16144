"""The core's side of the queue: it reads what people made of the drafts, and stores the one that stands now."""

from dataclasses import replace

from sqlite_utils import Database

from rocm_triage.bot.core.decide import OwnComment
from rocm_triage.bot.core.gate import Reviews
from rocm_triage.bot.github.errors import Unsettled
from rocm_triage.data.store import transaction
from rocm_triage.data.store.drafts import StoredDraft, load_draft, load_drafts, load_trusts, save_draft, text_of
from rocm_triage.data.text import clean_text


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
