"""How the bot is doing: the server's last word on itself, and the parts of the queue and the logs within a sight."""

from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.actions import LoggedAction
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.store.deeds import Deed
from rocm_triage.data.store.pending import SET_ASIDE_AFTER, Pending
from rocm_triage.data.store.rows import adapter, select
from rocm_triage.data.store.sight import Sight
from rocm_triage.data.times import from_text


@dataclass(frozen=True)
class Pulse:
    at: datetime
    status: str  # as /healthz words it, or "stopped"
    errors: dict[str, str]  # of each part that is failing
    paused_until: datetime | None = None


def save_pulse(db: Database, pulse: Pulse) -> None:
    save_cursor(db, "pulse", adapter(Pulse).dump_python(pulse, mode="json"))


def load_pulse(db: Database) -> Pulse | None:
    """None if no server has run on this store."""
    return adapter(Pulse).validate_python(stored) if (stored := load_cursor(db, "pulse")) else None


def queue_size(db: Database, sight: Sight) -> tuple[int, int]:
    """How many wait, and how many are set aside."""
    sql = f"SELECT count(*), total(attempts >= {SET_ASIDE_AFTER}) FROM pending WHERE {sight.sql()}"
    count, set_aside = db.execute(sql).fetchone()
    return count - int(set_aside), int(set_aside)


def queued(db: Database, sight: Sight, limit: int, offset: int = 0) -> list[Pending]:
    """Those that failed most often first, then in their turn."""
    sql = f"SELECT * FROM pending WHERE {sight.sql()} ORDER BY attempts DESC, due_at, ref LIMIT ? OFFSET ?"
    return select(db, Pending, sql, limit, offset)


def latest_deeds(db: Database, sight: Sight, limit: int, offset: int = 0) -> list[Deed]:
    is_seen = f"CASE WHEN ref NOT NULL THEN {sight.sql()} ELSE {int(sight.posts)} OR NOT instr(did, ' x:') END"
    sql = f"SELECT * FROM deeds WHERE {is_seen} ORDER BY rowid DESC LIMIT ? OFFSET ?"
    return select(db, Deed, sql, limit, offset)


def latest_actions(db: Database, sight: Sight, limit: int, offset: int = 0) -> list[LoggedAction]:
    sql = f"SELECT * FROM actions WHERE {sight.sql()} ORDER BY id DESC LIMIT ? OFFSET ?"
    return select(db, LoggedAction, sql, limit, offset)


def opening_span(db: Database, sight: Sight) -> tuple[datetime, datetime] | None:
    """When the first and the last issue were opened. It steps from one repository to the next in their index."""
    sql = f"""
        WITH RECURSIVE names (name) AS (
            SELECT min(repo) FROM reports
            UNION ALL SELECT (SELECT min(repo) FROM reports WHERE repo > name) FROM names WHERE name NOT NULL)
        SELECT min((SELECT min(created_at) FROM reports WHERE repo IS name)),
               max((SELECT max(created_at) FROM reports WHERE repo IS name))
        FROM names WHERE {sight.sql("name")}"""
    first, last = db.execute(sql).fetchone()
    return (from_text(first), from_text(last)) if first else None
