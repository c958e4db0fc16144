"""Which group of issues an issue, or its own group, should join."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from rocm_triage.classifiers.incidents.model import IncidentModel
from rocm_triage.classifiers.incidents.pairs import Weighed, judge

JOINS_AT = 0.4
LEAVES_AT = 0.05  # far lower, so that an issue does not come and go as its thread grows
SHORTLIST = 10
_WORTH_A_LOOK = 0.3
_COMPARED = 6  # of a large group: its first issues and its last


@dataclass(frozen=True)
class Match:
    ref: str  # the likest issue of the group
    chance: float
    why: str


@dataclass(frozen=True)
class Comparer:
    model: IncidentModel
    weighed: Callable[[str], Weighed | None]  # of a stored issue
    companions: Callable[[str], Sequence[str]]  # the issues of its group, oldest first

    def likest(self, one: Weighed, refs: Iterable[str]) -> list[Match]:
        """The likest first."""
        matches = (Match(ref, *judge(self.model, one, other)) for ref in refs if (other := self.weighed(ref)))
        return sorted(matches, key=lambda match: -match.chance)

    def group_to_join(
        self, one: Weighed, own: Sequence[str], shortlist: Iterable[str], barred: Collection[str] = ()
    ) -> Match | None:
        """`own` are the other issues of its group. One like pair is not enough, or groups would grow in chains."""
        ours, seen, best = [one, *filter(None, map(self.weighed, _sample(own)))], set(own), None
        for match in self.likest(one, (ref for ref in shortlist if ref not in own)):
            if match.chance < _WORTH_A_LOOK or match.ref in seen:
                continue
            seen.update(theirs := self.companions(match.ref))
            if any(ref in barred for ref in theirs):
                continue
            compared = list(dict.fromkeys([match.ref, *_sample(theirs)]))
            chance = (match.chance + fmean(pair.chance for each in ours for pair in self.likest(each, compared))) / 2
            if own and len(theirs) > 1:  # two incidents become one only if they are alike throughout
                chance = 2 * chance - match.chance
            if chance >= JOINS_AT and (not best or chance > best.chance):
                best = Match(match.ref, chance, match.why)
        return best


def _sample(refs: Sequence[str]) -> Sequence[str]:
    return refs if len(refs) <= _COMPARED else [*refs[: _COMPARED // 2], *refs[-_COMPARED // 2 :]]
