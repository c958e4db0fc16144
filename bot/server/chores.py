"""The worker's regular tasks. Each has its own time, and one that fails does not disturb the others."""

import logging
import time
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

from rocm_triage.bot.config import Repository
from rocm_triage.bot.core.drafting import drop_if_unhandled, refs_with_private_links
from rocm_triage.bot.core.incidents import queue_doubtful_lines
from rocm_triage.bot.core.objections import listen
from rocm_triage.bot.core.remembering import queue_lapsed_lessons
from rocm_triage.bot.digest.sending import is_due, send_digest
from rocm_triage.bot.github.codeowners import fetch_codeowners
from rocm_triage.bot.github.errors import RateLimited, Refused
from rocm_triage.bot.github.read_only import can_spare, read_some
from rocm_triage.bot.github.repositories import with_current_names
from rocm_triage.bot.github.sync import noting_attempt, sync_repository
from rocm_triage.bot.schedule import Schedule, Task
from rocm_triage.bot.server.logs import fields
from rocm_triage.bot.server.polling import poll_repository
from rocm_triage.bot.server.state import STORE
from rocm_triage.bot.server.worker import STORE_PAUSE, Worker, describe
from rocm_triage.bot.weekly.posting import post_weekly
from rocm_triage.bot.x.service import work
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store import check_writable, is_store_fault, transaction
from rocm_triage.data.store.answers import refs_with_doubtful_quotations
from rocm_triage.data.store.cursors import load_cursor, polled_until, save_cursor, save_moments
from rocm_triage.data.store.drafts import list_drafts
from rocm_triage.data.store.issues import open_refs
from rocm_triage.data.store.pending import enqueue, owe_from_now
from rocm_triage.data.store.runs import refs_awaiting_verification
from rocm_triage.data.times import now
from rocm_triage.repro.runs.advance import advance_runs

RUNS_EVERY = timedelta(seconds=10)
READ_EVERY = timedelta(minutes=10)  # a tracker that is only read
READ_PAGES = 10  # at a time, since the queue waits meanwhile
_ANY = "any task"
_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)

log = logging.getLogger(__name__)


class _Stopping(Exception):
    """Ends a long task early."""


class Chores:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._looked_up_at: dict[str, datetime] = {}
        self._schedule = Schedule(worker.clock, retry_within=10 * _MINUTE)
        poll_every = timedelta(seconds=worker.configured.github.poll_seconds)
        polls = [Task(f"poll {each.name}", poll_every, partial(self._poll, each)) for each in worker.configured.handled]
        read_only = (each for each in worker.configured.repositories if each.read_only)
        reads = [Task(f"read {each.name}", READ_EVERY, partial(self._read, each)) for each in read_only]
        report = Task("weekly report", 10 * _MINUTE, self._post_weekly)
        objections = Task("objections", 10 * _MINUTE, self._listen)
        self._reading_github = {objections, *polls, *reads, report}
        self._all = [
            Task(STORE, STORE_PAUSE, lambda: check_writable(worker.bot.db)),
            Task("mode", _DAY, self._begin_watch),
            *polls,
            *reads,
            Task("index", 10 * _MINUTE, lambda: worker.bot.classifier.index(self._progress)),
            Task("runs", min(RUNS_EVERY, poll_every), self._advance_runs),
            Task("verification", _DAY, self._queue_verifications),
            Task("quotations", 10 * _MINUTE, self._queue_quotations),
            objections,
            Task("incidents", 10 * _MINUTE, self._queue_incident_lines),
            Task("lessons", _MINUTE, lambda: queue_lapsed_lessons(worker.bot.db)),
            Task("x", _MINUTE / 2, self._watch_x),
            report,
            Task("digest", 10 * _MINUTE, self._send_digest),
        ]

    def run_due(self) -> list[str]:
        """Gives the names of those that failed."""
        worker, schedule, failed = self._worker, self._schedule, []
        worker.state.heartbeat = time.monotonic()
        if not schedule.is_due(_ANY):
            return [STORE]
        for task in self._all:
            if not schedule.is_due(task.name) or (task in self._reading_github and not worker.may_read):
                continue
            worker.state.heartbeat = time.monotonic()
            if worker.state.stopping.is_set() or isinstance(error := schedule.run(task), _Stopping):
                break
            if not error:
                worker.state.note_success(task.name)
                continue
            failed.append(task.name)
            self._failed(task, error)
            if is_store_fault(error):
                # The task is not done, and no other can note what it does. All are due when the store is back.
                schedule.put_off(task.name, timedelta())
                schedule.put_off(_ANY, STORE_PAUSE)
                break
        return failed

    def _failed(self, task: Task, error: Exception) -> None:
        worker = self._worker
        worker.bot.db.rollback()
        worker.state.metrics.chore_failures.labels(task.name).inc()
        worker.pause_for(error)
        if not isinstance(error, RateLimited):
            worker.state.note_failure(task.name, describe(error))
        details = fields(chore=task.name, error=describe(error))
        log.error("a regular task failed", extra=details, exc_info=None if isinstance(error, TriageError) else error)

    def _poll(self, configured: Repository) -> None:
        worker = self._worker
        if worker.state.repository_changed.is_set():
            worker.state.repository_changed.clear()
            self._looked_up_at.clear()
        db, started_at = worker.bot.db, now()
        with noting_attempt(db, configured.name):
            looked_up_at = self._looked_up_at.get(configured.name)
            if not looked_up_at or worker.clock() - looked_up_at >= _DAY:
                worker.look_up(configured)
                fetch_codeowners(db, worker.bot.github, configured.name)
                self._looked_up_at[configured.name] = worker.clock()
            # From the store, since handling an issue may have shown a rename.
            current = with_current_names(worker.configured, db).repositories[
                worker.configured.repositories.index(configured)
            ]
            since = polled_until(db).get(configured.name, started_at)
            poll_repository(db, worker.bot.github, current, self._max_age, since)
        save_moments(db, "polled", polled_until(db) | {configured.name: started_at})
        worker.state.metrics.polled_at.labels(configured.name).set_to_current_time()

    def _read(self, repository: Repository) -> None:
        bot = self._worker.bot
        if not read_some(bot.db, bot.github, repository, READ_PAGES, self._progress) and can_spare(bot.github):
            self._schedule.put_off(f"read {repository.name}", timedelta(seconds=bot.config.github.poll_seconds))

    @property
    def _max_age(self) -> timedelta:
        return timedelta(hours=self._worker.configured.manners.max_age_hours)

    def _begin_watch(self) -> None:
        """The bot owes nothing for the time in which a repository was not watched, or watched in draft mode.

        What draft mode only logged is done once the bot may write, if the issue is still young enough.
        """
        db, config = self._worker.bot.db, self._worker.bot.config
        with transaction(db):
            polled, before = polled_until(db), load_cursor(db, "mode").get("mode")
            for draft in (*list_drafts(db), *list_drafts(db, "approved")):
                drop_if_unhandled(db, config, draft.ref)
            if config.writes and before not in {None, config.mode}:
                for draft in (*list_drafts(db, "approved"), *(list_drafts(db) if config.live else ())):
                    enqueue(db, draft.ref, f"the mode is now {config.mode}")
            if config.writes and before == "draft":
                polled = {}
                owe_from_now(db)
                for repository in config.handled:
                    for ref in open_refs(db, repository.name, now() - self._max_age):
                        enqueue(db, ref, f"the mode is now {config.mode}")
            save_cursor(db, "mode", {"mode": config.mode})
            watched = (each.name for each in self._worker.configured.handled)
            save_moments(db, "polled", {name: polled.get(name, now()) for name in watched})

    def _progress(self, *_: object) -> None:
        self._worker.state.heartbeat = time.monotonic()
        if self._worker.state.stopping.is_set():
            raise _Stopping

    def _listen(self) -> None:
        bot = self._worker.bot
        for repository in bot.config.handled:
            for ref in listen(bot.db, bot.github, repository.name, only_due=True, progress=self._progress):
                enqueue(bot.db, ref, "the objections to the comment changed")

    def _watch_x(self) -> None:
        bot = self._worker.bot
        for error in work(bot.config, bot.db, bot.github, bot.classifier, now()):
            log.warning("X: %s", error)

    def _post_weekly(self) -> None:
        bot = self._worker.bot
        week = {"week": f"{now():%G-W%V}"}
        # Polling looks back only two days, and the report counts every open issue.
        if bot.config.weekly.repository and load_cursor(bot.db, "weekly") != week:
            for repository in self._worker.configured.handled:
                with suppress(Refused):  # the report says what was not read
                    sync_repository(bot.db, bot.github, repository, progress=self._progress)
            save_cursor(bot.db, "weekly", week)
        while posted := post_weekly(bot.config, bot.db, bot.github, self._progress):
            log.info("weekly report", extra=fields(week=posted.week, ref=posted.ref, draft=not bot.config.writes))

    def _send_digest(self) -> None:
        bot = self._worker.bot
        if is_due(bot.config, bot.db, now()):
            log.info("digest", extra=fields(status=send_digest(bot.config, bot.db, self._progress).status))

    def _advance_runs(self) -> None:
        bot = self._worker.bot
        advance_runs(bot.db, bot.fleet, bot.config.plan, on_news=lambda ref: enqueue(bot.db, ref, "a run changed"))

    def _queue_quotations(self) -> None:
        db = self._worker.bot.db
        for ref in refs_with_doubtful_quotations(db):
            enqueue(db, ref, "the answer that it quotes may have changed")
        for ref in refs_with_private_links(db):
            enqueue(db, ref, "its draft names an issue that is now private")

    def _queue_incident_lines(self) -> None:
        self._worker.bot.classifier.index()  # a lead that was only synced has not been read yet
        queue_doubtful_lines(self._worker.bot.db)

    def _queue_verifications(self) -> None:
        db = self._worker.bot.db
        for ref in refs_awaiting_verification(db):
            enqueue(db, ref, "a newer release may have the fix")
