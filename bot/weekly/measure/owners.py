"""Each owner's share of the complaints."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rocm_triage.bot.weekly.measure.flow import ComplaintWeek
from rocm_triage.bot.weekly.read.rows import Refs, Row, refs_of


@dataclass(frozen=True)
class Share:
    """An issue with two assignees is in the share of each."""

    owner: str | None  # None for those that have none
    open: Refs
    waiting: Refs  # on the maintainers
    overdue: Refs
    unmeasured: Refs  # of the open: their comments are not in the store
    closed: Refs  # in the week
    resolved: Refs  # of those


def by_owner(complaints: Iterable[Row], overdue: Refs, week: ComplaintWeek) -> list[Share]:
    """Nobody's first, then whoever has the most overdue."""
    late, done = set(overdue), set(week.resolved)
    owned: dict[str | None, list[Row]] = defaultdict(list)
    for row in complaints:
        if row.is_open or row.ref in week.endings:
            for owner in row.owners or (None,):
                owned[owner].append(row)
    shares = (
        Share(
            owner,
            open=refs_of(row for row in rows if row.is_open),
            waiting=refs_of(row for row in rows if row.wait),
            overdue=refs_of(row for row in rows if row.ref in late),
            unmeasured=refs_of(row for row in rows if row.is_open and not row.turns),
            closed=refs_of(row for row in rows if row.ref in week.endings),
            resolved=refs_of(row for row in rows if row.ref in done),
        )
        for owner, rows in owned.items()
    )
    return sorted(shares, key=lambda each: (bool(each.owner), -len(each.overdue), -len(each.open), each.owner))
