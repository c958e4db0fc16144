"""When an issue was open. Closings and reopenings always alternate here, which is why the flow adds up."""

from dataclasses import dataclass
from datetime import datetime

from rocm_triage.data.store.weekly import Outline


@dataclass(frozen=True, slots=True)
class Change:
    at: datetime
    dated: bool = True  # otherwise the store does not say when, and `at` is the latest that it can have been


@dataclass(frozen=True, slots=True)
class History:
    opened_at: datetime
    changes: tuple[Change, ...] = ()  # a closing, a reopening, a closing, ...

    @property
    def closings(self) -> tuple[Change, ...]:
        return self.changes[::2]

    @property
    def reopenings(self) -> tuple[Change, ...]:
        return self.changes[1::2]

    def closing_before(self, moment: datetime) -> Change | None:
        """The closing that stood just before the moment."""
        past = [change for change in self.changes if change.at < moment]
        return past[-1] if len(past) % 2 else None

    def open_before(self, moment: datetime) -> bool:
        return self.opened_at < moment and not self.closing_before(moment)

    def open_during(self, start: datetime, end: datetime) -> bool:
        begun = (self.opened_at, *(change.at for change in self.reopenings))
        return self.open_before(start) or any(start <= at < end for at in begun)


def read_history(issue: Outline, opened_at: datetime) -> History:
    """Exports have no events, and a list of events can lack its older or its newer end."""
    changes: list[Change] = []

    def change_to(closed: bool, at: datetime, dated: bool = True) -> None:
        if len(changes) % 2 != closed:
            changes.append(Change(max(at, changes[-1].at if changes else opened_at), dated))

    for kind, at in issue.events:
        if kind == "reopened":
            change_to(True, at, dated=False)
        change_to(kind == "closed", at)
    seen_at = issue.updated_at or issue.closed_at
    events_are_newer = seen_at and issue.events and issue.events[-1][1] > seen_at
    if not events_are_newer:
        change_to(issue.is_closed, issue.closed_at or seen_at or opened_at, dated=issue.closed_at is not None)
    return History(opened_at, tuple(changes))
