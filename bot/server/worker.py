"""Empties the queue, one issue at a time. It is the only writer to GitHub, so two passes never race on an issue."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from rocm_triage.bot.config import Repository
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.reconcile import Reconciled, reconcile
from rocm_triage.bot.github.errors import BadCredentials, RateLimited, Unavailable, Unreachable, WritesPaced
from rocm_triage.bot.github.repositories import look_up, with_current_names
from rocm_triage.bot.server.logs import fields, without_secrets
from rocm_triage.bot.server.state import STORE, State
from rocm_triage.data import times
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store import is_store_fault, pending
from rocm_triage.data.store.actions import logged_actions

OUTAGE_PAUSE = timedelta(seconds=30)
STORE_PAUSE = timedelta(seconds=5)
OUTAGE_ISSUES = 3  # so many in a row with no answer mean an outage, even if GitHub still answers reads
GITHUB = "github"

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, bot: Bot, state: State, clock: Callable[[], datetime] = times.now) -> None:
        self.configured = bot.config
        self.state, self.clock = state, clock
        self.bot = replace(bot, config=with_current_names(bot.config, bot.db))
        self._reading_paused_until: datetime | None = None
        self._unanswered: set[str] = set()
        self._in_hand: pending.Pending | None = None
        # GitHub's limits outlast a restart.
        for action in logged_actions(bot.db, limit=bot.config.github.writes_per_hour):
            if not action.draft:
                bot.github.pacer.note_write(action.at)

    @property
    def may_read(self) -> bool:
        return not self._reading_paused_until or self._reading_paused_until <= self.clock()

    @property
    def may_write(self) -> bool:
        if self.state.paused_until and self.state.paused_until <= self.clock():
            self.state.paused_until = None
        return not self.state.paused_until

    def handle_next(self) -> bool:
        """False if nothing can be done now."""
        self.state.heartbeat = time.monotonic()
        if not self.may_write:
            return False
        db = self.bot.db
        try:
            self.collect_readings()
            if self._in_hand:  # the store failed under it, which is no attempt
                pending.defer(db, self._in_hand, "the store failed", self.clock())
                self._in_hand = None
            self._in_hand = work = pending.claim_next(db, self.clock())
            if work:
                self._handle(work)
            self._in_hand = None
        except Exception as error:
            if not is_store_fault(error):
                raise
            self.pause_for(error)
            return False
        return bool(work)

    def collect_readings(self, *, patient: bool = False) -> bool:
        """Queues the issues whose readings have ended. False if none has, or with `patient`, if none was under way."""
        ended = self.bot.reader.calls.collect(patient=patient) if self.bot.reader else []
        for request in (each for each in ended if each.task == "issue"):
            pending.enqueue(self.bot.db, request.ref, "its reading ended")
        return bool(ended)

    def pause_for(self, error: Exception) -> bool:
        """Hold up the queue if every issue would fail in the same way."""
        if is_store_fault(error):
            self.state.note_failure(STORE, describe(error))
            self._pause(self.clock() + STORE_PAUSE, error)
        elif isinstance(error, RateLimited):
            self._pause(error.retry_at, error, reads_too=not isinstance(error, WritesPaced))
        elif isinstance(error, Unreachable | BadCredentials) or (isinstance(error, Unavailable) and self._is_down()):
            self._pause(self.clock() + OUTAGE_PAUSE, error)
        else:
            return False
        return True

    def look_up(self, configured: Repository) -> None:
        look_up(self.bot.db, self.bot.github, configured)
        self.bot = replace(self.bot, config=with_current_names(self.configured, self.bot.db))

    def _pause(self, until: datetime, error: Exception, *, reads_too: bool = True) -> None:
        self.state.paused_until = max(until, self.state.paused_until or until)
        if reads_too:
            self._reading_paused_until = max(until, self._reading_paused_until or until)
        log.warning("the queue is paused", extra=fields(until=times.to_text(until), error=describe(error)))

    def _is_down(self) -> bool:
        """One issue or one repository that GitHub cannot serve must not hold up the others."""
        for repository in self.bot.config.repositories:
            try:
                self.bot.github.request("GET", f"/repos/{repository.name}")
            except Unavailable:
                continue
            except TriageError:
                pass  # a refusal is an answer
            return False
        return True

    def _handle(self, work: pending.Pending) -> None:
        db = self.bot.db
        try:
            with self.state.metrics.seconds.time():
                self.state.login = self.bot.github.login
                result = reconcile(self.bot, work.ref, due_since=work.owed_since)
        except Exception as error:
            db.rollback()
            if is_store_fault(error):
                raise
            if isinstance(error, Unavailable):
                self._got_no_answer(work, error)
            elif self.pause_for(error):
                pending.release(db, work)
            else:
                self._failed(work, error)
        else:
            pending.finish(db, work, result.retry_at)
            self._succeeded(work, result)

    def _got_no_answer(self, work: pending.Pending, error: Unavailable) -> None:
        pending.defer(self.bot.db, work, describe(error), self.clock())
        self.state.metrics.reconciles.labels("failed").inc()
        log.warning("no answer; it will be tried again", extra=fields(ref=work.ref, error=describe(error)))
        self._unanswered.add(work.ref)
        if not self.pause_for(error) and len(self._unanswered) >= OUTAGE_ISSUES:
            self._unanswered.clear()
            self.state.note_failure(GITHUB, describe(error))
            self._pause(self.clock() + OUTAGE_PAUSE, error, reads_too=False)

    def _succeeded(self, work: pending.Pending, result: Reconciled) -> None:
        self._unanswered.clear()
        self.state.note_success(GITHUB)
        self.state.metrics.reconciles.labels("done").inc()
        draft = not self.bot.config.writes
        for action in result.writes:
            self.state.metrics.actions.labels(action.kind).inc()
            log.info(action.kind, extra=fields(ref=result.ref, reason=action.reason, draft=draft))
        log.info("handled", extra=fields(ref=result.ref, event=work.reason, silence=result.silence))

    def _failed(self, work: pending.Pending, error: Exception) -> None:
        pending.fail(self.bot.db, work, describe(error), self.clock())
        self.state.metrics.reconciles.labels("failed").inc()
        log.error(
            "set aside" if work.set_aside else "failed; it will be tried again",
            extra=fields(ref=work.ref, attempts=work.attempts, error=describe(error)),
            exc_info=not isinstance(error, TriageError),
        )


def describe(error: Exception) -> str:
    text = str(error) if isinstance(error, TriageError) else f"{type(error).__name__}: {error}"
    return without_secrets(" ".join(text.split()))[:500]
