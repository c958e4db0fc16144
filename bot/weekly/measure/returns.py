"""Incidents that came back in a week after their fix, judged by what was known at its end."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.bot.weekly.read.rows import Refs
from rocm_triage.bot.weekly.read.scene import Scene
from rocm_triage.classifiers.incidents.describing import Fix, Thread, choose_lead, judge_state
from rocm_triage.classifiers.incidents.traits import unpack_traits
from rocm_triage.data.store.incident_upkeep import chosen_lead
from rocm_triage.data.store.traits import load_traits
from rocm_triage.data.types.incidents import Incident


@dataclass(frozen=True)
class Returned:
    name: str  # untrusted
    incident: str
    fixed_at: datetime
    lead: str
    issues: Refs  # new in the week


def returned_faults(scene: Scene) -> Iterator[Returned]:
    """Of complaints."""
    new = {row.ref for row in scene.complaints if row.is_open and row.history.opened_at in scene.week}
    for incident in scene.incidents.values():
        if new.intersection(incident.refs) and (found := _returned(incident, new, scene)):
            yield found


def _returned(incident: Incident, new: set[str], scene: Scene) -> Returned | None:
    archive, end = scene.archive, scene.week.end
    rows, threads = {row.ref: row for row in scene.rows}, []
    for ref in (each.ref for each in incident.issues):
        closing, ending = archive.histories[ref].closing_before(end), scene.endings.before(ref, end)
        fix = None
        if closing and ending and ending.standing == "fixed":
            said = row.turns.fixed_in if (row := rows.get(ref)) and row.turns else None
            fix = Fix(closing.at, ending.release.removeprefix("ROCm ") if ending.release else said)
        if packed := load_traits(archive.db, ref):
            is_duplicate = bool(ending and ending.label == "duplicate")
            threads.append(Thread(archive.thread(ref, end), unpack_traits(*packed), fix, is_duplicate))
    if not any(each.fix for each in threads):
        return None
    chosen = chosen_lead(archive.db, incident.id)
    lead = next((each for each in threads if each.issue.ref == chosen), None) or choose_lead(threads)
    if not lead.fix:
        return None
    # Each new issue must show the return by itself: people go on reporting the old release.
    fixed_at = lead.fix.at
    past = [each for each in threads if each.issue.state != "open" or (each.issue.created_at or end) <= fixed_at]
    arrivals = (each for each in threads if each.issue.ref in new)
    back = tuple(each.issue.ref for each in arrivals if judge_state(lead, [*past, each])[0] == "regressed")
    return Returned(incident.title, incident.id, fixed_at, lead.issue.ref, back) if back else None
