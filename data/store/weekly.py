"""What the weekly report asks of all issues at once, and what it remembers of each."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.times import from_text, optional_time

MIGRATIONS = {
    # One row for each length of the thread, so that past weeks and this one do not evict each other.
    ("weekly", "create_issue_facts"): """
        CREATE TABLE issue_facts (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            comments INTEGER NOT NULL, digest TEXT NOT NULL, document TEXT NOT NULL, PRIMARY KEY (ref, comments));
    """,
    # Both tables hold only what can be read again.
    ("weekly", "create_thread_readings"): """
        DROP TABLE issue_facts;
        CREATE TABLE thread_readings (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            slot TEXT NOT NULL, digest TEXT NOT NULL, document TEXT NOT NULL, PRIMARY KEY (ref, slot));
    """,
}


@dataclass(frozen=True, slots=True)
class Outline:
    """An issue without its text."""

    ref: str
    repo: str | None
    created_at: datetime | None
    updated_at: datetime | None
    closed_at: datetime | None
    is_closed: bool
    has_comments: bool
    events: tuple[tuple[str, datetime], ...]  # closings and reopenings, oldest first


def outlines(db: Database) -> Iterator[Outline]:
    """By repository, then oldest first."""
    events = defaultdict(list)
    sql = "SELECT ref, kind, at FROM events WHERE kind IN ('closed', 'reopened') ORDER BY at, rowid"
    for ref, kind, at in db.execute(sql):
        events[ref].append((kind, from_text(at)))
    sql = """SELECT ref, repo, created_at, updated_at, closed_at, state = 'closed', ref IN (SELECT ref FROM comments)
             FROM reports ORDER BY repo, created_at, id"""
    for row in db.execute(sql):
        yield _outline(row, tuple(events.get(row[0], ())))


def outlines_around(db: Database, ref: str, each_way: int) -> list[Outline]:
    """The issue and its neighbours in its repository, oldest first, without their events."""
    side = """SELECT * FROM (
        SELECT ref, repo, created_at, updated_at, closed_at, state = 'closed',
               EXISTS (SELECT 1 FROM comments WHERE comments.ref = reports.ref), id
        FROM reports WHERE repo IS :repo AND {} ORDER BY created_at {order}, id {order} LIMIT :most)"""
    own = db.execute("SELECT repo, created_at, id FROM reports WHERE ref = ?", [ref]).fetchone()
    if not own:
        return []
    place = "(created_at, id) {} (:at, :id)" if own[1] else "created_at IS NULL AND id {} :id"
    sql = f"""{side.format(place.format("<"), order="DESC")}
              UNION ALL {side.format(place.format(">="), order="ASC")} ORDER BY created_at, id"""
    rows = db.execute(sql, {"repo": own[0], "at": own[1], "id": own[2], "most": each_way})
    return [_outline(row[:-1], ()) for row in rows]


def _outline(row: Sequence[Any], events: tuple[tuple[str, datetime], ...]) -> Outline:
    ref, repo, *times, is_closed, has_comments = row
    created_at, updated_at, closed_at = map(optional_time, times)
    return Outline(ref, repo, created_at, updated_at, closed_at, bool(is_closed), bool(has_comments), events)


def stored_repositories(db: Database) -> list[str]:
    return [repo for (repo,) in db.execute("SELECT DISTINCT repo FROM reports WHERE repo NOT NULL")]


def refs_ever_labelled(db: Database, label: str) -> list[str]:
    sql = """SELECT ref FROM reports, json_each(labels) WHERE value = :label COLLATE NOCASE
             UNION SELECT ref FROM events WHERE label = :label COLLATE NOCASE"""
    return [ref for (ref,) in db.execute(sql, {"label": label})]


def promoted_refs(db: Database) -> set[str]:
    """Issues made from posts on X."""
    return {ref for (ref,) in db.execute("SELECT issue FROM post_promotions WHERE issue NOT NULL")}


def promoted_posts(db: Database) -> set[str]:
    """As `x:ID`, with the rest of their threads."""
    sql = "SELECT id FROM posts WHERE thread IN (SELECT thread FROM post_promotions WHERE issue NOT NULL)"
    return {f"x:{post}" for (post,) in db.execute(sql)}


def load_reading(db: Database, key: tuple[str, str, str]) -> bytes | None:
    """The key is a ref, a slot and a digest of all that the reading depends on."""
    row = db.execute("SELECT document FROM thread_readings WHERE (ref, slot, digest) = (?, ?, ?)", key).fetchone()
    return row[0].encode() if row else None


def save_readings(db: Database, documents: Mapping[tuple[str, str, str], bytes]) -> None:
    # The issue may have been deleted since it was read.
    sql = "REPLACE INTO thread_readings SELECT ref, ?, ?, ? FROM reports WHERE ref = ?"
    with transaction(db):
        for (ref, slot, digest), document in documents.items():
            db.execute(sql, [slot, digest, document.decode(), ref])
