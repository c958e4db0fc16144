"""What was done about posts: replies, promotions to issues, and who wants no reply.

These rows hold ids alone and outlive a deleted post. A write is noted before it is sent, so a crash leaves a trace.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlite_utils import Database, Migrations

from rocm_triage.data.store.rows import select
from rocm_triage.data.times import optional_text, to_text

migrations = Migrations("post_answers")


@migrations()
def create_post_answers(db: Database) -> None:
    db.executescript("""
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
    """)


@dataclass(frozen=True)
class Reply:
    post_id: str
    thread: str
    sender: Literal["bot", "person"]
    kind: str  # result, tracked, remedy, issue or link
    state: Literal["unsure", "sent", "refused", "dismissed"]  # unsure: X may or may not have it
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
    sql = "INSERT OR REPLACE INTO post_replies VALUES (:post_id, :thread, :sender, :kind, :state, :at, :attempts)"
    db.execute(sql, vars(reply) | {"at": to_text(reply.at)})


def load_replies(db: Database, thread: str) -> list[Reply]:
    return select(db, Reply, "SELECT * FROM post_replies WHERE thread = ? ORDER BY at", thread)


def bot_replies_since(db: Database, since: datetime) -> list[Reply]:
    return select(db, Reply, "SELECT * FROM post_replies WHERE sender = 'bot' AND at >= ? ORDER BY at", to_text(since))


def save_promotion(db: Database, promotion: Promotion) -> None:
    times = {"requested_at": to_text(promotion.requested_at), "due_at": optional_text(promotion.due_at)}
    sql = """INSERT OR REPLACE INTO post_promotions
             VALUES (:thread, :post_id, :repo, :requested_at, :due_at, :error, :created, :issue)"""
    db.execute(sql, vars(promotion) | times)


def load_promotion(db: Database, thread: str) -> Promotion | None:
    return next(iter(select(db, Promotion, "SELECT * FROM post_promotions WHERE thread = ?", thread)), None)


def due_promotions(db: Database, at: datetime) -> list[Promotion]:
    return select(db, Promotion, "SELECT * FROM post_promotions WHERE due_at <= ?", to_text(at))


def opt_out(db: Database, author_id: str) -> None:
    db.execute("INSERT OR IGNORE INTO opt_outs VALUES (?)", [author_id])


def has_opted_out(db: Database, author_id: str | None) -> bool:
    return bool(db.execute("SELECT 1 FROM opt_outs WHERE author_id = ?", [author_id]).fetchone())
