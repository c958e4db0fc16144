"""ISO weeks in UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from rocm_triage.data.errors import InputError

TREND_WEEKS = 8
RECENT_WEEKS = 4  # one week holds too few complaints for a percentile or a ranking

_NAME = re.compile(r"([0-9]{4})-W([0-9]{2})", re.IGNORECASE)
_YEARS = range(1970, 3000)


@dataclass(frozen=True, order=True)
class Week:
    start: datetime

    @property
    def end(self) -> datetime:
        """The first moment of the next week."""
        return self.start + timedelta(weeks=1)

    @property
    def last_day(self) -> date:
        return self.start.date() + timedelta(days=6)

    @property
    def name(self) -> str:
        return f"{self.start:%G-W%V}"

    def __contains__(self, moment: datetime) -> bool:
        return self.start <= moment < self.end

    def earlier(self, weeks: int) -> "Week":
        return Week(self.start - timedelta(weeks=weeks))

    @property
    def trend(self) -> list["Week"]:
        """Oldest first, ending with this one."""
        return [self.earlier(back) for back in reversed(range(TREND_WEEKS))]

    @property
    def recent_start(self) -> datetime:
        return self.earlier(RECENT_WEEKS - 1).start


def week_of(moment: datetime) -> Week:
    day = moment.astimezone(UTC).date()
    return Week(datetime.combine(day - timedelta(days=day.weekday()), time(), UTC))


def parse_week(name: str) -> Week:
    found = _NAME.fullmatch(name.strip())
    if not found or int(found[1]) not in _YEARS:
        raise InputError(f"{name[:40]!r} is not a week: write an ISO week as YYYY-Www, such as 2025-W45")
    year, number = int(found[1]), int(found[2])
    last = date(year, 12, 28).isocalendar().week
    if not 1 <= number <= last:
        raise InputError(f"{name} is not a week: write YYYY-Www, from {year}-W01 to {year}-W{last}")
    return Week(datetime.fromisocalendar(year, number, 1).replace(tzinfo=UTC))
