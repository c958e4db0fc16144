"""One row for each issue that a report needs, small enough to keep thousands in memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from rocm_triage.bot.config import Config
from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.bot.weekly.read.history import History
from rocm_triage.bot.weekly.read.issue_facts import FactReader, Facts
from rocm_triage.bot.weekly.read.turns import Turns, Wait, read_turns
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.weekly import promoted_refs
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import POST_MARKER, Author, Issue

_BATCH = 50

Progress = Callable[[int, int], None]
Refs = tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Row:
    ref: str
    title: str  # untrusted
    history: History
    facts: Facts
    complaint: bool
    by_staff: bool
    expects_reply: bool  # a fault that staff filed is a complaint, but they are not waiting on themselves
    from_x: bool
    assignees: tuple[str, ...]
    voices: tuple[tuple[str, datetime], ...]  # everyone but staff and bots who wrote, and when they last did
    turns: Turns | None  # None when the thread is not in the store
    is_open: bool

    @property
    def wait(self) -> Wait | None:
        return self.turns.wait if self.turns and self.is_open and self.expects_reply else None

    @property
    def owners(self) -> tuple[str, ...]:
        """The assignees, else the maintainer who last replied."""
        return self.assignees or ((self.turns.last_replier,) if self.turns and self.turns.last_replier else ())


def read_rows(
    archive: Archive, refs: Sequence[str], before: datetime, config: Config, progress: Progress | None = None
) -> list[Row]:
    reader = FactReader(archive.db, config)
    promoted = set(map(archive.find, promoted_refs(archive.db)))
    overruled = {each.ref.lower(): each.right != "true" for each in load_corrections(archive.db, "internal")}
    follow_up = timedelta(days=config.weekly.follow_up_days)

    def row(issue: Issue, facts: Facts) -> Row:
        history, from_x = archive.histories[issue.ref], issue.ref in promoted or POST_MARKER in issue.body
        if from_x:
            # Whoever posted has no login here. The issue's author is the bot, or a maintainer whose token it used.
            issue = replace(issue, author=Author())
        has_thread = issue.ref not in archive.without_thread
        complaint = overruled.get(issue.ref.lower(), from_x or not facts.internal)
        return Row(
            issue.ref,
            issue.title[:300],
            history,
            facts,
            complaint=complaint,
            by_staff=issue.author.is_staff,
            expects_reply=complaint and (not issue.author.is_staff or issue.ref.lower() in overruled),
            from_x=from_x,
            assignees=issue.assignees,
            voices=_voices(issue, history.opened_at),
            turns=read_turns(issue, history.opened_at, min(before, now()), follow_up) if has_thread else None,
            is_open=issue.state == "open",
        )

    rows: list[Row] = []
    for first in range(0, len(refs), _BATCH):
        issues = [archive.thread(ref, before) for ref in refs[first : first + _BATCH]]
        rows += map(row, issues, reader.read(issues))
        if progress:
            progress(len(rows), len(refs))
    return sorted(rows, key=lambda each: (each.history.opened_at, each.ref))


def refs_of(rows: Iterable[Row]) -> Refs:
    return tuple(row.ref for row in rows)


def people(rows: Iterable[Row], since: datetime | None = None) -> int:
    return len({login for row in rows for login, at in row.voices if not since or at >= since})


def longest_waiting(rows: Iterable[Row]) -> list[tuple[Row, Wait]]:
    return sorted(((row, row.wait) for row in rows if row.wait), key=lambda pair: pair[1].since)


def _voices(issue: Issue, opened_at: datetime) -> tuple[tuple[str, datetime], ...]:
    posts = [(each.author, each.created_at or opened_at) for each in issue.comments if not each.is_automated]
    posts.insert(0, (issue.author, opened_at))
    outsiders = ((author.login, at) for author, at in posts if not author.is_staff and not author.is_bot)
    # Two accounts without a login are not one person.
    return tuple({issue.ref if login == Author().login else login: at for login, at in outsiders}.items())
