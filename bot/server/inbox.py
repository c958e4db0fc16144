"""The web server's way to the store. Events that arrive together share one commit, so a burst costs few syncs.

It commits on the event loop: every answer waits for the store anyway, and a thread would only compete for the GIL.
So it never waits inside SQLite for another writer, but comes back a moment later.
"""

import asyncio
import sqlite3
from pathlib import Path

from sqlite_utils import Database

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.clicks import note_click
from rocm_triage.bot.core.commands import parse_commands
from rocm_triage.bot.github.payloads import ISSUE_EVENTS, issues_in, part
from rocm_triage.bot.github.repositories import with_current_names
from rocm_triage.bot.github.sync import is_watched
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import Record, is_pull_request, parse_issue
from rocm_triage.data.store import error_code, open_store, transaction
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.types.issues import make_ref

GATHER_S = 0.001
RETRY_S = 0.005
PATIENCE_S = 3  # for another writer; GitHub gives up on an answer after 10


class Inbox:
    def __init__(self, config: Config, db_path: Path) -> None:
        self._config = config
        self.db = open_store(db_path)
        self.db.execute("PRAGMA busy_timeout = 0")
        self._waiting: list[tuple[str, Record, asyncio.Future[list[str]]]] = []

    def commit(self, event: str, payload: Record) -> asyncio.Future[list[str]]:
        """Gives the queued refs once they are on disk."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_later(GATHER_S, self._commit_waiting, loop.time() + PATIENCE_S)
        self._waiting.append((event, payload, done := loop.create_future()))
        return done

    def close(self) -> None:
        self.db.close()

    def _commit_waiting(self, deadline: float) -> None:
        loop = asyncio.get_running_loop()
        outcomes = self._accept_all([(event, payload) for event, payload, _ in self._waiting])
        is_held = any(isinstance(each, Exception) and error_code(each) == sqlite3.SQLITE_BUSY for each in outcomes)
        if is_held and loop.time() < deadline:
            loop.call_later(RETRY_S, self._commit_waiting, deadline)
            return
        batch, self._waiting = self._waiting, []
        for (_, _, done), outcome in zip(batch, outcomes, strict=True):
            if done.cancelled():
                continue
            if isinstance(outcome, Exception):
                done.set_exception(outcome)
            else:
                done.set_result(outcome)

    def _accept_all(self, events: list[tuple[str, Record]]) -> list[list[str] | Exception]:
        try:
            with transaction(self.db):
                return [accept_event(self.db, self._config, event, payload) for event, payload in events]
        except Exception as error:
            if len(events) == 1 or isinstance(error, sqlite3.OperationalError):
                return [error] * len(events)
            # One odd payload must not cost the others.
            return [outcome for each in events for outcome in self._accept_all([each])]


def accept_event(db: Database, config: Config, event: str, payload: Record) -> list[str]:
    """Queue the issues that a checked payload concerns, and give their refs. Call it in a transaction.

    Nothing else in a payload is believed.
    """
    if event not in ISSUE_EVENTS:
        return []
    refs = []
    for repository, issue in issues_in(payload):
        watched = _watched_repository(db, config, repository)
        if (
            watched
            and not watched.read_only
            and not is_pull_request(issue)
            and _passes_filter(db, watched, issue, payload)
        ):
            refs.append(make_ref(repository["full_name"], issue["number"]))
            enqueue(db, refs[-1], f"{event}.{str(payload.get('action'))[:40]}")
    if refs and event == "issue_comment" and payload.get("action") == "edited":
        note_click(db, payload)
    return refs


def _watched_repository(db: Database, config: Config, record: Record) -> Repository | None:
    """By number too, since an event can bear a name from before or after a rename."""
    if named := config.repository(record["full_name"]):
        return named
    current = with_current_names(config, db)
    return next((each for each in current.repositories if each.id and each.id == record.get("id")), None)


def _passes_filter(db: Database, repository: Repository, issue: Record, payload: Record) -> bool:
    if not repository.is_filtered or parse_commands(str(part(payload, "comment").get("body"))):
        return True
    try:
        return is_watched(db, repository, parse_issue(issue))
    except InputError:
        return True  # the fetched issue will decide
