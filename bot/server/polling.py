"""Queues the issues that changed, whether or not a webhook said so. An idle repository costs two requests."""

from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Repository
from rocm_triage.bot.core.commands import parse_commands
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.feeds import OVERLAP, Feed
from rocm_triage.bot.github.sync import comments_in, sweep, watched_issues
from rocm_triage.data.store import transaction
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.store.issues import extend_thread, is_stored, save_issue
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.times import from_text, to_text


def poll_repository(db: Database, github: GitHub, repository: Repository, max_age: timedelta, since: datetime) -> None:
    """`since` is the time of the last good poll, or else the start of the watch: what it finds is owed from then.

    The first poll looks back a further `max_age`, and of what it finds there queues only the issues that young.
    """
    issue_feed, comments = (Feed(db, github, repository, path, "poll") for path in ("issues", "issues/comments"))
    name = f"poll:{repository.id}"
    if not load_cursor(db, name):
        with transaction(db):
            issue_feed.start_at(since - max_age)
            comments.start_at(since - OVERLAP)
            save_cursor(db, name, {"first_at": to_text(since)})
    first_at = from_text(load_cursor(db, name)["first_at"])

    def is_news(created_at: datetime | None, updated_at: datetime | None) -> bool:
        return (updated_at or first_at) >= first_at or (created_at or first_at) >= first_at - max_age

    for page in issue_feed.pages():
        issues = watched_issues(db, repository, page.records)
        with transaction(db):
            for issue in issues:
                save_issue(db, issue)
                if is_news(issue.created_at, issue.updated_at):
                    enqueue(db, issue.ref, "poll: the issue changed", since)
            issue_feed.mark_read(page)
    _poll_comments(db, repository, comments, issue_feed.settled_at, since)
    with sweep(db, github, repository) as vanished:
        for ref in vanished:
            enqueue(db, ref, "poll: no longer listed as open")


def _poll_comments(
    db: Database, repository: Repository, comments: Feed, settled_at: datetime | None, since: datetime
) -> None:
    for page in comments.pages(settled_at):
        with transaction(db):
            for ref, comment in comments_in(page.records):
                if not repository.is_filtered or is_stored(db, ref) or parse_commands(comment.body):
                    extend_thread(db, ref, [comment])
                    enqueue(db, ref, "poll: a comment changed", since)
            comments.mark_read(page)
