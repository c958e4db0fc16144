"""Reads mentions and searches. Each page is stored together with the cursor, so none is lost or paid for twice."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from sqlite_utils import Database

from rocm_triage.bot.x.client import Bounds, Page, X
from rocm_triage.bot.x.errors import OverBudget, XError
from rocm_triage.bot.x.ids import first_id_at, id_time, is_real_id
from rocm_triage.bot.x.opt_outs import note_opt_outs
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import Record, parse_post
from rocm_triage.data.store import transaction
from rocm_triage.data.store.cursors import load_cursor, note_attempt, save_cursor
from rocm_triage.data.store.posts import Source, find_post, id_order, save_post, thread_of
from rocm_triage.data.times import from_text, to_text
from rocm_triage.data.types.issues import Post

# X refuses a search whose bounds are over seven days old, which would stall a quiet query for good.
SEARCH_REACH = timedelta(days=7) - timedelta(minutes=10)
FIRST_READING = timedelta(days=2)
STALE_BACKLOG = timedelta(days=1)

Fetch = Callable[[Bounds], Iterator[Page]]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cursor:
    """Results come newest first, so a reading that stops midway leaves a gap between `since_id` and `until_id`."""

    feed: str
    start_at: datetime  # where reading starts while there is no `since_id`
    since_id: str | None = None  # everything up to here is stored
    newest_id: str | None = None  # becomes `since_id` when the gap is closed
    until_id: str | None = None

    def resumed(self, db: Database) -> "Cursor":
        """The stored one of this feed. Where there is none, this one is stored."""
        if stored := load_cursor(db, f"x {self.feed}"):
            return replace(self, start_at=from_text(stored.pop("start_at")), **stored)
        return self.save(db)

    def save(self, db: Database) -> "Cursor":
        save_cursor(db, f"x {self.feed}", vars(self) | {"start_at": to_text(self.start_at)})
        return self


@dataclass(frozen=True)
class Reader:
    db: Database
    x: X
    account_id: str | None
    at: datetime

    def read_mentions(self) -> datetime:
        """Gives the moment from which the store has them all."""
        cursor = self._cursor(f"mentions of {self.account_id}")
        self._drain(cursor, self.x.mentions, "mention")
        return cursor.start_at

    def read_search(self, query: str) -> None:
        feed = f"search for {query}"
        cursor, oldest = self._cursor(feed), self.at - SEARCH_REACH
        if cursor.until_id and id_time(cursor.until_id) < oldest:
            cursor = self._give_up_gap(cursor, "X no longer returns them")
        if (id_time(cursor.since_id) if cursor.since_id else cursor.start_at) < oldest:
            cursor = replace(cursor, since_id=None, start_at=oldest)
        try:
            self._drain(cursor, partial(self.x.search, query), "search")
        except OverBudget:
            # When the money does not stretch to every post, it goes to the new ones.
            cursor = self._cursor(feed)
            if cursor.until_id and id_time(cursor.until_id) < self.at - STALE_BACKLOG:
                self._give_up_gap(cursor, "the budget does not stretch to them")
            raise

    def _cursor(self, feed: str) -> Cursor:
        return Cursor(feed, self.at - FIRST_READING).resumed(self.db)

    def _give_up_gap(self, cursor: Cursor, reason: str) -> Cursor:
        note_attempt(self.db, "x:search", f"older results of a search were left unread: {reason}")
        return _closed(cursor).save(self.db)

    def _drain(self, cursor: Cursor, fetch: Fetch, source: Source) -> None:
        """What an earlier reading left unread, and then what is new."""
        if cursor.until_id:
            cursor = self._read_pages(cursor, fetch, source)
        self._read_pages(cursor, fetch, source)

    def _read_pages(self, cursor: Cursor, fetch: Fetch, source: Source) -> Cursor:
        for page in fetch(_bounds(cursor)):
            posts = list(readable_posts(page.records))
            summons = [each for each in page.records if source == "mention" and not self._is_passing_mention(each)]
            called = {record.get("id") for record in summons}
            context = self._earlier_posts(summons)
            if ids := sorted((post.id for post in posts), key=id_order):
                cursor = replace(cursor, newest_id=cursor.newest_id or ids[-1], until_id=ids[0])
            if not page.next_token:
                cursor = _closed(cursor)
            with transaction(self.db):
                for post in (*context, *posts):
                    self._save(post, "mention" if post.id in called else "search")
                note_opt_outs(self.db, posts if source == "mention" else ())
                cursor.save(self.db)
        return cursor

    def _save(self, post: Post, source: Source) -> None:
        if not self.account_id or post.author_id != self.account_id:
            save_post(self.db, post, source, self.at)

    def _is_passing_mention(self, record: Record) -> bool:
        """X puts a conversation's handles before every reply in it, unseen. Such a post did not call the account."""
        if record.get("in_reply_to_user_id") == self.account_id:
            return False
        shown_from = (record.get("display_text_range") or [0])[0]
        mentions = (record.get("entities") or {}).get("mentions") or ()
        starts = [each.get("start", 0) for each in mentions if each.get("id") == self.account_id]
        return bool(starts) and max(starts) < shown_from

    def _earlier_posts(self, mentions: list[Record]) -> list[Post]:
        """People describe a problem, and call the account further down the conversation."""
        authors = {
            str(post_id): str(record.get("author_id"))
            for record in mentions
            for post_id in (record.get("conversation_id"), _own_parent(record))
            if post_id
        }
        here = {record.get("id") for record in mentions}
        if wanted := [post_id for post_id in authors if post_id not in here and not find_post(self.db, post_id)]:
            with suppress(XError):  # the mention matters more than its context
                found = readable_posts(self.x.look_up(wanted[:100]).records)
                return [post for post in found if post.author_id == authors.get(post.id)]
        return []


def thread_answered_by(record: Record) -> str:
    """For one of the account's own posts."""
    return thread_of(Post("", "", record.get("in_reply_to_user_id"), conversation_id=record.get("conversation_id")))


def readable_posts(records: Iterable[Record]) -> Iterator[Post]:
    """One malformed post must not stall its feed. A repost repeats someone else's words."""
    for record in records:
        try:
            post = parse_post(record)
        except InputError as error:
            log.warning("skipped a post from X: %s", error)
            continue
        if is_real_id(post.id) and not referenced(record, "retweeted"):
            yield post


def referenced(record: Record, kind: str) -> str | None:
    references = record.get("referenced_tweets") or record.get("referenced_posts") or ()
    return next((str(each["id"]) for each in references if each.get("type") == kind), None)


def _own_parent(record: Record) -> str | None:
    return referenced(record, "replied_to") if record.get("in_reply_to_user_id") == record.get("author_id") else None


def _bounds(cursor: Cursor) -> dict[str, str]:
    """X refuses a request that is bounded by both a time and an id."""
    if cursor.until_id:
        return {"since_id": cursor.since_id or first_id_at(cursor.start_at), "until_id": cursor.until_id}
    return {"since_id": cursor.since_id} if cursor.since_id else {"start_time": to_text(cursor.start_at)}


def _closed(cursor: Cursor) -> Cursor:
    return replace(cursor, since_id=cursor.newest_id or cursor.since_id, newest_id=None, until_id=None)
