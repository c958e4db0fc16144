"""How the bot is doing, from the store alone, for `status` and the desk."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.data.store import transaction
from rocm_triage.data.store.actions import count_delivered
from rocm_triage.data.store.cursors import polled_until, source_days
from rocm_triage.data.store.deeds import Deed, save_deed
from rocm_triage.data.store.health import Pulse
from rocm_triage.data.store.issues import is_stored
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.post_handling import month_spending
from rocm_triage.data.store.readings import load_day
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.runs import active_refs, count_automatic, load_runs
from rocm_triage.data.store.sight import Sight
from rocm_triage.data.times import now
from rocm_triage.data.types.runs import Run

BEHIND_AFTER = timedelta(minutes=15)
_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Source:
    """Over today and yesterday."""

    name: str  # owner/repo, x:mentions or x:search
    reached: int = 0
    failed: int = 0
    last_error: str | None = None
    polled_at: datetime | None = None

    @property
    def is_behind(self) -> bool:
        return bool(self.polled_at and now() - self.polled_at > BEHIND_AFTER)


@dataclass(frozen=True)
class Allowance:
    name: str
    used: float
    limit: float
    unit: str = ""  # "$", or none for a count


@dataclass(frozen=True)
class Trouble:
    part: str
    message: str


def server_state(pulse: Pulse | None) -> str:
    """As /healthz words it; or "stopped", "silent" for one that may have died, or "never"."""
    if not pulse:
        return "never"
    return "silent" if pulse.status != "stopped" and now() - pulse.at > BEHIND_AFTER else pulse.status


def errors(db: Database, pulse: Pulse | None) -> list[Trouble]:
    """Of the parts that are failing now. A part that keeps its errors in the store adds them here."""
    found = [Trouble(part, message) for part, message in (pulse.errors if pulse else {}).items()]
    return found + [Trouble("reader", message) for message in filter(None, [reader_error(db)])]


def reader_error(db: Database) -> str | None:
    """Its last of today or yesterday, since a reading that failed is not always asked for again."""
    days = (load_day(db, (now() - ago).date()) for ago in (timedelta(), _DAY))
    if not (day := next((each for each in days if each.last_error), None)):
        return None
    count = f"{day.failed:,} of that day's {day.calls:,} calls failed"
    return f"{day.last_error} (at {day.last_error_at:%m-%d %H:%M} UTC; {count})"


def budgets(db: Database, config: Config) -> list[Allowance]:
    """One for each limit that is in force."""
    since = now() - _DAY
    comments = count_delivered(db, "create-comment", since)
    found = [Allowance("New comments in 24 hours", comments, config.manners.daily_comments)]
    if config.repro.automatic_per_day:
        found.append(
            Allowance("Automatic runs in 24 hours", count_automatic(db, since), config.repro.automatic_per_day)
        )
    if config.reader:
        found.append(
            Allowance("The reader's tokens today", load_day(db, now().date()).tokens, config.reader.daily_tokens)
        )
    if config.x:
        spent = sum(each.microdollars for each in month_spending(db, now()).values()) / 1e6
        found.append(Allowance("X this month", spent, config.x.monthly_budget_usd, "$"))
    return found


def sources(db: Database, config: Config) -> list[Source]:
    trackers = load_trackers(db)
    polled = {trackers.key(name): at for name, at in polled_until(db).items()}
    found = {each.name.lower(): Source(each.name) for each in config.repositories}
    for name, group in groupby(source_days(db, (now() - _DAY).date(), now().date()), lambda each: each.source):
        days = list(group)
        error = next((each.last_error for each in reversed(days) if each.last_error), None)
        found[name.lower()] = Source(name, sum(d.reached for d in days), sum(d.failed for d in days), error)
    return [replace(each, polled_at=polled.get(trackers.key(each.name))) for each in found.values()]


def runs_under_way(db: Database, sight: Sight) -> list[Run]:
    return [run for ref in active_refs(db) if ref in sight for run in load_runs(db, ref) if run.active]


def retry(db: Database, ref: str, who: str) -> None:
    with transaction(db):
        enqueue(db, ref, "the operator asked")
        save_deed(db, Deed(now(), who, "asked for another try", ref if is_stored(db, ref) else None))
