"""The sentence that answers "is the promise being kept?", and the decisions asked of the reader."""

from dataclasses import dataclass
from typing import Literal

from rocm_triage.bot.weekly.measure.build import WeeklyReport
from rocm_triage.bot.weekly.read.rows import Refs
from rocm_triage.bot.weekly.render.words import counted

MAX_DECISIONS = 3
_LEAST_PEOPLE = 3  # for something to be worth the reader's time

Answer = Literal["yes", "partly", "no", "unknown", "nothing-to-report"]


@dataclass(frozen=True)
class Promise:
    answer: Answer
    sentence: str


@dataclass(frozen=True)
class Decision:
    question: str  # may hold untrusted text
    reason: str
    issues: Refs


def judge_promise(report: WeeklyReport) -> Promise:
    """Two tests: as many complaints were resolved as came in, and nobody has waited too long."""
    week = report.complaints
    arrived, resolved, in_doubt = len(week.arrived), len(week.resolved), len(week.in_doubt)
    if not (arrived or week.flow.open_at_start):
        return Promise("nothing-to-report", "No stored complaint was open in this week.")
    behind, late = resolved + in_doubt < arrived, len(report.overdue)
    answer: Answer
    if behind and late:
        answer = "no"
    elif late:
        answer = "partly" if resolved >= max(arrived, 1) else "no"
    elif behind:
        answer = "partly" if resolved else "no"
    else:
        answer = "unknown" if resolved < arrived or report.trust.thread_missing else "yes"
    least = "at least " if in_doubt and resolved else ""
    if resolved:
        done = f"{least}{counted(resolved, 'was', 'were')} resolved"
    else:
        done = "none is known to be resolved" if in_doubt else "none was resolved"
    if unsure := len(week.standing("unsure")):
        done += f", {counted(unsure, 'closing is', 'closings are')} unsure"
    nobody = "none is known to have" if report.trust.thread_missing else "none has"
    waiting = f"{'at least ' if report.trust.thread_missing else ''}{counted(late, 'has', 'have')}" if late else nobody
    return Promise(
        answer,
        f"{counted(arrived, 'complaint')} came in, {done}, and {waiting} waited more than "
        f"{counted(report.reply_days, 'day')} for the maintainers.",
    )


def decisions(report: WeeklyReport) -> list[Decision]:
    """Only what triagers cannot settle themselves: priority, staffing, product scope and policy."""
    asked = (_cause(report), _backlog(report), _hardware(report), _closings(report))
    return [decision for decision in asked if decision][:MAX_DECISIONS]


def _cause(report: WeeklyReport) -> Decision | None:
    cause = next((each for each in report.causes if each.open and each.people >= _LEAST_PEOPLE), None)
    if not cause:
        return None
    ask = "Make this the first priority" if cause.owners else "Name an owner for this"
    still_open = counted(len(cause.open), "issue is", "issues are")
    reason = f"{cause.people:,} people wrote about it in four weeks, and {still_open} open."
    return Decision(f"{ask}: “{cause.name}”?", reason, cause.open)


def _backlog(report: WeeklyReport) -> Decision | None:
    if len(overdue := report.overdue) < _LEAST_PEOPLE:
        return None
    unowned = sum(not report.rows[ref].owners for ref in overdue)
    days = (report.as_of - report.waiting[0][1].since).days
    reason = f"The longest wait is {counted(days, 'day')}"
    reason += f", and {counted(unowned, 'has', 'have')} no owner." if unowned else "."
    return Decision(f"Set time aside to answer the {len(overdue):,} overdue complaints?", reason, overdue)


def _hardware(report: WeeklyReport) -> Decision | None:
    if not report.demand or (top := report.demand[0]).people < _LEAST_PEOPLE:
        return None
    reason = f"{top.people:,} people use it or ask for it, and AMD does not list it as supported."
    return Decision(f"Support {top.gfx} on {top.platform}, or say that it will not be?", reason, top.issues + top.posts)


def _closings(report: WeeklyReport) -> Decision | None:
    week = report.complaints
    sure = {ref: week.endings[ref].label for ref in week.standing("closed") if not week.endings[ref].likely}
    unexplained = tuple(ref for ref, label in sure.items() if label in {"silent", "unknown"})
    if len(unexplained) <= max(len(week.resolved) + len(week.in_doubt), 2):
        return None
    reason = f"{len(unexplained):,} were closed in silence or with no stated result, more than were resolved."
    return Decision("Require a stated result before a complaint is closed?", reason, unexplained)
