"""What the reporter says of a snippet: that it shows the fault, or that it is how they avoid it."""

import re
from collections.abc import Sequence
from typing import Literal

from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.data.signatures import find_signatures

Role = Literal["fails", "unsaid", "works", "remedy"]

_REMEDY = re.compile(
    r"work(?:s|ed|ing)?[ -]?around|\bsolution\b|\b(?:re)?solve[sd]\b|\bfix(?:e[sd])?\b(?![ -](?:seed|size|shape|input))"
    r"|\bavoid(?:s|ed|ing)?\b|\b(?:goes|went|go) away|\bget(?:s|ting)? (?:a)?round|\bmitigat|\bbypass|\bdisappear"
)
_NO_REMEDY = re.compile(r"(?:without|\bno|\bnot|n't|even with|despite|remov\w+|comment\w* out) (?:\w+ ){0,2}$")
_FAILURE = r"(?:crash|fail|segfault|hang|abort|freez|trigger|throw|raise|break|repro(?:duc)?)"
_WORKS = re.compile(
    r"(?<!not )(?<!n't )(?<!longer )\b(?:works?|worked|passes|succeeds|runs? (?:fine|ok|well|correctly))\b"
    rf"|(?:\bnot|n't|\bno|\bnever|\bwithout|no longer|no more|\bstops?|\bstopped) (?:\w+ )?(?:{_FAILURE}|error|problem)"
)
_FAILS = re.compile(
    rf"\b(?:this|it|which|that|also|still|but|below|following|one|script|code) {_FAILURE}e?s\b|\bsame (?:error|crash)"
    r"|(?:not|n't|no longer) work"
)
_NAMES_A_REPRODUCER = re.compile(
    r"\brepro(?:s|duc\w+)?\b|\bm[rw]e\b"
    r"|\b(?:minimal|smaller|simpler|shorter|reduced|updated|corrected) (?:\w+ )?(?:example|case|script)"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def role_of(blocks: Sequence[Block], at: int) -> Role:
    """By the nearest words that say anything: those that lead to it, what follows it, and then its heading."""
    block = blocks[at]
    before = blocks[at - 1].text if at and _is_prose(blocks[at - 1], block) else ""
    lead_in = reversed(_SENTENCE_END.split(before[-600:].strip())[-3:])
    following = blocks[at + 1 : at + 3]
    # Words before another snippet are about that one.
    is_last = len(following) == 1 or (len(following) == 2 and find_signatures(following[1].text[:5000]))
    after = following[0].text[:300] if is_last and _is_prose(following[0], block) else ""
    first_line = block.text.lstrip().split("\n")[0]
    remark = first_line if block.kind == "prose" or first_line.startswith(("# ", "//")) else ""
    for words in (remark, *lead_in):
        if role := _said(words):
            return role
    # What follows is often the remedy for the snippet, and not a word about it.
    role = _said(_SENTENCE_END.split(after.strip())[0])
    if role == "fails" or (role and re.match(r"(?:this|that|it|now|with this|works|no )", after.lower())):
        return role
    if role := _said(block.heading):
        return role
    return "fails" if any(each.kind == "code" and find_signatures(each.text[:5000]) for each in following) else "unsaid"


def _is_prose(neighbour: Block, block: Block) -> bool:
    return neighbour.kind == "prose" and neighbour.heading == block.heading


def _said(sentence: str) -> Role | None:
    words = sentence[:600].lower().replace("’", "'")
    if any(not _NO_REMEDY.search(words[: found.start()]) for found in _REMEDY.finditer(words)):
        return "remedy"
    works, fails = _WORKS.search(words), _FAILS.search(_WORKS.sub("", words))
    if works and fails:
        return "unsaid"  # as in "works on 6.3 but fails on 6.4"
    return "works" if works else "fails" if fails or _NAMES_A_REPRODUCER.search(words) else None
