"""Where a person overruled the bot: input to the next training, and to the weekly report's trust section."""

from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.rows import select
from rocm_triage.data.times import to_text

MIGRATIONS = {
    ("corrections", "create_corrections"): """
        CREATE TABLE corrections (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            field TEXT NOT NULL, wrong TEXT, right TEXT, author TEXT NOT NULL, at TEXT NOT NULL,
            PRIMARY KEY (ref, field));
    """,
}


@dataclass(frozen=True)
class Correction:
    ref: str
    field: str  # outcome, internal, or a family of labels: kind, area, symptom, or another such as gfx
    wrong: str | None  # what the bot said, if known
    right: str | None  # None when a label was only removed; a duplicate outcome may read "duplicate owner/repo#1"
    author: str
    at: datetime

    @property
    def is_of_label(self) -> bool:
        return self.field not in {"outcome", "internal"}


def save_correction(db: Database, correction: Correction) -> None:
    """The newest correction of a field stands."""
    db.execute(
        """INSERT INTO corrections VALUES (:ref, :field, :wrong, :right, :author, :at) ON CONFLICT DO UPDATE
           SET wrong = :wrong, right = :right, author = :author, at = :at WHERE :at >= at""",
        vars(correction) | {"at": to_text(correction.at)},
    )


def load_corrections(db: Database, field: str | None = None, ref: str | None = None) -> list[Correction]:
    sql = "SELECT * FROM corrections WHERE field = coalesce(?, field) AND ref = coalesce(?, ref) ORDER BY at, ref"
    return select(db, Correction, sql, field, ref)
