"""Why an answer to the same problem may still be of no use to this reporter."""

import re
from itertools import takewhile

from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.sameness import Profile
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.answers import Resolution
from rocm_triage.data.types.issues import COMMENT_MARKER, Issue

_CHARACTERS = 60_000
_SETTING = re.compile(r"\b([A-Z][A-Z0-9]*+_[A-Z0-9_]++|(?:amdgpu|ttm|amdttm)\.\w++|iommu|pci)=[\"']?([\w.,:-]*\w)")
_COMMAND = re.compile(r"\b(?:usermod|pip3? install|(?:apt|apt-get|dnf) install|amdgpu-install|modprobe|ln -s)[^`\n]++")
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
    if resolution.fixed_in and one.rocm and _has_release(one.rocm.value, resolution.fixed_in):
        return "the reporter's release already has that fix"
    if ours.platform and theirs.platform and ours.platform != theirs.platform:
        return "it is for another platform"
    other_gpu = one.gfx and other.gfx and not set(one.gfx) & set(other.gfx)
    if resolution.kind == "unsupported" and not ours.is_outside_support and (other_gpu or theirs.is_outside_support):
        return "the reporter's GPU is not known to be unsupported"
    if resolution.kind == "unsupported" and other.gfx and not one.gfx and _names_gpu(resolution.text):
        return "it is about one GPU, and the reporter names none"
    generations = [{gfx[:-1] for gfx in each.gfx} for each in (one, other)]
    if "HSA_OVERRIDE_GFX_VERSION" in resolution.text and not generations[0] & generations[1]:
        return "its override is for another GPU"
    if resolution.kind not in {"unsupported", "known"} and _was_tried(resolution, source, _said_first(reading)):
        return "the reporter has tried it"
    return ""


def _names_gpu(text: str) -> bool:
    return bool(re.search(r"gfx\w|\b(?:[ai]?gpu|apu|card)s?\b|\b(?:rx ?|mi|w)?\d{3,4}(?: ?xtx?|m|s)?\b", text, re.I))


def _has_release(stated: str, fixed_in: str) -> bool:
    """Someone who says 6.2 may well have 6.2.0."""
    return version_key(stated) >= version_key(fixed_in)


def _said_first(reading: Reading) -> str:
    """Up to the bot's comment. After it, the same words mean that its advice was taken."""
    before = set(takewhile(lambda each: not each.body.startswith(COMMENT_MARKER), reading.issue.comments))
    posts = (blocks for comment, blocks in reading.text.posts if comment is None or comment in before)
    return "\n".join([reading.text.title, *(block.text for blocks in posts for block in blocks)])[:_CHARACTERS]


def _was_tried(resolution: Resolution, source: Issue, said: str) -> bool:
    # What the answered issue itself held is the problem's description, not the cure.
    problem = f"{source.title}\n{source.body[:_CHARACTERS]}"
    if (set(_SETTING.findall(resolution.text)) - set(_SETTING.findall(problem))) & set(_SETTING.findall(said)):
        return True
    commands = [" ".join(each.split()) for each in _COMMAND.findall(resolution.text)]
    if commands and all(each in " ".join(said.split()) for each in commands):
        return True
    cure = _stems(resolution.text) - _stems(problem)
    attempts = (each for each in _SENTENCE_END.split(said.lower().replace("’", "'")) if _ATTEMPT.search(each))
    return any(len(cure & _stems(each)) >= 2 for each in attempts)


def _stems(text: str) -> set[str]:
    return {word[:5] for word in _STEM.findall(text.lower())} - _COMMON
