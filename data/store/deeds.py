"""Who did what, at the desk or with its twin on the command line."""

import getpass
from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select

MIGRATIONS = {
    ("deeds", "create_deeds"): """
        CREATE TABLE deeds (
            at TEXT NOT NULL, who TEXT NOT NULL, did TEXT NOT NULL,
            ref TEXT COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE);
        CREATE INDEX deeds_by_ref ON deeds (ref);
    """,
}


@dataclass(frozen=True)
class Deed:
    at: datetime
    who: str
    did: str  # such as "approved the draft". It quotes nobody and names no issue, since `ref` decides who may see it
    ref: str | None = None


def operator_name() -> str:
    """Who acts at the command line, or holds the desk's secret link."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "operator"


def save_deed(db: Database, deed: Deed) -> None:
    insert(db, "deeds", vars(deed))


def load_deeds(db: Database, ref: str) -> list[Deed]:
    """Newest first."""
    return select(db, Deed, "SELECT * FROM deeds WHERE ref = ? ORDER BY rowid DESC", ref)
