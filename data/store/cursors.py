"""How far each list on GitHub or X has been read. A cursor is committed together with the page that it follows.

Each day's attempts are counted too, so that the weekly report can say what it did not see.
"""

import json
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

from sqlite_utils import Database

from rocm_triage.data.store.rows import select
from rocm_triage.data.times import from_text, now, optional_time, to_text

MIGRATIONS = {
    ("cursors", "create_cursors"): "CREATE TABLE cursors (name TEXT PRIMARY KEY, position TEXT NOT NULL);",
    ("sources", "create_source_days"): """
        CREATE TABLE source_days (
            source TEXT NOT NULL, day TEXT NOT NULL, reached INTEGER NOT NULL, failed INTEGER NOT NULL,
            last_error TEXT, PRIMARY KEY (source, day));
    """,
}


def load_cursor(db: Database, name: str) -> dict[str, Any]:
    row = db.execute("SELECT position FROM cursors WHERE name = ?", [name]).fetchone()
    return dict(json.loads(row[0])) if row else {}


def save_cursor(db: Database, name: str, position: dict[str, Any]) -> None:
    db.execute("INSERT OR REPLACE INTO cursors VALUES (?, ?)", [name, json.dumps(position)])


def load_moments(db: Database, name: str) -> dict[str, datetime]:
    return {key: from_text(at) for key, at in load_cursor(db, name).items()}


def save_moments(db: Database, name: str, moments: dict[str, datetime]) -> None:
    save_cursor(db, name, {key: to_text(at) for key, at in moments.items()})


def polled_until(db: Database) -> dict[str, datetime]:
    """For each watched repository, by its configured name: the moment since which its changes are not yet queued."""
    return load_moments(db, "polled")


def begin_threads(db: Database, repository_id: int | None, since: datetime | None) -> None:
    """Note how far back a sync sets out to read. It may take several runs to finish."""
    name = f"threads:{repository_id}"
    save_cursor(db, name, load_cursor(db, name) | {"asked": to_text(since or datetime.fromtimestamp(0, UTC))})


def finish_threads(db: Database, repository_id: int | None) -> None:
    name = f"threads:{repository_id}"
    if times := load_cursor(db, name).values():
        save_cursor(db, name, {"since": min(times)})


def threads_since(db: Database, repository_id: int) -> datetime | None:
    """Every issue that changed since then has all its comments in the store."""
    return optional_time(load_cursor(db, f"threads:{repository_id}").get("since"))


@dataclass(frozen=True)
class SourceDay:
    source: str  # owner/repo, x:mentions or x:search
    day: date
    reached: int
    failed: int
    last_error: str | None


def note_attempt(db: Database, source: str, error: str | None = None) -> None:
    db.execute(
        """INSERT INTO source_days VALUES (:source, :day, :error IS NULL, :error IS NOT NULL, :error)
           ON CONFLICT DO UPDATE SET reached = reached + excluded.reached, failed = failed + excluded.failed,
                                     last_error = coalesce(:error, last_error)""",
        {"source": source, "day": now().date().isoformat(), "error": error},
    )


def source_days(db: Database, first: date, last: date) -> list[SourceDay]:
    """A repository that was renamed is given under its present name."""
    sql = """SELECT coalesce(name, source) AS source, day, sum(reached) AS reached, sum(failed) AS failed,
                    max(last_error) AS last_error
             FROM source_days LEFT JOIN repositories ON known_as = source
             WHERE day BETWEEN ? AND ? GROUP BY 1, 2 ORDER BY 1, 2"""
    return select(db, SourceDay, sql, first.isoformat(), last.isoformat())


def days_reached(db: Database) -> tuple[dict[str, datetime], dict[str, datetime]]:
    """The first and the last day on which each source was read, by its present name in lower case."""
    sql = """SELECT lower(coalesce(name, source)), min(day), max(day)
             FROM source_days LEFT JOIN repositories ON known_as = source WHERE reached GROUP BY 1"""
    rows = db.execute(sql).fetchall()
    return {name: from_text(first) for name, first, _ in rows}, {name: from_text(last) for name, _, last in rows}
