"""What the bot's own answers achieved."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.bot.weekly.read.rows import Refs, Row


@dataclass(frozen=True)
class Answers:
    given: Refs  # issues on which it gave an answer or a remedy in four weeks; the other three divide them
    helped: Refs  # the reporter said so, and nobody objected
    disputed: Refs
    unknown: Refs


def judge_answers(rows: Iterable[Row], since: datetime) -> Answers:
    results = {row.ref: row.advice.result for row in rows if row.advice and row.advice.given_at >= since}
    groups = (tuple(ref for ref in results if results[ref] == result) for result in ("helped", "disputed", "unknown"))
    return Answers(tuple(results), *groups)
