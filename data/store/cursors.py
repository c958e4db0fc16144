"""How far each list on GitHub or X has been read. A cursor is committed together with the page that it follows."""

import json
from datetime import UTC, datetime
from typing import Any

from sqlite_utils import Database, Migrations

from rocm_triage.data.times import from_text, optional_time, to_text

migrations = Migrations("cursors")


@migrations()
def create_cursors(db: Database) -> None:
    db.executescript("CREATE TABLE cursors (name TEXT PRIMARY KEY, position TEXT NOT NULL);")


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
