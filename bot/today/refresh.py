"""Keeps the rows in step with the store. With nothing new it costs a few small queries, whatever the store's size.

Triggers note each change. All rows are made again only when what they share changes: the day, the staff, the settings.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from importlib.metadata import version

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.threads.voices import GAP
from rocm_triage.bot.today.subjects import named_owners
from rocm_triage.data.store import today, transaction
from rocm_triage.data.store.cursors import days_reached, load_cursor, save_cursor
from rocm_triage.data.store.owners import load_codeowners
from rocm_triage.data.store.post_links import attention_on_x
from rocm_triage.data.store.repositories import Staff, load_staff, load_trackers
from rocm_triage.data.store.similarity import fingerprint
from rocm_triage.data.store.weekly import outlines_around
from rocm_triage.data.times import now, optional_text, optional_time

Progress = Callable[[int, int], None]

STALE_AFTER = timedelta(days=30)
_BATCH = 50
_STATE, _STAFF = "today", "today:staff"
_version = cache(version)


def clock(db: Database) -> tuple[datetime, bool]:
    """The moment that the list is for, and whether that is the end of a stale store rather than now.

    An old export says nothing of what happened after it, so to count up to now would make every wait up.
    """
    moments = (_last_activity(db), *days_reached(db)[1].values())
    last = max(filter(None, moments), default=now())
    return (last, True) if now() - last > STALE_AFTER else (now(), False)


def is_due(db: Database, config: Config) -> bool:
    """Whether `refresh` has anything to do. It only reads."""
    return today.has_changes(db) or load_cursor(db, _STATE).get("shared") != _shared_inputs(db, config, clock(db)[0])


def refresh(db: Database, config: Config, progress: Progress | None = None) -> None:
    """It can stop anywhere, and holds the write lock only briefly."""
    if not is_due(db, config):
        return
    from rocm_triage.bot.today.rows import RowMaker  # slow to import

    named_owners(config)  # a mistake there is told even if no issue lacks an owner
    classifier = Classifier(config, db)
    classifier.index(progress)
    at, _ = clock(db)
    staff, numbers = _take_in_changes(db, _shared_inputs(db, config, at))
    refs, maker = list(numbers), RowMaker(db, classifier, staff, at)
    for first in range(0, len(refs), _BATCH):
        today.save_rows(db, maker.rows(refs[first : first + _BATCH]), numbers)
        if progress:
            progress(min(first + _BATCH, len(refs)), len(refs))


def _last_activity(db: Database) -> datetime | None:
    known = optional_time(load_cursor(db, _STATE).get("activity"))
    return max(filter(None, (known, today.last_activity(db, only_changed=known is not None))), default=None)


def _shared_inputs(db: Database, config: Config, at: datetime) -> str:
    """The same for the command and the desk, which may know a repository by different names."""
    trackers = load_trackers(db)
    scopes = [
        (trackers.key(each.name), each.read_only, each.rocm_only, each.only_labels, each.only_words)
        for each in config.repositories
    ]
    settings = (scopes, config.weekly.staff, config.weekly.follow_up_days, config.owners, config.model, config.tables)
    stored = (trackers.namings, sorted(days_reached(db)[0]), load_codeowners(db))
    return fingerprint(repr((_version("rocm-triage"), at.date(), settings, stored)))


def _take_in_changes(db: Database, shared: str) -> tuple[Staff, dict[str, int]]:
    """The staff, and the issues whose rows are due."""
    changed = today.changed_issues(db, GAP)
    known = frozenset((place, login) for place, login in load_cursor(db, _STAFF).get("places", ()))
    is_new = load_cursor(db, _STATE).get("shared") != shared
    everything = is_new or len(changed) >= GAP or not load_staff(db, changed).places <= known
    staff = load_staff(db) if everything else Staff(known)
    with transaction(db):
        save_cursor(db, _STATE, {"shared": shared, "activity": optional_text(_last_activity(db))})
        if everything:
            save_cursor(db, _STAFF, {"places": sorted(staff.places)})
            today.mark_all(db)
        else:
            # Whether these have no comments, or none stored, is judged by their neighbours.
            around = (each for ref in changed for each in outlines_around(db, ref, GAP))
            today.mark_changed(db, {each.ref for each in around if not each.has_comments and not each.is_closed})
        today.spread_changes(db, attention_on_x(db))
        return staff, today.numbered_changes(db)
