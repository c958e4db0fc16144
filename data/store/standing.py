"""What stands on an issue from one pass to the next: the bot's comment or why it has none, ticks in it, and mutes."""

from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select, select_one

MIGRATIONS = {
    ("standing", "create_standing"): """
        CREATE TABLE own_comments (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            comment_id INTEGER, body_hash TEXT);
        CREATE TABLE mutes (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            muted INTEGER NOT NULL, login TEXT NOT NULL, at TEXT NOT NULL, comment_id INTEGER);
    """,
    ("clicks", "create_clicks"): """
        CREATE TABLE clicks (
            comment_id INTEGER NOT NULL, round INTEGER NOT NULL, choice TEXT NOT NULL, sender TEXT NOT NULL,
            at TEXT NOT NULL, PRIMARY KEY (comment_id, round, choice, sender));
    """,
    # No foreign key: an issue that was skipped is often not stored.
    ("silences", "create_silences"): "CREATE TABLE silences (ref TEXT PRIMARY KEY COLLATE NOCASE, reason TEXT)",
}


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
    insert(db, "own_comments", {"ref": ref, **vars(written)}, "REPLACE")


def load_written(db: Database, ref: str) -> Written | None:
    return select_one(db, Written, "SELECT * FROM own_comments WHERE ref = ?", ref)


def save_mute(db: Database, ref: str, mute: Mute) -> None:
    insert(db, "mutes", {"ref": ref, **vars(mute)}, "REPLACE")


def load_mute(db: Database, ref: str) -> Mute | None:
    return select_one(db, Mute, "SELECT * FROM mutes WHERE ref = ?", ref)


@dataclass(frozen=True)
class Click:
    """A tick in the bot's comment. Only the event knows who made it, and the next edit erases it."""

    comment_id: int
    round: int
    choice: str
    sender: str
    at: datetime


def save_click(db: Database, click: Click) -> None:
    insert(db, "clicks", vars(click), "INSERT OR IGNORE")


def load_clicks(db: Database, comment_id: int) -> list[Click]:
    return select(db, Click, "SELECT * FROM clicks WHERE comment_id = ? ORDER BY at", comment_id)


def save_silence(db: Database, ref: str, reason: str | None) -> None:
    """Why the last look gave no comment. None says that the bot looked, and has one."""
    db.execute("REPLACE INTO silences VALUES (?, ?)", [ref, reason])


def load_silence(db: Database, ref: str) -> tuple[bool, str | None]:
    """Whether the bot has looked, and the reason."""
    row = db.execute("SELECT reason FROM silences WHERE ref = ?", [ref]).fetchone()
    return (True, row[0]) if row else (False, None)
