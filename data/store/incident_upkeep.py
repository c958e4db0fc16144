"""What the grouping reads and writes of incidents. What people decide is in incident_decisions.py."""

import json
from collections.abc import Mapping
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

_ENDS = 25


def companions(db: Database, ref: str) -> list[str]:
    """The issues of its incident, oldest first, or else itself alone."""
    return issue_refs(db, found) if (found := incident_id_of(db, ref)) else [ref]


def some_companions(db: Database, ref: str) -> list[str]:
    """The same, but of a large incident only the first to join and the last, so that it costs no more."""
    return _ends(db, found) if (found := incident_id_of(db, ref)) else [ref]


def parted_from(db: Database, ref: str) -> set[str]:
    """The issues that a person has split from it."""
    return {other for (other,) in db.execute("SELECT other FROM incident_splits WHERE ref = ?", [ref])}


def barred_for(db: Database, ref: str) -> set[str]:
    """The issues that a person has split from it or from its companions, each with some of their own."""
    sql = """SELECT DISTINCT other FROM incident_splits LEFT JOIN incident_members USING (ref)
             WHERE ref = ? OR incident = ?"""
    parted = [other for (other,) in db.execute(sql, [ref, incident_id_of(db, ref)])]
    incidents = filter(None, {incident_id_of(db, other) for other in parted})
    return {*parted, *(each for incident_id in incidents for each in _ends(db, incident_id))}


def refs_to_describe(db: Database, incident_id: str) -> list[str]:
    """Oldest first. Of a large incident: its ends, those that changed, and those on which its lead and state rest."""
    sql = """WITH members AS MATERIALIZED (
                 SELECT ref, created_at, reports.id, state = 'open' AS is_open,
                        json_extract(ending, '$.fixed_at') AS fixed_at,
                        leads OR names_it OR ending IS NULL OR fault = '' AS is_due
                 FROM incident_members JOIN reports USING (ref) JOIN incident_facts USING (ref) WHERE incident = :id)
             SELECT ref FROM (
                 SELECT *, row_number() OVER (alike ORDER BY created_at, id) AS place, count(*) OVER alike AS size,
                        fixed_at = max(fixed_at) OVER () AS is_last_fix
                 FROM members WINDOW alike AS (PARTITION BY is_open, fixed_at IS NULL))
             WHERE is_due OR is_last_fix OR place <= :ends OR place > size - :ends ORDER BY created_at, id"""
    return [ref for (ref,) in db.execute(sql, {"id": incident_id, "ends": _ENDS})]


def _ends(db: Database, incident_id: str) -> list[str]:
    members = "SELECT ref FROM incident_members WHERE incident = :id ORDER BY rowid"
    sql = f"""SELECT ref FROM reports
              WHERE ref IN (SELECT * FROM ({members} LIMIT :ends) UNION SELECT * FROM ({members} DESC LIMIT :ends))
              ORDER BY created_at, id"""
    return [ref for (ref,) in db.execute(sql, {"id": incident_id, "ends": _ENDS})]


def join(db: Database, ref: str, other: str, why: str) -> None:
    """Each brings its incident along. The id that stays is one that a person has used, or else the larger's."""

    def standing(each: str) -> tuple[int, int]:
        sql = "SELECT count(pin) > 0, count(*) FROM incident_members WHERE incident = ?"
        [(is_pinned, size)] = db.execute(sql, [incident_id_of(db, each)])
        return is_pinned, size

    members = [each for each in (other, ref) if incident_id_of(db, each)]
    stays = max(members, key=standing) if len(members) == 2 else next(iter(members), other)
    moves = ref if stays == other else other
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
