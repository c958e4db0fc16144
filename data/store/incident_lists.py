"""Incidents as one person may see them, a page at a time. A hidden issue moves no incident up, into or out of a list.

The query walks members from the newest back, and stops when the page is full.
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


def load_in_view(db: Database, incident_id: str, view: View) -> Incident | None:
    """Its state is judged from what is left."""
    if not (whole := load_incident(db, incident_id)):
        return None
    members = tuple(each for each in whole.members if view.named.posts or not each.is_post)
    incident = replace(whole, members=members).only(view.named.__contains__)
    if not incident or not any(each.ref in view.own for each in incident.issues):
        return None
    [(stored,)] = db.execute("SELECT state FROM incidents WHERE id = ?", [incident.id])
    return replace(incident, state=_state(incident, stored, latest_seen(db)))


def list_in_view(db: Database, view: View, filters: Filters, limit: int, offset: int) -> list[Incident]:
    """The last seen first."""
    latest, words = latest_seen(db), filters.words.lower().split()[:10]
    named, posts = view.named.sql("m.ref"), int(view.named.posts)
    ours = "incident_members AS m JOIN incident_facts AS f USING (ref)"
    our_posts = "incident_members AS m JOIN incident_posts AS t USING (ref) JOIN posts AS p ON p.id = t.post"

    def has(condition: str, source: str = ours) -> str:
        return f"EXISTS (SELECT 1 FROM {source} WHERE m.incident = last.incident AND {named} AND {condition})"

    def has_post(condition: str) -> str:
        return f"({posts} AND EXISTS (SELECT 1 FROM {our_posts} WHERE m.incident = last.incident AND {condition}))"

    with_state = "incident_members AS m JOIN reports AS r USING (ref)"
    is_open = has("r.state = 'open'", with_state)
    is_going_on = f"last.at >= :open_since AND (last.at >= :closed_since OR {is_open})"
    is_fixed = f"last.incident IN (SELECT id FROM incidents WHERE fixed_at NOT NULL) AND {has('m.leads')}"
    since_fix = "r.state = 'open' AND r.created_at > (SELECT fixed_at FROM incidents WHERE id = m.incident)"
    is_back = f"last.incident IN (SELECT id FROM incidents WHERE state = 'regressed') AND {has(since_fix, with_state)}"
    text = "lower(m.incident || ' ' || m.ref || ' ' || m.fault || ' ' || r.title)"
    is_ci = f"(SELECT total(kind = 'ci') > total(kind = 'complaint') FROM {ours} WHERE m.incident = last.incident)"
    conditions = [
        {
            "current": is_going_on,
            "regressed": f"{is_back} AND {is_fixed} AND {is_going_on}",
            "fixed": f"{is_fixed} AND {is_open} AND NOT ({is_back})",
            "all": "1",
        }[filters.shelf],
        f"NOT {has('(f.seen_at, m.ref) > (last.at, last.name)')}",
        "NOT " + has_post("(p.created_at, 'x:' || p.id) > (last.at, last.name)"),
        f"({has('m.ref != last.name')} OR {has_post('1')})",
        has(view.own.sql("m.ref")),
        has(" AND ".join(f"instr({text}, :word{at})" for at in range(len(words))), with_state) if words else "1",
        f"{is_ci} = (:kind = 'ci')" if filters.kind else "1",
        has("instr(f.gpus, json_quote(:gpu))") if filters.gpu else "1",
        has("r.repo = :repo COLLATE NOCASE", with_state) if filters.repo else "1",
    ]
    where = " AND ".join(conditions)
    sql = f"""
        SELECT at, incident FROM (
            SELECT f.seen_at AS at, m.ref AS name, m.incident
            FROM incident_facts AS f CROSS JOIN incident_members AS m USING (ref) WHERE {named}) AS last WHERE {where}
        UNION ALL
        SELECT at, incident FROM (
            SELECT p.created_at AS at, 'x:' || p.id AS name, m.incident FROM {our_posts} WHERE {posts}) AS last
        WHERE {where} ORDER BY at DESC LIMIT :limit OFFSET :offset"""
    values = {f"word{at}": word for at, word in enumerate(words)} | vars(filters) | {"limit": limit, "offset": offset}
    values |= {"open_since": to_text(latest - QUIET_WHEN_OPEN), "closed_since": to_text(latest - QUIET_WHEN_CLOSED)}
    return [incident for _, each in db.execute(sql, values).fetchall() if (incident := load_in_view(db, each, view))]


def _state(incident: Incident, stored: IncidentState, latest: datetime) -> IncidentState:
    still_open = [each for each in incident.issues if each.is_open]
    if latest - incident.last_seen > (QUIET_WHEN_OPEN if still_open else QUIET_WHEN_CLOSED):
        return "ended"
    if not (fixed_at := incident.fixed_at):
        return "open"
    return stored if any(each.seen_at > fixed_at for each in still_open) else "fixed"
