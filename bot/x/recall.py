"""Learns from X what a new or restored store cannot know: what was spent, who opted out, and who was answered."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.schedule import Schedule
from rocm_triage.bot.x.client import Page, X
from rocm_triage.bot.x.drafts import UNKNOWN_KIND
from rocm_triage.bot.x.errors import Refused, XError
from rocm_triage.bot.x.ids import first_id_at, id_time
from rocm_triage.bot.x.opt_outs import note_opt_outs
from rocm_triage.bot.x.reading import Cursor, Fetch, readable_posts, referenced, thread_answered_by
from rocm_triage.bot.x.reply_text import OPT_OUT_NOTE
from rocm_triage.data.files.records import Record
from rocm_triage.data.store import transaction
from rocm_triage.data.store.post_handling import Reply, load_replies, opt_out, save_reply
from rocm_triage.data.store.posts import count_posts, id_order

LISTED_MENTIONS = 800
COUNT_EVERY, COUNT_LASTS = timedelta(hours=1), timedelta(days=1)

log = logging.getLogger(__name__)


def recall_spending(x: X, schedule: Schedule) -> None:
    """X's own count of the month's reads is the least that the budget goes by.

    Raises if X fails and its last count is old, since the store may be new, or an old copy.
    """
    if not schedule.is_due("count") or not x.budget.affordable("mentions"):
        return
    try:
        x.budget.book_unrecorded(x.reads_this_month())
    except Refused as error:
        log.warning("X does not say how much was read this month, so the budget goes by the bot's count: %s", error)
    except XError:
        if not schedule.is_due("count expires"):
            return
        raise
    schedule.put_off("count", COUNT_EVERY)
    schedule.put_off("count expires", COUNT_LASTS)


def recall_people(db: Database, x: X, account_id: str, start_at: datetime) -> None:
    """From before `start_at`, keeping no post. It is done once, can stop anywhere, and goes on from there."""
    before = first_id_at(start_at)
    cursor = Cursor(f"earlier mentions of {account_id}", start_at, until_id=before).resumed(db)
    for page, moved in _older_pages(cursor, x.mentions):
        with transaction(db):
            note_opt_outs(db, readable_posts(page.records))
            cursor = moved.save(db)
    # If nobody called the account earlier, nobody was answered.
    if cursor.until_id != before or count_posts(db, start_at) >= LISTED_MENTIONS // 2:
        _recall_replies(db, x, Cursor(f"earlier replies of {account_id}", start_at).resumed(db), cursor.until_id or "")


def _recall_replies(db: Database, x: X, cursor: Cursor, horizon: str) -> None:
    """Back to the first full page with no reply that is news. `horizon` is the oldest mention that X lists."""
    for number, (page, moved) in enumerate(_older_pages(cursor, x.own_posts)):
        with transaction(db):
            news = [_note_reply(db, record, horizon) for record in page.records]
            is_last = number > 0 and not any(news)
            (_finished(moved) if is_last else moved).save(db)
        if is_last:
            return


def _note_reply(db: Database, record: Record, horizon: str) -> bool:
    """True if the record is a reply of the bot's that the store did not know."""
    post_id, thread, reply_id = referenced(record, "replied_to"), thread_answered_by(record), str(record["id"])
    if not post_id or not any(OPT_OUT_NOTE.strip() in post.text for post in readable_posts([record])):
        return False
    if any(each.sender == "bot" for each in load_replies(db, thread)):
        return False
    save_reply(db, Reply(post_id, thread, "bot", UNKNOWN_KIND, "sent", id_time(reply_id)))
    # X lists only the latest mentions. Someone who was answered before those may have said "stop" unseen.
    if id_order(reply_id) < id_order(horizon) and (author := record.get("in_reply_to_user_id")):
        opt_out(db, str(author))
    return True


def _older_pages(cursor: Cursor, fetch: Fetch) -> Iterator[tuple[Page, Cursor]]:
    """Each page with the cursor to save after it."""
    if cursor.since_id:
        return
    for page in fetch({"until_id": cursor.until_id} if cursor.until_id else {}):
        ids = [str(record["id"]) for record in page.records]
        cursor = replace(cursor, until_id=min(ids, key=id_order, default=cursor.until_id))
        yield page, cursor if page.next_token else _finished(cursor)


def _finished(cursor: Cursor) -> Cursor:
    return replace(cursor, since_id="0")  # read back to the beginning
