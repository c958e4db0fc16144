"""What both pages say in sentences: whether the promise is kept, the decisions asked of the reader, and cautions."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rocm_triage.bot.weekly.measure.build import WeeklyReport
from rocm_triage.bot.weekly.measure.causes import Cause
from rocm_triage.bot.weekly.measure.decisions import Ask
from rocm_triage.bot.weekly.measure.signals import Demand
from rocm_triage.bot.weekly.measure.trust import Source
from rocm_triage.bot.weekly.read.rows import Refs
from rocm_triage.bot.weekly.read.weeks import RECENT_WEEKS, Week
from rocm_triage.bot.weekly.render.words import counted, day

_CLOSE = 0.8  # two causes this near each other swap places from week to week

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
    open_since: str | None  # the week, if it is carried over
    carried: str | None  # the same in words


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
        f"{counted(report.reply_days, 'day')} for the maintainers. {_backlog_change(report)}",
    )


def _backlog_change(report: WeeklyReport) -> str:
    """Over the week, and over four where the store reaches that far: a slow rise hides in any one week."""
    flow = report.complaints.flow
    start, end = len(flow.open_at_start), len(flow.open_at_end)
    change = f"{'grew' if end > start else 'fell'} from {start:,} to {end:,}" if end != start else f"stayed at {end:,}"
    earlier = len(report.trend[-RECENT_WEEKS].flow.open_at_start)
    return f"The backlog {change}" + (f"; four weeks ago it was {earlier:,}." if earlier else ".")


def decisions(report: WeeklyReport) -> list[Decision]:
    return [Decision(*_wording(each, report), each.refs, *_standing(each, report.week)) for each in report.asks]


def _standing(ask: Ask, week: Week) -> tuple[str | None, str | None]:
    if not ask.since:
        return None, None
    name = ask.since.name.removeprefix(f"{week.start:%G}-")
    return ask.since.name, f"open since {name}{' or earlier' if ask.since == week.trend[0] else ''}"


def _wording(ask: Ask, report: WeeklyReport) -> tuple[str, str]:
    count = len(ask.refs)
    if isinstance(about := ask.about, Cause):
        question = "Make this the first priority" if about.owners else "Name an owner for this"
        still_open = counted(count, "issue is", "issues are")
        reason = f"{about.people:,} people wrote about it in four weeks, and {still_open} open."
        reason += f" It includes {about.includes[0]}." if about.includes else ""
        rival = next((each for each in report.causes if each.open and each != about), None)
        if rival and rival.people >= _CLOSE * about.people:
            reason += f" The next cause is close, with {rival.people:,}."
        return f"{question}: “{about.name}”?", reason
    if isinstance(about, Demand):
        reason = f"{about.people:,} people use it or ask for it, and AMD does not list it as supported."
        return f"Support {about.gfx} on {about.platform}, or say that it will not be?", reason
    if about == "closings":
        reason = f"{count:,} were closed in silence or with no stated result, more than were resolved."
        return "Require a stated result before a complaint is closed?", reason
    rows = [report.rows[ref] for ref in ask.refs]
    bugs, unowned = sum(row.facts.kind == "bug" for row in rows), sum(not row.owners for row in rows)
    days = (report.as_of - report.waiting[0][1].since).days
    reason = f"The longest wait is {counted(days, 'day')}"
    reason += f", and {counted(unowned, 'has', 'have')} no owner." if unowned else "."
    if 0 < bugs < count:
        reason += f" {counted(bugs, 'is a bug', 'are bugs')}; the rest are requests, questions and the like."
    return f"Set time aside to answer the {count:,} overdue complaints?", reason


@dataclass(frozen=True)
class Note:
    text: str  # may hold untrusted text
    refs: Refs | None = None  # when given, their number comes before the text


def cautions(report: WeeklyReport) -> Iterator[Note]:
    """What changes how the first sentence should be read."""
    sources = report.trust.sources
    if report.as_of < report.week.end:
        yield Note("This week is not over." if report.as_of > report.week.start else "This week has not begun.")
    if report.trust.public_only:
        yield Note("Repositories that are not known to be public are left out.")
    newest = max((each.last_change for each in sources if each.last_change), default=None)
    if not newest and not report.trust.public_only:
        yield Note("The store holds no GitHub issue.")
    elif newest and newest < report.week.start and not any(each.last_read for each in sources):
        yield Note(f"The store holds nothing newer than {day(newest)}, so this week's news may be missing.")
    for each in sources:
        if newest and not (each.last_read or each.last_change):
            yield Note(f"{each.name} was never read, so it is left out.")
        elif each.last_read and max(each.last_read, each.last_change or each.last_read).date() < report.as_of.date():
            yield Note(f"{each.name} was last read on {day(each.last_read)}, so later news is missing.")
    if failing := [each.name for each in sources if each.days_failed]:
        yield Note(f"Not reached on some days: {', '.join(failing)}.")
    if unread := report.complaints.standing("unread"):
        yield _note(unread, "closed complaint", "cannot be judged, because the comments were not collected.")


def trust_notes(report: WeeklyReport) -> Iterator[Note]:
    trust = report.trust
    gaps = (
        (trust.thread_missing, "open complaint", "whose comments were not collected: not counted as waiting."),
        (trust.closing_date_unknown, "issue", "closed on an unknown date: counted in the week of the last update."),
        (trust.opening_date_unknown, "issue", "with no opening date: left out."),
        (trust.filed_by_staff, "new complaint", "filed by staff: in the flow, but not counted as waiting."),
        (trust.unsure, "new issue", "that the classifier was unsure of: counted by its best guess."),
    )
    yield from (_note(*gap) for gap in gaps if gap[0])
    if report.causes:
        yield Note("A model groups the issues, and often errs: a cause may mix two faults, or be part of one.")
    if report.owners and report.is_late:
        yield Note("Owners are today's assignees, since the store keeps no history of them.")
    for source in trust.sources:
        yield Note(f"{source.name}: {_reach(source)}.")


def _note(refs: Refs, noun: str, rest: str) -> Note:
    return Note(f"{noun}{'' if len(refs) == 1 else 's'} {rest}", refs)


def _reach(source: Source) -> str:
    parts = [f"read on {counted(source.days_reached, 'day')}"] if source.days_reached else []
    if source.days_failed:
        why = f" ({source.last_error[:150]})" if source.last_error else ""
        parts.append(f"not reached on {counted(source.days_failed, 'day')}{why}")
    if source.last_change and not source.days_reached:
        parts.append(f"stored up to {day(source.last_change)}")
    if source.last_change and not source.has_history:
        parts.append("no history is stored, so reopenings are not seen")
    return "; ".join(parts) or ("not read in this week" if source.last_read else "never read")
