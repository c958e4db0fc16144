"""Incidents that came back in a week after their fix, judged by what was known at its end."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.bot.threads.turns import read_turns
from rocm_triage.bot.weekly.read.rows import Refs
from rocm_triage.bot.weekly.read.scene import Scene
from rocm_triage.classifiers.incidents.describing import Standing, Thread, choose_lead, judge_state
from rocm_triage.classifiers.incidents.traits import unpack_traits
from rocm_triage.classifiers.related.entries import days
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
    db = scene.archive.db
    packed = ((each.ref, load_traits(db, each.ref)) for each in incident.issues)
    threads = [Thread(ref, unpack_traits(*traits), _standing(ref, scene)) for ref, traits in packed if traits]
    if not any(each.standing.fixed_at for each in threads):
        return None
    chosen = chosen_lead(db, incident.id)
    lead = next((each for each in threads if each.ref == chosen), None) or choose_lead(threads)
    closing = scene.archive.histories[lead.ref].closing_before(scene.week.end)
    # Each new issue must show the return by itself: people go on reporting the old release.
    past = [
        each for each in threads if not each.standing.is_open or each.traits.opened <= (lead.standing.fixed_at or 0)
    ]
    arrivals = (each for each in threads if each.ref in new)
    back = tuple(each.ref for each in arrivals if judge_state(lead, [*past, each])[0] == "regressed")
    return Returned(incident.title, incident.id, closing.at, lead.ref, back) if closing and back else None


def _standing(ref: str, scene: Scene) -> Standing:
    end = scene.week.end
    closing, ending = scene.archive.histories[ref].closing_before(end), scene.endings.before(ref, end)
    if not (closing and ending and ending.standing == "fixed"):
        return Standing(is_open=not closing, is_duplicate=bool(ending and ending.label == "duplicate"))
    product, _, verified = (ending.release or "").partition(" ")
    release = verified if product == "ROCm" else read_turns(scene.archive.thread(ref, end)).fixed_in
    return Standing(False, fixed_at=days(closing.at), fixed_in=release)
