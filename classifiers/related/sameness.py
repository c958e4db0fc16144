"""Whether an earlier issue is the same problem: a glance at the index's signals, then a reading of the likeliest."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, lru_cache

import numpy as np

from rocm_triage.classifiers.answers.remarks import as_it_stood
from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.models.features import Terms
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.entries import tokens
from rocm_triage.classifiers.related.index import Array, Index
from rocm_triage.classifiers.related.ranking import StoredIssues
from rocm_triage.classifiers.related.weights import Features, chance, log_odds
from rocm_triage.classifiers.text.digest import make_digest
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.tables.releases import releases
from rocm_triage.data.tables.support import support_status
from rocm_triage.data.types.environment import Environment, value_of
from rocm_triage.data.types.issues import Author, Issue

_MOST_READ = 4
_WORTH_A_LOOK = 0.3  # by a glance, for the likeliest. Most issues have none so like them, and cost nothing more
_WORTH_READING = 0.2
_LEAST_BESIDE_COMMON_ERROR = 0.08
_MOST_DAYS = 730  # ROCm changes fast: what held before then misleads
_WAVE_DAYS = 45
_CROWD = slice(3, 15)  # of the likest issues, those that show how alike any issue on this subject is
_USUAL_LIKENESS = 0.25  # stands in for them in a small store
_THREAD_CHARACTERS = 40_000
_PHRASE_WORDS = 4
_WORD = re.compile(r"[a-z_][a-z0-9_]*+")


@dataclass(frozen=True)
class Profile:
    """What is compared of two issues."""

    title: str
    prose: str
    errors: tuple[str, ...]  # signatures, most telling first
    telling_errors: frozenset[str]  # those of them that have few causes
    error_lines: str
    environment: Environment

    @property
    def platform(self) -> str | None:
        system = value_of(self.environment.os)
        return system if system in {None, "wsl", "windows"} else "linux"

    @cached_property
    def is_outside_support(self) -> bool:
        """By AMD's table for its release, or else for the newest that says."""
        platform, stated = self.platform or "linux", self.environment.rocm
        versions = [*([stated.value] if stated else []), *(each.version for each in reversed(releases()))]
        entries = [
            next(filter(None, (support_status(gpu, release, platform) for release in versions)), None)
            for gpu in self.environment.gpus
            if gpu.failing
        ]
        return bool(entries) and all(each and each.status in {"unsupported", "unlisted"} for each in entries)


@dataclass(frozen=True)
class Neighbour:
    issue: Issue  # as it stood when the new issue was last written in
    profile: Profile
    features: Features

    @property
    def sameness(self) -> float:
        """The chance that it is the same problem."""
        return chance(log_odds("same", self.features))


def find_neighbours(
    stored: StoredIssues, reading: Reading, refs: Sequence[str], signals: Mapping[str, Array]
) -> list[Neighbour]:
    """Those of the shortlist that may be the same problem, the likeliest first."""
    if not refs or not reading.digest.is_readable:
        return []
    scored = [(chance(log_odds("glance", each)), ref, each) for ref, each in zip(refs, glances(signals), strict=True)]
    scored.sort(key=lambda each: -each[0])
    recent = [each for each in scored if each[0] >= _WORTH_READING and math.exp(each[2]["age"]) <= _MOST_DAYS]
    if not recent or recent[0][0] < _WORTH_A_LOOK:
        return []
    read = (read_neighbour(stored, reading, ref, glance) for _, ref, glance in recent[:_MOST_READ])
    kept = (each for each in read if each and not _share_only_a_common_error(stored.index, profile_of(reading), each))
    return sorted(kept, key=lambda each: -each.sameness)


def _share_only_a_common_error(index: Index, ours: Profile, other: Neighbour) -> bool:
    """Two short posts that paste the same page fault are alike by every signal, and seldom the same problem."""
    if not other.features["only a common error"] or other.features["both off Linux"]:
        return False
    error = tokens(f"{ours.error_lines}\n{other.profile.error_lines}")
    one, two = (np.setdiff1d(tokens(f"{each.title}\n{each.prose}"), error) for each in (ours, other.profile))
    return cosine(index, one, two) < _LEAST_BESIDE_COMMON_ERROR


def glances(signals: Mapping[str, Array]) -> Iterator[Features]:
    alike = [signals[name] for name in ("words", "our title", "its title", "meaning") if name in signals]
    likeness = np.mean(alike, axis=0)
    crowd = np.sort(np.append(likeness, np.full(_CROWD.stop, _USUAL_LIKENESS)))[::-1][_CROWD].mean()
    # One bad driver or wheel gives the same error to several people within weeks, however they word it.
    wave = signals["signatures"] * np.exp(-np.exp(signals["quiet"]) / _WAVE_DAYS)
    derived = {"stands out": likeness - crowd, "wave": wave}
    columns = {name: values.tolist() for name, values in {**signals, **derived}.items()}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def read_neighbour(stored: StoredIssues, reading: Reading, ref: str, glance: Features) -> Neighbour | None:
    if not (whole := stored.issue(ref)):
        return None
    other, index = as_it_stood(whole, last_written(reading.issue)), stored.index
    ours, theirs = profile_of(reading), read_profile(other)
    # Without what was said later: by then others may have pasted this very issue's words there.
    said = as_it_stood(whole, reading.issue.created_at).comments
    thread_terms, thread_phrases = _thread_words(other.title, other.body, tuple(each.body for each in said))
    title = tokens(ours.title)
    rarest = float(index.weights("words", np.zeros(1, np.uint32))[0])
    shared = _phrases(f"{ours.title}\n{ours.error_lines}") & thread_phrases
    rarities = (np.sqrt(index.weights("words", tokens(phrase)) / rarest).sum() for phrase in sorted(shared)[:100])
    weights = index.weights("words", title) / rarest
    features = {
        **glance,
        **_differences(ours, theirs),
        "title in thread": weights[np.isin(title, thread_terms)].sum() / (weights.sum() + 0.25),
        "shared phrase": max(rarities, default=0) / _PHRASE_WORDS,
        "same reporter": reading.issue.author.login == other.author.login != Author().login,
    }
    return Neighbour(other, theirs, {name: float(value) for name, value in features.items()})


def last_written(issue: Issue) -> datetime | None:
    """So a replay sees nothing from its future, and a new comment, such as `/triage`, brings answers up to date."""
    times = (each.created_at for each in issue.comments if each.created_at and not each.is_automated)
    return issue.created_at and max([issue.created_at, *times])


def cosine(index: Index, one: Terms, other: Terms) -> float:
    both, *each = (index.weights("words", terms).sum() for terms in (np.intersect1d(one, other), one, other))
    return float(both) / math.sqrt(math.prod(each) + 1)


def profile_of(reading: Reading) -> Profile:
    lines = "\n".join([reading.digest.errors, *(each.line for each in reading.signatures)])
    telling = frozenset(each.text for each in reading.signatures if not each.generic)
    return Profile(
        reading.digest.title,
        reading.digest.prose,
        tuple(each.text for each in reading.signatures),
        telling,
        lines,
        reading.environment,
    )


def read_profile(issue: Issue) -> Profile:
    return _read_profile(replace(Issue(issue.ref), title=issue.title, body=issue.body, created_at=issue.created_at))


@lru_cache(maxsize=256)  # the issues of a wave are read again for each new one
def _read_profile(issue: Issue) -> Profile:
    text = assemble(issue)
    signatures = find_signatures(f"{text.title}\n{text.body}")
    return profile_of(Reading(text, make_digest(text), read_environment(text), signatures, "", None))


@lru_cache(maxsize=64)
def _thread_words(title: str, body: str, comments: tuple[str, ...]) -> tuple[Terms, set[str]]:
    half = _THREAD_CHARACTERS // 2
    text = "\n".join([title, body[:half], "\n".join(each[:4_000] for each in comments)[:half]])
    return tokens(text), _phrases(text)


def _phrases(text: str) -> set[str]:
    words = _WORD.findall(text.lower())
    return set(map(" ".join, zip(*(words[at:] for at in range(_PHRASE_WORDS)), strict=False)))


def _differences(ours: Profile, theirs: Profile) -> dict[str, bool]:
    one, other = ours.environment, theirs.environment
    shared = set(ours.errors) & set(theirs.errors)
    same_platform = ours.platform == theirs.platform
    return {
        "same first error": bool(ours.errors) and ours.errors[:1] == theirs.errors[:1],
        "only a common error": bool(shared) and not shared & ours.telling_errors,
        "other errors": bool(ours.errors and theirs.errors) and not shared,
        "only one has an error": bool(ours.errors) != bool(theirs.errors),
        "other platform": bool(ours.platform and theirs.platform) and not same_platform,
        "both off Linux": same_platform and ours.platform in {"wsl", "windows"},
        "other system": bool(one.os and other.os) and value_of(one.os) != value_of(other.os),
        "other GPU": bool(one.gfx and other.gfx) and not set(one.gfx) & set(other.gfx),
        "both outside support": same_platform and ours.is_outside_support and theirs.is_outside_support,
    }
