"""The list of what needs a person, for the command, the desk and the reports."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import get_args

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.scope import configured_as
from rocm_triage.bot.today.refresh import clock
from rocm_triage.bot.today.subjects import one_of, read_area, read_gpu
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.sight import EVERYTHING, Sight
from rocm_triage.data.store.today import load_page
from rocm_triage.data.store.weekly import stored_repositories
from rocm_triage.data.times import from_text
from rocm_triage.data.types.issues import make_ref, parse_ref
from rocm_triage.data.types.today import Filters, Listing, Need

_LENGTH = re.compile(r"([0-9]{1,4}) ?(h|hours?|d|days?|w|weeks?)", re.I)
_HOURS = {"h": 1, "d": 24, "w": 7 * 24}


def list_today(
    db: Database,
    filters: Filters | None = None,
    sight: Sight = EVERYTHING,
    *,
    limit: int | None = None,
    offset: int = 0,
) -> Listing:
    """Of the rows as they are stored, so call `refresh` first. It only reads."""
    items, total, snoozed = load_page(db, filters or Filters(), sight, limit, offset)
    return Listing(tuple(items), total, snoozed, *clock(db))


def read_filters(
    db: Database,
    config: Config,
    sight: Sight = EVERYTHING,
    *,
    since: str = "",
    owner: str = "",
    suggested: str = "",
    area: str = "",
    gpu: str = "",
    repo: str = "",
    need: str = "",
    words: str = "",
    snoozed: bool = False,
) -> Filters:
    """From what a person typed. A mistyped value is an error, since an empty list would read as good news."""
    issue = parse_ref(words.strip())
    return Filters(
        since=_moment(since.strip(), clock(db)[0]) if since.strip() else None,
        owner=owner.strip().lstrip("@") or None,
        suggested=suggested.strip().lstrip("@") or None,
        area=read_area(config, area) if area.strip() else None,
        gpus=read_gpu(gpu.strip()) if gpu.strip() else (),
        repo=_repository(db, config, repo.strip(), sight) if repo.strip() else None,
        need=one_of(need, get_args(Need), "a need") if need.strip() else None,
        words="" if issue else words,
        snoozed=snoozed,
        ref=make_ref(*issue) if issue else None,
    )


def read_length(text: str) -> timedelta | None:
    found = _LENGTH.fullmatch(text.strip())
    return timedelta(hours=int(found[1]) * _HOURS[found[2][0].lower()]) if found else None


def _moment(text: str, as_of: datetime) -> datetime:
    if (length := read_length(text)) is not None:
        return as_of - length
    with suppress(ValueError, OverflowError):
        if (moment := from_text(text)).year >= 1970:
            return moment
    raise InputError(f"{one_line(text, 40)!r} is neither a length such as 12h, 3d or 2w nor a day such as 2025-11-03")


def _repository(db: Database, config: Config, name: str, sight: Sight) -> str:
    """Under the name that its issues have in the store. One that the reader may not see is as if it were not there."""
    trackers = load_trackers(db)
    stored = [each for each in stored_repositories(db) if each in sight]
    same = [each for each in stored if each.lower() == name.lower()]
    if not (same := same or [each for each in stored if trackers.key(each) == trackers.key(name)]):
        raise InputError(f"the store holds no issue of {one_line(name, 80)}")
    if (repository := configured_as(config, trackers, same[0])) and repository.read_only:
        raise InputError(f"{same[0]} is read_only, so nobody there waits on you")
    return same[0]
