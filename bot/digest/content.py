"""What a digest says, whatever the chat."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.markdown import issue_url, one_line
from rocm_triage.bot.today.listing import list_today
from rocm_triage.bot.today.refresh import Progress, refresh
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.sight import EVERYTHING, Sight
from rocm_triage.data.store.weekly import stored_repositories
from rocm_triage.data.types.today import Filters, Item

_MOST = 10
_LEAST_OLD = 3  # so that a busy day does not hide an urgent issue from before


@dataclass(frozen=True)
class Entry:
    ref: str
    url: str | None
    title: str  # untrusted
    why: str  # it may name a person or an error


@dataclass(frozen=True)
class Digest:
    headline: str  # our words alone
    sections: dict[str, tuple[Entry, ...]]  # by heading; empty if nothing needs a person
    link: str | None  # to the whole list


def write_digest(config: Config, db: Database, last_sent: datetime | None, progress: Progress | None = None) -> Digest:
    refresh(db, config, progress)
    sight = EVERYTHING if config.digest and config.digest.include_private else _public(db)
    everything = list_today(db, None, sight, limit=2 * _MOST)
    since = last_sent if last_sent and not everything.is_stale else everything.as_of - timedelta(days=1)
    news = list_today(db, Filters(since=since), sight, limit=_MOST)
    older = [each for each in everything.items if each.news_at < since]
    new = news.items[: _MOST - min(_LEAST_OLD, len(older))]
    sections = {"With news": new, "Still waiting": tuple(older[: _MOST - len(new)])}
    total = "1 issue needs" if everything.total == 1 else f"{everything.total:,} issues need"
    headline = f"{total} a person, {news.total:,} with news since {since.day} {since:%b %H:%M} UTC."
    if everything.is_stale:
        headline += f" The store ends on {everything.as_of:%Y-%m-%d}, so this is the list of that day."
    return Digest(
        headline,
        {heading: tuple(map(_entry, items)) for heading, items in sections.items() if items},
        config.desk.url and f"{config.desk.url}/today",
    )


def _public(db: Database) -> Sight:
    """The bot cannot see who reads a channel."""
    trackers = load_trackers(db)
    return Sight(frozenset(name.lower() for name in stored_repositories(db) if trackers.may_show(f"{name}#", None)))


def _entry(item: Item) -> Entry:
    suggested = f" Suggested: {item.suggested_owner.login}." if item.suggested_owner else ""
    owner = f"Owner: {', '.join(item.owners)}." if item.owners else f"No owner.{suggested}"
    why = f"{one_line(item.why[:1].upper() + item.why[1:], 200)}. {one_line(owner, 80)}"
    return Entry(one_line(item.ref, 120), issue_url(item.ref, backlink=True), one_line(item.title, 120), why)
