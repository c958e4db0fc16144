"""Holds the model's claims about the environment to the report's own words, as the rules would find them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rocm_triage.bot.reader.folding import GAP, whole_report
from rocm_triage.bot.reader.replies import FactClaim
from rocm_triage.classifiers.environment.gpu_names import find_gpu_names
from rocm_triage.classifiers.environment.release_names import find_versions
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.systems import find_systems
from rocm_triage.classifiers.environment.thread import Mention, Thread
from rocm_triage.classifiers.environment.variables import imitated_targets
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.tables.hardware import find_product, is_integrated, known_targets
from rocm_triage.data.tables.releases import find_release, version_key
from rocm_triage.data.types.environment import Environment, Gpu

_LEAST_BYTES = 8  # of a quotation that is evidence by itself
_LONGEST_QUOTE = 600
_NOT_LETTER = re.compile(r"[\W_]+")


def letters(text: str) -> str:
    """Models drop Markdown and change quote marks and spaces as they copy."""
    return _NOT_LETTER.sub("", text).casefold()


@dataclass(frozen=True)
class Sighting:
    value: str  # a gfx target, a release or a system
    mention: Mention
    gpu: Gpu | None = None


@dataclass(frozen=True)
class Report:
    text: IssueText  # redacted

    @cached_property
    def _letters(self) -> str:
        return letters(whole_report(self.text))

    @cached_property
    def _thread(self) -> Thread:
        return Thread(self.text.without_screenshots)  # a picture's letters may be misread

    def holds(self, quote: str, least: int = _LEAST_BYTES) -> bool:
        """Its pieces come in the report's order, and one is long enough by itself: scraps can spell anything."""
        pieces, at = [letters(each) for each in quote.split(GAP)], 0
        for piece in pieces:
            if (at := self._letters.find(piece, at)) < 0:
                return False
            at += len(piece)
        return len(quote) <= _LONGEST_QUOTE and any(len(each.encode()) >= least for each in pieces)

    def sighting(self, claim: FactClaim) -> Sighting | None:
        """Where the quotation names that value."""
        if not self.holds(claim.quote, least=2):
            return None
        lines = [each for each in map(letters, claim.quote.split("\n")) if each]
        quoted = [
            seen
            for seen in self._sightings(claim)
            if letters(seen.mention[0]) in letters(claim.quote)
            and (context := letters(seen.mention.context))
            and any((line in context and letters(seen.mention[0]) in line) or context in line for line in lines)
        ]
        named = [seen for seen in quoted if _is_value(claim, seen)]
        if claim.role == "other":
            return next(iter(named), None)
        # A list of targets proves none of them, and nor does a sentence that the rules read as "this one works".
        is_list = any(sum(same.mention.line_start == seen.mention.line_start for same in quoted) > 3 for seen in named)
        is_sound = not is_list and all(stance_of(seen.mention).may_fail for seen in named)
        return max(named, key=lambda seen: bool(seen.gpu and seen.gpu.name)) if named and is_sound else None

    def _sightings(self, claim: FactClaim) -> Iterator[Sighting]:
        thread, field = self._thread, claim.field
        if field == "os":
            found = find_systems(thread)
            yield from (Sighting(system, each) for each, system, is_host in found if is_host or claim.role == "other")
        elif field == "rocm":
            versions = (each for each in find_versions(thread) if find_release(each.release))
            yield from (Sighting(each.release, each.mention) for each in versions)
        else:
            faked = imitated_targets(thread)
            for each in find_gpu_names(thread):
                if each.gfx and each.gfx in known_targets() and not (each.is_target and each.gfx in faked):
                    name = each.product.name if each.product else None
                    gpu = Gpu(each.gfx, each.mention.line, name, integrated=is_integrated(each.gfx))
                    yield Sighting(each.gfx, each.mention, gpu)


def _is_value(claim: FactClaim, seen: Sighting) -> bool:
    value = claim.value.strip().lower()
    if claim.field == "rocm":
        return version_key(value.removeprefix("rocm").strip()) == version_key(seen.value)
    if claim.field == "os":
        return value == seen.value
    product = find_product(value.partition("(")[0])
    return seen.value in {product and product.gfx, *re.findall(r"gfx\w+", value)} or value == seen.mention[0]


def corrected(environment: Environment, claims: Sequence[FactClaim], report: Report) -> tuple[Environment, list[str]]:
    """Also gives the fields in which a claim was refused.

    What the rules read gives way only if the model also shows where the report names it in another role. A model
    that merely grabs the wrong name from the text so changes nothing.
    """
    refused = []
    for field in ("gpu", "rocm", "os"):
        seen = [(claim.role, report.sighting(claim)) for claim in claims if claim.field == field]
        fails = [each for role, each in seen if each and role == "fails"]
        other = {each.value for role, each in seen if each and role == "other"}
        if not all(each for _, each in seen) or other & {each.value for each in fails}:
            refused.append(field)
        elif seen:
            changed = (
                _with_gpus(environment, fails, other) if field == "gpu" else _with(environment, field, fails, other)
            )
            refused += [] if changed else [field]
            environment = changed or environment
    return environment, refused


def _is_said(seen: Sighting) -> bool:
    """What the rules passed over in a log or a link, they passed over for a reason."""
    mention = seen.mention
    return not mention.in_url and (not mention.in_log or stance_of(mention) is Stance.FAILS or bool(mention.label))


def _with_gpus(environment: Environment, fails: Sequence[Sighting], other: set[str]) -> Environment | None:
    gpus = [replace(gpu, failing=False) if gpu.gfx in other else gpu for gpu in environment.gpus]
    new = {each.value: each for each in fails if each.value not in environment.gfx}
    known = {gpu.gfx: gpu for gpu in gpus}
    if new and (any(gpu.failing and gpu.gfx for gpu in gpus) or not all(_is_said(new[x]) or x in known for x in new)):
        return None
    added = [replace(gpu, failing=True) for gfx, each in new.items() if (gpu := known.get(gfx) or each.gpu)]
    kept = [gpu for gpu in gpus if gpu.gfx not in new and (gpu.gfx or not new)]
    return replace(environment, gpus=(*added, *kept))


def _with(environment: Environment, field: str, fails: Sequence[Sighting], other: set[str]) -> Environment | None:
    old = environment.rocm if field == "rocm" else environment.os
    if len({each.value for each in fails}) > 1:
        return None
    same = version_key if field == "rocm" else str
    is_displaced = bool(old and same(old.value) in set(map(same, other)))
    new = fails[0].mention.fact(fails[0].value) if fails else None
    if (old and new and same(old.value) == same(new.value)) or not (new or is_displaced):
        return environment
    is_vague = not old or old.inferred or (old.value == "linux" and new and new.value != "windows")
    if new and not (_is_said(fails[0]) and (is_displaced or is_vague)):
        return None
    if field == "os":
        return replace(environment, os=new, os_version=None)
    working = environment.rocm_working
    working = None if working and new and version_key(working.value) == version_key(new.value) else working
    return replace(environment, rocm=new, rocm_nightly=None, rocm_working=working)
