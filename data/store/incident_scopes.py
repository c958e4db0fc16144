"""The settings that decide which of a repository's issues are grouped, as they stood when those were read."""

from typing import Any

from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.weekly import stored_repositories

_CURSOR = "incidents:scopes"

Scopes = dict[str, dict[str, Any]]  # by the repository's name; without the settings that are at their default


def load_scopes(db: Database) -> Scopes:
    return load_cursor(db, _CURSOR)


def follow_scopes(db: Database, scopes: Scopes) -> None:
    """Have the issues read again where the settings differ. A repository that is not given keeps those it had."""
    trackers, kept = load_trackers(db), load_scopes(db)
    before = {trackers.key(name): scope for name, scope in kept.items()}
    changed = {name: scope for name, scope in scopes.items() if scope != before.get(trackers.key(name), {})}
    if not (keys := set(map(trackers.key, changed))):
        return
    with transaction(db):
        save_cursor(
            db, _CURSOR, {name: each for name, each in kept.items() if trackers.key(name) not in keys} | changed
        )
        repos = [(each,) for each in stored_repositories(db) if trackers.key(each) in keys]
        db.conn.executemany("UPDATE reports SET title = title WHERE repo = ?", repos)  # triggers note the change
