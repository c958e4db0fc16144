"""What the command line, the desk and `/triage` do with incidents."""

from collections.abc import Callable, Sequence

from sqlite_utils import Database

from rocm_triage.bot.classify.incidents import describe_stale
from rocm_triage.bot.classify.stored import load_with_staff
from rocm_triage.classifiers.answers.extraction import find_resolution
from rocm_triage.data.store import incident_decisions
from rocm_triage.data.store.answers import load_found_answer
from rocm_triage.data.store.incident_lines import refs_with_doubtful_lines
from rocm_triage.data.store.incidents import load_incident
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.store.standing import load_silence
from rocm_triage.data.times import now
from rocm_triage.data.types.answers import Resolution
from rocm_triage.data.types.incidents import Incident
from rocm_triage.data.types.runs import Run

_MOST_READ = 10  # threads, for an answer
_LEAST_STRENGTH = 0.5


def merge(db: Database, names: Sequence[str], who: str) -> Incident:
    """Each name is an incident's id, an issue or a post. The first gives the lead."""
    merged = incident_decisions.merge(db, names, who, now())
    describe_stale(db)
    _queue_members(db, names)
    return load_incident(db, merged.id) or merged


def split(db: Database, names: Sequence[str], who: str) -> Incident | None:
    """Take these out of their incident. Two or more form a new one, which is given."""
    parted = incident_decisions.split(db, names, who, now())
    describe_stale(db)
    _queue_members(db, names)
    return parted and load_incident(db, parted.id)


def queue_doubtful_lines(db: Database, besides: str | None = None) -> None:
    for ref in (each for each in refs_with_doubtful_lines(db) if each != besides):
        enqueue(db, ref, "the lead of its incident may have changed")


def _queue_members(db: Database, names: Sequence[str]) -> None:
    """Only those that the bot follows."""
    for ref in (name for name in names if load_silence(db, name)[0]):
        enqueue(db, ref, "someone changed its incident")
    queue_doubtful_lines(db)


def answer_of(db: Database, incident: Incident) -> Resolution | None:
    """A maintainer's or a run's, in any of its issues. A cure comes before the news that it is known."""
    found: list[Resolution | None] = []
    for ref in list(dict.fromkeys([incident.lead, *(each.ref for each in incident.issues)]))[:_MOST_READ]:
        issue = load_with_staff(db, ref)
        found += [find_resolution(issue) if issue else None, load_found_answer(db, ref)]
    sound = (each for each in found if each and each.may_quote and each.strength >= _LEAST_STRENGTH)
    return max(sound, key=lambda each: (each.kind not in {"known", "advice"}, each.confirmed), default=None)


def run_of(db: Database, incident: Incident, may_see: Callable[[str], bool] = lambda ref: True) -> Run | None:
    """The last that finished, of those that reproduced it or saw its fix if there are any."""
    refs = filter(may_see, (each.ref for each in incident.issues))
    runs = [run for ref in refs for run in load_runs(db, ref) if run.state == "finished"]
    return max(
        runs, key=lambda run: (bool(run.fixed_in) or run.outcome == "reproduced", run.requested_at), default=None
    )
