"""How a closed issue stood at a moment: from a maintainer's word, else from a run, else from its thread."""

from dataclasses import replace
from datetime import datetime
from functools import partial

from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.classifiers.endings import VERIFIED, Ending, read_ending
from rocm_triage.data.store.corrections import Correction, load_corrections
from rocm_triage.data.store.runs import verified_fixes
from rocm_triage.data.types.endings import ENDINGS, RESOLVED

_LONGEST_CHAIN = 10  # of duplicates; also ends a circle


class Endings:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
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
            return Ending(VERIFIED, True, ending.confirmed, source="run", release=release)
        if correction:
            label, _, parent = (correction.right or "").partition(" ")
            parent_ref = (parent or ending.parent) if label == "duplicate" else None
            resolved = label in RESOLVED
            ending = Ending(label, resolved, ending.confirmed and resolved, parent_ref, source="maintainer")
        if ending.parent and depth < _LONGEST_CHAIN and (stored := self._archive.find(ending.parent)):
            of_parent = self.before(stored, moment, depth + 1)
            return replace(ending, parent=stored, resolved=of_parent.resolved if of_parent else False)
        return ending

    def _read(self, ref: str, moment: datetime) -> Ending:
        [ending] = self._archive.memory.recall(Ending, [self._archive.thread(ref, moment)], partial(map, read_ending))
        if ending.label == "unknown" and ref in self._archive.without_thread:
            return Ending("unknown", None, likely=ending.likely, source="no-thread")
        return ending

    def _correction(self, ref: str, moment: datetime) -> Correction | None:
        """It mends the reading of past weeks too, but says nothing of an earlier or a later closing."""
        correction = self._corrections.get(ref.lower())
        if not correction or (correction.right or "").partition(" ")[0] not in ENDINGS:
            return None
        first, last = sorted((moment, correction.at))
        return None if any(first < each.at < last for each in self._archive.histories[ref].reopenings) else correction
