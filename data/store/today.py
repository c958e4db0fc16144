"""A row for each issue that needs a person, what has changed since the rows were made, and snoozes."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.store.issues import all_words
from rocm_triage.data.store.rows import adapter, insert
from rocm_triage.data.store.sight import Sight
from rocm_triage.data.times import now, optional_text, optional_time, to_text
from rocm_triage.data.types.today import Filters, Item

X = "x"  # as the subject of a change: something about the posts

_ISSUE = "TEXT COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE"


def _trigger(table: str, change: str, subject: str) -> str:
    name = "_".join(("today_after", table, change.split()[0].lower(), subject.strip("'").replace(".", "_")))
    return f"""CREATE TRIGGER {name} AFTER {change} ON {table} WHEN {subject} NOT NULL BEGIN
                   DELETE FROM today_changes WHERE subject = {subject};
                   INSERT INTO today_changes (subject) VALUES ({subject});
               END;"""


def _triggers(table: str, column: str) -> str:
    changes = (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"))
    return "".join(_trigger(table, change, f"{row}.{column}") for change, row in changes)


MIGRATIONS = {
    # The subject of a change is a ref, an incident's id or X. The index holds what every filter asks for.
    ("today", "create_today"): f"""
        CREATE TABLE today (
            ref {_ISSUE} PRIMARY KEY, id INTEGER NOT NULL, repo TEXT COLLATE NOCASE, priority INTEGER NOT NULL,
            points INTEGER NOT NULL, place INTEGER NOT NULL, peers TEXT, incident TEXT, on_x INTEGER NOT NULL,
            need TEXT NOT NULL, since TEXT NOT NULL, news_at TEXT NOT NULL, area TEXT, gpus TEXT NOT NULL,
            owners TEXT NOT NULL, suggested TEXT COLLATE NOCASE, document TEXT NOT NULL);
        CREATE INDEX today_in_order ON today (
            priority DESC, since, id, repo, need, news_at, area, gpus, owners, suggested);
        CREATE INDEX today_by_peers ON today (peers);
        CREATE INDEX today_by_incident ON today (incident);
        CREATE TABLE today_changes (
            number INTEGER PRIMARY KEY AUTOINCREMENT, subject TEXT NOT NULL UNIQUE COLLATE NOCASE);
        CREATE TABLE snoozes (
            ref {_ISSUE} PRIMARY KEY, until TEXT NOT NULL, who TEXT NOT NULL, need TEXT NOT NULL,
            news_at TEXT NOT NULL);
        {"".join(_triggers(table, "ref") for table in ("reports", "comments", "runs", "objections", "corrections"))}
        {_triggers("reactions", "ref")}
        {_triggers("incident_members", "incident")}
        {_trigger("incident_members", "UPDATE", "old.incident")}
        {_triggers("incident_posts", "ref")}
        {_trigger("incidents", "UPDATE OF state, fixed_at", "new.id")}
        {_trigger("posts", "UPDATE OF reach", f"'{X}'")}
        {
        "".join(
            _trigger(table, change, f"'{X}'")
            for table in ("post_links", "post_promotions", "post_replies")
            for change in ("INSERT", "UPDATE", "DELETE")
        )
    }
    """,
}

# The others are closed, and nothing that happened since could list them.
_MAY_BE_LISTED = """(state = 'open' OR EXISTS (SELECT 1 FROM today WHERE today.ref = reports.ref)
    OR EXISTS (SELECT 1 FROM objections WHERE objections.ref = reports.ref AND NOT is_answered)
    OR EXISTS (SELECT 1 FROM runs WHERE runs.ref = reports.ref))"""
_SNOOZED = """snoozes CROSS JOIN today ON today.ref = snoozes.ref AND until > :now
              AND today.need = snoozes.need AND today.news_at <= snoozes.news_at"""


@dataclass(frozen=True)
class Row:
    item: Item  # with the priority that it would have alone
    peers: str | None  # names the rows that compete for one place: its incident, as far as its readers may see that
    on_x: bool


def has_changes(db: Database) -> bool:
    return db.execute("SELECT 1 FROM today_changes LIMIT 1").fetchone() is not None


def changed_issues(db: Database, limit: int) -> list[str]:
    sql = "SELECT ref FROM today_changes CROSS JOIN reports ON ref = subject LIMIT ?"
    return [ref for (ref,) in db.execute(sql, [limit])]


def last_activity(db: Database, *, only_changed: bool) -> datetime | None:
    source = "today_changes CROSS JOIN reports ON ref = subject" if only_changed else "reports"
    sql = f"SELECT max(at) FROM (SELECT coalesce(updated_at, closed_at, created_at) AS at FROM {source}) WHERE at <= ?"
    return optional_time(db.execute(sql, [to_text(now())]).fetchone()[0])


def mark_changed(db: Database, refs: Iterable[str]) -> None:
    db.conn.executemany("REPLACE INTO today_changes (subject) VALUES (?)", [(ref,) for ref in refs])


def mark_all(db: Database) -> None:
    db.execute(f"REPLACE INTO today_changes (subject) SELECT ref FROM reports WHERE {_MAY_BE_LISTED}")


def spread_changes(db: Database, on_x: Iterable[str]) -> None:
    """From an issue to its incident, and from that and from X to their issues. Only issues that may be listed stay."""
    if db.execute("SELECT 1 FROM today_changes WHERE subject = ?", [X]).fetchone():
        mark_changed(db, [*on_x, *(ref for (ref,) in db.execute("SELECT ref FROM today WHERE on_x"))])
    db.execute("""REPLACE INTO today_changes (subject)
                  SELECT DISTINCT incident FROM today_changes CROSS JOIN incident_members ON ref = subject""")
    db.execute("""REPLACE INTO today_changes (subject)
                  SELECT ref FROM today_changes CROSS JOIN incident_members ON incident = subject
                  UNION SELECT ref FROM today_changes CROSS JOIN today ON incident = subject""")
    db.execute(f"""DELETE FROM today_changes
                   WHERE NOT EXISTS (SELECT 1 FROM reports WHERE ref = subject AND {_MAY_BE_LISTED})""")


def numbered_changes(db: Database) -> dict[str, int]:
    """By ref, with each repository's together."""
    sql = "SELECT ref, number FROM today_changes CROSS JOIN reports ON ref = subject ORDER BY repo, id"
    return dict(db.execute(sql).fetchall())


def save_rows(db: Database, rows: Mapping[str, Row | None], numbers: Mapping[str, int]) -> None:
    """None takes an issue off the list. One that changed again since it was read stays as it was, and due."""
    with transaction(db):
        touched: set[str | None] = set()
        for ref, row in rows.items():
            if db.execute("DELETE FROM today_changes WHERE number = ?", [numbers[ref]]).rowcount:
                touched.update(db.execute("SELECT peers FROM today WHERE ref = ?", [ref]).fetchone() or ())
                db.execute("DELETE FROM today WHERE ref = ?", [ref])
                if row:
                    _add_row(db, row)
                    touched.add(row.peers)
        for peers in filter(None, touched):
            _share_out(db, peers)


def load_item(db: Database, ref: str) -> Item | None:
    """Whether it is snoozed or not. None if the issue needs nobody."""
    sql = f"""SELECT document, ref, priority, place, (SELECT until FROM {_SNOOZED} WHERE snoozes.ref = :ref)
              FROM today WHERE ref = :ref"""
    row = db.execute(sql, {"ref": ref, "now": to_text(now())}).fetchone()
    return _item(*row) if row else None


def load_page(
    db: Database, filters: Filters, sight: Sight, limit: int | None, offset: int
) -> tuple[list[Item], int, int]:
    """The page, how many there are on all pages, and how many that match are snoozed."""
    where, values = _conditions(filters)
    where = f"{where} AND {sight.sql('repo')}"
    values |= {"now": to_text(now()), "limit": -1 if limit is None else limit, "offset": min(offset, 2**62)}
    (snoozed,) = db.execute(f"SELECT count(*) FROM {_SNOOZED} WHERE {where}", values).fetchone()
    if filters.snoozed:
        source, until, total = f"{_SNOOZED} WHERE {where}", "until", snoozed
    else:
        source, until = f"today WHERE {where} AND id NOT IN (SELECT id FROM {_SNOOZED})", "NULL"
        total = db.execute(f"SELECT count(*) FROM today WHERE {where}", values).fetchone()[0] - snoozed
    sql = f"""SELECT document, today.ref, priority, place, {until} FROM {source}
              ORDER BY priority DESC, since, id LIMIT :limit OFFSET :offset"""
    return [_item(*row) for row in db.execute(sql, values)], total, snoozed


def load_choices(db: Database, sight: Sight) -> dict[str, list[str]]:
    """The repositories, areas, GPUs and owners that some row has, for a filter to offer."""
    columns = ("repo", "area", "gpus", "owners")
    sql = (
        f"SELECT {', '.join(f'group_concat(DISTINCT {each})' for each in columns)} FROM today WHERE {sight.sql('repo')}"
    )
    found = ({*(text or "").replace(",", " ").split()} - {"none"} for text in db.execute(sql).fetchone())
    return {column: sorted(values, key=str.lower) for column, values in zip(columns, found, strict=True)}


def save_snooze(db: Database, ref: str, until: datetime, who: str) -> bool:
    """Notes how the issue stands, since any news ends the snooze. False if it is not on the list."""
    sql = "REPLACE INTO snoozes SELECT ref, ?, ?, need, news_at FROM today WHERE ref = ?"
    return bool(db.execute(sql, [to_text(until), who, ref]).rowcount)


def end_snooze(db: Database, ref: str) -> bool:
    """False if it was not snoozed."""
    sql = f"DELETE FROM snoozes WHERE ref = :ref AND ref IN (SELECT today.ref FROM {_SNOOZED})"
    return bool(db.execute(sql, {"ref": ref, "now": to_text(now())}).rowcount)


def _add_row(db: Database, row: Row) -> None:
    item = row.item
    report_id, repo = db.execute("SELECT id, repo FROM reports WHERE ref = ?", [item.ref]).fetchone()
    columns = {
        name: getattr(item, name) for name in ("ref", "priority", "incident", "need", "since", "news_at", "area")
    }
    columns |= {"id": report_id, "repo": repo, "points": item.priority, "place": 1, "peers": row.peers}
    columns |= {"on_x": row.on_x, "gpus": _listed(item.gpus), "owners": _listed(item.owners or ("none",))}
    columns["suggested"] = item.suggested_owner and item.suggested_owner.login
    insert(db, "today", columns | {"document": adapter(Item).dump_json(item).decode()})


def _share_out(db: Database, peers: str) -> None:
    """So that one incident cannot flood the list, its second issue gets half its points, the third a third."""
    rows = db.execute("SELECT ref FROM today WHERE peers = ? ORDER BY points DESC, since, id", [peers]).fetchall()
    sql = "UPDATE today SET place = ?1, priority = max(min(points, 2), points / ?1) WHERE ref = ?2"
    db.conn.executemany(sql, [(place, ref) for place, (ref,) in enumerate(rows, 1)])


def _item(document: str, ref: str, priority: int, place: int, until: str | None) -> Item:
    item: Item = adapter(Item).validate_json(document)
    reasons = (*item.reasons, "ranked lower, since another of its incident comes first") if place > 1 else item.reasons
    return replace(item, ref=ref, priority=priority, reasons=reasons, snoozed_until=optional_time(until))


def _listed(names: Sequence[str]) -> str:
    return f" {' '.join(names).lower()} "


def _conditions(filters: Filters) -> tuple[str, dict[str, Any]]:
    tests = {
        "since": ("today.news_at >= :since", optional_text(filters.since)),
        "owner": ("instr(owners, :owner)", filters.owner and _listed([filters.owner])),
        "suggested": ("suggested = :suggested", filters.suggested),
        "area": ("area = :area", filters.area),
        "gpus": (
            "EXISTS (SELECT 1 FROM json_each(:gpus) WHERE instr(gpus, ' ' || value || ' '))",
            json.dumps(filters.gpus) if filters.gpus else None,
        ),
        "repo": ("repo = :repo", filters.repo),
        "need": ("today.need = :need", filters.need),
        "ref": ("today.ref = :ref", filters.ref),
        "words": ("id IN (SELECT rowid FROM reports_fts WHERE reports_fts MATCH :words)", all_words(filters.words)),
    }
    given = {name: test for name, test in tests.items() if test[1]}
    return " AND ".join(sql for sql, _ in given.values()) or "TRUE", {name: value for name, (_, value) in given.items()}
