"""The project's own CI failures, which are work but no complaints."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from rocm_triage.bot.weekly.measure.flow import Flow, flow_of
from rocm_triage.bot.weekly.read.rows import Refs, Row, refs_of
from rocm_triage.bot.weekly.read.weeks import Week
from rocm_triage.data.types.incidents import Incident

_TOP = 2


@dataclass(frozen=True)
class Recurring:
    name: str  # untrusted
    incident: str
    issues: Refs
    open: Refs


@dataclass(frozen=True)
class CiWeek:
    flow: Flow
    unowned: Refs  # open at the end
    repeats: Refs  # new, and of a fault that had been filed before
    recurring: tuple[Recurring, ...]  # filed more than once, last within four weeks, and still open


def ci_week(rows: Iterable[Row], incidents: Mapping[str, Incident], week: Week) -> CiWeek:
    failures = [row for row in rows if row.is_ci]
    flow = flow_of(failures, week)
    repeats: list[str] = []
    recurring = []
    for incident in incidents.values():
        refs = tuple(each.ref for each in incident.issues)
        repeats += (ref for ref in refs[1:] if ref in flow.opened)
        still_open = tuple(ref for ref in refs if ref in flow.open_at_end)
        if still_open and len(refs) > 1 and incident.issues[-1].seen_at >= week.recent_start:
            recurring.append(Recurring(incident.title, incident.id, refs, still_open))
    return CiWeek(
        flow,
        refs_of(row for row in failures if row.is_open and not row.owners),
        tuple(repeats),
        tuple(sorted(recurring, key=lambda each: (-len(each.issues), -len(each.open)))[:_TOP]),
    )
