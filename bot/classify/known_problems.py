"""Finds the lead of an issue's incident, and what the issue may be told of it."""

from dataclasses import replace

from sqlite_utils import Database

from rocm_triage.bot.classify.incidents import KeptIncidents, comparer_for, load_traits, standing_of
from rocm_triage.classifiers.incidents.describing import Standing, Thread, choose_lead
from rocm_triage.classifiers.incidents.grouping import SHORTLIST
from rocm_triage.classifiers.incidents.known import tell_member
from rocm_triage.classifiers.incidents.model import bundled_model, unpack_counts
from rocm_triage.classifiers.incidents.pairs import clues, judge, weigh
from rocm_triage.classifiers.reading import Reading
from rocm_triage.data.store import traits as stored
from rocm_triage.data.store.incident_upkeep import chosen_lead, companions, parted_from
from rocm_triage.data.store.incident_words import were_put_together
from rocm_triage.data.store.incidents import incident_id_of, incident_of
from rocm_triage.data.store.issues import is_stored, load_issue
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.types.incidents import KnownProblem
from rocm_triage.data.types.triage import Triage

_MOST_WITNESSES = 20  # of a return after the fix


def known_problem(incidents: KeptIncidents, reading: Reading) -> KnownProblem | None:
    """An issue that is not stored is told what it would be told once it was."""
    db, issue = incidents.db, reading.issue

    def thread(ref: str) -> Thread | None:
        traits = load_traits(db, ref)
        return Thread(ref, traits, standing_of(db, ref)) if traits else None

    if is_stored(db, issue.ref):
        if not (incident := incident_of(db, issue.ref)):
            return None
        counts = unpack_counts(stored.load_counts(db))
        member, lead, refs = thread(issue.ref), thread(incident.lead), companions(db, issue.ref)
    else:
        if not (sighting := incidents.sight(reading)).facts.kind:
            return None
        counts = unpack_counts(stored.load_counts(db))
        one = weigh(sighting.traits, bundled_model(), counts)
        shortlist = stored.sharing_clues(db, clues(one), int(one.traits.opened), SHORTLIST)
        if not (match := comparer_for(db, counts).group_to_join(one, (), shortlist)):
            return None
        member, refs = Thread(issue.ref, sighting.traits, Standing(is_open=True)), companions(db, match.ref)
        chosen = chosen_lead(db, incident_id_of(db, match.ref) or "")
        lead = thread(chosen) if chosen else choose_lead([*filter(None, map(thread, refs)), member])
    trackers = load_trackers(db)
    if not (member and lead and trackers.may_show(lead.ref, issue.repo)):
        return None
    of_lead = weigh(lead.traits, bundled_model(), counts)
    earlier = refs[: refs.index(member.ref)] if member.ref in refs else refs
    others = [ref for ref in earlier if ref != lead.ref and trackers.may_show(ref, issue.repo)][-_MOST_WITNESSES:]
    known = tell_member(
        member,
        lead,
        filter(None, map(thread, others)),
        lambda each: judge(bundled_model(), weigh(each.traits, bundled_model(), counts), of_lead)[0],
        is_decided=were_put_together(db, member.ref, lead.ref),
    )
    if not known or not (leading := load_issue(db, lead.ref)):
        return None
    return replace(known, title=leading.title, since=leading.created_at, closed_at=leading.closed_at)


def without_parted(db: Database, triage: Triage) -> Triage:
    """What a person has split from this issue is not offered as a look-alike, or for its answer."""
    if not (parted := parted_from(db, triage.ref)):
        return triage
    answers = (
        replace(each, shown=False, withheld="a person split the two") if each.resolution.ref in parted else each
        for each in triage.answers
    )
    related = (replace(each, shown=each.shown and each.ref not in parted) for each in triage.related)
    return replace(triage, answers=tuple(answers), related=tuple(related))
