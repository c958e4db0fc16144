"""Incidents as one person may see them, a page at a time. A hidden issue moves no incident up, into or out of a list.

The query walks members from the newest back, and stops when the page is full. It reads only a narrow copy of each
member, which a trigger renews whenever its incident has been described.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from sqlite_utils import Database

from rocm_triage.data.store.incidents import QUIET_WHEN_CLOSED, QUIET_WHEN_OPEN, latest_seen, load_incident
from rocm_triage.data.store.sight import EVERYTHING, Sight
from rocm_triage.data.times import to_text
from rocm_triage.data.types.incidents import Incident, IncidentState

Shelf = Literal["current", "regressed", "fixed", "all"]  # "fixed" are those whose fix left issues open

_COPY = """
    REPLACE INTO listed_members
    SELECT ref, incident, seen_at, state = 'open', leads, kind, gpus,
           lower(incident || ' ' || ref || ' ' || fault || ' ' || title)
    FROM incident_members JOIN reports USING (ref) JOIN incident_facts USING (ref)"""
MIGRATIONS = {
    ("listed_incidents", "create_listed_members"): f"""
        CREATE TABLE listed_members (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            incident TEXT NOT NULL COLLATE NOCASE, seen_at TEXT NOT NULL, is_open INTEGER NOT NULL,
            leads INTEGER NOT NULL, kind TEXT, gpus TEXT NOT NULL, words TEXT NOT NULL);
        CREATE INDEX listed_members_by_incident ON listed_members (incident);
        CREATE INDEX listed_members_by_time ON listed_members (seen_at, incident);
        CREATE INDEX listed_members_open ON listed_members (incident, ref) WHERE is_open;
        CREATE TRIGGER listed_after_incidents_update AFTER UPDATE OF is_stale ON incidents WHEN NOT new.is_stale
            BEGIN DELETE FROM listed_members WHERE incident = new.id; {_COPY} WHERE incident = new.id; END;
        {_COPY};
    """,
}


@dataclass(frozen=True)
class View:
    """An incident is shown if it has a member in `own`, and then with all its members in `named`."""

    own: Sight = EVERYTHING
    named: Sight = EVERYTHING


@dataclass(frozen=True)
class Filters:
    shelf: Shelf = "current"
    words: str = ""  # all in one member's title, error or ref, or the incident's id
    kind: str = ""
    gpu: str = ""
    repo: str = ""


def member_repos(db: Database) -> list[str]:
    """In lower case. It leaps from each repository's first ref to the next one's."""
    sql = """WITH RECURSIVE firsts (ref) AS (
                 SELECT min(ref) FROM incident_members UNION ALL
                 SELECT (SELECT min(ref) FROM incident_members
                         WHERE ref > substr(firsts.ref, 1, instr(firsts.ref || '#', '#') - 1) || '$')
                 FROM firsts WHERE ref NOT NULL)
             SELECT ref FROM firsts WHERE ref NOT NULL"""
    return [ref.partition("#")[0].lower() for (ref,) in db.execute(sql)]


def view_of(db: Database, own: Sight, may_name: Callable[[str], bool]) -> View:
    if own.repos is None:
        return View()
    return View(own, Sight(frozenset(filter(may_name, member_repos(db))), own.posts))


def load_in_view(db: Database, incident_id: str, view: View, latest: datetime | None = None) -> Incident | None:
    """Its state is judged from what is left."""
    if not (whole := load_incident(db, incident_id)):
        return None
    members = tuple(each for each in whole.members if view.named.posts or not each.is_post)
    incident = replace(whole, members=members).only(view.named.__contains__)
    if not incident or not any(each.ref in view.own for each in incident.issues):
        return None
    [(stored,)] = db.execute("SELECT state FROM incidents WHERE id = ?", [incident.id])
    return replace(incident, state=_state(incident, stored, latest or latest_seen(db)))


def list_in_view(db: Database, view: View, filters: Filters, limit: int, offset: int) -> list[Incident]:
    """The last seen first."""
    latest, words = latest_seen(db), filters.words.split()[:10]
    named, posts = view.named.sql("m.ref"), int(view.named.posts)
    members = "listed_members AS m"
    tied_posts = f"incident_posts AS t JOIN {members} USING (ref) JOIN posts AS p ON p.id = t.post"

    def has(condition: str) -> str:
        return f"EXISTS (SELECT 1 FROM {members} WHERE m.incident = last.incident AND {named} AND {condition})"

    def among(condition: str) -> str:
        """The same, worked out once for all incidents: quicker for a condition that few of them meet."""
        return f"+last.incident IN (SELECT m.incident FROM {members} WHERE {condition} AND {named})"

    def has_post(condition: str) -> str:
        return f"({posts} AND EXISTS (SELECT 1 FROM {tied_posts} WHERE m.incident = last.incident AND {condition}))"

    of_incident = "(SELECT {} FROM incidents WHERE id = m.incident)".format
    is_left_open = f"m.is_open AND {of_incident('fixed_at')} NOT NULL"
    is_back = f"m.is_open AND m.seen_at > {of_incident('fixed_at')} AND {of_incident('state')} = 'regressed'"
    is_going_on = f"last.at >= :open_since AND (last.at >= :closed_since OR {has('m.is_open')})"
    is_ci = f"(SELECT total(kind = 'ci') > total(kind = 'complaint') FROM {members} WHERE m.incident = last.incident)"
    conditions = [
        among(" AND ".join(f"instr(m.words, lower(:word{at}))" for at in range(len(words)))) if words else "1",
        among("instr(m.gpus, json_quote(:gpu))") if filters.gpu else "1",
        among("m.ref > :repo || '#' AND m.ref < :repo || '$'") if filters.repo else "1",
        {
            "current": is_going_on,
            "regressed": f"{among(is_back)} AND {has('m.leads')} AND {is_going_on}",
            "fixed": f"{among(is_left_open)} AND {has('m.leads')} AND NOT {has(is_back)}",
            "all": "1",
        }[filters.shelf],
        f"{is_ci} = (:kind = 'ci')" if filters.kind else "1",
        "NOT " + has("(m.seen_at, m.ref) > (last.at, last.name)"),
        "NOT " + has_post("(p.created_at, 'x:' || p.id) > (last.at, last.name)"),
        f"({has('m.ref != last.name')} OR {has_post('1')})",
        has(view.own.sql("m.ref")),
    ]
    where = " AND ".join(conditions)
    sql = f"""
        SELECT at, incident FROM (SELECT seen_at AS at, ref AS name, incident FROM {members}) AS last
        WHERE {where} AND {view.named.sql("name")} UNION ALL
        SELECT at, incident FROM (
            SELECT p.created_at AS at, 'x:' || p.id AS name, incident FROM {tied_posts} WHERE {posts}) AS last
        WHERE {where} ORDER BY at DESC LIMIT :limit OFFSET :offset"""
    values = {f"word{at}": word for at, word in enumerate(words)} | vars(filters) | {"limit": limit, "offset": offset}
    values |= {"open_since": to_text(latest - QUIET_WHEN_OPEN), "closed_since": to_text(latest - QUIET_WHEN_CLOSED)}
    found = (load_in_view(db, each, view, latest) for _, each in db.execute(sql, values).fetchall())
    return list(filter(None, found))


def _state(incident: Incident, stored: IncidentState, latest: datetime) -> IncidentState:
    still_open = [each for each in incident.issues if each.is_open]
    if latest - incident.last_seen > (QUIET_WHEN_OPEN if still_open else QUIET_WHEN_CLOSED):
        return "ended"
    if not (fixed_at := incident.fixed_at):
        return "open"
    return stored if any(each.seen_at > fixed_at for each in still_open) else "fixed"
