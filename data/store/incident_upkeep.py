"""What the grouping reads and writes of incidents. What people decide is in incident_decisions.py."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.incidents import (
    found_incident,
    incident_id_of,
    issue_refs,
    put_member,
    retire,
)
from rocm_triage.data.store.posts import StoredPost
from rocm_triage.data.times import to_text
from rocm_triage.data.types.incidents import BY_A_PERSON


def companions(db: Database, ref: str) -> list[str]:
    """The issues of its incident, oldest first, or else itself alone."""
    return issue_refs(db, found) if (found := incident_id_of(db, ref)) else [ref]


def parted_from(db: Database, refs: Sequence[str]) -> set[str]:
    """The issues that a person has split from any of these."""
    sql = "SELECT other FROM incident_splits WHERE ref IN (SELECT value FROM json_each(?))"
    return {other for (other,) in db.execute(sql, [json.dumps(refs)])}


def is_pinned(db: Database, ref: str) -> bool:
    return bool(db.execute("SELECT 1 FROM incident_members WHERE ref = ? AND pin NOT NULL", [ref]).fetchone())


def join(db: Database, ref: str, other: str, why: str) -> None:
    """Each brings its incident along. The id that stays is one that a person has used, or else the larger's."""

    def standing(each: str) -> tuple[bool, bool, int]:
        refs = companions(db, each)
        return any(is_pinned(db, one) for one in refs), bool(incident_id_of(db, each)), len(refs)

    stays, moves = sorted([other, ref], key=standing, reverse=True)
    kept, retired = incident_id_of(db, stays) or found_incident(db, stays), incident_id_of(db, moves)
    put_member(db, stays, kept, "" if incident_id_of(db, stays) else why)
    for each in companions(db, moves):
        put_member(db, each, kept, "" if retired else why)
    if retired:
        retire(db, retired, kept)


def leave(db: Database, ref: str) -> None:
    db.execute("DELETE FROM incident_members WHERE ref = ? AND pin IS NULL", [ref])


def stale_ids(db: Database, limit: int) -> list[str]:
    return [each for (each,) in db.execute("SELECT id FROM incidents WHERE is_stale LIMIT ?", [limit])]


def chosen_lead(db: Database, incident_id: str) -> str | None:
    """By a person."""
    row = db.execute("SELECT ref FROM incident_members WHERE incident = ? AND leads = 2", [incident_id]).fetchone()
    return row[0] if row else None


def save_description(db: Database, incident_id: str, faults: Mapping[str, str], names_it: str, lead: str) -> None:
    db.conn.executemany(
        "UPDATE incident_members SET fault = ?, names_it = ?, leads = iif(leads = 2, 2, ?) WHERE ref = ?",
        [(fault, ref == names_it, ref == lead, ref) for ref, fault in faults.items()],
    )
    db.execute("UPDATE incidents SET is_stale = 0 WHERE id = ?", [incident_id])


def untied_threads(db: Database, retry_since: datetime) -> list[str]:
    """Threads on X with a post that is read and not yet looked at, or recent and still without an issue."""
    sql = """SELECT DISTINCT thread FROM posts LEFT JOIN incident_posts ON post = id
             WHERE facts NOT NULL AND (post IS NULL OR (ref IS NULL AND why = 'waiting' AND created_at >= ?))"""
    return [thread for (thread,) in db.execute(sql, [to_text(retry_since)])]


def untie_thread(db: Database, thread: str) -> None:
    """Its posts were read again, after an edit or a new one. What a person decided stays."""
    sql = "DELETE FROM incident_posts WHERE post IN (SELECT id FROM posts WHERE thread = ?) AND why != ?"
    db.execute(sql, [thread, BY_A_PERSON])


def tie_post(db: Database, post: StoredPost, ref: str | None, why: str, *, founds: bool = False) -> None:
    """With no issue, `why` is "waiting" if one may yet come. `founds`: the two are an incident by themselves."""
    gpus, release = (post.facts.gfx, post.facts.rocm) if post.facts else ((), None)
    db.execute(
        """INSERT INTO incident_posts VALUES (:post, :ref, :why, :gpus, :release)
           ON CONFLICT DO UPDATE SET ref = :ref, why = :why, gpus = :gpus, release = :release WHERE why != :person""",
        {"post": post.id, "ref": ref, "why": why, "gpus": json.dumps(gpus), "release": release, "person": BY_A_PERSON},
    )
    if ref and founds and not incident_id_of(db, ref):
        put_member(db, ref, found_incident(db, ref), why)
