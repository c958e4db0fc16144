"""The report's cautions about itself, worded once for both pages."""

from collections.abc import Iterator
from dataclasses import dataclass

from rocm_triage.bot.weekly.measure.build import WeeklyReport
from rocm_triage.bot.weekly.measure.trust import Source
from rocm_triage.bot.weekly.read.rows import Refs
from rocm_triage.bot.weekly.render.words import counted, day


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
