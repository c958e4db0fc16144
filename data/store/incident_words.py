"""What people said of pairs of issues, and when; and which commands in comments have been taken in."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.times import to_text

_ISSUE = "TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE"
MIGRATIONS = {
    ("incident_words", "create_incident_words"): f"""
        CREATE TABLE incident_words (
            ref {_ISSUE}, other {_ISSUE}, is_same INTEGER NOT NULL, at TEXT NOT NULL, PRIMARY KEY (ref, other));
        CREATE INDEX incident_words_by_other ON incident_words (other);
        CREATE TABLE incident_commands (
            ref {_ISSUE}, command TEXT NOT NULL, is_obeyed INTEGER NOT NULL, PRIMARY KEY (ref, command));
    """,
}


def save_words(db: Database, pairs: Iterable[tuple[str, str]], at: datetime, *, is_same: bool) -> None:
    rows = [(*each, is_same, to_text(at)) for pair in pairs for each in (pair, pair[::-1])]
    db.conn.executemany("REPLACE INTO incident_words VALUES (?, ?, ?, ?)", rows)


def was_said_since(db: Database, refs: Sequence[str], others: Sequence[str], at: datetime, *, is_same: bool) -> bool:
    """Of any of `refs` and any of `others`."""
    sql = """SELECT 1 FROM incident_words WHERE ref IN (SELECT value FROM json_each(?))
             AND other IN (SELECT value FROM json_each(?)) AND at > ? AND is_same = ?"""
    return bool(db.execute(sql, [json.dumps(refs), json.dumps(others), to_text(at), is_same]).fetchone())


def were_put_together(db: Database, ref: str, other: str) -> bool:
    """By people alone, if through further issues. An issue that a merge only brought along was not judged."""
    sql = """WITH RECURSIVE same (ref) AS (
                 SELECT ? UNION SELECT other FROM incident_words JOIN same USING (ref) WHERE is_same)
             SELECT 1 FROM same WHERE ref = ? COLLATE NOCASE"""
    return bool(db.execute(sql, [ref, other]).fetchone())


def taken_commands(db: Database, ref: str) -> dict[str, bool]:
    """Each with whether it was obeyed."""
    rows = db.execute("SELECT command, is_obeyed FROM incident_commands WHERE ref = ?", [ref])
    return {command: bool(is_obeyed) for command, is_obeyed in rows}


def note_taken(db: Database, ref: str, command: str, *, is_obeyed: bool) -> None:
    db.execute("INSERT OR IGNORE INTO incident_commands VALUES (?, ?, ?)", [ref, command, is_obeyed])
