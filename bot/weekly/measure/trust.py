"""What the report did not see, and where people overruled the bot."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.bot.weekly.read.rows import Refs, Row, refs_of
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.cursors import source_days
from rocm_triage.data.store.repositories import find_repository
from rocm_triage.data.store.runs import runs_between
from rocm_triage.data.types.runs import Run

_SKIPPED = {"no-hardware", "runner-error"}


@dataclass(frozen=True)
class Source:
    name: str
    days_reached: int  # of the week's
    days_failed: int  # with no success at all
    last_error: str | None
    last_read: datetime | None  # the day, in this week or any other
    last_change: datetime | None  # the newest that the store has from it
    has_history: bool  # otherwise its reopenings are not seen


@dataclass(frozen=True)
class Trust:
    labels_corrected: Refs
    outcomes_corrected: Refs
    filed_by_staff: Refs  # new complaints
    unsure: Refs  # new issues whose kind the classifier could not tell
    runs_on_gpu: Refs  # a ref for each run
    runs_without_gpu: Refs
    runs_skipped: Refs
    thread_missing: Refs  # complaints open at the end
    closing_date_unknown: Refs
    opening_date_unknown: Refs  # left out of everything
    sources: tuple[Source, ...]
    public_only: bool  # some stored repository is left out, since the report is for posting


def assess_trust(archive: Archive, rows: list[Row], week: Week) -> Trust:
    corrections = [each for each in load_corrections(archive.db) if each.at in week and archive.may_name(each.ref)]
    runs = [run for run in runs_between(archive.db, week.start, week.end) if archive.may_name(run.ref)]
    done = [run for run in runs if run.outcome not in _SKIPPED]
    new = [row for row in rows if row.history.opened_at in week]
    return Trust(
        labels_corrected=tuple(each.ref for each in corrections if each.is_of_label),
        outcomes_corrected=tuple(each.ref for each in corrections if each.field == "outcome"),
        filed_by_staff=refs_of(row for row in new if row.complaint and not row.expects_reply),
        unsure=refs_of(row for row in new if not row.facts.sure),
        runs_on_gpu=tuple(run.ref for run in done if not _had_no_gpu(run)),
        runs_without_gpu=tuple(run.ref for run in done if _had_no_gpu(run)),
        runs_skipped=tuple(run.ref for run in runs if run.outcome in _SKIPPED),
        thread_missing=refs_of(row for row in rows if row.complaint and row.is_open and not row.turns),
        closing_date_unknown=tuple(
            row.ref for row in rows for each in row.history.closings if each.at in week and not each.dated
        ),
        opening_date_unknown=tuple(archive.undated),
        sources=_sources(archive, week),
        public_only=archive.is_partial,
    )


def _had_no_gpu(run: Run) -> bool:
    return run.outcome == "no-gpu-checks" or any(not job.on_gpu for job in run.jobs)


def _sources(archive: Archive, week: Week) -> tuple[Source, ...]:
    days = defaultdict(list)
    for day in source_days(archive.db, week.start.date(), week.last_day):
        days[day.source.lower()].append(day)
    configured = (find_repository(archive.db, each.name) or (None, each.name) for each in archive.config.repositories)
    names = [*(name for _, name in configured), *(each[0].source for each in days.values())]
    spelled = {name.lower(): name for name in (*names, *archive.last_change)}
    return tuple(
        Source(
            name,
            sum(bool(day.reached) for day in days[key]),
            sum(not day.reached for day in days[key]),
            # An error may hold an address, or the name of another repository.
            next((day.last_error for day in reversed(days[key]) if not day.reached and not archive.audience), None),
            archive.last_reached.get(key),
            archive.last_change.get(name),
            name in archive.with_events,
        )
        for key, name in sorted(spelled.items())
        if name.startswith("x:") or (archive.may_name_repository(name) and not archive.is_only_read(name))
    )
