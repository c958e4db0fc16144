"""One row for each issue that a report needs, small enough to keep thousands in memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial

from rocm_triage.bot.threads.turns import Turns, Wait, owners_of, read_turns
from rocm_triage.bot.threads.voices import Complaints, voices
from rocm_triage.bot.weekly.read.advice import Advice, read_advice
from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.bot.weekly.read.history import History
from rocm_triage.classifiers.labelling.regressions import is_regression
from rocm_triage.data.store.incidents import incident_id_of
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.times import now
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Author, Issue
from rocm_triage.data.types.triage import Triage

_BATCH = 50

Progress = Callable[[int, int], None]
Refs = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class IssueFacts:
    """What the report needs of an issue's triage."""

    internal: bool
    about_rocm: bool
    kind: str
    is_ci: bool
    sure: bool  # of the kind
    gpus: tuple[tuple[str, str | None], ...]  # the target and the product of each failing GPU
    rocm: str | None
    rocm_working: str | None
    regression: bool
    os: str | None
    known_failures: tuple[str, ...]

    @property
    def gfx(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(gfx for gfx, _ in self.gpus))


@dataclass(frozen=True, slots=True)
class Row:
    ref: str
    title: str  # untrusted
    history: History
    changed_at: datetime  # when someone last wrote, labelled, closed or reopened
    facts: IssueFacts
    incident: str | None  # its id today, even if the other members came later or may not be shown
    complaint: bool
    by_staff: bool
    expects_reply: bool  # a fault that staff filed is a complaint, but they are not waiting on themselves
    from_x: bool
    assignees: tuple[str, ...]
    voices: tuple[tuple[str, datetime], ...]  # everyone but staff and bots who wrote, and when they last did
    turns: Turns | None  # None when the thread is not in the store
    is_open: bool
    wait: Wait | None
    reporter: str  # a login, or the ref where there is none
    advice: Advice | None  # the bot's

    @property
    def is_ci(self) -> bool:
        return self.facts.is_ci and not self.complaint

    @property
    def owners(self) -> tuple[str, ...]:
        return owners_of(self.assignees, self.turns)


def read_rows(archive: Archive, refs: Sequence[str], before: datetime, progress: Progress | None = None) -> list[Row]:
    complaints = Complaints(archive.db, load_trackers(archive.db))
    follow_up_due = _follow_up_due(archive, before)

    def thread(ref: str) -> Issue:
        return complaints.with_reporter(archive.thread(ref, before))

    def read_facts(issues: list[Issue]) -> Iterable[IssueFacts]:
        return map(_facts_of, issues, archive.classifier.triage(issues, related=False))

    def row(issue: Issue, facts: IssueFacts, turns: Turns) -> Row:
        history, has_thread = archive.histories[issue.ref], issue.ref not in archive.without_thread
        complaint = complaints.is_complaint(issue, reads_as_one=facts.about_rocm and not facts.internal)
        expects_reply = complaint and complaints.has_waiting_reporter(issue)
        wait = turns.wait if expects_reply and has_thread and issue.state == "open" else None
        moments = [each.created_at for each in issue.comments] + [each.at for each in issue.events]
        moments += [each.at for each in history.changes]
        return Row(
            issue.ref,
            issue.title[:300],
            history,
            changed_at=max((at for at in moments if at and at < before), default=history.opened_at),
            facts=facts,
            incident=incident_id_of(archive.db, issue.ref),
            complaint=complaint,
            by_staff=issue.author.is_staff,
            expects_reply=expects_reply,
            from_x=complaints.is_from_x(issue),
            assignees=issue.assignees,
            voices=voices(issue, history.opened_at),
            turns=turns if has_thread else None,
            is_open=issue.state == "open",
            wait=wait if wait and wait.is_due(follow_up_due) else None,
            reporter=issue.ref if issue.author.login == Author().login else issue.author.login,
            advice=read_advice(archive.db, issue, before),
        )

    rows: list[Row] = []
    recall = archive.memory.recall
    for first in range(0, len(refs), _BATCH):
        batch = list(map(thread, refs[first : first + _BATCH]))
        facts = recall(IssueFacts, list(map(_up_to_reporters_last_word, batch)), read_facts)
        rows += map(row, batch, facts, recall(Turns, batch, partial(map, read_turns)))
        if progress:
            progress(len(rows), len(refs))
    return _oldest_first(rows)


def rewind(archive: Archive, rows: Iterable[Row], refs: Sequence[str], before: datetime) -> list[Row]:
    """What `read_rows` gives, but for `advice`. Of `rows` from a later moment, it keeps those that had not changed."""
    wanted, due = set(refs), _follow_up_due(archive, before)
    kept = {
        row.ref: replace(row, wait=None) if row.wait and not row.wait.is_due(due) else row
        for row in rows
        if row.ref in wanted and row.changed_at < before
    }
    return _oldest_first([*kept.values(), *read_rows(archive, [ref for ref in refs if ref not in kept], before)])


def refs_of(rows: Iterable[Row]) -> Refs:
    return tuple(row.ref for row in rows)


def people(rows: Iterable[Row], since: datetime | None = None) -> int:
    return len({login for row in rows for login, at in row.voices if not since or at >= since})


def longest_waiting(rows: Iterable[Row]) -> list[tuple[Row, Wait]]:
    return sorted(((row, row.wait) for row in rows if row.wait), key=lambda pair: pair[1].since)


def _oldest_first(rows: Iterable[Row]) -> list[Row]:
    return sorted(rows, key=lambda each: (each.history.opened_at, each.ref))


def _follow_up_due(archive: Archive, before: datetime) -> datetime:
    return min(before, now()) - timedelta(days=archive.config.weekly.follow_up_days)


def _up_to_reporters_last_word(issue: Issue) -> Issue:
    """A triage reads nothing beyond it, so other people's replies and a closing do not make it stale."""
    last = max((at for at, each in enumerate(issue.comments, 1) if each.author.login == issue.author.login), default=0)
    unfinished = replace(issue, state="open", state_reason=None, closed_at=None, updated_at=None)
    return replace(unfinished, comments=issue.comments[:last], events=())


def _facts_of(issue: Issue, triage: Triage) -> IssueFacts:
    environment = triage.environment
    return IssueFacts(
        internal=triage.internal,
        about_rocm=triage.scope.about_rocm,
        kind=triage.kind.label,
        is_ci=bool(triage.ci),
        sure=triage.kind.applied,
        gpus=tuple((gpu.gfx, gpu.name) for gpu in environment.gpus if gpu.failing and gpu.gfx),
        rocm=value_of(environment.rocm),
        rocm_working=value_of(environment.rocm_working),
        regression=is_regression(issue, triage),
        os=value_of(environment.os),
        known_failures=tuple(finding.id for finding in triage.findings),
    )
