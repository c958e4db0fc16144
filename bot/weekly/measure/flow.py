"""What came in and what went out in a week, and how the complaints that closed had ended."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rocm_triage.bot.weekly.read.endings import Endings
from rocm_triage.bot.weekly.read.rows import Refs, Row
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.classifiers.endings import Ending, Standing


@dataclass(frozen=True)
class Flow:
    """An issue that was closed twice in the week is in `closed` twice."""

    open_at_start: Refs
    opened: Refs
    reopened: Refs
    closed: Refs
    open_at_end: Refs


@dataclass(frozen=True)
class ComplaintWeek:
    week: Week
    flow: Flow
    endings: Mapping[str, Ending]  # of those that closed in it and stayed closed to its end

    def standing(self, *standings: Standing) -> Refs:
        return tuple(ref for ref, ending in self.endings.items() if ending.standing in standings)

    @property
    def arrived(self) -> Refs:
        return self.flow.opened + self.flow.reopened

    @property
    def resolved(self) -> Refs:
        return self.standing("fixed", "resolved")

    @property
    def unmeasured(self) -> Refs:
        return self.standing("unread")

    @property
    def in_doubt(self) -> Refs:
        """Closed, and perhaps resolved."""
        return self.standing("unsure", "unread")

    @property
    def confirmed(self) -> Refs:
        return tuple(ref for ref, ending in self.endings.items() if ending.confirmed)


def flow_of(rows: Iterable[Row], week: Week) -> Flow:
    issues = [(row.ref, row.history) for row in rows]
    return Flow(
        open_at_start=tuple(ref for ref, history in issues if history.open_before(week.start)),
        opened=tuple(ref for ref, history in issues if history.opened_at in week),
        reopened=tuple(ref for ref, history in issues for change in history.reopenings if change.at in week),
        closed=tuple(ref for ref, history in issues for change in history.closings if change.at in week),
        open_at_end=tuple(ref for ref, history in issues if history.open_before(week.end)),
    )


def complaint_week(complaints: Iterable[Row], week: Week, endings: Endings) -> ComplaintWeek:
    flow = flow_of(complaints, week)
    return ComplaintWeek(week, flow, {ref: ending for ref in flow.closed if (ending := endings.before(ref, week.end))})
