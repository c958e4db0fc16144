"""Where an issue points to ROCm or to another platform, and how much each place says."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import repeat

from rocm_triage.classifiers.environment.forms import find_in_answer, find_lines
from rocm_triage.classifiers.environment.gpu_names import Named, find_gpu_names
from rocm_triage.classifiers.environment.software import find_components
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.classifiers.scope.platforms import AMD, CPU, NVIDIA, OTHERS, ROCM, Kind, Platform
from rocm_triage.data.tables import hardware
from rocm_triage.data.tables.applications import applications


class Weight(IntEnum):
    NONE = 0
    IMPLIED = 1  # by the graphics in a processor
    MENTIONED = 2
    IN_USE = 3  # a log shows it, or the product is named
    BLAMED = 4  # a sentence says that it fails there, or it is the answer to "GPU"
    TITLE = 5
    CHOSEN = 6  # as the backend, in a form


@dataclass(frozen=True)
class Sign:
    kind: Kind
    name: str
    weight: Weight


_WORD = pattern(r"[a-z]+")
_BACKEND_FIELDS = ("backend", "backends", "accelerator", "compute backend")
# Dumps and configuration logs name every platform, and then say that it is absent.
_ABSENT = pattern(
    r"[\w ()/.-]{0,40}[:=|][ *`\"']{0,40}(?:n/a|none|false|off\b|(?:no?|0)\W*$|could not c|not (?:avail|set|inst))"
    r"|_\w*:(?: |$)|(?: \w+){0,2} (?:is )?(?:disabled|not enabled)"
)
_MACHINE_LINE = pattern(r"\blevel=\w|^\W{0,6}(?:cc:? @|\[(?:pip3?|conda)\] )")
_PROCESSOR = pattern(r"(?:ryzen|athlon)[\w +-]{0,30}(?:(?:w/|with) (?:amd )?(?:radeon )?)?$")
_SPEAKS_OF_GRAPHICS = pattern(r"\b(?:i?gpu|apu|vram|offload)")
_LISTED_ANYWAY = pattern(r"radeon +(?:\d{3}m )?graphics|radeon \d{3}m|amdgpu")
_HIP_NAME = re.compile(r"\bhip(?:Error|Malloc|Mem|Stream|Device|Launch|Get|Graph|Event|Module|Host)|miopenStatus")
# Another platform as a yardstick, as what a program misses, or as the way out.
_NOT_IN_USE = pattern(
    r"\b(?:than|from|unlike|versus|vs\.?|compared (?:to|with)|no|(?:switch|mov|chang)\w* (?:\w+ ){0,2}to"
    r"|f[ae]ll\w* ?back (?:to|on)|workaround\W+(?:\w+ ){0,4}?\w*) (?:(?:an?|the|my|on|nvidia|geforce|[rg]tx) )*$"
)
_ROCM_LABEL = re.compile(r"\b(?:rocm|hip)\b(?! \d)", re.I)  # with a number, it is the bot's own
_AMD_LABEL = re.compile(r"\bamd\b", re.I)
_ASKS_FOR_ROCM = pattern(r"^rocm (?:version|component)")
_UNANSWERED = pattern(r"\W*(?:no response|n/?a|none|not \w+)?\W*")


def signs_of_ours(thread: Thread, labels: Sequence[str]) -> Iterator[Sign]:
    for platform in (ROCM, AMD):
        yield from _signs(thread, platform)
    for named in find_gpu_names(thread):
        yield Sign(Kind.AMD, AMD.name, _weight_of_gpu(named))
    for mention in find_components(thread):
        if mention[0].startswith(("roc", "hip")) and not _is_printed(mention) and is_said(mention):
            yield Sign(Kind.ROCM, ROCM.name, _weight(mention))
    if _HIP_NAME.search(thread.text):
        yield Sign(Kind.ROCM, ROCM.name, Weight.IN_USE)
    for heading in {each.heading for each in thread.passages if _ASKS_FOR_ROCM.match(each.heading)}:
        if any(not _UNANSWERED.fullmatch(line[0]) for line in find_in_answer(thread, heading, pattern(".+"))):
            yield Sign(Kind.ROCM, ROCM.name, Weight.MENTIONED)
    for platform, named_so in ((ROCM, _ROCM_LABEL), (AMD, _AMD_LABEL)):
        if any(map(named_so.search, labels)):
            yield Sign(platform.kind, platform.name, Weight.TITLE)
    yield from _backends(thread, [ROCM])


def signs_of_others(thread: Thread) -> list[Sign]:
    signs = [sign for platform in OTHERS for sign in _signs(thread, platform)]
    # ROCm's PyTorch and llama.cpp say CUDA too, so choosing it means NVIDIA only with such a card.
    if any(sign.name == NVIDIA.name for sign in signs) and any(word[0] == "cuda" for word in _chosen(thread)):
        signs.append(Sign(NVIDIA.kind, NVIDIA.name, Weight.CHOSEN))
    return signs + list(_backends(thread, OTHERS))


def is_said(mention: Mention) -> bool:
    """False in what a form, a dump or a log prints on every machine."""
    if mention.in_title:
        return True
    return not (_ABSENT.match(mention.after) or _is_in_processor(mention) or mention.before.endswith("@"))


def _signs(thread: Thread, platform: Platform) -> Iterator[Sign]:
    said = [m for m in platform.said.find(thread) if not _is_printed(m) and _is_meant(m) and is_said(m)]
    shown = [mention for mention in platform.shown.find(thread) if not _is_in_processor(mention)]
    is_ours = platform in (ROCM, AMD)
    least_shown = Weight.NONE if platform is ROCM else Weight.IN_USE  # a release in prose may be merely installed
    for mention, least in (*zip(said, repeat(Weight.NONE)), *zip(shown, repeat(least_shown))):
        # A reply can add the GPU that the post left out, but a move to another platform changes nothing.
        if not is_ours and (mention.later or _NOT_IN_USE.search(mention.before[-60:])):
            continue
        if platform is ROCM and mention.in_url and stance_of(mention).may_fail:
            yield Sign(platform.kind, platform.name, Weight.MENTIONED)
        elif weight := _weight(mention):
            is_idle = platform is AMD and _is_printed(mention) and _LISTED_ANYWAY.search(mention.context)
            weight = Weight.IMPLIED if is_idle else max(weight, least)
            # "It uses the CPU only" is the commonest complaint about a GPU.
            yield Sign(platform.kind, platform.name, min(weight, Weight.IN_USE) if platform is CPU else weight)
    if platform is not CPU and platform.kind is Kind.VENDOR:
        choices = (word for word in find_in_answer(thread, "gpu", _WORD) if len(word.context) < 30)
        if any(word[0] in platform.backends for word in choices):
            yield Sign(platform.kind, platform.name, Weight.BLAMED)


def _weight(mention: Mention) -> Weight:
    stance = stance_of(mention)
    if mention.in_url or (not stance.may_fail and not mention.answers("gpu")):
        return Weight.NONE
    if mention.in_title:
        return Weight.TITLE
    if _is_printed(mention):
        return Weight.IN_USE
    return Weight.BLAMED if stance is Stance.FAILS or mention.answers("gpu") else Weight.MENTIONED


def _weight_of_gpu(named: Named) -> Weight:
    mention = named.mention
    is_integrated = not named.gfx or hardware.is_integrated(named.gfx)
    if is_integrated and (mention.answers("cpu") or (_is_printed(mention) and _is_processors(mention))):
        return Weight.NONE
    if not (named.product or named.is_target or "amd" in mention.context) and _is_printed(mention):
        return Weight.NONE  # a code name, such as Fiji, is many other things too
    if mention.context.count("gfx") > 3 and _is_printed(mention):  # the targets that a program was built for
        return Weight.IMPLIED
    weight = _weight(mention)
    if not is_integrated or (named.is_target and not _is_printed(mention)):
        # Whoever tells of their AMD card, and not that it works, has most likely met the fault on it.
        return max(weight, Weight.IN_USE if _is_printed(mention) else Weight.BLAMED) if weight else weight
    # Nearly every Ryzen has graphics, and logs list them beside the card that is in use.
    is_processor = _is_processors(mention) or (mention[1].startswith("ryzen") and named.gfx != "gfx1151")
    if is_processor and not _SPEAKS_OF_GRAPHICS.search(mention.context):
        return Weight.NONE
    return min(weight, Weight.IMPLIED) if is_processor or _is_printed(mention) else weight


def _backends(thread: Thread, platforms: Sequence[Platform]) -> Iterator[Sign]:
    lines = (line for application in applications().values() for line in application.backend)
    found = [(mention["backend"], Weight.IN_USE) for mention in find_lines(thread, lines) if not mention.later]
    chosen = [word[0] for word in _chosen(thread)]
    found += [(word, Weight.CHOSEN) for word in chosen if word != "cpu" or not {"gpu", "cuda"} & set(chosen)]
    for platform in platforms:
        for word, weight in found:
            # A program falls back to the CPU when it misses the GPU, which may be the complaint.
            if word in platform.backends:
                is_fallback = platform is CPU and weight is Weight.IN_USE
                yield Sign(platform.kind, platform.name, Weight.MENTIONED if is_fallback else weight)


def _chosen(thread: Thread) -> Iterator[Mention]:
    for heading in {*_BACKEND_FIELDS, *(each.backend_field for each in applications().values())}:
        words = find_in_answer(thread, heading, _WORD)
        yield from (word for word in words if len(word.context) < 80 and stance_of(word).may_fail)


def _is_printed(mention: Mention) -> bool:
    return mention.in_log or (not mention.in_title and bool(_MACHINE_LINE.search(mention.context)))


def _is_in_processor(mention: Mention) -> bool:
    is_brand = mention[0].startswith(("amd", "radeon")) and not mention.in_title
    return is_brand and (mention.answers("cpu") or _is_processors(mention))


def _is_processors(mention: Mention) -> bool:
    return bool(_PROCESSOR.search(mention.before[-50:]))


def _is_meant(mention: Mention) -> bool:
    """Not a joint, a part of a path, or an issue's number."""
    if mention.before.endswith(("#", "_", "\\")) or mention.after.startswith("_"):
        return False
    return (
        mention[0] != "hip" or mention.as_written() == "HIP" or mention.after.startswith((" sdk", " backend", " build"))
    )
