"""What grouping into incidents needs to know of each issue, and the clues by which like issues are found."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from sqlite_utils import Database

from rocm_triage.data.store.incidents import incident_id_of, mark_stale
from rocm_triage.data.times import from_text, to_text

# Only so many holders of a clue are read, before a day and after it. So a search costs the same in a store of any size.
_EARLIER, _LATER = 24, 8

MIGRATIONS = {
    # Traits are saved with an issue's entry in `similarity`, so whatever makes that stale renews them too.
    ("traits", "create_traits"): """
        CREATE TABLE incident_clues (
            term INTEGER NOT NULL, day INTEGER NOT NULL,
            issue INTEGER NOT NULL REFERENCES incident_facts (id) ON DELETE CASCADE,
            PRIMARY KEY (term, day, issue)) WITHOUT ROWID;
        CREATE INDEX incident_clues_by_issue ON incident_clues (issue);
        CREATE TABLE incident_counts (id INTEGER PRIMARY KEY CHECK (id = 1), holders BLOB NOT NULL);
        CREATE TRIGGER traits_after_corrections_insert AFTER INSERT ON corrections
            BEGIN UPDATE reports SET title = title WHERE ref = new.ref; END;
        CREATE TRIGGER traits_after_corrections_update AFTER UPDATE OF right ON corrections
            BEGIN UPDATE reports SET title = title WHERE ref = new.ref; END;
        CREATE TRIGGER traits_after_runs_update AFTER UPDATE OF fixed_in ON runs WHEN new.fixed_in IS NOT old.fixed_in
            BEGIN UPDATE incidents SET is_stale = 1
                  WHERE id = (SELECT incident FROM incident_members WHERE ref = new.ref); END;
    """,
    # How a member's thread ended is slow to read, so it is kept until the issue changes.
    ("traits", "keep_endings"): """
        ALTER TABLE incident_facts ADD COLUMN ending TEXT;
        DROP TRIGGER traits_after_runs_update;
        CREATE TRIGGER traits_after_runs_update AFTER UPDATE OF fixed_in ON runs WHEN new.fixed_in IS NOT old.fixed_in
            BEGIN UPDATE reports SET title = title WHERE ref = new.ref; END;
    """,
}


class Facts(NamedTuple):
    ref: str
    kind: str | None  # complaint or ci; None for an issue that tells of no fault
    seen_at: datetime
    gpus: list[str]
    release: str | None
    traits: str  # which `classifiers.incidents` packs and unpacks, like the vector
    vector: bytes | None


def save_facts(db: Database, facts: Facts) -> None:
    """It is placed anew only if something that is compared has changed."""
    db.execute(
        """INSERT INTO incident_facts (ref, kind, seen_at, gpus, release, is_placed, traits, vector)
           VALUES (:ref, :kind, :seen_at, :gpus, :release, 0, :traits, :vector)
           ON CONFLICT (ref) DO UPDATE SET kind = :kind, seen_at = :seen_at, gpus = :gpus, release = :release,
               is_placed = is_placed AND (kind, traits, vector) IS (:kind, :traits, :vector),
               traits = :traits, vector = :vector, ending = NULL""",
        facts._asdict() | {"seen_at": to_text(facts.seen_at), "gpus": json.dumps(facts.gpus)},
    )
    mark_stale(db, [each] if (each := incident_id_of(db, facts.ref)) else [])


def load_traits(db: Database, ref: str) -> tuple[str, bytes | None] | None:
    row = db.execute("SELECT traits, vector FROM incident_facts WHERE ref = ?", [ref]).fetchone()
    return (row[0], row[1]) if row else None


def load_history(db: Database, ref: str) -> tuple[datetime, list[str]] | None:
    """What outlasts a new reading, whichever version made the last: when it was first seen, and its keys."""
    row = db.execute(
        "SELECT seen_at, json_extract(traits, '$.keys') FROM incident_facts WHERE ref = ?", [ref]
    ).fetchone()
    return (from_text(row[0]), json.loads(row[1])) if row else None


def load_ending(db: Database, ref: str) -> str | None:
    return next((ending for (ending,) in db.execute("SELECT ending FROM incident_facts WHERE ref = ?", [ref])), None)


def save_ending(db: Database, ref: str, ending: str) -> None:
    db.execute("UPDATE incident_facts SET ending = ? WHERE ref = ?", [ending, ref])


def unplaced(db: Database, limit: int) -> list[tuple[str, bool]]:
    """Oldest first, each with whether it tells of a fault."""
    sql = "SELECT ref, kind NOT NULL FROM incident_facts WHERE NOT is_placed ORDER BY seen_at, id LIMIT ?"
    return db.execute(sql, [limit]).fetchall()


def file_under(db: Database, ref: str, day: int, terms: Iterable[int]) -> None:
    """These replace its earlier clues, and it counts as placed."""
    [(number,)] = db.execute("UPDATE incident_facts SET is_placed = 1 WHERE ref = ? RETURNING id", [ref]).fetchall()
    db.execute("DELETE FROM incident_clues WHERE issue = ?", [number])
    db.conn.executemany("INSERT INTO incident_clues VALUES (?, ?, ?)", [(term, day, number) for term in terms])


def sharing_clues(db: Database, clues: Mapping[int, float], day: int, limit: int) -> list[str]:
    """The refs of the issues from around that day whose shared clues are worth the most."""
    sql = f"""SELECT * FROM (SELECT issue FROM incident_clues WHERE term = ?1 AND day <= ?2
                             ORDER BY day DESC, issue DESC LIMIT {_EARLIER}) UNION ALL
              SELECT * FROM (SELECT issue FROM incident_clues WHERE term = ?1 AND day > ?2
                             ORDER BY day, issue LIMIT {_LATER})"""
    totals: Counter[int] = Counter()
    for term, worth in clues.items():
        for (number,) in db.conn.execute(sql, [term, day]):
            totals[number] += round(100 * worth)
    best = json.dumps([number for number, _ in totals.most_common(limit)])
    sql = "SELECT ref FROM json_each(?) JOIN incident_facts ON incident_facts.id = value ORDER BY key"
    return [ref for (ref,) in db.execute(sql, [best])]


def load_counts(db: Database) -> bytes | None:
    row = db.execute("SELECT holders FROM incident_counts").fetchone()
    return row[0] if row else None


def save_counts(db: Database, holders: bytes) -> None:
    db.execute("INSERT INTO incident_counts VALUES (1, ?1) ON CONFLICT DO UPDATE SET holders = ?1", [holders])
