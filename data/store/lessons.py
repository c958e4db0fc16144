"""Known failures that were taught from a thread. An issue has at most one, and one draft beside it."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.store.rows import insert, select, select_one
from rocm_triage.data.tables.catalogue import KnownFailure

ID_PREFIX = "taught-"

MIGRATIONS = {
    ("lessons", "create_lessons"): """
        CREATE TABLE lessons (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            id TEXT NOT NULL, entry TEXT NOT NULL, source TEXT NOT NULL, state TEXT NOT NULL, login TEXT NOT NULL,
            at TEXT NOT NULL, command_id INTEGER NOT NULL);
        CREATE UNIQUE INDEX lessons_by_ref ON lessons (ref, state = 'draft');
    """,
}


@dataclass(frozen=True)
class Lesson:
    ref: str
    id: str
    entry: str  # a KnownFailure as JSON
    source: str  # the hash of the comment that it quotes
    state: Literal["draft", "on", "off"]
    login: str  # who last changed its state
    at: datetime
    command_id: int = 0  # the last comment whose command was obeyed

    @property
    def failure(self) -> KnownFailure:
        return KnownFailure.model_validate_json(self.entry)

    @property
    def code(self) -> str:
        """Names exactly what it matches and says, so that nobody switches on what they have not seen."""
        said = self.failure.model_dump_json(exclude={"checked"}, exclude_defaults=True)
        return hashlib.sha256(said.encode()).hexdigest()[:12]


def source_hash(text: str, author: str = "") -> str:
    """A comment goes with its author, so that a stranger's copy cannot stand in for it."""
    return hashlib.sha256(f"{author.lower()}\n{text}".encode(errors="replace")).hexdigest()[:16]


def save_lesson(db: Database, lesson: Lesson) -> None:
    with transaction(db):
        if lesson.state == "on":
            db.execute("DELETE FROM lessons WHERE ref = ?", [lesson.ref])  # the draft too
        insert(db, "lessons", vars(lesson), "REPLACE")


def load_lesson(db: Database, ref: str, *, draft: bool = False) -> Lesson | None:
    return select_one(db, Lesson, "SELECT * FROM lessons WHERE ref = ? AND (state = 'draft') = ?", ref, draft)


def taught_lessons(db: Database) -> list[Lesson]:
    """On or off, the newest first."""
    return select(db, Lesson, "SELECT * FROM lessons WHERE state != 'draft' ORDER BY at DESC, id")


def source_stands(db: Database, lesson: Lesson) -> bool:
    """False once the comment that it quotes was edited or deleted."""
    comments = db.execute("SELECT body, author FROM comments WHERE ref = ?", [lesson.ref]).fetchall()
    return any(source_hash(*each) == lesson.source for each in comments)


def refs_holding(db: Database, word: str) -> list[str]:
    """The issues with this ASCII text somewhere in their thread or attachments, the newest first."""
    sql = """SELECT ref FROM reports WHERE instr(lower(title), :word) OR instr(lower(body), :word)
                 OR ref IN (SELECT ref FROM comments WHERE instr(lower(body), :word))
                 OR ref IN (SELECT ref FROM attachments WHERE instr(lower(text), :word))
             ORDER BY created_at DESC, id DESC"""
    return [ref for (ref,) in db.execute(sql, {"word": word.lower()})]
