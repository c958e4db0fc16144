"""Who is who in a thread, whether anyone is owed a reply, and whether its comments are in the store at all."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from sqlite_utils import Database

from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.cursors import threads_since
from rocm_triage.data.store.repositories import Staff, find_repository
from rocm_triage.data.store.weekly import Outline, promoted_refs
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.issues import POST_MARKER, Author, Issue

# So many issues in a row with no comment mean an export that left them out.
GAP = 20


def with_known_staff(issue: Issue, staff: Staff, named: Iterable[str]) -> Issue:
    """Whoever was given an issue answers for the project in that thread, and in no other."""
    here = set(map(str.lower, named)) | (set(map(str.lower, issue.assignees)) - {issue.author.login.lower()})
    return issue.with_staff(lambda login: login.lower() in here or staff.includes(login, issue.repo or ""))


class Complaints:
    """What the store knows beyond an issue's text: that it came from X, or that a maintainer called it a complaint."""

    def __init__(self, db: Database, trackers: Trackers) -> None:
        self._key = trackers.key
        self._promoted = set(map(trackers.key, promoted_refs(db)))
        self._overruled = {each.ref.lower(): each.right != "true" for each in load_corrections(db, "internal")}

    def is_from_x(self, issue: Issue) -> bool:
        return POST_MARKER in issue.body or (bool(self._promoted) and self._key(issue.ref) in self._promoted)

    def with_reporter(self, issue: Issue) -> Issue:
        """Whoever posted on X has no login here. The issue's author is the bot, or a maintainer whose token it used."""
        return replace(issue, author=Author()) if self.is_from_x(issue) else issue

    def is_complaint(self, issue: Issue, *, reads_as_one: bool) -> bool:
        return self._overruled.get(issue.ref.lower(), self.is_from_x(issue) or reads_as_one)

    def has_waiting_reporter(self, issue: Issue) -> bool:
        """A fault that staff filed is a complaint, but they are not waiting on themselves."""
        return not issue.author.is_staff or issue.ref.lower() in self._overruled


def voices(issue: Issue, opened_at: datetime) -> tuple[tuple[str, datetime], ...]:
    """Everyone but staff and bots who wrote, and when they last did."""
    posts = [(each.author, each.created_at or opened_at) for each in issue.comments if not each.is_automated]
    posts.insert(0, (issue.author, opened_at))
    outsiders = ((author.login, at) for author, at in posts if not author.is_staff and not author.is_bot)
    # Two accounts without a login are not one person.
    return tuple({issue.ref if login == Author().login else login: at for login, at in outsiders}.items())


def comments_read_since(db: Database, repo: str, first_reached: Mapping[str, datetime]) -> datetime | None:
    """An issue that changed since then has all its comments in the store."""
    known = find_repository(db, repo)
    synced_since = threads_since(db, known[0]) if known else None
    return min(filter(None, (first_reached.get(repo.lower()), synced_since)), default=None)


def without_thread(issues: Sequence[Outline], read_since: datetime | None) -> Iterator[str]:
    """The store cannot tell "no comments" from "comments not exported", so this goes by an issue's neighbours."""
    for has_comments, group in groupby(issues, lambda issue: issue.has_comments):
        run = list(group)
        if has_comments or not (len(run) >= GAP or (len(run) == len(issues) and not read_since)):
            continue
        for issue in run:
            untouched = issue.updated_at == issue.created_at and not issue.is_closed
            watched = read_since and (issue.updated_at or issue.created_at or read_since) >= read_since
            if not untouched and not watched:
                yield issue.ref
