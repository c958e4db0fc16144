"""The lines in which an issue complains, without its asides: notes, other people's errors, old ones and boot noise."""

import re
from collections.abc import Iterator

from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.signatures.phrases import Lines
from rocm_triage.data.signatures.rules import WRAPPER

_BOOTED = 60  # seconds of the kernel's clock
_LONGEST_SENTENCE = 1000  # a longer line is a log

_ASIDE_TITLE = (
    r"(?:(?:possibly |probably |maybe )?(?:un)?related|references?|see also|similar|prior|side ?notes?|aside"
    r"|not the same|(?:other|existing|known) (?:issues?|reports?|bugs?)|(?:already )?ruled out)\b"
)
_ASIDE_HEADING = re.compile(rf"\W*{_ASIDE_TITLE}")
_OWN_HEADING = re.compile(r"\*\*[^*]{2,60}\*\*:?|[A-Z][\w /-]{2,40}:")  # a line that people use as a heading
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+(?=\S)|,? (?=but |now |instead )")
_SOMEBODY = r"(?:colleagues?|co-?workers?|friends?|someone|somebody|others|other (?:people|users)|owners|users|people)"
_ASIDE = re.compile(
    # Somebody else's error, or another issue's
    rf"\b{_SOMEBODY} (?:\S+ ){{0,7}}?(?:saw|sees?|reports?|reported|gets?|got|hits?|had|mention\w*)\b"
    r"|^\W{0,6}(?:[\w/.-]{0,60}#\d{2}|https://github\.com/\S{1,100}/(?:issues|pull)/\d)"
    r"|\b(?:unlike|unrelated to|not to be confused|distinct from|different from|not (?:the same as|a duplicate))\b"
    r"|\b(?:different|separate|another|unrelated) (?:program|issue|bug|report)\b"
    # One that does not occur, or is over
    r"|(?:\bnot|\bnever|\bno longer|n['’]t) (?:\w+ )?(?:see|seen|get|getting|hit|observe)\b(?: the| an?y?)? [`\"']"
    r"|\bthere (?:is|are|was|were) no [`\"']|\bused to (?:see|get|hit)\b|\bonce (?:saw|got|hit)\b"
    r"|\b(?:which|that) (?:i|we) (?:have )?(?:already |since )?(?:fixed|solved|resolved)\b"
)
_SAME_AS_THEIRS = re.compile(
    r"\b(?:same|also|too|as well|like)\b.*\b(?:i|we|my|mine)\b|\b(?:i|we) (?:also |too )?(?:get|see)"
)
_KERNEL_CLOCK = re.compile(r"\[ *(\d{1,8})\.\d{1,6}\]")
_GPU_TROUBLE = re.compile(r"page fault|timeout|gpu reset|failed to respon|protection_fault")
_PRINTS = re.compile(r"\s*(?:f?printf?|std::c(?:err|out)|logg(?:er|ing)\.\w+) ?[(<]")  # what a program might say
_STAGES = {
    name: re.compile(pattern, re.I)
    for name, pattern in {
        "installing": r"dkms|module build|dpkg|^\W*E: |depend(?:s:|encies)|repo\.radeon\.com|no matching distribution",
        "finding the GPU": r"ROCk module|driver not init|no HIP GPUs|ROCm-capable|NoDevice|/dev/kfd|OUT_OF_RESOURCES",
        "compiling": r"CMake Error|:\d+: (?:fatal )?error|\bl?ld(?:\.lld)?: |undefined reference|HIPRTC_ERROR",
        "running": r"memory access|HW Exception|invalid device function|no kernel image|(?:rocBLAS|MIOpen).{0,9}Error",
    }.items()
}
_QUOTED = re.compile(r"`([^`]{8,300})`")


def complaint_of(text: IssueText) -> Lines:
    """The title comes last, so that a line of the log is quoted where both have the error."""
    kept: list[str] = []
    for _, blocks in text.posts:
        kept += _without_asides(blocks)
    whole = "\n".join([*_without_boot_noise(kept), text.title])
    return text.lines if whole == text.whole else Lines(whole)


def is_side_error(line: str, text: IssueText) -> bool:
    """Whether the line is about a stage that the issue's leading error shows to be over, or not yet reached."""
    stage = next((name for name, pattern in _STAGES.items() if pattern.search(line)), None)
    if stage not in {"installing", "finding the GPU"}:
        return False
    opening = text.posts[0][1]
    errors = (each for part in (text.title, *(block.text for block in opening)) for each in find_signatures(part))
    leading = next((each.line for each in errors if not WRAPPER.match(each.text)), "")
    # A reply's error is where the reporter has got to since.
    if not any(line in " ".join(block.text.split()) for block in opening):
        return False
    led_by = next((name for name, pattern in _STAGES.items() if pattern.search(leading)), None)
    return led_by == "running" or (led_by == "compiling" and stage == "finding the GPU")


def _without_asides(blocks: tuple[Block, ...]) -> Iterator[str]:
    heading = ""
    pasted: list[str] = []
    in_aside = leads_into_aside = False
    for block in blocks:
        if block.heading != heading:
            heading, in_aside, leads_into_aside = block.heading, bool(_ASIDE_HEADING.match(block.heading)), False
        # The form asks everybody for rocminfo's output, whatever their trouble.
        if "rocminfo" in heading and pasted and _has_own_error(pasted[0]):
            continue
        if block.is_pasted:
            if not (in_aside or leads_into_aside):
                pasted.append(block.text)
                yield from (line for line in block.text.split("\n") if not _PRINTS.match(line))
            leads_into_aside = False
            continue
        for line in block.text.split("\n"):
            if _OWN_HEADING.fullmatch(line.strip()):
                in_aside = bool(_ASIDE_HEADING.match(line.lower()) or _ASIDE_HEADING.match(heading))
            own = "" if in_aside else _own_words(line, pasted)
            if line.strip():
                leads_into_aside = line.rstrip().endswith(":") and not own.rstrip().endswith(":")
            yield own


def _own_words(line: str, pasted: list[str]) -> str:
    if len(line) > _LONGEST_SENTENCE:
        return line
    if _ASIDE.search(line.lower()):
        sentences = _SENTENCE_END.split(line)
        line = " ".join(s for s in sentences if not _ASIDE.search(s.lower()) or _SAME_AS_THEIRS.search(s.lower()))
    return "" if pasted and _is_afterthought(line, pasted[0]) else line


def _is_afterthought(line: str, first_paste: str) -> bool:
    """An error that is only named in a sentence, after the issue has pasted another one."""
    quoted = _QUOTED.findall(line)
    if not quoted or line.strip().startswith("`") or not find_signatures("\n".join(quoted)):
        return False
    return _has_own_error(first_paste)


def _has_own_error(paste: str) -> bool:
    return any(not WRAPPER.match(each.text) and not each.generic for each in find_signatures(paste))


def _without_boot_noise(lines: list[str]) -> list[str]:
    """A GPU that faults later did come up, whatever the kernel warned of while it booted."""
    timed = {line: int(found[1]) for line in lines if (found := _KERNEL_CLOCK.search(line, 0, 60))}
    if not any(clock >= _BOOTED and _GPU_TROUBLE.search(line.lower()) for line, clock in timed.items()):
        return lines
    return [line for line in lines if timed.get(line, _BOOTED) >= _BOOTED]
