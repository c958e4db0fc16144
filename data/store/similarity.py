"""What finding related issues needs to know of each issue, worked out once."""

import hashlib
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import NamedTuple

from sqlite_utils import Database, Migrations

from rocm_triage.data.store import transaction

migrations = Migrations("similarity")


@migrations()
def create_similarity(db: Database) -> None:
    # Threads are apart because they are large and only a few are read for each search.
    db.executescript("""
        CREATE TABLE similarity (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            version INTEGER NOT NULL, embedded_text TEXT NOT NULL, vector BLOB, opened REAL, closed REAL,
            words BLOB NOT NULL, title BLOB NOT NULL, hardware BLOB NOT NULL, signatures BLOB NOT NULL,
            comment_times BLOB NOT NULL, citations TEXT NOT NULL);
        CREATE INDEX similarity_current ON similarity (ref, version, vector IS NULL);
        CREATE TABLE similarity_threads (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            sizes BLOB NOT NULL, words BLOB NOT NULL);
    """)
    for table, change, row in [
        ("reports", "UPDATE", "new"),
        ("comments", "INSERT", "new"),
        ("comments", "DELETE", "old"),
    ]:
        db.execute(f"""CREATE TRIGGER similarity_after_{table}_{change.lower()} AFTER {change} ON {table}
                       BEGIN UPDATE similarity SET version = 0 WHERE ref = {row}.ref AND version; END""")


@migrations()
def number_changes(db: Database) -> None:
    # An issue has one row, for its last change, so that any process can ask what happened since it last looked.
    db.execute("""CREATE TABLE similarity_changes (
                      number INTEGER PRIMARY KEY AUTOINCREMENT, ref TEXT NOT NULL UNIQUE COLLATE NOCASE)""")
    for table, change, row in [
        ("reports", "INSERT", "new"),
        ("reports", "UPDATE", "old"),
        ("reports", "UPDATE", "new"),
        ("reports", "DELETE", "old"),
        ("comments", "INSERT", "new"),
        ("comments", "DELETE", "old"),
        ("similarity", "INSERT", "new"),
    ]:
        db.execute(f"""CREATE TRIGGER changes_after_{table}_{change.lower()}_{row} AFTER {change} ON {table} BEGIN
                           DELETE FROM similarity_changes WHERE ref = {row}.ref;
                           INSERT INTO similarity_changes (ref) VALUES ({row}.ref);
                       END""")


class Entry(NamedTuple):
    """The blobs are arrays, which `classifiers.related` packs and unpacks. Times are in days since 1970."""

    ref: str
    version: int  # of the code that made it; 0 once the issue has changed
    embedded_text: str  # its fingerprint
    vector: bytes | None
    opened: float | None
    closed: float | None
    words: bytes
    title: bytes
    hardware: bytes
    signatures: bytes
    comment_times: bytes
    citations: str  # JSON: the issues that its thread links, and when


class CommentWords(NamedTuple):
    sizes: bytes = b""  # the number of words of each comment; a size, like a word, takes four bytes
    words: bytes = b""

    def each(self) -> list[bytes]:
        ends = accumulate(memoryview(self.sizes).cast("I"), initial=0)
        return [self.words[4 * start : 4 * end] for start, end in pairwise(ends)]


def last_change(db: Database) -> int:
    return int(db.execute("SELECT coalesce(max(number), 0) FROM similarity_changes").fetchone()[0])


def changed_refs(db: Database, since: int) -> list[str]:
    """Deleted issues too, and a moved one under both refs."""
    return [ref for (ref,) in db.execute("SELECT ref FROM similarity_changes WHERE number > ?", [since])]


def _changed(since: int | None) -> str:
    return "TRUE" if since is None else f"ref IN (SELECT ref FROM similarity_changes WHERE number > {since:d})"


def stale_refs(db: Database, version: int, since: int | None = None, *, without_vector: bool = False) -> list[str]:
    """The issues with no current entry, and if asked those whose entry has no vector."""
    sql = f"""SELECT ref FROM reports WHERE {_changed(since)} AND NOT EXISTS (
                  SELECT 1 FROM similarity INDEXED BY similarity_current
                  WHERE ref = reports.ref AND version = ? AND (vector IS NULL) <= ?)"""
    return [ref for (ref,) in db.execute(sql, [version, not without_vector])]


def save_entries(db: Database, entries: Iterable[tuple[Entry, CommentWords]], read_after: int) -> set[str]:
    """Leaves out the issues that were changed or deleted after the change `read_after`. Gives the others' refs."""
    saved = set()
    with transaction(db):
        for entry, comments in entries:
            changed = db.execute(
                "SELECT 1 FROM similarity_changes WHERE ref = ? AND number > ?", [entry.ref, read_after]
            )
            if not changed.fetchone():
                db.execute(f"REPLACE INTO similarity VALUES ({', '.join('?' * len(entry))})", entry)
                db.execute("REPLACE INTO similarity_threads VALUES (?, ?, ?)", [entry.ref, *comments])
                saved.add(entry.ref)
    return saved


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def load_vector(db: Database, ref: str, embedded_text: str) -> bytes | None:
    sql = "SELECT vector FROM similarity WHERE ref = ? AND embedded_text = ?"
    row = db.execute(sql, [ref, fingerprint(embedded_text)]).fetchone()
    return row[0] if row else None


def load_entries(db: Database, since: int | None = None) -> list[Entry]:
    return list(map(Entry._make, db.execute(f"SELECT * FROM similarity WHERE {_changed(since)}")))


def load_comment_words(db: Database, ref: str) -> CommentWords:
    row = db.execute("SELECT sizes, words FROM similarity_threads WHERE ref = ?", [ref]).fetchone()
    return CommentWords(*row or ())
