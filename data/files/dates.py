"""Dates as spreadsheets spell them. One that could be read two ways is refused."""

import re
import warnings
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from rocm_triage.data.errors import InputError

_SHORT = re.compile(r"(?<![\w:/.-])([0-9]{1,2})([/. -]) ?([0-9]{1,2}|[A-Za-z]{3,9})\2 ?([0-9]{4}|[0-9]{2})(?![0-9:])")
_ORDERS = {"day/month": (2, 1, 0), "month/day": (2, 0, 1), "year/month/day": (0, 1, 2)}  # where y, m and d stand
_FIRST_YEAR = 2008  # GitHub's; it bounds what a year of two digits can mean
_SERIAL = re.compile(r"[0-9]{5}(?:[.,][0-9]+)?")
_LONGEST = 60


def common_orders(cells: Iterable[str]) -> set[str]:
    """The orders of day, month and year that fit every date of a file."""
    return set(_ORDERS).intersection(*filter(None, map(_readings, cells)))


def parse_date(cell: str, orders: Collection[str] = ()) -> datetime:
    if _SERIAL.fullmatch(cell):
        return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(seconds=round(float(cell.replace(",", ".")) * 86400))
    readings = _readings(cell)
    readings = {order: day for order, day in readings.items() if order in orders} or readings
    if len(days := sorted(set(map(str, readings.values())))) > 1:
        raise InputError(f"{cell[:_LONGEST]!r} may be {' or '.join(days)}; write dates as 2025-11-03")
    text = _SHORT.sub(days[0], cell, count=1) if days else cell
    text = re.sub(r"(?:UTC|GMT) ?(?=[+-])", "", text)  # dateutil takes UTC+1 for an hour behind
    with suppress(ValueError, ArithmeticError, parser.UnknownTimezoneWarning), warnings.catch_warnings():
        warnings.simplefilter("error", parser.UnknownTimezoneWarning)
        if len(cell) <= _LONGEST and not _SHORT.search(text):
            # Two defaults show whether the parser had to fill in a missing year, month or day.
            one, other = (parser.parse(text, default=each) for each in (datetime(2000, 1, 1), datetime(2004, 3, 2)))
            if one == other and (str(one.year) in text or (one.year >= _FIRST_YEAR and not text.isdecimal())):
                return one.astimezone(UTC) if one.tzinfo else one.replace(tzinfo=UTC)
    raise InputError(f"{cell[:_LONGEST]!r} is not a date; write it as 2025-11-03 or 2025-11-03T14:00:00Z")


def _readings(cell: str) -> dict[str, date]:
    readings = {}
    if found := _SHORT.search(cell[:_LONGEST]):
        named = parser.parserinfo().month(found[3])
        parts = found[1], named or found[3], found[4]
        for order, places in _ORDERS.items():
            if order == "month/day" and (named or found[2] == "."):
                places = _ORDERS["day/month"]  # even in a file that otherwise puts the month first
            year, month, day = (str(parts[at]) for at in places)
            if len(year) == 4 or _FIRST_YEAR <= 2000 + int(year) <= date.today().year + 1:
                with suppress(ValueError):
                    readings[order] = date(int(year) + 2000 * (len(year) < 4), int(month), int(day))
    return readings
