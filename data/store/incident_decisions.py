"""Merging and splitting by hand. The model never undoes either; only a person's later decision does.

Issues that a person left together share a pin, and those that a person parted have a row in `incident_splits`.
"""

import secrets
from collections.abc import Sequence
from datetime import datetime
from itertools import product

from sqlite_utils import Database

from rocm_triage.data.errors import InputError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.deeds import Deed, save_deed
from rocm_triage.data.store.incident_words import save_words
from rocm_triage.data.store.incidents import (
    found_incident,
    incident_id_of,
    incident_of,
    issue_refs,
    load_incident,
    mark_stale,
    present_id,
    put_member,
    retire,
)
from rocm_triage.data.store.posts import find_post
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.types.incidents import BY_A_PERSON, Incident
from rocm_triage.data.types.issues import make_ref, parse_ref


def merge(db: Database, names: Sequence[str], who: str, at: datetime) -> Incident:
    """Each name is an incident's id, an issue or a post. An issue brings its whole incident along.

    The first that has an incident gives the id, and the first of all gives the lead.
    """
    with transaction(db):
        named = list(dict.fromkeys(stored_ref(db, each) for each in names))
        issues = [ref for ref in named if not ref.startswith("x:")]
        if len(named) < 2 or not issues:
            raise InputError("a merge takes two different issues or incidents, or one of them and a post")
        ids = list(dict.fromkeys(filter(None, (incident_id_of(db, ref) for ref in issues))))
        lead = first.lead if (first := incident_of(db, issues[0])) else issues[0]
        kept = min(ids, key=lambda each: not load_incident(db, each)) if ids else found_incident(db, lead)
        everyone = list(dict.fromkeys([*issues, *(ref for each in ids for ref in issue_refs(db, each))]))
        for ref in everyone:
            is_moved_by_name = ref in issues and incident_id_of(db, ref) != kept
            put_member(db, ref, kept, BY_A_PERSON if is_moved_by_name else "")
        for other in set(ids) - {kept}:
            retire(db, other, kept)
        db.execute("UPDATE incident_members SET leads = 2 * (ref = ?) WHERE incident = ?", [lead, kept])
        _pin(db, kept)
        db.conn.executemany("DELETE FROM incident_splits WHERE ref = ? AND other = ?", product(everyone, everyone))
        save_words(db, product(issues[:1], issues[1:]), at, is_same=True)
        for ref in named:
            if ref in issues:
                save_deed(db, Deed(at, who, "merged it with another of the same fault", ref))
            else:
                _tie_post(db, ref, lead)
        merged = load_incident(db, kept)
    assert merged
    return merged


def split(db: Database, names: Sequence[str], who: str, at: datetime) -> Incident | None:
    """Take these issues and posts out of their incident. Two or more form a new one, which is given."""
    with transaction(db):
        if named_id := next((each for each in names if present_id(db, each)), None):
            raise InputError(f"{named_id} is an incident; name the issues that do not belong in it")
        named = list(dict.fromkeys(stored_ref(db, each) for each in names))
        incident = _common_incident(db, named)
        leaving = [each.ref for each in incident.issues if each.ref in named]
        staying = [each.ref for each in incident.issues if each.ref not in named]
        if not staying:
            raise InputError(f"no issue would be left in {incident.id}; name only those that do not belong in it")
        _part(db, leaving, staying, at)
        save_words(db, product(leaving[:1], leaving[1:]), at, is_same=True)
        parted = found_incident(db, leaving[0]) if leaving else None
        for ref in leaving if parted else ():
            put_member(db, ref, parted or "", BY_A_PERSON)
            save_deed(db, Deed(at, who, "split it from its incident", ref))
        for ref in set(named) - set(leaving):
            _tie_post(db, ref, leaving[0] if leaving else None)
        for each in filter(None, (incident.id, parted)):
            _pin(db, each)
        return load_incident(db, parted) if parted else None


def keep_apart(db: Database, ref: str, other: str, who: str, at: datetime) -> None:
    """The first issue leaves the other's incident if it is there, and the model never puts them together."""
    with transaction(db):
        if (shared := incident_id_of(db, ref)) and shared == incident_id_of(db, other):
            split(db, [ref], who, at)
        else:
            _part(db, [ref], [other], at)
            save_deed(db, Deed(at, who, "marked it as different from another", ref))


def stored_ref(db: Database, name: str) -> str:
    """As the store spells it. An incident's id stands for its lead."""
    if incident := load_incident(db, name):
        return incident.lead
    if name.startswith("x:") and (post := find_post(db, name[2:])):
        return post.ref
    ref = name
    if parsed := parse_ref(name):
        holder = load_trackers(db).holder(parsed[0])
        ref = make_ref(holder.name if holder else parsed[0], parsed[1])
    if row := db.execute("SELECT ref FROM reports WHERE ref = ?", [ref]).fetchone():
        return str(row[0])
    if present_id(db, name):
        raise InputError(f"{name} is no incident any more: fewer than two of its members are left")
    raise InputError(f"{name} is not an incident, an issue or a post in the store")


def _common_incident(db: Database, refs: Sequence[str]) -> Incident:
    incident = incident_of(db, refs[0]) if refs else None
    if not incident:
        raise InputError(f"{refs[0]} is in no incident" if refs else "name the issues to take out")
    if outside := next((ref for ref in refs if ref not in incident.refs), None):
        raise InputError(f"{outside} is not in {incident.id}, as {refs[0]} is; split one incident at a time")
    return incident


def _part(db: Database, refs: Sequence[str], others: Sequence[str], at: datetime) -> None:
    for pair in product(refs, others):
        db.conn.executemany("INSERT OR IGNORE INTO incident_splits VALUES (?, ?)", [pair, pair[::-1]])
    save_words(db, product(refs, others), at, is_same=False)


def _pin(db: Database, incident_id: str) -> None:
    db.execute("UPDATE incident_members SET pin = ? WHERE incident = ?", [secrets.token_hex(8), incident_id])
    mark_stale(db, [incident_id])


def _tie_post(db: Database, post_ref: str, ref: str | None) -> None:
    db.execute(
        """INSERT INTO incident_posts (post, ref, why) VALUES (:post, :ref, :why)
           ON CONFLICT DO UPDATE SET ref = :ref, why = :why""",
        {"post": post_ref[2:], "ref": ref, "why": BY_A_PERSON},
    )
