"""What stands on an issue from one pass to the next: which comment is the bot's, and whether it is muted."""

from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database, Migrations

from rocm_triage.data.times import from_text, to_text

migrations = Migrations("standing")


@migrations()
def create_standing(db: Database) -> None:
    db.executescript("""
        CREATE TABLE own_comments (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            comment_id INTEGER, body_hash TEXT);
        CREATE TABLE mutes (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            muted INTEGER NOT NULL, login TEXT NOT NULL, at TEXT NOT NULL, comment_id INTEGER);
    """)


@dataclass(frozen=True)
class Written:
    """The bot's last write of its comment. It is noted before it is sent, with None for what the answer will tell."""

    comment_id: int | None
    body_hash: str | None


@dataclass(frozen=True)
class Mute:
    muted: bool
    login: str
    at: datetime
    comment_id: int | None


def save_written(db: Database, ref: str, written: Written) -> None:
    db.execute("REPLACE INTO own_comments VALUES (?, ?, ?)", [ref, written.comment_id, written.body_hash])


def load_written(db: Database, ref: str) -> Written | None:
    row = db.execute("SELECT comment_id, body_hash FROM own_comments WHERE ref = ?", [ref]).fetchone()
    return Written(*row) if row else None


def save_mute(db: Database, ref: str, mute: Mute) -> None:
    values = [ref, mute.muted, mute.login, to_text(mute.at), mute.comment_id]
    db.execute("REPLACE INTO mutes VALUES (?, ?, ?, ?, ?)", values)


def load_mute(db: Database, ref: str) -> Mute | None:
    row = db.execute("SELECT muted, login, at, comment_id FROM mutes WHERE ref = ?", [ref]).fetchone()
    return Mute(bool(row[0]), row[1], from_text(row[2]), row[3]) if row else None
