"""Why an answer to the same problem may still be of no use to this reporter."""

import re
from dataclasses import replace
from datetime import timedelta
from itertools import takewhile

from rocm_triage.classifiers.failures.tried import has_tried
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.sameness import Profile
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.signatures.rules import NO_CODE
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.answers import Resolution
from rocm_triage.data.types.issues import COMMENT_MARKER, Issue

_CHARACTERS = 60_000
_SUPPORT_CHANGES = timedelta(days=90)
_FOR_NOW = re.compile(
    r"(?:not|n't) (?:currently|yet) (?:\w+ )?support|currently (?:un|not |do(?:es)? not )support"
    r"|not yet been (?:\w+ )?released",
    re.I,
)
_RELEASE = re.compile(r"\brocm v?(\d{1,2}\.\d{1,2}(?:\.\d)?)\b", re.I)
_STILL_TO_COME = re.compile(r"\b(?:will|next|future|upcoming|later|after|regression|meantime|workaround)\b", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++|\n++")
_ATTEMPT = re.compile(
    r"\b(?:tried|already|even (?:after|with)|no (?:luck|avail|effect|difference))\b"
    r"|(?:not|n't) (?:help|fix|solve|change|make (?:a|any) difference)"
)
_STEM = re.compile(r"\b[a-z][a-z0-9_]{3,}+")
# Any advice, and any account of trying it, may hold these.
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """about after again alrea also amdgp befor being could does error even follo from have help here insta into
        issue just like make more need only other pleas probl rocm same shoul since some still than that them then
        there these they this tried tryin using versi well were what when where which while will with witho work worke
        works would your""",
    )
)


def reason_to_withhold(resolution: Resolution, source: Issue, theirs: Profile, ours: Profile, reading: Reading) -> str:
    """Empty if there is none. `source` is the answered issue, and `theirs` its profile."""
    one, other = ours.environment, theirs.environment
    if one.rocm and _has_fix(one.rocm.value, resolution):
        return "the reporter's release already has that fix"
    if ours.platform and theirs.platform and ours.platform != theirs.platform:
        return "it is for another platform"
    said, opened = resolution.said_at, reading.issue.created_at
    if resolution.kind == "unsupported" and other.gfx and _names_gpu(resolution.text):
        if not set(one.gfx) & set(other.gfx):
            return "it is about another GPU"
        # The table does not go back to every release, but a GPU that is listed today was added at some point.
        is_later = one.rocm and other.rocm and version_key(one.rocm.value)[:2] > version_key(other.rocm.value)[:2]
        is_outdated = is_later and said and opened and opened - said > _SUPPORT_CHANGES
        if (theirs.is_outside_support or is_outdated) and not ours.is_outside_support:
            return "the reporter's release supports that GPU"
    if resolution.kind == "unsupported" and one.rocm and not ours.is_outside_support:
        named = _RELEASE.findall(resolution.text)
        if named and all(_is_earlier(each, one.rocm.value) for each in named):
            return "it is about what an earlier release supported"
    if ours.is_outside_support and not theirs.is_outside_support and _turns_on_the_chip(ours, resolution):
        return "it is for a supported GPU, and the reporter's is not"
    if said and opened and opened - said > 2 * _SUPPORT_CHANGES and _FOR_NOW.search(resolution.text):
        return "it says what was not supported at the time"
    generations = [{gfx[:-1] for gfx in each.gfx} for each in (one, other)]
    if "HSA_OVERRIDE_GFX_VERSION" in resolution.text and not generations[0] & generations[1]:
        return "its override is for another GPU"
    if resolution.kind not in {"unsupported", "known"} and _was_tried(resolution, source, _said_first(reading.text)):
        return "the reporter has tried it"
    return ""


def _is_earlier(named: str, stated: str) -> bool:
    """6.2 stands for its whole series."""
    parts = named.count(".") + 1
    return version_key(named)[:parts] < version_key(stated)[:parts]


def _turns_on_the_chip(ours: Profile, resolution: Resolution) -> bool:
    """WSL refuses a GPU that it does not list, so no fix or release helps there."""
    has_no_code = any(error.startswith(NO_CODE) for error in ours.errors[:1])
    return (
        resolution.kind != "unsupported"
        and (has_no_code or ours.platform == "wsl")
        and "OVERRIDE" not in resolution.text
    )


def _names_gpu(text: str) -> bool:
    return bool(re.search(r"gfx\w|\b(?:[ai]?gpu|apu|card)s?\b|\b(?:rx ?|mi|w)?\d{3,4}(?: ?xtx?|m|s)?\b", text, re.I))


def _has_fix(stated: str, resolution: Resolution) -> bool:
    """Without a word on where it is fixed, by the releases that the news of a fix names. 6.2 may well be 6.2.0."""
    named = _RELEASE.findall(resolution.text) if resolution.kind == "fix" else []
    needed = [resolution.fixed_in] if resolution.fixed_in else [] if _STILL_TO_COME.search(resolution.text) else named
    return bool(needed) and all(version_key(stated) >= version_key(each) for each in needed)


def _said_first(text: IssueText) -> IssueText:
    """Up to the bot's comment. After it, the same words mean that its advice was taken."""
    before = set(takewhile(lambda each: not each.body.startswith(COMMENT_MARKER), text.issue.comments))
    return replace(text, posts=tuple(post for post in text.posts if post[0] is None or post[0] in before))


def _was_tried(resolution: Resolution, source: Issue, text: IssueText) -> bool:
    """By the advice's own steps, or by the reporter's account of an attempt in much the same words."""
    # What the answered issue itself held is the problem's description, not the cure.
    cure = _stems(resolution.text) - _stems(f"{source.title}\n{source.body[:_CHARACTERS]}")
    sentences = _SENTENCE_END.split(text.whole[:_CHARACTERS].lower().replace("’", "'"))
    attempts = (each for each in sentences if _ATTEMPT.search(each))
    return has_tried(resolution.text, text) or any(len(cure & _stems(each)) >= 2 for each in attempts)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in _STEM.findall(text.lower())} - _COMMON
