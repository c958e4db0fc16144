"""Keeps the incidents in step with the store. Each new or changed issue is placed by itself; nothing is regrouped."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial

from sqlite_utils import Database

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.scope import configured_as, is_claimed
from rocm_triage.classifiers.answers.extraction import find_resolution
from rocm_triage.classifiers.endings import stated_ending
from rocm_triage.classifiers.incidents.describing import Standing, Thread, choose_lead, judge_state, name_faults
from rocm_triage.classifiers.incidents.faults import fault_kind
from rocm_triage.classifiers.incidents.grouping import LEAVES_AT, SHORTLIST, Comparer
from rocm_triage.classifiers.incidents.model import Counts, bundled_model, count, unpack_counts
from rocm_triage.classifiers.incidents.pairs import Weighed, clues, weigh
from rocm_triage.classifiers.incidents.traits import Traits, closed_on, read_traits, unpack_traits
from rocm_triage.classifiers.labelling.model import load_model
from rocm_triage.classifiers.reading import IssueReader, Reading
from rocm_triage.classifiers.scope import is_rocm_tracker
from rocm_triage.data.store import incident_upkeep as upkeep
from rocm_triage.data.store import traits as stored
from rocm_triage.data.store import transaction
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.incident_scopes import follow_scopes, load_scopes
from rocm_triage.data.store.incidents import incident_id_of, incident_of, latest_seen, save_state
from rocm_triage.data.store.issues import is_stored, load_issue
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.types.incidents import Incident
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Prediction

_SCOPE = {"rocm_only", "only_labels", "only_words"}
_AT_ONCE = 100  # in one transaction: few enough that another writer is not kept waiting


@dataclass(frozen=True)
class Sighting:
    """An issue as the grouping sees it."""

    facts: stored.Facts
    traits: Traits


@dataclass(frozen=True)
class KeptIncidents:
    db: Database
    config: Config
    reader: IssueReader

    def sight(self, reading: Reading) -> Sighting:
        db, issue, model = self.db, reading.issue, load_model(self.config.model)
        kind = model.predict(self.reader.with_encoder(reading, model.card.encoder))["kind"]
        corrected = {each.field: each.right for each in load_corrections(db, ref=issue.ref)}
        if right := corrected.get("kind"):
            kind = Prediction(right, 1, applied=True)
        repository = self._settings_of(issue.repo)
        fault = fault_kind(
            reading,
            kind,
            is_complaint="internal" in corrected,
            is_claimed=lambda scope: bool(repository and is_claimed(repository, issue, scope)),
        )
        first_seen, keys = stored.load_history(db, issue.ref) or (None, [])
        seen_at = issue.created_at or first_seen or latest_seen(db)
        traits = read_traits(reading, load_trackers(db), seen_at, fault).also_known_as(keys)
        return Sighting(stored.Facts(issue.ref, fault, seen_at, traits.gpus, traits.release, *traits.packed()), traits)

    def follow_settings(self) -> None:
        """Call it before looking for issues to read."""
        if repositories := [each for each in self.config.repositories if not is_rocm_tracker(each.name)]:
            scope = partial(Repository.model_dump, mode="json", include=_SCOPE, exclude_defaults=True)
            follow_scopes(self.db, {each.name: scope(each) for each in repositories})

    def _settings_of(self, repo: str | None) -> Repository | None:
        """A command that is given no configuration groups as the last one did."""
        trackers = load_trackers(self.db)
        same = (each for each in load_scopes(self.db).items() if repo and trackers.key(each[0]) == trackers.key(repo))
        kept = (Repository(name=name, **scope) for name, scope in same)
        return configured_as(self.config, trackers, repo) or next(kept, None)

    def save(self, sightings: Sequence[Sighting]) -> None:
        """Call it in the transaction that saves their entries in the index."""
        if new := [each for each in sightings if not stored.load_traits(self.db, each.facts.ref)]:
            counts = unpack_counts(stored.load_counts(self.db))
            for each in new:
                count(counts, each.traits)
            stored.save_counts(self.db, counts.tobytes())
        for each in sightings:
            stored.save_facts(self.db, each.facts)

    def settle(self) -> None:
        """Place the issues that were saved, and describe the incidents that changed."""
        db = self.db
        while stored.unplaced(db, 1):
            with transaction(db):
                comparer = comparer_for(db, unpack_counts(stored.load_counts(db)))
                for ref, is_fault in stored.unplaced(db, _AT_ONCE):
                    _place(db, comparer, ref, is_fault=is_fault)
        describe_stale(db)

    def incident_for(self, reading: Reading) -> Incident | None:
        """Of a stored issue its own, and of any other the one that it would join."""
        db = self.db
        if is_stored(db, reading.issue.ref):
            return incident_of(db, reading.issue.ref)
        if not (sighting := self.sight(reading)).facts.kind:
            return None
        counts = unpack_counts(stored.load_counts(db))
        one = weigh(sighting.traits, bundled_model(), counts)
        shortlist = stored.sharing_clues(db, clues(one), int(one.traits.opened), SHORTLIST)
        match = comparer_for(db, counts).group_to_join(one, (), shortlist)
        return incident_of(db, match.ref) if match else None


def load_traits(db: Database, ref: str) -> Traits | None:
    packed = stored.load_traits(db, ref)
    return unpack_traits(*packed) if packed else None


def describe_stale(db: Database) -> None:
    """Also after a person's merge or split."""
    while upkeep.stale_ids(db, 1):
        with transaction(db):
            for incident_id in upkeep.stale_ids(db, _AT_ONCE // 10):
                _describe(db, incident_id)


def comparer_for(db: Database, counts: Counts) -> Comparer:
    @lru_cache(maxsize=1000)
    def weighed(ref: str) -> Weighed | None:
        traits = load_traits(db, ref)
        return weigh(traits, bundled_model(), counts) if traits else None

    return Comparer(bundled_model(), weighed, partial(upkeep.some_companions, db))


def _place(db: Database, comparer: Comparer, ref: str, *, is_fault: bool) -> None:
    one = comparer.weighed(ref) if is_fault else None
    if not one:
        stored.file_under(db, ref, 0, ())
        upkeep.leave(db, ref)
        return

    own_clues, day = clues(one), int(one.traits.opened)
    shortlist = [each for each in stored.sharing_clues(db, own_clues, day, SHORTLIST) if each != ref]

    def others() -> list[str]:
        """With all of the shortlist that are in its incident, which must not be joined to itself."""
        some, own = upkeep.some_companions(db, ref), incident_id_of(db, ref)
        near = [each for each in shortlist if own and each not in some and incident_id_of(db, each) == own]
        return [each for each in (*some, *near) if each != ref]

    if (likest := comparer.likest(one, others())) and likest[0].chance < LEAVES_AT:
        upkeep.leave(db, ref)  # it was rewritten
    while match := comparer.group_to_join(one, others(), shortlist, upkeep.barred_for(db, ref)):
        upkeep.join(db, ref, match.ref, match.why)
    stored.file_under(db, ref, day, own_clues)


def _describe(db: Database, incident_id: str) -> None:
    refs = upkeep.refs_to_describe(db, incident_id)
    threads = [Thread(ref, traits, standing_of(db, ref)) for ref in refs if (traits := load_traits(db, ref))]
    if not threads:
        upkeep.save_description(db, incident_id, {}, "", "")
        return
    chosen = upkeep.chosen_lead(db, incident_id)
    lead = next((each for each in threads if each.ref == chosen), None) or choose_lead(threads)
    save_state(db, incident_id, *judge_state(lead, threads))
    upkeep.save_description(db, incident_id, *name_faults(threads), lead.ref)


def standing_of(db: Database, ref: str) -> Standing:
    if kept := stored.load_ending(db, ref):
        return Standing(**json.loads(kept))
    issue = load_issue(db, ref)
    standing = _read_standing(db, issue) if issue and issue.state == "closed" else Standing(is_open=True)
    stored.save_ending(db, ref, json.dumps(vars(standing)))
    return standing


def _read_standing(db: Database, issue: Issue) -> Standing:
    """Being closed is no evidence of a fix. A run, a maintainer's correction or the thread's words are."""
    ending, closed_at = stated_ending(db, issue), closed_on(issue)
    if verified := next((run.fixed_in for run in reversed(load_runs(db, issue.ref)) if run.fixed_in), None):
        product, _, release = verified.partition(" ")
        return Standing(False, fixed_at=closed_at, fixed_in=release if product == "ROCm" else None)
    if ending != "fixed":
        return Standing(False, is_duplicate=ending == "duplicate")
    resolution = find_resolution(issue)
    return Standing(False, fixed_at=closed_at, fixed_in=resolution.fixed_in if resolution else None)
