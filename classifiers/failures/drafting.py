"""Drafts how to recognise a solved issue again: a phrase of its error, and the stack on which its cure is known."""

import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import groupby
from typing import Any

from pydantic import ValidationError

from rocm_triage.classifiers.answers.extraction import find_resolution
from rocm_triage.classifiers.answers.passages import choose_passage
from rocm_triage.classifiers.answers.remarks import read_remarks
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.errors import InputError
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.tables.catalogue import Case
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.answers import Resolution, fingerprint
from rocm_triage.data.types.environment import Environment, value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Signature, Triage

_LEAST_WORDS = 3
_WORD = re.compile(r"\w++", re.ASCII)
_CODE = re.compile(r"\b(?:code|status|errno|error|signal)[ :=(-]{1,3}([0-9]{1,5})\b(?!\.[0-9])", re.I)
_NO_LITERAL = re.compile(r"[{}\x00-\x1f\x7f]| \.\.\. |\[redacted\]")
_RELEASE = re.compile(r"([0-9]{1,2})\.([0-9]{1,2})")
_OF_THE_GPU = re.compile(r"\b(?:[ai]?gpu|hip|hsa|amdgpu|kfd|device|miopen|rocblas|tensile|[nr]ccl)|gfx", re.I)
_OF_THE_SYSTEM = re.compile(r"\b(?:apt|apt-get|dpkg|dnf|yum|zypper|pacman|dkms|depends|repository)\b", re.I)
_NOT_LINUX = ("wsl", "windows")


class Unteachable(InputError):
    """Its text is ours alone, so it may be posted."""


def find_cure(issue: Issue, comment_id: int | None = None) -> Resolution:
    """A maintainer's, since anyone can plant advice in a thread."""
    found = _cure_in(issue, comment_id) if comment_id else find_resolution(issue)
    if found and not found.may_quote and (said_at := found.said_at):  # a maintainer may have repeated it
        later = (each for each in issue.comments if each.author.is_staff and (each.created_at or said_at) >= said_at)
        found = find_resolution(replace(issue, comments=tuple(later)))
    if not found or not found.may_quote:
        raise Unteachable("no maintainer's comment gives the cure; write it in a comment, or choose one")
    return found


def draft_case(text: IssueText, triage: Triage, cure: Resolution, phrase: str | None = None) -> Case:
    """`phrase` is a person's choice, in place of the issue's error."""
    phrase, is_generic = _checked(phrase, text) if phrase else _best_phrase(text, triage)
    environment = triage.environment
    if is_generic and not (environment.gfx and _RELEASE.match(value_of(environment.rocm) or "")):
        raise Unteachable("its error has many causes, and it does not name both its GPU and its ROCm release")
    wanted, unless = _stack(environment, f"{phrase}\n{cure.text}", every_part=is_generic or cure.kind == "unsupported")
    if is_generic:
        wanted["rocm"] = "=={}.{}.*".format(*_RELEASE.findall(value_of(environment.rocm) or "")[0])
    return Case.model_validate({"match": phrase, **wanted, "unless": unless | _other_releases(environment, cure)})


def _cure_in(issue: Issue, comment_id: int) -> Resolution:
    remark = next((each for each in read_remarks(issue) if each.comment.id == comment_id), None)
    if not remark or not remark.comment.author.is_staff or not remark.pieces:
        raise Unteachable(f"{comment_id} is not the number of a maintainer's comment on it that says something")
    comment, (passage, is_partial) = remark.comment, choose_passage(remark.pieces, [1.0] * len(remark.pieces))
    if not passage:
        raise Unteachable("that comment begins with more than can be quoted")
    whence = fingerprint(issue.title, comment)
    found = Resolution(issue.ref, passage, "advice", 1.0, whence, comment.author.login, comment_id=comment_id)
    return replace(found, said_at=comment.created_at, is_partial=is_partial)


def _checked(phrase: str, text: IssueText) -> tuple[str, bool]:
    try:
        Case.model_validate({"match": phrase})
    except ValidationError:
        raise Unteachable("that phrase is empty, or has an unpaired brace or too many choices") from None
    if phrase.startswith("@") or not phrase.isprintable() or not (line := text.lines.find((phrase,))):
        raise Unteachable("no line of its reporter's holds that phrase")
    return phrase, len(_WORD.findall(phrase)) < _LEAST_WORDS or any(each.generic for each in find_signatures(line))


def _best_phrase(text: IssueText, triage: Triage) -> tuple[str, bool]:
    """Of the most telling error. A later one is often only a consequence, or was met on the way to the cure."""
    first = next((each for each in triage.signatures if not WRAPPER.match(each.text)), None)
    parts = _lasting_parts(first) if first else []
    # An error that spans lines has no one line that holds all its parts.
    for phrase in (" ... ".join(parts), *sorted(parts, key=len, reverse=True)):
        if (
            first
            and len(_WORD.findall(phrase)) >= (2 if first.generic else _LEAST_WORDS)
            and text.lines.find((phrase,))
        ):
            return phrase, first.generic
    raise Unteachable("it shows no error by which to recognise it")


def _lasting_parts(signature: Signature) -> list[str]:
    """The stretches of the line that its signature keeps: no path, address or count, but an error's code."""
    line = signature.line
    words = list(_WORD.finditer(line))
    alike = SequenceMatcher(None, [each[0] for each in words], _WORD.findall(signature.text), autojunk=False)
    kept = {at + step for at, _, size in alike.get_matching_blocks() for step in range(size)}
    codes = {found.start(1) for found in _CODE.finditer(line)}
    kept |= {at for at, word in enumerate(words) if word.start() in codes and at - 1 in kept}
    runs = (list(run) for is_kept, run in groupby(range(len(words)), kept.__contains__) if is_kept)
    parts = (part for run in runs for part in _NO_LITERAL.split(line[words[run[0]].start() : words[run[-1]].end()]))
    return [part.strip().lstrip("@") for part in parts if _WORD.search(part)]


def _stack(environment: Environment, said: str, *, every_part: bool) -> tuple[dict[str, Any], dict[str, Any]]:
    """What must hold, and what must not. The GPU and the distribution count where the error or the cure is of them."""
    wanted: dict[str, Any] = {}
    unless: dict[str, Any] = {}
    if framework := value_of(environment.framework):
        wanted["framework"] = framework
    else:
        unless["known"] = "framework"
    if environment.gfx and (every_part or _OF_THE_GPU.search(said)):
        wanted["gfx"] = environment.gfx
    system = value_of(environment.os)
    if system in _NOT_LINUX or (system not in {None, "linux"} and _OF_THE_SYSTEM.search(said)):
        wanted["os"] = system
    else:
        unless["os"] = _NOT_LINUX
    return wanted, unless


def _other_releases(environment: Environment, cure: Resolution) -> dict[str, list[str]]:
    """An older major release, and any that has or may have the fix. A change to the set-up does not age so."""
    own = _RELEASE.match(value_of(environment.rocm) or "")
    others = [f"<{own[1]}"] if own else []
    if cure.fixed_in and not (own and version_key(own.string) >= version_key(cure.fixed_in)):
        others.append(f">={cure.fixed_in}")
    elif own and cure.kind in {"fix", "known", "unsupported"}:
        others.append(f">={own[1]}.{int(own[2]) + 1}")
    return {"rocm": others} if others else {}
