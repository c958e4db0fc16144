"""The work that talks to X, and when each part is next due."""

from collections.abc import Callable, Collection
from contextlib import closing
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config, XSettings
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.x.budget import Budget
from rocm_triage.bot.x.client import X
from rocm_triage.bot.x.errors import Refused, XError
from rocm_triage.bot.x.facts import THREADS_AT_ONCE, classify_posts
from rocm_triage.bot.x.reading import Reader
from rocm_triage.bot.x.recall import recall_people, recall_spending
from rocm_triage.bot.x.replies import send_replies
from rocm_triage.bot.x.retention import check_posts
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store.sources import note_attempt
from rocm_triage.data.store.x_reading import schedule, tasks_not_due


def poll(
    config: Config,
    settings: XSettings,
    db: Database,
    github: GitHub,
    classifier: Classifier,
    tasks: Collection[str],
    at: datetime,
) -> list[TriageError]:
    """Gives what went wrong. One task's failure does not stop the next."""
    errors: list[TriageError] = []

    def attempt(task: str, minutes: float, work: Callable[[], None], source: str | None = None) -> bool:
        schedule(db, task, at + timedelta(minutes=minutes))
        try:
            work()
        except TriageError as error:
            errors.append(error)
            if isinstance(error, XError) and error.retry_at:
                schedule(db, task, max(error.retry_at, at + timedelta(minutes=minutes)))
            if source:
                note_attempt(db, source, str(error))
            return False
        if source:
            note_attempt(db, source)
        return True

    def read_mentions() -> None:
        reader.read_mentions()
        recall_people(db, x, str(settings.account_id))

    budget = Budget(settings, db, at)
    with closing(X(budget)) as x:
        reader = Reader(db, x, settings.account_id, at)
        try:
            recall_spending(x, budget)
        except XError as error:
            for task in tasks:
                schedule(db, task, error.retry_at or at + timedelta(minutes=settings.mentions_minutes))
                if task != "check":
                    note_attempt(db, f"x:{task}", str(error))
            return [error]
        if "check" in tasks:
            attempt("check", 60, lambda: check_posts(db, x, at))
        if "mentions" in tasks and attempt("mentions", settings.mentions_minutes, read_mentions, "x:mentions"):
            classify_posts(db, classifier, THREADS_AT_ONCE)
            if "replies" not in tasks_not_due(db, at):
                attempt("replies", 0, lambda: send_replies(config, settings, db, x, github, at))
        if "search" in tasks:
            attempt("search", settings.search_minutes, lambda: _search(reader, settings), "x:search")
    return errors


def _search(reader: Reader, settings: XSettings) -> None:
    """A query that X cannot parse must not stop the others."""
    refusal = None
    for query in settings.searches:
        try:
            reader.read_search(query)
        except Refused as error:
            refusal = Refused(f"the search {query[:60]!r}: {error}")
    if refusal:
        raise refusal
