"""The report for programs and spreadsheets."""

import csv
import io
import json
from dataclasses import asdict
from datetime import datetime
from typing import Any

from rocm_triage.bot.markdown import issue_url, one_line
from rocm_triage.bot.threads.turns import Wait
from rocm_triage.bot.weekly.measure.build import WeeklyReport
from rocm_triage.bot.weekly.measure.flow import ComplaintWeek, Flow, flow_of
from rocm_triage.bot.weekly.read.rows import Row
from rocm_triage.bot.weekly.render.summary import decisions, judge_promise
from rocm_triage.classifiers.endings import Ending
from rocm_triage.data.times import optional_text, to_text

SCHEMA = 1
COLUMNS = (
    *("ref", "url", "title", "complaint", "by_staff", "from_x", "kind", "gfx", "rocm", "known_failure", "owner"),
    "people",
    *("open_at_start", "opened", "reopened", "closed", "open_at_end", "opened_at", "closed_at", "thread_in_store"),
    *("first_reply_at", "waiting", "waiting_since", "outcome", "outcome_source", "resolved", "confirmed"),
    *("duplicate_of", "standing", "likely_outcome", "incident", "ci"),
)
# A spreadsheet runs a cell that starts with one of these, in either width.
_FORMULA = tuple("=+-@＝＋－＠")


def to_json(report: WeeklyReport) -> str:
    week = report.complaints
    document = {
        "schema": SCHEMA,
        "week": report.week.name,
        "start": report.week.start,
        "end": report.week.end,
        "as_of": report.as_of,
        "promise": asdict(judge_promise(report)),
        "decisions": [asdict(each) for each in decisions(report)],
        "flow": _counts(report.flow),
        "complaints": _complaint_counts(week),
        "internal": _counts(report.internal),
        "trend": [{"week": each.week.name, **_complaint_counts(each)} for each in report.trend],
        "outcomes": [{"ref": ref, **ending_record(ending)} for ref, ending in week.endings.items()],
        "waiting": [wait_record(row, wait, report.as_of) for row, wait in report.waiting],
        "overdue": report.overdue,
        "measured_for_waiting": report.measured_for_waiting,
        "waiting_on_reporter": report.waiting_on_reporter,
        "reply_times": asdict(report.reply_times),
        "causes": [asdict(each) for each in report.causes],
        "spikes": [asdict(each) for each in report.spikes],
        "regressions": [asdict(each) for each in report.regressions],
        "returned": [asdict(each) for each in report.returned],
        "owners": [asdict(each) for each in report.owners],
        "ci": asdict(report.ci),
        "answers": asdict(report.answers),
        "unsupported_demand": [asdict(each) for each in report.demand],
        "campaigns": [
            vars(each) | {"weeks": [vars(point) | {"week": point.week.name} for point in each.weeks]}
            for each in report.campaigns
        ],
        "x": asdict(report.x) if report.x else None,
        "trust": asdict(report.trust),
        "issues": _issue_records(report),
    }
    return json.dumps(document, default=to_text) + "\n"


def to_csv(report: WeeklyReport) -> str:
    """With a byte order mark, without which Excel does not read UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    writer.writerows([_cell(record[column]) for column in COLUMNS] for record in _issue_records(report))
    return "\ufeff" + text.getvalue()


def ending_record(ending: Ending) -> dict[str, Any]:
    return {
        "outcome": ending.label,
        "outcome_source": ending.source,
        "resolved": ending.resolved,
        "confirmed": ending.confirmed,
        "duplicate_of": ending.parent,
        "standing": ending.standing,
        "likely_outcome": ending.likely,
    }


def wait_record(row: Row, wait: Wait, at: datetime) -> dict[str, Any]:
    since = {"since": to_text(wait.since), "days": days_between(wait.since, at)}
    return {"ref": row.ref, "title": row.title, "reason": wait.reason, **since, "owners": row.owners}


def days_between(start: datetime, end: datetime) -> int:
    return max(0, (end - start).days)


def _counts(flow: Flow) -> dict[str, int]:
    return {name: len(refs) for name, refs in vars(flow).items()}


def _complaint_counts(week: ComplaintWeek) -> dict[str, int]:
    return _counts(week.flow) | {
        "resolved": len(week.resolved),
        "fixed": len(week.standing("fixed")),
        "confirmed": len(week.confirmed),
        "closed_unresolved": len(week.standing("closed")),
        "closed_unsure": len(week.standing("unsure")),
        "closed_thread_missing": len(week.standing("unread")),
    }


def _issue_records(report: WeeklyReport) -> list[dict[str, Any]]:
    """Each issue that was open in the week. The five columns of the flow sum to the flow."""
    week = report.week
    rows = (row for row in report.rows.values() if row.history.open_during(week.start, week.end))
    return [_issue_record(row, report) for row in rows]


def _issue_record(row: Row, report: WeeklyReport) -> dict[str, Any]:
    week, history, ending = report.week, row.history, report.endings.get(row.ref)
    closing = history.closing_before(week.end)
    return dict.fromkeys(COLUMNS) | {
        "ref": row.ref,
        "url": issue_url(row.ref, backlink=True),
        "title": row.title,
        "complaint": row.complaint,
        "by_staff": row.by_staff,
        "from_x": row.from_x,
        "kind": row.facts.kind,
        "gfx": " ".join(row.facts.gfx) or None,
        "rocm": row.facts.rocm,
        "known_failure": next(iter(row.facts.known_failures), None),
        "owner": " ".join(row.owners) or None,
        "people": len(row.voices),
        "incident": row.incident if row.incident in report.incidents else None,
        "ci": row.is_ci,
        **_counts(flow_of([row], week)),
        "opened_at": to_text(history.opened_at),
        "closed_at": (to_text(closing.at) if closing.dated else "unknown") if closing else None,
        "thread_in_store": row.turns is not None,
        "first_reply_at": optional_text(row.turns.first_reply_at) if row.turns else None,
        "waiting": row.wait.reason if row.wait else None,
        "waiting_since": to_text(row.wait.since) if row.wait else None,
        **(ending_record(ending) if ending else {}),
    }


def _cell(value: object) -> object:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, str):
        return value
    text = one_line(value, 400)
    return f"'{text}" if text.startswith(_FORMULA) else text
