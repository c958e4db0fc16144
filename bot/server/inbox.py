"""The web server's way to the store. Events that arrive together share one commit, so a burst costs few syncs.

It commits on the event loop: every answer waits for the store anyway, and a thread would only compete for the GIL.
So it never waits inside SQLite for another writer, but comes back a moment later.
"""

import asyncio
import sqlite3
from pathlib import Path

from rocm_triage.bot.config import Config
from rocm_triage.bot.server.events import accept_event
from rocm_triage.data.files.records import Record
from rocm_triage.data.store import error_code, open_store, transaction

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
