"""Incidents and their members. A post is tied to an issue, and goes wherever that issue goes."""

import hashlib
import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import count
from typing import Any

from sqlite_utils import Database

from rocm_triage.data.redaction import redact
from rocm_triage.data.times import from_text, now, optional_text, optional_time, to_text
from rocm_triage.data.types.incidents import Incident, IncidentKind, IncidentState, Member

QUIET_WHEN_CLOSED = timedelta(days=14)  # with no new member, after which it has ended
QUIET_WHEN_OPEN = timedelta(days=90)

_ISSUE = "TEXT COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE"
MIGRATIONS = {
    # An incident that is down to one member keeps it, so that its id comes back with the next.
    ("incidents", "create_incidents"): f"""
        CREATE TABLE incidents (
            id TEXT PRIMARY KEY COLLATE NOCASE, merged_into TEXT, state TEXT NOT NULL DEFAULT 'open', fixed_at TEXT,
            is_stale INTEGER NOT NULL DEFAULT 1);
        CREATE INDEX incidents_stale ON incidents (id) WHERE is_stale;
        CREATE TABLE incident_facts (
            id INTEGER PRIMARY KEY, ref {_ISSUE} NOT NULL UNIQUE, kind TEXT, seen_at TEXT NOT NULL,
            gpus TEXT NOT NULL, release TEXT, is_placed INTEGER NOT NULL, traits TEXT NOT NULL, vector BLOB);
        CREATE INDEX incident_facts_by_time ON incident_facts (seen_at);
        CREATE INDEX incident_facts_unplaced ON incident_facts (seen_at) WHERE NOT is_placed;
        CREATE TABLE incident_members (
            ref {_ISSUE} PRIMARY KEY, incident TEXT NOT NULL COLLATE NOCASE REFERENCES incidents (id),
            why TEXT NOT NULL, fault TEXT NOT NULL DEFAULT '',
            names_it INTEGER NOT NULL DEFAULT 0, leads INTEGER NOT NULL DEFAULT 0, pin TEXT);
        CREATE INDEX incident_members_by_incident ON incident_members (incident);
        CREATE TRIGGER incident_after_member_delete AFTER DELETE ON incident_members
            BEGIN UPDATE incidents SET is_stale = 1 WHERE id = old.incident; END;
        CREATE TABLE incident_splits (ref {_ISSUE} NOT NULL, other {_ISSUE} NOT NULL, PRIMARY KEY (ref, other));
        CREATE INDEX incident_splits_by_other ON incident_splits (other);
        CREATE TABLE incident_posts (
            post TEXT PRIMARY KEY REFERENCES posts (id) ON DELETE CASCADE, ref {_ISSUE}, why TEXT NOT NULL,
            gpus TEXT NOT NULL DEFAULT '[]', release TEXT);
        CREATE INDEX incident_posts_by_ref ON incident_posts (ref);
    """,
}

_MEMBERS = """
    SELECT incident, ref, coalesce(created_at, seen_at, :latest) AS seen_at, state = 'open' AS is_open, why,
           coalesce(gpus, '[]') AS gpus, release, title, fault, kind, names_it, leads
    FROM incident_members JOIN reports USING (ref) LEFT JOIN incident_facts USING (ref) WHERE {0}
    UNION ALL
    SELECT incident, 'x:' || post, created_at, 0, tie.why, gpus, release, '', '', NULL, -1, -1
    FROM incident_members JOIN incident_posts AS tie USING (ref) JOIN posts ON posts.id = post WHERE {0}"""
_LISTED = f"""
    SELECT incident FROM ({_MEMBERS.format("TRUE")}) GROUP BY incident
    HAVING count(*) > 1 AND max(seen_at) >= coalesce(:since, '')
       AND (:ended OR max(seen_at) >= iif(max(is_open), :open_since, :closed_since))
       AND coalesce(:kind = iif(total(kind = 'ci') > total(kind = 'complaint'), 'ci', 'complaint'), TRUE)"""


def load_incident(db: Database, incident_id: str) -> Incident | None:
    """Follows merges. None if there is none of that id, or it has fewer than two members left."""
    present = present_id(db, incident_id)
    return _load(db, present, latest_seen(db)) if present else None


def incident_of(db: Database, ref: str) -> Incident | None:
    """Of an issue, or of a post as `x:ID`."""
    found = incident_id_of(db, ref)
    return _load(db, found, latest_seen(db)) if found else None


def list_incidents(
    db: Database,
    *,
    ended: bool = False,
    kind: IncidentKind | None = None,
    since: datetime | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> list[Incident]:
    """The last seen first. `ended` adds those that have ended, and `since` asks for a member from then or later."""
    latest = latest_seen(db)
    sql = f"{_LISTED} ORDER BY max(seen_at) DESC, incident LIMIT :limit OFFSET :offset"
    page = {"limit": -1 if limit is None else limit, "offset": offset}
    ids = db.execute(sql, _filter(latest, ended, kind, since) | page).fetchall()
    return [incident for (each,) in ids if (incident := _load(db, each, latest))]


def count_incidents(db: Database, *, ended: bool = False, kind: IncidentKind | None = None) -> int:
    sql = f"SELECT count(*) FROM ({_LISTED})"
    return int(db.execute(sql, _filter(latest_seen(db), ended, kind, None)).fetchone()[0])


def latest_seen(db: Database) -> datetime:
    """What "ended" is judged at: the newest issue, so that an old export shows what was going on when it was made."""
    sql = "SELECT max(seen_at) FROM incident_facts WHERE seen_at <= ?"
    return optional_time(db.execute(sql, [to_text(now())]).fetchone()[0]) or now()


def save_state(db: Database, incident_id: str, state: IncidentState, fixed_at: datetime | None) -> None:
    """Not "ended", which is judged when it is read."""
    db.execute(
        "UPDATE incidents SET state = ?, fixed_at = ? WHERE id = ?", [state, optional_text(fixed_at), incident_id]
    )


def present_id(db: Database, incident_id: str) -> str | None:
    row = db.execute("SELECT coalesce(merged_into, id) FROM incidents WHERE id = ?", [incident_id]).fetchone()
    return row[0] if row else None


def incident_id_of(db: Database, ref: str) -> str | None:
    """Also where it is the only member."""
    sql = """SELECT incident FROM incident_members
             WHERE ref IN (:ref, (SELECT ref FROM incident_posts WHERE post = :post))"""
    row = db.execute(sql, {"ref": ref, "post": ref[2:] if ref.startswith("x:") else None}).fetchone()
    return row[0] if row else None


def issue_refs(db: Database, incident_id: str) -> list[str]:
    """Oldest first."""
    sql = "SELECT ref FROM incident_members JOIN reports USING (ref) WHERE incident = ? ORDER BY created_at, id"
    return [ref for (ref,) in db.execute(sql, [incident_id])]


def found_incident(db: Database, first_ref: str) -> str:
    """Its id comes from its first issue, so a store that is built again gives the same."""
    ids = (f"inc-{hashlib.sha256(f'{first_ref.lower()} {turn}'.encode()).hexdigest()[:6]}" for turn in count())
    free = next(each for each in ids if not present_id(db, each))
    db.execute("INSERT INTO incidents (id) VALUES (?)", [free])
    return free


def put_member(db: Database, ref: str, incident_id: str, why: str = "") -> None:
    """An issue that was in another incident moves, and keeps its reason unless it is given one."""
    mark_stale(db, [incident_id, incident_id_of(db, ref) or incident_id])
    db.execute(
        """INSERT INTO incident_members (ref, incident, why) VALUES (:ref, :incident, :why)
           ON CONFLICT DO UPDATE SET incident = :incident, why = iif(:why = '', why, :why),
               leads = leads AND incident = :incident, names_it = names_it AND incident = :incident""",
        {"ref": ref, "incident": incident_id, "why": why},
    )


def retire(db: Database, incident_id: str, successor: str) -> None:
    sql = "UPDATE incidents SET merged_into = :successor, is_stale = 0 WHERE :id IN (id, merged_into)"
    db.execute(sql, {"id": incident_id, "successor": successor})


def mark_stale(db: Database, ids: Sequence[str]) -> None:
    """Their title, lead and state are to be worked out again."""
    db.conn.executemany("UPDATE incidents SET is_stale = 1 WHERE id = ?", [(each,) for each in ids])


def _filter(latest: datetime, ended: bool, kind: str | None, since: datetime | None) -> dict[str, Any]:
    times = {"latest": latest, "open_since": latest - QUIET_WHEN_OPEN, "closed_since": latest - QUIET_WHEN_CLOSED}
    return {name: to_text(at) for name, at in times.items()} | {
        "ended": ended,
        "kind": kind,
        "since": optional_text(since),
    }


def _load(db: Database, incident_id: str, latest: datetime) -> Incident | None:
    sql = f"{_MEMBERS.format('incident = :id')} ORDER BY 3, 2"
    rows = list(db.query(sql, {"id": incident_id, "latest": to_text(latest)}))
    if len(rows) < 2:
        return None
    members = {row["ref"]: _member(row) for row in rows}
    state, fixed_at = db.execute("SELECT state, fixed_at FROM incidents WHERE id = ?", [incident_id]).fetchone()
    quiet = QUIET_WHEN_OPEN if any(row["is_open"] for row in rows) else QUIET_WHEN_CLOSED
    kinds = [row["kind"] for row in rows]
    return Incident(
        id=incident_id,
        title=members[max(rows, key=lambda row: row["names_it"])["ref"]].fault,
        kind="ci" if kinds.count("ci") > kinds.count("complaint") else "complaint",
        state="ended" if latest - from_text(rows[-1]["seen_at"]) > quiet else state,
        lead=max(rows, key=lambda row: row["leads"])["ref"],
        members=tuple(members.values()),
        fixed_at=optional_time(fixed_at),
    )


def _member(row: dict[str, Any]) -> Member:
    title = redact(row["title"])
    gpus, seen_at = tuple(json.loads(row["gpus"])), from_text(row["seen_at"])
    return Member(
        row["ref"], seen_at, bool(row["is_open"]), row["why"], gpus, row["release"], title, row["fault"] or title
    )
