"""What finding related issues needs to know of each issue, worked out once."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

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


@dataclass(frozen=True)
class Entry:
    """The blobs are arrays, which `classifiers.related` packs and unpacks. Times are in days since 1970."""

    ref: str
    version: int  # of the code that made it; 0 once the issue has changed
    embedded_text: str  # a hash of it
    vector: bytes | None
    opened: float | None
    closed: float | None
    words: bytes
    title: bytes
    hardware: bytes
    signatures: bytes
    comment_times: bytes
    citations: str  # JSON: the issues that its thread links, and when
    thread_sizes: bytes  # the number of words of each comment
    thread_words: bytes


def stale_refs(db: Database, version: int, *, without_vector: bool = False) -> list[str]:
    """The issues with no current entry, and if asked those whose entry has no vector."""
    sql = """SELECT ref FROM reports WHERE NOT EXISTS (
                 SELECT 1 FROM similarity INDEXED BY similarity_current
                 WHERE ref = reports.ref AND version = ? AND (vector IS NULL) <= ?)"""
    return [ref for (ref,) in db.execute(sql, [version, not without_vector])]


def save_entries(db: Database, entries: Iterable[Entry]) -> None:
    with transaction(db):
        for entry in entries:
            row = asdict(entry)
            # An issue may have been deleted since it was read.
            if db.execute("SELECT 1 FROM reports WHERE ref = :ref", row).fetchone():
                db.execute(
                    """REPLACE INTO similarity VALUES (:ref, :version, :embedded_text, :vector, :opened, :closed,
                       :words, :title, :hardware, :signatures, :comment_times, :citations)""",
                    row,
                )
                db.execute("REPLACE INTO similarity_threads VALUES (:ref, :thread_sizes, :thread_words)", row)


def load_vector(db: Database, ref: str, embedded_text: str) -> bytes | None:
    sql = "SELECT vector FROM similarity WHERE ref = ? AND embedded_text = ?"
    row = db.execute(sql, [ref, embedded_text]).fetchone()
    return row[0] if row else None


def load_columns(db: Database) -> dict[str, tuple[Any, ...]]:
    """All entries, column by column; empty if there are none."""
    cursor = db.execute("""SELECT ref, vector, opened, closed, words, title, hardware, signatures, comment_times,
                           citations FROM similarity""")
    return dict(zip([column[0] for column in cursor.description], zip(*cursor, strict=True), strict=False))


def load_thread(db: Database, ref: str) -> tuple[bytes, bytes]:
    row = db.execute("SELECT sizes, words FROM similarity_threads WHERE ref = ?", [ref]).fetchone()
    return (row[0], row[1]) if row else (b"", b"")
