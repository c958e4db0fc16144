"""The labels and runs that people ask for at the desk, or with its twins on the command line."""

from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select

MIGRATIONS = {
    ("desk_orders", "create_desk_orders"): """
        CREATE TABLE label_choices (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            family TEXT NOT NULL, value TEXT NOT NULL COLLATE NOCASE, is_right INTEGER NOT NULL, who TEXT NOT NULL,
            at TEXT NOT NULL, is_applied INTEGER NOT NULL, id INTEGER PRIMARY KEY AUTOINCREMENT,
            UNIQUE (ref, family, value));
        CREATE TABLE run_orders (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            source TEXT NOT NULL UNIQUE, who TEXT NOT NULL, at TEXT NOT NULL, is_practice INTEGER NOT NULL,
            cancels INTEGER NOT NULL, gpu TEXT, rocm TEXT, bisect INTEGER NOT NULL, approve TEXT,
            workarounds INTEGER NOT NULL);
        CREATE INDEX run_orders_by_ref ON run_orders (ref);
    """,
}


@dataclass(frozen=True)
class LabelChoice:
    ref: str
    family: str
    value: str
    is_right: bool  # otherwise it is to come off
    who: str
    at: datetime
    is_applied: bool = False  # once, so that it never overrules what someone does on GitHub later
    id: int | None = None


@dataclass(frozen=True)
class RunOrder:
    """The twin of a `/repro` command, from someone whose role was checked when they gave it."""

    ref: str
    source: str  # as in `RunRequest`
    who: str
    at: datetime
    is_practice: bool  # given in draft mode, so it never starts a run
    cancels: bool = False
    gpu: str | None = None
    rocm: str | None = None
    bisect: bool = False
    approve: str | None = None  # the reproducer's hash
    workarounds: bool = False


def save_label_choice(db: Database, choice: LabelChoice, *, alone: bool) -> None:
    """`alone` forgets the earlier choices in its family."""
    if alone:
        db.execute("DELETE FROM label_choices WHERE ref = ? AND family = ?", [choice.ref, choice.family])
    insert(db, "label_choices", vars(choice), "REPLACE")


def load_label_choices(db: Database, ref: str) -> list[LabelChoice]:
    """Oldest first."""
    return select(db, LabelChoice, "SELECT * FROM label_choices WHERE ref = ? ORDER BY id", ref)


def note_applied(db: Database, choice: LabelChoice) -> None:
    db.execute("UPDATE label_choices SET is_applied = 1 WHERE id = ?", [choice.id])


def save_run_order(db: Database, order: RunOrder) -> None:
    insert(db, "run_orders", vars(order))


def load_run_orders(db: Database, ref: str) -> list[RunOrder]:
    """Oldest first."""
    return select(db, RunOrder, "SELECT * FROM run_orders WHERE ref = ? ORDER BY rowid", ref)
