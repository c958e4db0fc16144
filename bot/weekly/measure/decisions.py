"""What only the report's reader can settle (priority, staffing, product scope and policy), and since when it is asked.

Nothing is remembered of earlier reports. They are worked out again, so that any store gives the same answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from rocm_triage.bot.weekly.measure.causes import Cause, top_causes
from rocm_triage.bot.weekly.measure.flow import ComplaintWeek
from rocm_triage.bot.weekly.measure.signals import Demand, demand
from rocm_triage.bot.weekly.read.rows import Refs
from rocm_triage.bot.weekly.read.scene import Scene
from rocm_triage.bot.weekly.read.weeks import Week

MAX_DECISIONS = 3
_LEAST_PEOPLE = 3  # for something to be worth the reader's time


@dataclass(frozen=True)
class Ask:
    key: str  # the same in every week in which the same thing is asked
    about: Cause | Demand | Literal["backlog", "closings"]
    refs: Refs
    since: Week | None = None  # the first of the earlier weeks that asked it without a break, as far as the trend goes


def standing_asks(scene: Scene, trend: Sequence[ComplaintWeek]) -> list[Ask]:
    asks = {each.key: each for each in islice(_asks(scene, trend[-1]), MAX_DECISIONS)}
    unbroken = set(asks)
    for earlier in reversed(trend[:-1]):
        if not unbroken:
            break
        scene = scene.a_week_earlier()
        unbroken &= {each.key for each in islice(_asks(scene, earlier), MAX_DECISIONS)}
        asks |= {key: replace(asks[key], since=earlier.week) for key in unbroken}
    return list(asks.values())


def _asks(scene: Scene, week: ComplaintWeek) -> Iterator[Ask]:
    if cause := next((each for each in top_causes(scene) if each.open and each.people >= _LEAST_PEOPLE), None):
        # An issue that was alone last week and is an incident now is the same matter.
        head = next(row for row in scene.complaints if row.ref == cause.open[0])
        yield Ask(cause.incident or head.incident or head.ref, cause, cause.open)
    if len(scene.overdue) >= _LEAST_PEOPLE:
        yield Ask("backlog", "backlog", scene.overdue)
    for top in demand(scene.complaints, scene.complaining, scene.ended, scene.week)[:1]:
        if top.people >= _LEAST_PEOPLE:
            yield Ask(f"{top.gfx} {top.platform}", top, top.issues + top.posts)
    sure = {ref: week.endings[ref].label for ref in week.standing("closed") if not week.endings[ref].likely}
    unexplained = tuple(ref for ref, label in sure.items() if label in {"silent", "unknown"})
    if len(unexplained) > max(len(week.resolved) + len(week.in_doubt), 2):
        yield Ask("closings", "closings", unexplained)
