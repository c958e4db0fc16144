"""The report's terms, as its reader sees them."""

from datetime import date

from rocm_triage.bot.weekly.measure.reply_times import Percentile
from rocm_triage.bot.weekly.measure.signals import Regression
from rocm_triage.bot.weekly.read.history import History
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.classifiers.endings import VERIFIED, Ending

ANSWERS = {
    "yes": "Yes",
    "partly": "Partly",
    "no": "No",
    "unknown": "Cannot tell",
    "nothing-to-report": "Nothing to report",
}
REASONS = {
    "no-reply": "no real reply yet",
    "reporter-spoke-last": "reporter spoke last",
    "follow-up-overdue": "follow-up overdue",
    "objection": "objects to the bot",
}
STANDINGS = {
    "fixed": "Fixed",
    "resolved": "Resolved, no fix shown",
    "closed": "Merely closed",
    "unsure": "Unsure",
    "unread": "Not measured",
}
_ENDINGS = {
    VERIFIED: "fix verified by a run",
    "fixed": "fixed or delivered",
    "setup-corrected": "set-up corrected",
    "silent": "reporter went silent",
    "unknown": "no stated result",
}
_PARENTS = {True: "a resolved issue", False: "an unresolved issue", None: "an issue whose result is unsure"}
_UNCLEAR = {True: "unclear how", False: "unclear why", None: "with no clear result"}
_STANDING_WORDS = {"fixed": "resolved", "resolved": "resolved", "closed": "merely closed", "unsure": "closed, unsure"}
_SOURCES = {"thread": "read from the thread", "maintainer": "set by a maintainer"}


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def ending_words(ending: Ending) -> str:
    if ending.standing == "unread":
        return "comments not collected"
    if ending.label == "duplicate":
        return f"duplicate of {_PARENTS[ending.resolved]}"
    if ending.likely:
        return _UNCLEAR[ending.resolved]
    return _ENDINGS.get(ending.label, ending.label)


def describe_ending(ending: Ending) -> str:
    confirmed = "confirmed by the reporter" if ending.confirmed else None
    details = (ending_words(ending), ending.parent, ending.release, confirmed, _SOURCES.get(ending.source))
    return f"{_STANDING_WORDS.get(ending.standing, 'closed, not measured')} ({'; '.join(filter(None, details))})"


def duration(percentile: Percentile | None) -> str:
    if not percentile:
        return "–"
    hours = percentile.hours
    if percentile.reached:
        return (
            "under 1 hour" if hours < 1 else counted(round(hours), "hour") if hours < 48 else f"{hours / 24:.0f} days"
        )
    return f"over {counted(int(hours), 'hour') if hours < 48 else counted(int(hours / 24), 'day')}"


def day(moment: date) -> str:
    return f"{moment.day} {moment:%b %Y}"


def days_of(week: Week) -> str:
    first = week.start
    return f"{first.day}{'' if first.month == week.last_day.month else f' {first:%b}'} to {day(week.last_day)}"


def regression_words(regression: Regression) -> str:
    release = f"on ROCm {regression.rocm}" if regression.rocm else "with no release named"
    worked = f"; worked on {', '.join(regression.worked_on)}" if regression.worked_on else ""
    gpus = f" ({', '.join(regression.gfx)})" if regression.gfx else ""
    return release + gpus + worked


def closing_words(history: History, week: Week) -> str:
    closing = history.closing_before(week.end)
    return f"closed on {day(closing.at)}" if closing and closing.dated else "closing date unknown"


def owner_words(owners: tuple[str, ...]) -> str:
    return f"owner: {', '.join(owners)}" if owners else "no owner"
