"""The regular work on X, for the server and for `x poll`. The caller holds the store's lock."""

from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config, XSettings
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.schedule import Schedule, Task
from rocm_triage.bot.x.budget import Budget
from rocm_triage.bot.x.client import X
from rocm_triage.bot.x.errors import Refused, XError
from rocm_triage.bot.x.facts import THREADS_AT_ONCE, classify_posts
from rocm_triage.bot.x.promotion import deliver_promotions
from rocm_triage.bot.x.reading import Reader
from rocm_triage.bot.x.recall import recall_people, recall_spending
from rocm_triage.bot.x.replies import send_replies
from rocm_triage.bot.x.retention import check_posts, erase_unchecked, expire_posts
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store.cursors import note_attempt
from rocm_triage.data.store.ledger import keep_ledger

_FEEDS = {"mentions", "search"}


def work(
    config: Config, db: Database, github: GitHub, classifier: Classifier, at: datetime, *, force: bool = False
) -> list[TriageError]:
    """Do what is due, or with `force` read every feed now. Gives what went wrong."""
    expire_posts(db, config.x, at)
    errors = deliver_promotions(config, db, github, at)
    if settings := config.x:
        wanted = {"check": True, "mentions": settings.account_id, "search": settings.searches and settings.search_share}
        schedule = Schedule(lambda: at, db)
        if due := {name for name, is_on in wanted.items() if is_on and (force or schedule.is_due(name))}:
            keep_ledger(db)
            try:
                with closing(X(Budget(settings, db, at))) as x:
                    errors += _poll(config, x, github, classifier, schedule, due)
            finally:
                keep_ledger(db)
        erase_unchecked(db, at)
    classify_posts(db, classifier, -1 if force else THREADS_AT_ONCE)
    return errors


def _poll(
    config: Config, x: X, github: GitHub, classifier: Classifier, schedule: Schedule, due: set[str]
) -> list[TriageError]:
    """One task's failure does not stop the next."""
    settings, db, at = x.budget.settings, x.budget.db, x.budget.at
    reader, errors = Reader(db, x, settings.account_id, at), list[TriageError]()

    def attempt(name: str, minutes: float, run: Callable[[], None]) -> bool:
        if error := schedule.run(Task(name, timedelta(minutes=minutes), run)):
            if not isinstance(error, TriageError):
                raise error
            errors.append(error)
        if name in _FEEDS:
            note_attempt(db, f"x:{name}", str(error) if error else None)
        return not error

    def read_mentions() -> None:
        recall_people(db, x, str(settings.account_id), reader.read_mentions())

    try:
        recall_spending(x, schedule)
    except XError as error:
        for name in due:
            schedule.put_off(name, timedelta(minutes=settings.mentions_minutes), error.retry_at)
        for name in due & _FEEDS:
            note_attempt(db, f"x:{name}", str(error))
        return [error]
    if "check" in due:
        attempt("check", 60, lambda: check_posts(db, x, at))
    if "mentions" in due and attempt("mentions", settings.mentions_minutes, read_mentions):
        classify_posts(db, classifier, THREADS_AT_ONCE)
        if schedule.is_due("replies"):
            attempt("replies", 0, lambda: send_replies(config, settings, db, x, github, at))
    if "search" in due:
        attempt("search", settings.search_minutes, lambda: _search(reader, settings))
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
