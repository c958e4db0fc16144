"""Weighs the answers of the issues that may be the same problem, and chooses the one to show."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache, partial

from rocm_triage.classifiers.answers.applying import reason_to_withhold
from rocm_triage.classifiers.answers.extraction import find_resolution
from rocm_triage.classifiers.answers.remarks import as_it_stood
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.entries import tokens
from rocm_triage.classifiers.related.ranking import StoredIssues
from rocm_triage.classifiers.related.sameness import Neighbour, cosine, last_written, profile_of, read_profile
from rocm_triage.classifiers.related.weights import Features, chance, log_odds
from rocm_triage.classifiers.text.citations import cited_key, cited_refs
from rocm_triage.data.types.answers import Answer, Resolution
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.objections import LONE_STRANGER

LEAST_SHOWN = 0.5
_SAME_ENOUGH = 0.65
_WORTH_ASKING = 0.25  # the sameness below which no answer is ever sure enough
_OBJECTION = 1.0  # in log odds: one outweighs a doubtful answer, and three a sure one
_SAME_WORDS = 0.35  # two answers this alike say the same
_LIKE_ENOUGH_TO_AGREE = 0.35
_MOST_AGREEING = 2
_MOST_HOPS = 3
_POINTS_ON = re.compile(
    r"duplicate of|in favou?r of|consolidat|centrali[sz]|(?:tracked|tracking \w+) (?:in|at)|exists to track", re.I
)
_DENIAL = re.compile(r"(?:\bnot|n't) (?:\w+ ){0,2}duplicate|\?", re.I)

_find_resolution = lru_cache(maxsize=64)(find_resolution)  # a wave asks the same few threads


@dataclass(frozen=True)
class Candidate:
    neighbour: Neighbour
    source: Issue  # the neighbour, or the issue that it is a duplicate of
    resolution: Resolution


def find_answers(
    stored: StoredIssues, reading: Reading, neighbours: Sequence[Neighbour], why_hidden: Callable[[str], str]
) -> tuple[Answer, ...]:
    """The best first. At most one is shown. `why_hidden` gives the reason why an issue must not be named, if any."""
    public = partial(stored.index.trackers.may_show, in_repo=reading.issue.repo)
    likely = [each for each in neighbours if each.sameness >= _WORTH_ASKING]
    candidates = [each for each in gather(stored, reading, likely) if public(each.source.ref)]
    ours = profile_of(reading)
    answers = []
    for each in candidates:
        resolution, source, theirs = each.resolution, each.source, read_profile(each.source)
        odds = log_odds("helps", answer_features(stored, reading, each, candidates))
        objected = stored.objections().get(resolution.id, 0)
        confidence = chance(odds - _OBJECTION * objected)
        deciding = confidence if objected > LONE_STRANGER else chance(odds)
        withheld = why_hidden(source.ref) or reason_to_withhold(resolution, source, theirs, ours, reading)
        agreeing = [
            other.source.ref
            for other, agreement in _agreements(stored, each, candidates)
            if agreement >= _SAME_WORDS
            and other.neighbour.sameness >= _LIKE_ENOUGH_TO_AGREE
            and other.resolution.may_quote
            and other.resolution.kind == resolution.kind
            and not why_hidden(other.source.ref)
        ]
        shared = {
            "error": bool(set(ours.errors[:2]) & set(theirs.errors[:2])),
            "gpu": bool(set(ours.environment.gfx) & set(theirs.environment.gfx)),
            ours.platform or "": ours.platform == theirs.platform and ours.platform in {"wsl", "windows"},
        }
        # Where the issue is likely the same, a proven cure is worth more than a bare link, unless somebody objects.
        is_proven = resolution.may_quote and bool(resolution.fixed_in or resolution.confirmed)
        is_same = each.neighbour.sameness >= _SAME_ENOUGH and objected <= LONE_STRANGER
        is_likely = deciding >= LEAST_SHOWN or (is_proven and is_same)
        # Of an outsider's words, only a cure that the reporter confirmed is worth a link.
        is_fit = is_likely and not withheld and (resolution.may_quote or resolution.confirmed)
        answers.append(
            Answer(
                resolution,
                source.title,
                source.state == "open",
                round(confidence, 3),
                shown=is_fit,
                shared=tuple(name for name, holds in shared.items() if holds),
                other_gpu=bool(ours.environment.gfx and theirs.environment.gfx and not shared["gpu"]),
                agreeing=tuple(agreeing[:_MOST_AGREEING]),
                withheld=withheld or None,
            )
        )
    answers.sort(key=lambda each: -each.confidence)
    fit = [each for each in answers if each.shown]
    best = next((each for each in fit if each.resolution.may_quote), fit[0] if fit else None)
    return tuple(replace(each, shown=each is best) for each in answers)


def gather(stored: StoredIssues, reading: Reading, neighbours: Sequence[Neighbour]) -> list[Candidate]:
    moment = last_written(reading.issue)
    found: dict[str, Candidate] = {}
    for neighbour in neighbours:
        for source in reversed(_chain(stored, neighbour.issue, reading.issue, moment)):
            if resolution := _resolution(stored, source, moment):
                found.setdefault(source.ref, Candidate(neighbour, source, resolution))
                break
    return list(found.values())


def answer_features(stored: StoredIssues, reading: Reading, one: Candidate, all_: Sequence[Candidate]) -> Features:
    resolution, digest = one.resolution, reading.digest
    complaint = tokens(f"{digest.title}\n{digest.prose}\n{digest.errors}")
    agreements = (other.neighbour.sameness * agreement for other, agreement in _agreements(stored, one, all_))
    return {
        **one.neighbour.features,
        "same problem": log_odds("same", one.neighbour.features),
        "strength": resolution.strength,
        "confirmed": resolution.confirmed,
        "by a maintainer": resolution.may_quote,
        "unsupported": resolution.kind == "unsupported",
        "fix": resolution.kind == "fix",
        "speaks of it": math.sqrt(cosine(stored.index, tokens(resolution.text), complaint)),
        "agreement": max(agreements, default=0),
    }


def _agreements(stored: StoredIssues, one: Candidate, all_: Sequence[Candidate]) -> Iterator[tuple[Candidate, float]]:
    words = tokens(one.resolution.text)
    return ((each, cosine(stored.index, words, tokens(each.resolution.text))) for each in all_ if each is not one)


def _resolution(stored: StoredIssues, issue: Issue, moment: datetime | None) -> Resolution | None:
    """A cure from the thread, else one that a run found, else the thread's last word."""
    said, found = _find_resolution(issue), stored.found(issue.ref)
    if not found or (moment and found.said_at and found.said_at >= moment):
        return said
    return said if said and said.may_quote and said.kind in {"fix", "setup", "workaround"} else found


def _chain(stored: StoredIssues, issue: Issue, new: Issue, moment: datetime | None) -> list[Issue]:
    """The issue, then the one that a maintainer closed it in favour of, and so on."""
    chain, index = [issue], stored.index
    while len(chain) <= _MOST_HOPS and chain[-1].state != "open":
        last = chain[-1]
        words = [each for each in last.comments if each.author.is_staff and not each.is_automated][-2:]
        pointers = (each for each in words if _POINTS_ON.search(each.body) and not _DENIAL.search(each.body))
        keys = {
            cited_key(index.trackers, ref, last.ref, each.created_at)
            for each in pointers
            for ref in cited_refs(each.body)
        }
        keys -= {index.trackers.key(each.ref) for each in (new, *chain)}
        entry = index.entries.get(keys.pop()) if len(keys) == 1 else None
        if not entry or not (parent := stored.issue(entry.ref)):
            break
        chain.append(as_it_stood(parent, moment))
    return chain
