"""The calls under way, the daily budget, and what is stored when a call ends. Only one thread uses this."""

import json
import math
import time
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from sqlite_utils import Database

from rocm_triage.bot.config import ReaderSettings
from rocm_triage.bot.reader.applying import is_invented
from rocm_triage.bot.reader.endpoint import TIMED_OUT, start_call
from rocm_triage.bot.reader.evidence import Report
from rocm_triage.bot.reader.replies import NoReading, Reply, answer_in, tokens_of
from rocm_triage.bot.reader.requests import SHAPES, Request
from rocm_triage.data import times
from rocm_triage.data.redaction import redact
from rocm_triage.data.store import readings, transaction
from rocm_triage.data.store.issues import is_stored
from rocm_triage.data.store.readings import StoredReading
from rocm_triage.data.store.repositories import load_trackers

INVENTED = "the model made up its quotations"
RETRY_AFTER = timedelta(minutes=10)
MOST_TRIES = 3
_OUTAGE = 3  # so many failures in a row, and no issue waits for the endpoint for a while
_OUTAGE_REST = timedelta(minutes=5)


@dataclass(frozen=True)
class _Call:
    request: Request
    report: Report
    was_stored: bool
    awaited_until: float
    future: "Future[Any] | None" = None  # None until it has its turn
    deadline: float = math.inf  # its time runs only from then


def awaited(request: Request) -> StoredReading:
    model, offered = request.body["model"], json.dumps(request.offered)
    return StoredReading(request.key, request.ref, request.task, request.basis, model, offered, times.now())


def answered(row: StoredReading, completion: Any, report: Report | None) -> StoredReading:
    """Raises NoReading. Without the report, its quotations are left to be checked when it is used."""
    reply = answer_in(completion, SHAPES[row.task])
    if isinstance(reply, Reply) and report and is_invented(reply, report):
        raise NoReading(INVENTED)
    text = json.dumps(_redacted(reply.model_dump()))
    return replace(row, reply=text, tokens=tokens_of(completion), error=None, retry_at=None, at=times.now())


def _redacted(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _redacted(each) for name, each in value.items()}
    return list(map(_redacted, value)) if isinstance(value, list) else redact(value)


class Calls:
    def __init__(self, settings: ReaderSettings, db: Database) -> None:
        self._settings, self._db = settings, db
        self._calls: dict[tuple[str, str], _Call] = {}
        self._failures = 0
        self._resting: tuple[str, datetime] | None = None

    def is_under_way(self, ref: str, task: str) -> bool:
        return (ref.lower(), task) in self._calls

    def is_awaited(self, ref: str) -> bool:
        """Behind many others a reading can take longer than its issue may wait."""
        call = self._calls.get((ref.lower(), "issue"))
        return bool(call and time.monotonic() < call.awaited_until)

    def start(self, request: Request, report: Report) -> tuple[str, datetime | None] | None:
        """Or else gives the reason why not, and when that may have passed."""
        now, settings = times.now(), self._settings
        if self.is_under_way(request.ref, request.task):
            return None
        last = readings.load_reading(self._db, request.key)
        if last and last.error and not (last.retry_at and last.retry_at <= now):
            return last.error, last.retry_at if last.tries < MOST_TRIES else None
        if rest := self._rest():
            return rest
        promised = [request, *(each.request for each in self._calls.values())]
        needed = readings.load_day(self._db, now.date()).tokens + sum(map(self._most_tokens, promised))
        # Summaries can wait, so they leave half of the day's tokens to new issues.
        if needed > settings.daily_tokens // (1 if request.task == "issue" else 2):
            problem = f"the daily budget of {settings.daily_tokens:,} tokens has no room for another reading"
            if request.task == "issue":
                readings.note_problem(self._db, now, problem)
            return problem, None
        until = time.monotonic() + settings.timeout_seconds
        self._calls[request.ref.lower(), request.task] = _Call(request, report, is_stored(self._db, request.ref), until)
        self._send()
        return None

    def collect(self, *, patient: bool = False) -> list[Request]:
        """Store the calls that have ended, and give their requests. If `patient`, wait until one has."""
        while patient and self._calls and not self._ended():
            left = min(each.deadline for each in self._calls.values()) - time.monotonic()
            wait([each.future for each in self._calls.values() if each.future], max(left, 0), FIRST_COMPLETED)
        ended = []
        for name, future in self._ended().items():
            self._settle(self._calls[name], future)
            ended.append(self._calls.pop(name).request)
        if self._rest():  # those that had no turn cost nothing, and are asked for again after it
            ended += [self._calls.pop(name).request for name, each in list(self._calls.items()) if not each.future]
        self._send()
        return ended

    def _rest(self) -> tuple[str, datetime] | None:
        return self._resting if self._resting and times.now() < self._resting[1] else None

    def _send(self) -> None:
        """The oldest first, and issues before summaries."""
        waiting = sorted((name for name, each in self._calls.items() if not each.future), key=lambda x: x[1] != "issue")
        for name in waiting[: self._settings.parallel - len(self._calls) + len(waiting)]:
            call, deadline = self._calls[name], time.monotonic() + self._settings.timeout_seconds
            self._calls[name] = replace(call, future=start_call(self._settings, call.request.body), deadline=deadline)

    def _ended(self) -> "dict[tuple[str, str], Future[Any]]":
        return {
            name: each.future
            for name, each in self._calls.items()
            if each.future and (each.future.done() or each.deadline <= time.monotonic())
        }

    def _most_tokens(self, request: Request) -> int:
        return request.tokens + self._settings.answer_tokens

    def _settle(self, call: _Call, future: "Future[Any]") -> None:
        request, now, tokens = call.request, times.now(), 0
        last = readings.load_reading(self._db, request.key)
        row = replace(awaited(request), tries=last.tries + 1 if last else 1)
        try:
            if not future.done():
                raise NoReading(TIMED_OUT, may_pass=True)
            completion = future.result()
            tokens, self._failures = tokens_of(completion) or self._most_tokens(request), 0
            row = answered(row, completion, call.report)
        except NoReading as error:
            tokens = self._most_tokens(request) if str(error) == TIMED_OUT else tokens  # it may well be billed
            may_retry = error.may_pass or not tokens  # a refused request is free, and the server may be put right
            row = replace(row, error=str(error), retry_at=now + RETRY_AFTER * row.tries if may_retry else None)
            self._failures += error.may_pass
            if error.rest_seconds or self._failures >= _OUTAGE:
                self._resting = str(error), now + (timedelta(seconds=error.rest_seconds) or _OUTAGE_REST)
        with transaction(self._db):
            if not call.was_stored or is_stored(self._db, request.ref):  # it may have been deleted meanwhile
                readings.save_reading(self._db, row)
            # An endpoint's error may quote the request, and Health shows it to people who may not see that issue.
            is_public = load_trackers(self._db).may_show(request.ref, None)
            shown = row.error if is_public or not row.error else row.error.partition(": ")[0]
            readings.count_call(self._db, now, tokens, shown)
