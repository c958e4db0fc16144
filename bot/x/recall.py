"""Learns from X what a new or restored store cannot know: what was spent, who opted out, and who was answered."""

import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.x.budget import Budget
from rocm_triage.bot.x.client import Page, X
from rocm_triage.bot.x.drafts import UNKNOWN_KIND
from rocm_triage.bot.x.errors import Refused, XError
from rocm_triage.bot.x.ids import first_id_at, id_time
from rocm_triage.bot.x.opt_outs import asks_to_stop
from rocm_triage.bot.x.reading import mentions_feed, readable_posts, referenced, thread_answered_by
from rocm_triage.bot.x.reply_text import OPT_OUT_NOTE
from rocm_triage.data.files.records import Record
from rocm_triage.data.store import transaction
from rocm_triage.data.store.post_handling import Reply, load_replies, opt_out, save_reply
from rocm_triage.data.store.posts import count_posts, id_order
from rocm_triage.data.store.x_reading import Cursor, load_cursor, save_cursor, schedule, tasks_not_due

LISTED_MENTIONS = 800
COUNT_EVERY, COUNT_LASTS = timedelta(hours=1), timedelta(days=1)

log = logging.getLogger(__name__)


def recall_spending(x: X, budget: Budget) -> None:
    """X's own count of the month's reads is the least that the budget goes by.

    Raises if X fails and its last count is old, since the store may be new, or an old copy.
    """
    db, at = budget.db, budget.at
    fresh = tasks_not_due(db, at)
    if "count" in fresh or not budget.affordable("mentions"):
        return
    try:
        budget.book_unrecorded(x.reads_this_month())
    except Refused as error:
        log.warning("X does not say how much was read this month, so the budget goes by the bot's count: %s", error)
    except XError:
        if "count expires" in fresh:
            return
        raise
    schedule(db, "count", at + COUNT_EVERY)
    schedule(db, "count expires", at + COUNT_LASTS)


def recall_people(db: Database, x: X, account_id: str) -> None:
    """Once for a store, after its first reading of the mentions. It can stop anywhere, and goes on from there."""
    read = load_cursor(db, mentions_feed(account_id))
    if read:
        _recall_replies(db, x, account_id, _recall_opt_outs(db, x, account_id, read.start_at))


def _recall_opt_outs(db: Database, x: X, account_id: str, start_at: datetime) -> Cursor:
    """From the mentions before `start_at`, none of which is kept. The result's `until_id` is the oldest on X."""
    feed = f"earlier mentions of {account_id}"
    cursor = load_cursor(db, feed) or Cursor(feed, start_at, until_id=first_id_at(start_at))
    for page, moved in _older_pages(cursor, x.mentions):
        with transaction(db):
            for post in readable_posts(page.records):
                if post.author_id and asks_to_stop(post.text):
                    opt_out(db, post.author_id)
            save_cursor(db, cursor := moved)
    return cursor


def _recall_replies(db: Database, x: X, account_id: str, mentions: Cursor) -> None:
    """Back to the first full page with no reply that is news."""
    horizon = mentions.until_id or ""
    if horizon == first_id_at(mentions.start_at) and count_posts(db, mentions.start_at) < LISTED_MENTIONS // 2:
        return  # nobody called the account earlier, so nobody was answered
    feed = f"earlier replies of {account_id}"
    cursor = load_cursor(db, feed) or Cursor(feed, mentions.start_at)
    for number, (page, moved) in enumerate(_older_pages(cursor, x.own_page)):
        with transaction(db):
            news = [_note_reply(db, record, horizon) for record in page.records]
            is_last = number > 0 and not any(news)
            save_cursor(db, _finished(moved) if is_last else moved)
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


def _older_pages(
    cursor: Cursor, fetch: Callable[[Mapping[str, str], str | None], Page]
) -> Iterator[tuple[Page, Cursor]]:
    """Each page with the cursor to save after it."""
    bounds, token = {"until_id": cursor.until_id} if cursor.until_id else {}, None
    while not cursor.since_id:
        page = fetch(bounds, token)
        ids = [str(record["id"]) for record in page.records]
        cursor = replace(cursor, until_id=min(ids, key=id_order, default=cursor.until_id))
        if not (token := page.next_token):
            cursor = _finished(cursor)
        yield page, cursor


def _finished(cursor: Cursor) -> Cursor:
    return replace(cursor, since_id="0")  # read back to the beginning
