"""The log of what the bot did, or in draft mode would have done, and why. It is never replayed."""

from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select
from rocm_triage.data.times import to_text

MIGRATIONS = {
    # No foreign key: the log also covers posts and weekly reports, and outlives a deleted issue.
    ("actions", "create_actions"): """
        CREATE TABLE actions (
            id INTEGER PRIMARY KEY, ref TEXT NOT NULL COLLATE NOCASE, kind TEXT NOT NULL, detail TEXT NOT NULL,
            reason TEXT NOT NULL, draft INTEGER NOT NULL, at TEXT NOT NULL);
        CREATE INDEX actions_by_ref ON actions (ref, kind);
        CREATE INDEX actions_by_kind ON actions (kind, at);
    """,
}


@dataclass(frozen=True)
class LoggedAction:
    ref: str
    kind: str
    detail: str
    reason: str
    draft: bool
    at: datetime


def log_action(db: Database, action: LoggedAction) -> bool:
    """False for a draft that only repeats the last one of its kind, which is left out."""
    if action.draft:
        sql = "SELECT detail, draft FROM actions WHERE ref = ? AND kind = ? ORDER BY id DESC LIMIT 1"
        if db.execute(sql, [action.ref, action.kind]).fetchone() == (action.detail, 1):
            return False
    insert(db, "actions", vars(action))
    return True


def logged_actions(db: Database, ref: str | None = None, limit: int = -1) -> list[LoggedAction]:
    """The newest `limit` entries, oldest first."""
    where, values = ("WHERE ref = ?", [ref]) if ref else ("", [])
    newest = select(db, LoggedAction, f"SELECT * FROM actions {where} ORDER BY id DESC LIMIT ?", *values, limit)
    return newest[::-1]


def count_delivered(db: Database, kind: str, since: datetime) -> int:
    sql = "SELECT count(*) FROM actions WHERE kind = ? AND at >= ? AND NOT draft"
    return int(db.execute(sql, [kind, to_text(since)]).fetchone()[0])
