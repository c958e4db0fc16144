"""An incident's members, counted over time and by GPU and release."""

from collections import Counter
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from math import ceil

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.incidents import Incident

_STEPS = {1: "day", 7: "week", 28: "four weeks", 91: "quarter", 364: "year"}  # in days
_MOST_BARS, _LEAST_BARS = 36, 14
_WEEKS_IN_A_ROW = 16
_MOST_GPUS, _MOST_RELEASES = 8, 6
OTHERS, NOT_SAID = "others", "not said"


@dataclass(frozen=True)
class Bar:
    start: date
    issues: int
    posts: int


@dataclass(frozen=True)
class Timeline:
    step: str
    bars: list[Bar]
    end: date
    fixed: float | None  # where the fix is, counted in bars

    @property
    def highest(self) -> int:
        return max(each.issues + each.posts for each in self.bars)


@dataclass(frozen=True)
class Grid:
    gpus: list[str]
    releases: list[str]
    counts: Counter[tuple[str, str]]  # a member with two GPUs counts under both


def timeline(incident: Incident, latest: datetime) -> Timeline:
    """Up to the `latest` moment of the store, unless it has ended, so that quiet shows too."""
    marks = [incident.first_seen, incident.last_seen, *filter(None, [incident.fixed_at])]
    end = max(marks if incident.state == "ended" else [*marks, latest]).date()
    days = (end - min(marks).date()).days + 1
    step = next((each for each in _STEPS if days <= each * _MOST_BARS), max(_STEPS))
    return _counted(incident, end, step, max(ceil(days / step), _LEAST_BARS))


def last_weeks(incident: Incident, latest: datetime) -> Timeline:
    """On one scale for all the rows of a list."""
    end = incident.last_seen if incident.state == "ended" else max(incident.last_seen, latest)
    return replace(_counted(incident, end.date(), 7, _WEEKS_IN_A_ROW), fixed=None)


def _counted(incident: Incident, end: date, step: int, count: int) -> Timeline:
    start = end - timedelta(days=count * step - 1)
    seen = Counter(((each.seen_at.date() - start).days // step, each.is_post) for each in incident.members)
    bars = [Bar(start + timedelta(days=at * step), seen[at, False], seen[at, True]) for at in range(count)]
    fixed = ((incident.fixed_at.date() - start).days + 0.5) / step if incident.fixed_at else None
    return Timeline(_STEPS[step], bars, end, fixed)


def grid(incident: Incident) -> Grid:
    gpus = list(incident.gpus[:_MOST_GPUS])
    releases = sorted(incident.releases[:_MOST_RELEASES], key=lambda each: (version_key(each), each))

    def place(value: str | None, listed: list[str]) -> str:
        return NOT_SAID if not value else value if value in listed else OTHERS

    counts = Counter(
        (gpu, place(each.release, releases))
        for each in incident.members
        for gpu in {place(gpu, gpus) for gpu in each.gpus} or {NOT_SAID}
    )
    gpus += [each for each in (OTHERS, NOT_SAID) if any(gpu == each for gpu, _ in counts)]
    releases += [each for each in (OTHERS, NOT_SAID) if any(release == each for _, release in counts)]
    return Grid(gpus, releases, counts)
