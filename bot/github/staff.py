"""Finds the staff whom GitHub shows as outsiders, by their role in the repository, which any writer's token may ask."""

from collections.abc import Iterable
from datetime import timedelta
from itertools import islice

from sqlite_utils import Database

from rocm_triage.bot.github.client import GitHub
from rocm_triage.data.store.repositories import load_check, save_check, seeming_outsiders
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Author, Issue

MOST_LOOK_UPS = 200  # at a time, of the 1,000 requests that a workflow's token has in an hour
_FRESH = timedelta(days=30)
_RECENT = timedelta(weeks=9)  # as far back as the weekly report looks
_STAFF_ROLES = {"triage", "write", "maintain", "admin"}


def look_up_staff(db: Database, github: GitHub, repo: str) -> None:
    """For the weekly report and `waiting`, which read only the store."""
    _look_up(db, github, repo, seeming_outsiders(db, repo, now() - _RECENT))


def with_staff_marked(db: Database, github: GitHub, issue: Issue) -> Issue:
    """The issue as credentials that see private members would give it."""
    repo, authors = issue.repo or "", (issue.author, *(comment.author for comment in issue.comments))
    doubtful = {each.login for each in authors if not (each.is_staff or each.is_bot or each.login == Author().login)}
    _look_up(db, github, repo, sorted(doubtful))
    return issue.with_staff(lambda login: bool(load_check(db, repo, login, now() - _FRESH)))


def _look_up(db: Database, github: GitHub, repo: str, logins: Iterable[str]) -> None:
    if github.anonymous or (github.app and "members" in (github.app.installation(repo) or {}).get("permissions", {})):
        return
    unknown = (login for login in logins if load_check(db, repo, login, now() - _FRESH) is None)
    for login in islice(unknown, MOST_LOOK_UPS):
        if (role := github.role(repo, login)) is None:
            return
        save_check(db, repo, login, is_staff=role in _STAFF_ROLES)
