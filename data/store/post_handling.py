"""What was done about posts: replies, promotions to issues, who wants no reply, and what the requests to X cost.

These rows hold ids alone and outlive a deleted post. A write is noted before it is sent, so a crash leaves a trace.
"""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select, select_one

MIGRATIONS = {
    ("post_answers", "create_post_answers"): """
        CREATE TABLE post_replies (
            post_id TEXT NOT NULL, thread TEXT NOT NULL, sender TEXT NOT NULL, kind TEXT NOT NULL,
            state TEXT NOT NULL, at TEXT NOT NULL, attempts INTEGER NOT NULL, PRIMARY KEY (post_id, sender, kind));
        CREATE UNIQUE INDEX one_reply_by_the_bot ON post_replies (post_id) WHERE sender = 'bot';
        CREATE INDEX post_replies_by_thread ON post_replies (thread);
        CREATE TABLE post_promotions (
            thread TEXT PRIMARY KEY, post_id TEXT NOT NULL, repo TEXT NOT NULL, requested_at TEXT NOT NULL,
            due_at TEXT, error TEXT, created INTEGER NOT NULL,
            issue TEXT COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE SET NULL);
        CREATE INDEX post_promotions_due ON post_promotions (due_at) WHERE due_at NOT NULL;
        CREATE INDEX post_promotions_by_issue ON post_promotions (issue);
        CREATE TABLE opt_outs (author_id TEXT PRIMARY KEY);
    """,
    ("x_reading", "create_x_reading"): """
        CREATE TABLE x_cursors (
            feed TEXT PRIMARY KEY, start_at TEXT NOT NULL, since_id TEXT, newest_id TEXT, until_id TEXT);
        CREATE TABLE x_schedule (task TEXT PRIMARY KEY, due_at TEXT NOT NULL);
        CREATE TABLE x_spending (
            month TEXT NOT NULL, purpose TEXT NOT NULL, posts INTEGER NOT NULL, microdollars INTEGER NOT NULL,
            PRIMARY KEY (month, purpose));
    """,
    ("x_reading", "move_to_cursors"): """
        INSERT INTO cursors SELECT 'x ' || feed, json_object(
            'start_at', start_at, 'since_id', since_id, 'newest_id', newest_id, 'until_id', until_id) FROM x_cursors;
        INSERT INTO cursors SELECT 'schedule', json_group_object(task, due_at) FROM x_schedule;
        DROP TABLE x_cursors;
        DROP TABLE x_schedule;
    """,
}


@dataclass(frozen=True)
class Reply:
    post_id: str
    thread: str
    sender: Literal["bot", "person"]
    kind: str  # of its wording
    state: Literal["unsure", "sent", "refused", "dismissed", "reopened"]  # unsure: X may or may not have it
    at: datetime
    attempts: int = 0  # those that got no answer


@dataclass(frozen=True)
class Promotion:
    thread: str
    post_id: str
    repo: str
    requested_at: datetime
    due_at: datetime | None  # of the next attempt; None once it is created or refused
    error: str | None = None
    created: bool = False
    issue: str | None = None  # None again if the issue is deleted


def save_reply(db: Database, reply: Reply) -> None:
    insert(db, "post_replies", vars(reply), "REPLACE")


def load_replies(db: Database, thread: str) -> list[Reply]:
    return select(db, Reply, "SELECT * FROM post_replies WHERE thread = ? ORDER BY at", thread)


def bot_replies_since(db: Database, since: datetime) -> list[Reply]:
    return select(db, Reply, "SELECT * FROM post_replies WHERE sender = 'bot' AND at >= ? ORDER BY at", since)


def save_promotion(db: Database, promotion: Promotion) -> None:
    insert(db, "post_promotions", vars(promotion), "REPLACE")


def load_promotion(db: Database, thread: str) -> Promotion | None:
    return select_one(db, Promotion, "SELECT * FROM post_promotions WHERE thread = ?", thread)


def due_promotions(db: Database, at: datetime) -> list[Promotion]:
    return select(db, Promotion, "SELECT * FROM post_promotions WHERE due_at <= ?", at)


def opt_out(db: Database, author_id: str) -> None:
    db.execute("INSERT OR IGNORE INTO opt_outs VALUES (?)", [author_id])


def has_opted_out(db: Database, author_id: str | None) -> bool:
    return bool(db.execute("SELECT 1 FROM opt_outs WHERE author_id = ?", [author_id]).fetchone())


@dataclass(frozen=True)
class Spending:
    posts: int = 0
    microdollars: int = 0


def add_spending(db: Database, day: date, purpose: str, posts: int, microdollars: int) -> None:
    sql = """INSERT INTO x_spending VALUES (?, ?, ?, ?) ON CONFLICT
             DO UPDATE SET posts = posts + excluded.posts, microdollars = microdollars + excluded.microdollars"""
    db.execute(sql, [f"{day:%Y-%m}", purpose, posts, microdollars])


def month_spending(db: Database, day: date) -> dict[str, Spending]:
    sql = "SELECT purpose, posts, microdollars FROM x_spending WHERE month = ?"
    return {purpose: Spending(*amounts) for purpose, *amounts in db.execute(sql, [f"{day:%Y-%m}"])}
