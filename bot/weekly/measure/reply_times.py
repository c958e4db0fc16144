"""How long a complaint waits for its first substantive reply."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.bot.weekly.read.rows import Refs, Row, refs_of


@dataclass(frozen=True)
class Percentile:
    hours: float
    reached: bool  # otherwise too many are unanswered, and it is more than `hours`


@dataclass(frozen=True)
class ReplyTimes:
    median: Percentile | None  # None with no complaint to measure
    p90: Percentile | None
    answered: Refs
    unanswered: Refs  # and still open
    closed_unanswered: Refs
    thread_missing: Refs


def reply_times(rows: Iterable[Row], since: datetime, at: datetime) -> ReplyTimes:
    """Of the complaints opened since then."""
    asked = [row for row in rows if row.expects_reply and row.history.opened_at >= since]
    answered: list[Row] = []
    unanswered: list[Row] = []
    waits = []
    for row in asked:
        if not row.turns:
            continue
        replied_at, closing = row.turns.first_reply_at, row.history.closing_before(at)
        (answered if replied_at else unanswered).append(row)
        until = replied_at or (closing.at if closing else at)
        waits.append((max(0.0, (until - row.history.opened_at).total_seconds() / 3600), replied_at is not None))
    return ReplyTimes(
        percentile(waits, 0.5),
        percentile(waits, 0.9),
        refs_of(answered),
        refs_of(row for row in unanswered if row.is_open),
        refs_of(row for row in unanswered if not row.is_open),
        refs_of(row for row in asked if not row.turns),
    )


def percentile(waits: list[tuple[float, bool]], share: float) -> Percentile | None:
    """Kaplan and Meier's estimate, from hours and whether a reply ended them.

    Leaving out the unanswered would reward silence; this counts each as waiting for as long as it has.
    """
    from scipy.stats import CensoredData, ecdf  # slow to import, and only a report needs it

    if not waits:
        return None
    answered = ecdf(CensoredData.right_censored([hours for hours, _ in waits], [not ended for _, ended in waits])).cdf
    reached = answered.quantiles[answered.probabilities >= share - 1e-9]
    return Percentile(round(float(reached[0] if len(reached) else answered.quantiles[-1]), 1), bool(len(reached)))
