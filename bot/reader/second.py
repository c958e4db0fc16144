"""Gives a triage its second reading: from the store if it is there, else from the endpoint."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from pydantic import ValidationError
from sqlite_utils import Database

from rocm_triage.bot.config import Config, ReaderSettings
from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.reader import requests
from rocm_triage.bot.reader.applying import apply_reading, is_invented, prose_of
from rocm_triage.bot.reader.calls import INVENTED, MOST_TRIES, Calls
from rocm_triage.bot.reader.evidence import Report
from rocm_triage.bot.reader.replies import Reply, Summary
from rocm_triage.bot.reader.requests import Earlier, Request
from rocm_triage.bot.scope import configured_as
from rocm_triage.classifiers.answers.extraction import find_resolution
from rocm_triage.classifiers.answers.remarks import as_it_stood
from rocm_triage.classifiers.related.sameness import last_written
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data import times
from rocm_triage.data.redaction import redact, redact_issue
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.objections import load_weights
from rocm_triage.data.store.readings import load_readings
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.objections import ANSWER, LONE_STRANGER
from rocm_triage.data.types.triage import Prose, SecondReading, Triage

PRIVATE = "its repository is not known to be public, and does not have allow_reader"


@dataclass(frozen=True)
class _Held:
    basis: str
    model: str
    offered: dict[str, str]
    reply: Reply


@dataclass(frozen=True)
class Consulted:
    triage: Triage
    is_waiting: bool = False  # its reading is under way, and worth waiting for
    retry_at: datetime | None = None


def report_of(issue: Issue) -> Report:
    return Report(assemble(redact_issue(issue)))


class Reader:
    """With `in_background` it never waits: call `calls.collect` now and then, and look again at those issues."""

    def __init__(self, config: Config, db: Database, *, in_background: bool = False) -> None:
        assert config.reader
        self.config, self.db, self.in_background = config, db, in_background
        self.settings: ReaderSettings = config.reader
        self.calls = Calls(self.settings, db)

    def consult(self, issue: Issue, triage: Triage, *, ask: bool = True, summarise: bool = False) -> Consulted:
        """An earlier reading stands until a newer one is in, so that an outage takes nothing back."""
        report, retry_at = report_of(issue), None
        problem = None if self.may_send(issue.repo) else PRIVATE
        for request in self.unread(issue, triage, report) if ask or summarise else ():
            if ask if request.task == "issue" else summarise:
                refusal = self.calls.start(request, report)
                problem, retry_at = refusal if refusal and request.task == "issue" else (problem, retry_at)
        while not self.in_background and self.calls.collect(patient=True):
            pass
        basis, held = requests.issue_basis(self.settings, report.text), self._held(issue, triage, report)
        last = next(iter(load_readings(self.db, issue.ref, "issue")), None)
        is_failing = bool(last and last.error)
        if last and last.error and last.basis == basis and not problem:
            problem, retry_at = last.error, last.retry_at if last.tries < MOST_TRIES else None
        if self.calls.is_under_way(issue.ref, "issue"):
            retry_at = times.now() + timedelta(seconds=self.settings.timeout_seconds + 1)  # in case of a restart
        if held and is_invented(held.reply, report):  # or the report that it read has been rewritten
            problem = INVENTED if held.basis == basis else problem
            held = None
        if held:
            disputed = {key for key, weight in load_weights(self.db, ANSWER).items() if weight > LONE_STRANGER}
            triage = apply_reading(triage, held.reply, held.offered, report, held.model, disputed)
        reading = triage.reading or SecondReading(self.settings.model)
        trackers = load_trackers(self.db)
        if reading.prose and not all(trackers.may_show(ref, issue.repo) for ref in reading.prose.refs):
            reading = replace(reading, prose=None)
        reading = replace(reading, summary=self._summary(issue, report), problem=problem)
        return Consulted(
            replace(triage, reading=reading), self.calls.is_awaited(issue.ref) and not is_failing, retry_at
        )

    def unread(self, issue: Issue, triage: Triage, report: Report) -> Iterator[Request]:
        """New neighbours alone call for no new reading, unless one of them would now be quoted."""
        if triage.ci or not triage.scope.about_rocm or not self.may_send(issue.repo):
            return
        held = self._held(issue, triage, report)
        is_current = held and held.basis == requests.issue_basis(self.settings, report.text)
        if not (held and is_current and requests.in_the_comment(triage) <= set(held.offered.values())):
            request = requests.issue_request(self.settings, report.text, triage, self._earlier(issue, triage))
            if not (held and is_current and held.offered == request.offered):
                yield request
        summary = requests.summary_request(self.settings, report.text)
        done = {each.basis for each in load_readings(self.db, issue.ref, "summary") if each.reply}
        if summary and summary.basis not in done:
            yield summary

    def all_prose(self, issue: Issue) -> list[Prose]:
        """Of every reading of the issue, as far as the report still has the words that it rests on."""
        report = report_of(issue)
        return [prose for each in self._stored(issue) if (prose := prose_of(each.reply.draft, each.offered, report))]

    def may_send(self, repo: str | None, trackers: Trackers | None = None) -> bool:
        """A text with no repository is one that the operator handed in."""
        trackers = trackers or load_trackers(self.db)
        if not repo or trackers.may_show(f"{repo}#", None):
            return True
        repository = configured_as(self.config, trackers, repo)
        return bool(repository and repository.allow_reader)

    def _stored(self, issue: Issue) -> list[_Held]:
        rows = load_readings(self.db, issue.ref, "issue")
        read = ((row, _parsed(row.reply)) for row in rows if row.reply)
        return [_Held(row.basis, row.model, json.loads(row.offered), reply) for row, reply in read if reply]

    def _held(self, issue: Issue, triage: Triage, report: Report) -> _Held | None:
        """The reading of this very text, else the issue's last. Two files of one name are not one issue.

        Of several, the newest that saw all that the comment would hold.
        """
        basis, found = requests.issue_basis(self.settings, report.text), self._stored(issue)
        same, items = [each for each in found if each.basis == basis], requests.in_the_comment(triage)
        whole = [each for each in same if items <= set(each.offered.values())]
        return next(iter(whole or same or (found if issue.repo else [])), None)

    def _summary(self, issue: Issue, report: Report) -> tuple[str, ...]:
        rows = [each for each in load_readings(self.db, issue.ref, "summary") if each.reply]
        if not rows or not (request := requests.summary_request(self.settings, report.text)):
            return ()
        row = next((each for each in rows if each.basis == request.basis), rows[0] if issue.repo else None)
        lines = Summary.model_validate_json(row.reply or "").model_dump().values() if row else ()
        return tuple(one_line(each, 300) for each in lines)

    def _earlier(self, issue: Issue, triage: Triage) -> Sequence[Earlier]:
        """Only those that may go to the endpoint, and that a draft on this issue may name."""
        trackers, found = load_trackers(self.db), []
        near = [*(each.ref for each in triage.related), *requests.guessed_leads(triage)]
        for ref in dict.fromkeys([*near, *(each.resolution.ref for each in triage.answers)]):
            other = load_issue(self.db, ref) if trackers.may_show(ref, issue.repo) else None
            if other and self.may_send(other.repo, trackers):
                said = _last_word(as_it_stood(other, last_written(issue))) if ref in near else ""
                found.append(Earlier(ref, redact(other.title), redact(said)))
        return found


def _last_word(issue: Issue) -> str:
    if found := find_resolution(issue):
        return f"({found.by}) {found.text}"
    staff = [each for each in issue.comments if each.author.is_staff and not each.is_automated and len(each.body) > 80]
    return f"(maintainer) {staff[-1].body}" if staff else ""


def _parsed(reply: str) -> Reply | None:
    """None for one in the shape of another version."""
    try:
        return Reply.model_validate_json(reply)
    except ValidationError:
        return None
