"""What the server does about X. The caller holds the store's lock."""

import logging
from datetime import datetime
from typing import TYPE_CHECKING

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.x.facts import THREADS_AT_ONCE, classify_posts, erase_unchecked, expire_posts
from rocm_triage.bot.x.promotion import deliver_promotions
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store.ledger import keep_ledger
from rocm_triage.data.store.x_reading import tasks_not_due
from rocm_triage.data.times import now

if TYPE_CHECKING:
    from rocm_triage.bot.github.client import GitHub
    from rocm_triage.repro.runners.fleet import Fleet

log = logging.getLogger(__name__)


def tick(config: Config, db: Database, github: "GitHub", fleet: "Fleet", classifier: Classifier) -> None:
    """Costs a few small queries when nothing is due. A promoted post's runs advance like any other issue's."""
    for error in work(config, db, github, classifier, now()):
        log.warning("X: %s", error)


def work(
    config: Config, db: Database, github: "GitHub", classifier: Classifier, at: datetime, *, force: bool = False
) -> list[TriageError]:
    """Do what is due, or with `force` read every feed now. Gives what went wrong."""
    expire_posts(db, config.x, at)
    errors = deliver_promotions(config, db, github, at)
    if settings := config.x:
        wanted = {"check": True, "mentions": settings.account_id, "search": settings.searches and settings.search_share}
        tasks = {task for task, is_on in wanted.items() if is_on} - (set() if force else tasks_not_due(db, at))
        if tasks:
            from rocm_triage.bot.x.polling import poll  # tweepy is slow to import

            keep_ledger(db)
            try:
                errors += poll(config, settings, db, github, classifier, tasks, at)
            finally:
                keep_ledger(db)
        erase_unchecked(db, at)
    classify_posts(db, classifier, -1 if force else THREADS_AT_ONCE)
    return errors
