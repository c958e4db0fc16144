"""Copies a repository's issues, comments and history into the store. It can stop anywhere, and goes on from there."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TypeVar

from sqlite_utils import Database

from rocm_triage.bot.config import Repository
from rocm_triage.bot.github.client import EVENT_KINDS, GitHub
from rocm_triage.bot.github.errors import Deleted, Gone, NotFound, Refused
from rocm_triage.bot.github.feeds import Feed
from rocm_triage.bot.github.repositories import look_up
from rocm_triage.bot.github.transfers import follow_transfer, open_elsewhere
from rocm_triage.bot.scope import passes_filter
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.files.records import (
    Record,
    is_pull_request,
    issue_ref,
    parse_comment,
    parse_event,
    parse_issue,
    parse_reactions,
)
from rocm_triage.data.store import transaction
from rocm_triage.data.store.cursors import begin_threads, finish_threads, load_cursor, note_attempt, save_cursor
from rocm_triage.data.store.issues import delete_issue, extend_thread, is_stored, load_issue, open_refs, save_issue
from rocm_triage.data.store.reactions import save_reactions
from rocm_triage.data.times import now, optional_time, to_text
from rocm_triage.data.types.issues import Comment, Event, Issue

SWEEP_EVERY = timedelta(days=1)
MAX_VANISHED = 100  # looked into after one sweep

T = TypeVar("T")
log = logging.getLogger(__name__)


def sync_repository(
    db: Database,
    github: GitHub,
    repository: Repository,
    since: datetime | None = None,
    progress: Callable[[str, int], None] = lambda what, count: None,
) -> tuple[str, Counter[str]]:
    """Gives its present name, and how many issues, comments and events changed. `since` replaces the cursors."""
    with noting_attempt(db, repository.name):
        repository = look_up(db, github, repository)
        issue_feed, comments = (Feed(db, github, repository, path, "sync") for path in ("issues", "issues/comments"))
        if since:
            issue_feed.start_at(since)
            comments.start_at(since)
            save_cursor(db, _events_cursor(repository), {"since": to_text(since)})
        elif comments.since:
            # The last reading dropped comments on issues that it did not know yet, so none counts as seen.
            comments.start_at(comments.since)
        if since or not comments.since:
            begin_threads(db, repository.id, since)
        changed: Counter[str] = Counter()
        for page in issue_feed.pages():
            issues = watched_issues(db, repository, page.records)
            incomplete = _incomplete(db, issues, page.records, comments.since)
            fetched = sum(_refetch(db, github, ref) for ref in incomplete)
            with transaction(db):
                changed["issues"] += fetched + sum(save_issue(db, r) for r in issues if r.ref not in incomplete)
                issue_feed.mark_read(page)
            progress("issues", len(page.records))
        for page in comments.pages(issue_feed.settled_at):
            with transaction(db):
                changed["comments"] += sum(extend_thread(db, ref, [c]) for ref, c in comments_in(page.records))
                comments.mark_read(page)
            progress("comments", len(page.records))
        finish_threads(db, repository.id)
        # The history is the longest list, and only the weekly report needs it.
        events = () if repository.read_only else _sync_events(db, github, repository, issue_feed.settled_at or now())
        for read, stored in events:
            changed["events"] += stored
            progress("events", read)
        with sweep(db, github, repository) as vanished:
            changed["issues"] += sum(_refetch(db, github, ref) for ref in vanished + open_elsewhere(db, repository))
    return repository.name, changed


@contextmanager
def noting_attempt(db: Database, source: str) -> Iterator[None]:
    try:
        yield
    except TriageError as error:
        note_attempt(db, source, str(error))
        raise
    note_attempt(db, source)


def is_watched(db: Database, repository: Repository, issue: Issue) -> bool:
    """An issue that once passed the filter is followed to its end."""
    return passes_filter(repository, issue) or is_stored(db, issue.ref)


def watched_issues(db: Database, repository: Repository, records: Iterable[Record]) -> list[Issue]:
    issues = _parsed(parse_issue, (record for record in records if not is_pull_request(record)))
    return [issue for _, issue in issues if is_watched(db, repository, issue)]


def comments_in(records: Iterable[Record]) -> list[tuple[str, Comment]]:
    on_issues = _parsed(parse_comment, (record for record in records if not is_pull_request(record)))
    return [(ref, comment) for record, comment in on_issues if (ref := issue_ref(record))]


@contextmanager
def sweep(db: Database, github: GitHub, repository: Repository) -> Iterator[list[str]]:
    """Once a day, the stored open issues that GitHub no longer lists: no list shows a deletion or a transfer."""
    name = f"sweep:{repository.id}"
    swept_at = optional_time(load_cursor(db, name).get("at"))
    if swept_at and now() - swept_at < SWEEP_EVERY:
        yield []
        return
    vanished = []
    if swept_at and (stored := open_refs(db, repository.name)):
        records = github.items(f"/repos/{repository.name}/issues", {"state": "open"})
        listed = {issue_ref(record): parse_reactions(record) for record in records}
        with transaction(db):  # a reaction changes no time, so no other list shows it
            for ref in stored:
                save_reactions(db, ref, listed.get(ref))
        vanished = [ref for ref in stored if ref not in listed]
    yield vanished[-MAX_VANISHED:]
    save_cursor(db, name, {"at": to_text(now())})


def _parsed(parse: Callable[[Record], T], records: Iterable[Record]) -> Iterator[tuple[Record, T]]:
    for record in records:
        try:
            yield record, parse(record)
        except InputError as error:
            log.warning("%s is skipped: %s", record.get("html_url") or record.get("url"), error)


def _incomplete(db: Database, issues: list[Issue], records: list[Record], comments_since: datetime | None) -> set[str]:
    """Issues whose threads the list of comments cannot give: some comments are behind its cursor, or were deleted."""
    if not comments_since:
        return set()
    counts = {issue_ref(each): each["comments"] for each in records if isinstance(each.get("comments"), int)}
    found = set()
    for issue in issues:
        stored, count = load_issue(db, issue.ref), counts.get(issue.ref)
        held = len(stored.comments) if stored else 0
        is_older = issue.created_at and issue.created_at < comments_since
        if count is not None and (count < held or (count and not held and is_older)):
            found.add(issue.ref)
    return found


def _refetch(db: Database, github: GitHub, ref: str) -> bool:
    try:
        issue = github.fetch_thread(ref)
        follow_transfer(db, github, ref, issue)
    except Deleted:
        delete_issue(db, ref)
        return True
    except (NotFound, Gone, InputError) as error:
        log.warning("%s", error)
        return False
    return save_issue(db, issue, whole_thread=True) or issue.ref != ref


def _events_cursor(repository: Repository) -> str:
    return f"sync:{repository.id}:issues/events"


def _sync_events(
    db: Database, github: GitHub, repository: Repository, settled_at: datetime
) -> Iterator[tuple[int, int]]:
    """This list is newest first and takes no `since`, so an interrupted reading keeps the link to its next page."""
    name = _events_cursor(repository)
    cursor = load_cursor(db, name)
    since, resumed = cursor.get("since", ""), "next" in cursor
    url, until = cursor.get("next", f"/repos/{repository.name}/issues/events"), cursor.get("until", to_text(settled_at))
    while url:
        try:
            page = github.request("GET", url, params={"per_page": 100}, repo=repository.name)
        except Refused as error:
            if error.status != 422:  # with which GitHub ends a very long history
                raise
            log.warning("%s: GitHub lists no older events, so some reopenings may be missing", repository.name)
            save_cursor(db, name, {"since": until})
            break
        recent = [record for record in page.data if str(record.get("created_at")) >= since]
        url = page.next_url if len(recent) == len(page.data) else None
        with transaction(db):
            stored = sum(extend_thread(db, ref, events=[event]) for ref, event in _events_in(recent))
            save_cursor(db, name, {"since": since, "next": url, "until": until} if url else {"since": until})
        yield len(recent), stored
    if resumed:
        yield from _sync_events(db, github, repository, settled_at)


def _events_in(records: Iterable[Record]) -> list[tuple[str, Event]]:
    events = _parsed(parse_event, (record for record in records if record.get("event") in EVENT_KINDS))
    return [(ref, event) for record, event in events if (ref := issue_ref(record.get("issue") or {}))]
