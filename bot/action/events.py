"""The core inside GitHub Actions, where the store is a cache that may be old or gone, and no process outlives the job.

GitHub lets only scheduled and manual runs save a cache. So those keep the store fresh and touch no issue, while a run
for an issue's event reads all that it needs from GitHub and leaves nothing behind.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from sqlite_utils import Database

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.commands import Forget, LookHere, Remember, SetEnding, SetSameness, parse_commands
from rocm_triage.bot.core.objections import listen
from rocm_triage.bot.core.reconcile import Reconciled, reconcile
from rocm_triage.bot.github.client import ACTIONS_LOGIN, GitHub
from rocm_triage.bot.github.errors import Moved, NotFound, RateLimited, Unavailable
from rocm_triage.bot.github.read_only import can_spare, read_some
from rocm_triage.bot.github.repositories import watched_repository, with_current_names
from rocm_triage.bot.github.sync import comments_in, sync_repository
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.files.records import Record, parse_issue
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions
from rocm_triage.data.store.incident_words import taken_commands
from rocm_triage.data.store.issues import iter_issues, load_issue
from rocm_triage.data.store.lessons import load_lesson, refs_holding
from rocm_triage.data.times import now, to_text
from rocm_triage.data.types.issues import COMMENT_MARKER, Issue
from rocm_triage.repro.runs.follow import follow_runs

TRIES = 4
TOKEN_LASTS = timedelta(minutes=50)  # of its hour; the rest is for the job's start and its last comment
T = TypeVar("T")


@dataclass(frozen=True)
class Patience:
    deadline: datetime
    step_seconds: float  # between two looks at a run, and after a first failure

    def retrying(self, work: Callable[[], T]) -> T:
        """Nothing comes back for a job that failed, so it waits out rate limits and outages itself."""
        failures = 0
        while True:
            try:
                return work()
            except (RateLimited, Unavailable, Moved) as error:
                if isinstance(error, RateLimited):
                    retry_at = error.retry_at
                else:
                    retry_at, failures = now() + timedelta(seconds=self.step_seconds * 3**failures), failures + 1
                if retry_at > self.deadline or failures == TRIES:
                    raise
                time.sleep(max(0, (retry_at - now()).total_seconds()))


def within_token(patience: Patience, github: GitHub) -> Patience:
    """A token that the workflow made for an App ends after an hour, and only the App's key can renew it."""
    login = patience.retrying(lambda: github.login)
    if github.app or login == ACTIONS_LOGIN or not login.endswith("[bot]"):
        return patience
    return replace(patience, deadline=min(patience.deadline, now() + TOKEN_LASTS))


def event_time(payload: Record) -> datetime | None:
    """The job may start, or be run again, long after its event."""
    return parse_issue(payload["issue"]).updated_at if "issue" in payload else None


def config_for(config: Config, db: Database, github: GitHub, repo: str) -> Config:
    """Where the configuration handles no repository, the workflow's own is meant."""
    # The quota of automatic runs is counted in the store, which no run for an issue can save.
    repro = config.repro.model_copy(update={"automatic_per_day": 0})
    is_meant = not config.handled and not config.repository(repo)
    repositories = (Repository(name=repo), *config.repositories) if is_meant else config.repositories
    config = config.model_copy(update={"repositories": repositories, "repro": repro})
    if not watched_repository(db, github, config, repo):
        raise InputError(f"{repo} is not one of the configured repositories")
    return with_current_names(config, db)


def handle_issue(
    bot: Bot, ref: str, patience: Patience, *, asked: bool, due_since: datetime | None
) -> Iterator[Reconciled]:
    """Reconcile, and go on until the issue's runs have ended. At the deadline they are stopped."""
    patience.retrying(partial(_recall_comments, bot, ref))
    yield from follow_runs(
        bot.db,
        bot.fleet,
        bot.config.plan,
        ref,
        lambda ref: patience.retrying(partial(reconcile, bot, ref, asked=asked, due_since=due_since)),
        longest_pause=patience.step_seconds,
        quiet_polls=6,  # this job keeps the issue's later events waiting, `/repro cancel` too
        deadline=patience.deadline,
    )


def refresh_store(bot: Bot, patience: Patience) -> None:
    for repository in bot.config.handled:
        patience.retrying(partial(sync_repository, bot.db, bot.github, repository))
        patience.retrying(partial(listen, bot.db, bot.github, repository.name))
    bot.classifier.index()
    _recall(bot, patience, map(partial(load_issue, bot.db), _teaching_refs(bot.db)), (Remember, Forget))
    _recall(bot, patience, map(partial(load_issue, bot.db), _grouping_refs(bot.db)), (SetSameness,))


def refresh_read_only(bot: Bot) -> Iterator[str]:
    """Says what it left unread. Another project's tracker never fails the job, which would lose the cache."""
    for repository in (each for each in bot.config.repositories if each.read_only):
        try:
            if not (can_spare(bot.github) and read_some(bot.db, bot.github, repository)):
                yield f"{repository.name} is read no further, to leave requests for issues; the next run goes on"
        except TriageError as error:
            yield f"{repository.name} was not read: {error}"
    bot.classifier.index()


def recall_corrections(bot: Bot, patience: Patience) -> None:
    _recall(bot, patience, iter_issues(bot.db), (SetEnding, LookHere))


def _teaching_refs(db: Database) -> list[str]:
    """Those with a command that the store may not have taken in."""
    return [
        ref
        for ref in dict.fromkeys([*refs_holding(db, "/triage remember "), *refs_holding(db, "/triage forget")])
        if not (lesson := load_lesson(db, ref))
        or ((issue := load_issue(db, ref)) and any((each.id or 0) > lesson.command_id for each in issue.comments))
    ]


def _grouping_refs(db: Database) -> Iterator[str]:
    """The same for `/triage same` and `different`."""
    for ref in dict.fromkeys([*refs_holding(db, "/triage same "), *refs_holding(db, "/triage different ")]):
        issue, taken = load_issue(db, ref), {key.partition(" ")[0] for key in taken_commands(db, ref)}
        unread = (each for each in (issue.comments if issue else ()) if str(each.id) not in taken)
        if any(isinstance(command, SetSameness) for each in unread for command in parse_commands(each.body)):
            yield ref


def _recall(bot: Bot, patience: Patience, issues: Iterable[Issue | None], commands: tuple[type, ...]) -> None:
    """`/triage` was obeyed by runs whose stores are gone. Draft mode reads it again and writes nothing."""
    config = with_current_names(bot.config, bot.db).model_copy(update={"mode": "draft"})
    corrected = [
        issue.ref
        for issue in filter(None, issues)
        if not ((repository := config.repository(issue.repo)) and repository.read_only)
        and any(isinstance(each, commands) for comment in issue.comments for each in parse_commands(comment.body))
    ]
    for ref in corrected:
        with suppress(NotFound):  # moved out of sight, which must not cost the report
            patience.retrying(partial(reconcile, replace(bot, config=config), ref))


def _recall_comments(bot: Bot, ref: str) -> None:
    """Log the last day's comments on other issues, which the daily cap counts."""
    repo, since = ref.partition("#")[0], now() - timedelta(days=1)
    for other, comment in comments_in(bot.github.items(f"/repos/{repo}/issues/comments", {"since": to_text(since)})):
        is_own = comment.author.login == bot.github.login and comment.body.startswith(COMMENT_MARKER)
        if is_own and comment.created_at and other != ref and not logged_actions(bot.db, other):
            log_action(bot.db, LoggedAction(other, "create-comment", "", "by another run", False, comment.created_at))
