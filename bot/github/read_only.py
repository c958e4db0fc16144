"""Keeps the trackers that are only read up to date, with the requests that the handled ones can spare."""

from collections.abc import Callable
from itertools import count

from sqlite_utils import Database

from rocm_triage.bot.config import Repository
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.sync import sync_repository

RESERVE = 0.5  # the share of the hour's requests that is left to the handled repositories


class _Enough(Exception):
    """A sync can stop after any page."""


def read_some(
    db: Database,
    github: GitHub,
    repository: Repository,
    most_pages: int | None = None,
    after_page: Callable[[], None] = lambda: None,
) -> bool:
    """True if the store is up to date. Otherwise the next call goes on from here."""
    pages = count(1)

    def go_on(_what: str, _records: int) -> None:
        after_page()
        if next(pages) == most_pages or not can_spare(github):
            raise _Enough

    try:
        sync_repository(db, github, repository, progress=go_on)
    except _Enough:
        return False
    return True


def can_spare(github: GitHub) -> bool:
    return github.share_left > RESERVE
