"""Whether an issue is about ROCm, by the vendor of its GPU and the backend that drives it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from rocm_triage.classifiers.environment.stance import stance_of
from rocm_triage.classifiers.environment.thread import Thread, pattern
from rocm_triage.classifiers.scope.platforms import OTHERS, Kind
from rocm_triage.classifiers.scope.signs import Sign, Weight, is_said, signs_of_others, signs_of_ours
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.tables.trackers import is_listed
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import POST_MARKER
from rocm_triage.data.types.triage import Scope

_NAMED_FOR_ROCM = re.compile(r"rocm|radeonopencompute|(?<![a-z])hip(?![a-z])", re.I)


def is_rocm_tracker(repo: str | None) -> bool:
    """One in the table, or named for ROCm like all of its organisation's. A text with no repository was shown to us."""
    return not repo or is_listed(repo) or bool(_NAMED_FOR_ROCM.search(repo))


def read_scope(text: IssueText, *, presumed: bool) -> Scope:
    """The most telling sign wins, and a tie is ours. Where ROCm is `presumed`, only a clear case is not."""
    if POST_MARKER in text.issue.body:  # someone chose it from the posts about ROCm
        return Scope(about_rocm=True)
    thread = Thread(text)
    others = sorted(signs_of_others(thread), key=lambda sign: -sign.weight)
    if presumed and _most(others, Kind.VENDOR, Kind.BACKEND) < Weight.IN_USE:
        return Scope(about_rocm=True)
    signs = list(signs_of_ours(thread, text.issue.labels))
    rocm, ours = _most(signs, Kind.ROCM), _most(signs, Kind.ROCM, Kind.AMD)
    # An AMD card answers another vendor's, but only ROCm itself answers Vulkan.
    rivals = [(sign, rocm if sign.kind is Kind.BACKEND else ours) for sign in others]
    clear = next((sign for sign, answer in rivals if sign.weight >= Weight.IN_USE and answer <= Weight.IMPLIED), None)
    winner = next((sign for sign, answer in rivals if sign.weight > answer), None)
    if rival := clear if presumed else winner:
        return Scope(about_rocm=False, platform=rival.name, is_clear=bool(clear))
    return Scope(about_rocm=presumed or bool(ours))


def without_idle_graphics(environment: Environment, scope: Scope) -> Environment:
    """Beside another maker's hardware, the graphics in a Ryzen are not what fails."""
    if not any(each.name == scope.platform and each.kind is Kind.VENDOR for each in OTHERS):
        return environment
    gpus = (replace(gpu, failing=False) if gpu.integrated else gpu for gpu in environment.gpus)
    return replace(environment, gpus=tuple(gpus))


def says_any(text: IssueText, words: Iterable[str]) -> bool:
    """In the reporter's own voice: not in a dump's empty line, a processor's name, or a set-up that works."""
    thread = Thread(text)
    # `hipErrorUnknown` says HIP, and `hipster` does not.
    mentions = (mention for word in words if word for mention in thread.find(pattern(re.escape(word.lower()))))
    whole = (m for m in mentions if not re.match("[a-z]", thread.text[m.end : m.end + 1]))
    return any(is_said(mention) and stance_of(mention).may_fail for mention in whole)


def _most(signs: Iterable[Sign], *kinds: Kind) -> Weight:
    return max((sign.weight for sign in signs if sign.kind in kinds), default=Weight.NONE)
