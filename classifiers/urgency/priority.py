"""Priority is a sum of points. Each part has a ceiling, so that none alone can bury the worst harms.

The points are our judgement, and were not fitted to anything.
"""

from dataclasses import dataclass
from math import log2, log10

from rocm_triage.classifiers.urgency.harm import Harm
from rocm_triage.data.types.today import Need

HARMS: dict[Harm, tuple[int, str]] = {
    "wrong-results": (50, "wrong results"),
    "machine-hang": (50, "takes the machine down"),
    "install-for-everyone": (50, "an install that may fail for everyone"),
    "hang": (30, "a hang"),
    "crash": (25, "a crash"),
    "not-detected": (20, "the GPU is not usable"),
    "install-failure": (20, "an install fails"),
    "out-of-memory": (18, "runs out of memory"),
    "build-failure": (15, "a build fails"),
    "performance": (15, "poor performance"),
    "ci-failure": (15, "a failure in CI"),
    "fault": (12, "a fault"),
    "question": (8, "a question"),
    "docs": (6, "a fault in the documentation"),
    "feature": (4, "a request"),
    "empty": (1, "looks like a test post or spam"),
}
# The most pressing first.
NEEDS: dict[Need, int] = {
    "fix-failed": 40,
    "objection": 30,
    "regressed": 25,
    "run-finished": 20,
    "lead-fixed": 16,
    "no-reply": 16,
    "reporter-spoke-last": 14,
    "follow-up-overdue": 8,
    "raised-on-x": 8,
    "ci-unowned": 6,
    "unowned": 6,
    "unread": 0,
}
GROWTH_DAYS = 7
# A wait raises an issue for a month. What was passed over for longer must not keep this week's from the top.
_FRESH_DAYS = 45  # after so long with no news, an issue begins to fade
_HALVED_AFTER_DAYS = 120  # more
_OLD_WAIT_DAYS, _OLD_WAIT = 90, 0.8  # even where other users keep it alive
_REMARK = 6  # in place of the need's points, where the reporter neither answered nor asked
_OWN_REPORT = 0.6  # staff who file a fault know whom to ask, and nobody outside is waiting


@dataclass(frozen=True)
class Stakes:
    harm: Harm
    need: Need
    days_waited: int
    days_quiet: int = 0
    regression: bool = False
    worked: str | None = None  # when it is said to have: "before", or "on 6.4.1"
    incident_size: int = 0  # its issues and posts
    incident_growth: int = 0  # how many of those are of the last GROWTH_DAYS
    reactions: int = 0
    others: int = 0  # outsiders who joined the thread
    posts: int = 0  # on X, that link it
    reach: int = 0  # of those posts
    relief: str | None = None  # why the reporter's last word may want little
    is_remark: bool = False
    by_staff: bool = False


def prioritise(stakes: Stakes) -> tuple[int, tuple[str, ...]]:
    """The priority, and the reasons for it: the harm, then the others by weight."""
    harm, named = HARMS[stakes.harm]
    if stakes.harm == "empty" and stakes.need != "objection":
        return harm, (named,)
    if stakes.relief and stakes.need in {"reporter-spoke-last", "no-reply"}:
        return _REMARK + harm // 5, (named, stakes.relief)
    parts = sorted(_parts(stakes), reverse=True)
    waited = min(12, 2.5 * log2(1 + stakes.days_waited))
    need = _REMARK if stakes.is_remark and stakes.need == "reporter-spoke-last" else NEEDS[stakes.need]
    points = harm + need + waited + sum(each for each, _ in parts)
    reasons = [named, *(words for _, words in parts)]
    if stakes.by_staff and stakes.need in {"unowned", "ci-unowned"}:
        points *= _OWN_REPORT
    if stakes.days_waited > _OLD_WAIT_DAYS:
        points *= _OLD_WAIT
    if stakes.days_quiet > _FRESH_DAYS:
        points /= 1 + (stakes.days_quiet - _FRESH_DAYS) / _HALVED_AFTER_DAYS
        if span(stakes.days_quiet) != span(stakes.days_waited):
            reasons.append(f"quiet for {span(stakes.days_quiet)}")
    return max(HARMS["empty"][0] + 1, round(points)), tuple(reasons)


def span(days: int) -> str:
    if days < 60:
        return _counted(days, "day")
    return _counted(days // 30, "month") if days < 730 else _counted(days // 365, "year")


def _parts(stakes: Stakes) -> list[tuple[float, str]]:
    parts: list[tuple[float, str]] = []
    if stakes.regression:
        parts.append((15, f"a regression (said to have worked {stakes.worked})" if stakes.worked else "a regression"))
    if stakes.incident_size > 1:
        growth = stakes.incident_growth
        grown = f", {growth} of them in the last {GROWTH_DAYS} days" if growth else ""
        points = min(18, 6 * log2(stakes.incident_size)) + min(12, 3 * growth)
        parts.append((points, f"one of {stakes.incident_size} in its incident{grown}"))
    if stakes.reactions:
        parts.append((min(18, 3 * log2(1 + stakes.reactions)), _counted(stakes.reactions, "reaction")))
    if stakes.others:
        joined = f"{_counted(stakes.others, 'other user')} joined in"
        parts.append((min(10, 2.5 * log2(1 + stakes.others)), joined))
    if stakes.posts:
        reach = f", with a reach of {stakes.reach:,}" if stakes.reach else ""
        points = min(25, 3 + 2 * log2(stakes.posts) + 4 * log10(1 + stakes.reach))
        parts.append((points, f"linked in {_counted(stakes.posts, 'post')} on X{reach}"))
    return parts


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
