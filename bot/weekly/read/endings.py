"""How a closed issue stood at a moment: from a maintainer's word, else from a run, else from its thread."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.classifiers.endings import ThreadEnding, read_ending
from rocm_triage.data.store.corrections import Correction, load_corrections
from rocm_triage.data.store.runs import verified_fixes
from rocm_triage.data.types.endings import ENDINGS, RESOLVED

VERIFIED = "verified-fixed"
Standing = Literal["fixed", "resolved", "closed", "unsure", "unread"]
_LONGEST_CHAIN = 10  # of duplicates; also ends a circle


@dataclass(frozen=True, slots=True)
class Ending:
    outcome: str  # one of OUTCOMES, or VERIFIED
    source: Literal["thread", "maintainer", "run", "no-thread"]
    resolved: bool | None  # None when that cannot be told
    confirmed: bool = False
    parent: str | None = None
    release: str | None = None  # on which a run saw the fix
    likely: str | None = None  # the model's guess, where it is not sure of the outcome

    @property
    def standing(self) -> Standing:
        """Each ending has exactly one, so "resolved" here is resolved, but not known to be by a fix."""
        if self.resolved is None:
            return "unread" if self.source == "no-thread" else "unsure"
        if self.outcome in {"fixed", VERIFIED}:
            return "fixed"
        return "resolved" if self.resolved else "closed"


class Endings:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._outcomes: dict[tuple[object, ...], ThreadEnding] = {}
        self._verified = verified_fixes(archive.db)
        self._corrections = {each.ref.lower(): each for each in load_corrections(archive.db, "outcome")}

    def before(self, ref: str, moment: datetime, depth: int = 0) -> Ending | None:
        """None if it was open."""
        closing = self._archive.histories[ref].closing_before(moment)
        if not closing:
            return None
        ending = self._read(ref, moment)
        release, seen_at = self._verified.get(ref, (None, moment))
        correction = self._correction(ref, moment)
        if closing.at <= seen_at < moment and not (correction and correction.at > seen_at):
            return Ending(VERIFIED, "run", True, ending.confirmed, release=release)
        if correction:
            outcome, _, parent = (correction.right or "").partition(" ")
            parent_ref = (parent or ending.parent) if outcome == "duplicate" else None
            resolved = outcome in RESOLVED
            ending = Ending(outcome, "maintainer", resolved, ending.confirmed and resolved, parent_ref)
        if ending.parent and depth < _LONGEST_CHAIN and (stored := self._archive.find(ending.parent)):
            of_parent = self.before(stored, moment, depth + 1)
            return replace(ending, parent=stored, resolved=of_parent.resolved if of_parent else False)
        return ending

    def _read(self, ref: str, moment: datetime) -> Ending:
        thread = self._archive.thread(ref, moment)
        # A campaign asks about each of its issues for every week, and most threads have not changed in between.
        key = (ref, thread.closed_at, thread.state_reason, thread.labels, len(thread.comments))
        outcome = self._outcomes[key] = self._outcomes.get(key) or read_ending(thread)
        if outcome.label == "unknown" and ref in self._archive.without_thread:
            return Ending("unknown", "no-thread", None, likely=outcome.likely)
        return Ending(
            outcome.label, "thread", outcome.resolved, outcome.confirmed, outcome.parent, likely=outcome.likely
        )

    def _correction(self, ref: str, moment: datetime) -> Correction | None:
        """It mends the reading of past weeks too, but says nothing of an earlier or a later closing."""
        correction = self._corrections.get(ref.lower())
        if not correction or (correction.right or "").partition(" ")[0] not in ENDINGS:
            return None
        first, last = sorted((moment, correction.at))
        return None if any(first < each.at < last for each in self._archive.histories[ref].reopenings) else correction
