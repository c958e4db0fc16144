"""The replies that people wrote or approved. One may repeat its post's words, so it goes when the post's text does."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlite_utils import Database

from rocm_triage.data.store.deeds import Deed
from rocm_triage.data.store.rows import insert, select, select_one

# An approval in draft mode is only "tried": a server in another mode may share the store, and must not send it.
Stage = Literal["edited", "approved", "tried", "composing"]

MIGRATIONS = {
    ("post_edits", "create_post_edits"): """
        CREATE TABLE post_edits (
            thread TEXT PRIMARY KEY, post_id TEXT NOT NULL, text TEXT NOT NULL, kind TEXT NOT NULL,
            who TEXT NOT NULL, at TEXT NOT NULL, stage TEXT NOT NULL, version TEXT NOT NULL);
    """,
}


@dataclass(frozen=True)
class Edit:
    thread: str
    post_id: str
    text: str  # may be empty while it is in X's composer
    kind: str  # of the draft that it replaces
    who: str
    at: datetime
    stage: Stage
    version: str  # of the thread that they saw


def save_edit(db: Database, edit: Edit) -> None:
    insert(db, "post_edits", vars(edit), "REPLACE")


def load_edit(db: Database, thread: str) -> Edit | None:
    return select_one(db, Edit, "SELECT * FROM post_edits WHERE thread = ?", thread)


def approved_edits(db: Database) -> list[Edit]:
    return select(db, Edit, "SELECT * FROM post_edits WHERE stage IN ('approved', 'tried')")


def back_to_edited(db: Database, thread: str) -> None:
    db.execute("UPDATE post_edits SET stage = 'edited' WHERE thread = ?", [thread])


def delete_edit(db: Database, thread: str) -> None:
    db.execute("DELETE FROM post_edits WHERE thread = ?", [thread])


def deeds_on(db: Database, refs: Sequence[str]) -> list[Deed]:
    """Newest first. A deed's own `ref` is for issues, so one about a post ends with the post's."""
    sql = """SELECT * FROM deeds WHERE ref IS NULL AND substr(did, instr(did, ' x:') + 1) IN (
                 SELECT value FROM json_each(?)) ORDER BY rowid DESC"""
    return select(db, Deed, sql, json.dumps(refs))
