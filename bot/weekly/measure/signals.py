"""Spikes, regressions, and demand for hardware that is not supported."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from rocm_triage.bot.weekly.read.rows import Refs, Row, people, refs_of
from rocm_triage.bot.weekly.read.weeks import TREND_WEEKS, Week
from rocm_triage.classifiers.endings import Ending
from rocm_triage.data.store.posts import PostRecord
from rocm_triage.data.tables.releases import PREVIEW, Release, releases
from rocm_triage.data.tables.support import support_status
from rocm_triage.data.types.environment import Gpu
from rocm_triage.data.types.incidents import Incident

_LEAST_SPIKE = 3
_CHANCE = 0.02  # of as many in an ordinary week
_TOP_DEMAND = 5
_PLATFORMS = {"wsl": "WSL", "windows": "Windows"}


@dataclass(frozen=True)
class Spike:
    value: str  # the incident's title; untrusted
    incident: str
    issues: Refs
    posts: Refs
    earlier: Refs  # in the trend's other weeks
    usual: float  # a week
    by: str = "incident"


@dataclass(frozen=True)
class Regression:
    rocm: str | None
    gfx: tuple[str, ...]
    worked_on: tuple[str, ...]
    issues: Refs


@dataclass(frozen=True)
class Demand:
    gfx: str
    platform: str
    products: tuple[str, ...]
    people: int
    issues: Refs
    posts: Refs


def spikes(complaints: Sequence[Row], incidents: Mapping[str, Incident], week: Week) -> list[Spike]:
    """Incidents that grew at once. Nothing is a spike until there are earlier weeks to compare with."""
    from scipy.special import pdtrc  # the chance that a Poisson count exceeds a number; slow to import

    first = min((row.history.opened_at for row in complaints), default=week.end)
    if first >= week.earlier(1).start:
        return []
    weeks_seen = min(TREND_WEEKS - 1, math.ceil((week.start - first).days / 7))
    reporters = {row.ref: row.reporter for row in complaints}
    found = []
    for incident in incidents.values():
        members = [each for each in incident.members if each.is_post or each.ref in reporters]
        new = [each for each in members if each.seen_at in week]
        earlier = tuple(each.ref for each in members if week.trend[0].start <= each.seen_at < week.start)
        count = len({reporters.get(each.ref, each.ref) for each in new})  # one person's three issues are no wave
        # One is added, so that something never seen before is rare but not impossible.
        if count >= _LEAST_SPIKE and pdtrc(count - 1, (len(earlier) + 1) / weeks_seen) < _CHANCE:
            issues, posts = (tuple(each.ref for each in new if each.is_post == is_post) for is_post in (False, True))
            usual = round(len(earlier) / weeks_seen, 1)
            found.append(Spike(incident.title, incident.id, issues, posts, earlier, usual))
    return sorted(found, key=lambda spike: spike.usual - len(spike.issues) - len(spike.posts))


def regressions(complaints: Iterable[Row], week: Week) -> list[Regression]:
    """New complaints which say that it used to work, by the release on which it fails."""
    groups: dict[str | None, list[Row]] = defaultdict(list)
    for row in complaints:
        if row.facts.regression and row.history.opened_at in week:
            groups[row.facts.rocm].append(row)
    found = []
    for rocm, rows in groups.items():
        targets = {gfx for row in rows for gfx in row.facts.gfx}
        worked_on = {row.facts.rocm_working for row in rows if row.facts.rocm_working}
        found.append(Regression(rocm, tuple(sorted(targets)), tuple(sorted(worked_on)), refs_of(rows)))
    return sorted(found, key=lambda each: (each.rocm is None, -len(each.issues)))


def demand(
    complaints: Iterable[Row], posts: Iterable[PostRecord], endings: Mapping[str, Ending], week: Week
) -> list[Demand]:
    """Recent complaints and open requests about a GPU that the week's newest release does not support."""
    published = (each for each in releases() if each.date and each.date <= week.last_day)
    newest_first = sorted(published, key=lambda each: each.date or week.last_day, reverse=True)
    issues: dict[tuple[str, str], list[Row]] = defaultdict(list)
    products = defaultdict(set)
    for row in complaints:
        if people([row], week.recent_start) or (row.is_open and row.facts.kind == "feature"):
            turned_away = row.ref in endings and endings[row.ref].label == "unsupported"
            platform = _PLATFORMS.get(row.facts.os or "", "Linux")
            for gfx, product in row.facts.gpus[:1]:
                if _lacks_support(Gpu(gfx, "", product), platform, newest_first, if_unknown=turned_away):
                    issues[gfx, platform].append(row)
                    products[gfx, platform].update([product] if product else [])
    threads = defaultdict(list)
    for post in posts:
        for gfx in () if post.promoted else post.gfx[:1]:
            if _lacks_support(Gpu(gfx, ""), "Linux", newest_first, if_unknown=False):
                threads[gfx, "Linux"].append(f"x:{post.id}")
    found = []
    for key in sorted({*issues, *threads}):
        asking = people(issues[key]) + len(threads[key])
        found.append(Demand(*key, tuple(sorted(products[key])), asking, refs_of(issues[key]), tuple(threads[key])))
    return sorted((each for each in found if each.people), key=lambda each: -each.people)[:_TOP_DEMAND]


def _lacks_support(gpu: Gpu, platform: str, newest_first: list[Release], *, if_unknown: bool) -> bool:
    """The newest release with an entry decides. A preview covers few GPUs, so it counts only in a GPU's favour."""
    for release in newest_first:
        if support := support_status(gpu, release.version, platform.lower()):
            lacking = support.status in {"unsupported", "unlisted"}
            if not (lacking and release.stream == PREVIEW):
                return lacking
    return if_unknown
