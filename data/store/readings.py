"""A language model's readings, each under a hash of its request, and what they cost from day to day."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select, select_one
from rocm_triage.data.times import to_text

MIGRATIONS = {
    # Triggers in place of a foreign key, since `triage` also reads issues that are not stored.
    ("readings", "create_readings"): """
        CREATE TABLE readings (
            key TEXT PRIMARY KEY, ref TEXT NOT NULL COLLATE NOCASE, task TEXT NOT NULL, basis TEXT NOT NULL,
            model TEXT NOT NULL, offered TEXT NOT NULL, at TEXT NOT NULL, reply TEXT, tokens INTEGER NOT NULL,
            error TEXT, tries INTEGER NOT NULL, retry_at TEXT);
        CREATE INDEX readings_by_ref ON readings (ref);
        CREATE TRIGGER readings_go AFTER DELETE ON reports BEGIN DELETE FROM readings WHERE ref = old.ref; END;
        CREATE TRIGGER readings_move AFTER UPDATE OF ref ON reports
            BEGIN UPDATE readings SET ref = new.ref WHERE ref = old.ref; END;
        CREATE TABLE reader_days (
            day TEXT PRIMARY KEY, calls INTEGER NOT NULL, failed INTEGER NOT NULL, tokens INTEGER NOT NULL,
            last_error TEXT, last_error_at TEXT);
    """,
}


@dataclass(frozen=True)
class StoredReading:
    """With neither a reply nor an error, it was exported and waits for its result."""

    key: str
    ref: str
    task: str
    basis: str
    model: str
    offered: str  # JSON
    at: datetime
    reply: str | None = None  # JSON; untrusted, and checked afresh on each use
    tokens: int = 0
    error: str | None = None
    tries: int = 0
    retry_at: datetime | None = None  # None for an error that asking again would not cure


@dataclass(frozen=True)
class ReaderDay:
    day: date
    calls: int = 0
    failed: int = 0
    tokens: int = 0
    last_error: str | None = None
    last_error_at: datetime | None = None


def save_reading(db: Database, reading: StoredReading) -> None:
    insert(db, "readings", vars(reading), "REPLACE")


def load_reading(db: Database, key: str) -> StoredReading | None:
    return select_one(db, StoredReading, "SELECT * FROM readings WHERE key = ?", key)


def load_readings(db: Database, ref: str, task: str) -> list[StoredReading]:
    """The newest first."""
    return select(db, StoredReading, "SELECT * FROM readings WHERE ref = ? AND task = ? ORDER BY rowid DESC", ref, task)


def count_call(db: Database, at: datetime, tokens: int, error: str | None) -> None:
    db.execute(
        """INSERT INTO reader_days VALUES (:day, 1, :failed, :tokens, :error, :at) ON CONFLICT DO UPDATE SET
           calls = calls + 1, failed = failed + :failed, tokens = tokens + :tokens,
           last_error = coalesce(:error, last_error), last_error_at = coalesce(:at, last_error_at)""",
        {"day": str(at.date()), "failed": bool(error), "tokens": tokens, "error": error, "at": error and to_text(at)},
    )


def note_problem(db: Database, at: datetime, error: str) -> None:
    """One that kept a call from being made."""
    sql = """INSERT INTO reader_days VALUES (?1, 0, 0, 0, ?2, ?3)
             ON CONFLICT DO UPDATE SET last_error = ?2, last_error_at = ?3"""
    db.execute(sql, [str(at.date()), error, to_text(at)])


def load_day(db: Database, day: date) -> ReaderDay:
    return select_one(db, ReaderDay, "SELECT * FROM reader_days WHERE day = ?", str(day)) or ReaderDay(day)
