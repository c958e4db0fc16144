"""What the reporter says of a snippet: plainly that it shows the fault, or perhaps that it is how they avoid it."""

import re
from collections.abc import Sequence
from typing import Literal

from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.data.signatures import find_signatures

# "way-out" rests on any word that hints at one; "remedy" and "fails" take words that can mean nothing else.
Role = Literal["fails", "unsaid", "way-out", "remedy"]

_FAILURE = r"(?:crash|fail|segfault|hang|abort|freez|trigger|throw|raise|break|repro(?:duc)?)"
_WAY_OUT = re.compile(
    r"work(?:s|ed|ing)?[ -]?around|\bsolution\b|\b(?:re)?solve[sd]\b|\bfix(?:e[sd])?\b(?![ -](?:seed|size|shape|input))"
    r"|\bavoid(?:s|ed|ing)?\b|\b(?:goes|went|go) away|\bget(?:s|ting)? (?:a)?round|\bmitigat|\bbypass|\bdisappear"
    r"|\bhack\b"
    r"|(?<!not )(?<!n't )(?<!longer )\b(?:works?|worked|pass(?:es)?|succeeds|runs? (?:fine|ok|well|correctly))\b"
    rf"|(?:not|n't|\bno|\bnever|\bwithout|no longer|no more|\bstops?|\bstopped) (?:\w+ )?(?:{_FAILURE}|error|problem)"
)
_REMEDY = re.compile(r"(?:(?:my|the|a|temporary|possible) ){0,2}(?:work[ -]?around|solution|fix)s?(?: is)?")
_FAILS = re.compile(
    r"(?:(?:but|and|this|it|the|following|one|script|code|also|still|even|now) ){1,5}"
    rf"{_FAILURE}e?s(?: (?:too|as well|for me|again|it|(?:with )?the (?:same )?(?:error|crash|issue|bug|problem)))*"
    r"|(?:(?:here is|here's|this is|a|an|the|my) ){0,2}(?:(?:more|minimal|small|smaller|simple|simpler|shorter|reduced"
    r"|updated|corrected|standalone) ){1,2}(?:repro(?:ducer|duction)?|mre|example|test case|script)"
    r"|(?:(?:here is|here's|a|the|my) ){0,2}(?:(?:steps|code|script) to )?repro(?:duce|ducer|duction)?"
)
_CONDITION = re.compile(r"\b(?:if|without|unless|otherwise)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")


def role_of(blocks: Sequence[Block], at: int) -> Role:
    """By the sentence that leads to it, its heading, its first comment, and what follows it."""
    block, following = blocks[at], blocks[at + 1 : at + 3]
    before = blocks[at - 1].text if at and _is_prose(blocks[at - 1], block) else ""
    first_line = block.text.lstrip().split("\n")[0]
    remark = first_line if block.kind == "prose" or first_line.startswith(("# ", "//")) else ""
    if block.attachment and _WAY_OUT.search(re.sub(r"[\W_]", " ", block.attachment.name.lower())):
        return "way-out"
    lead_in = _plain(_SENTENCE_END.split(before[-600:].strip())[-1])
    # Words before another snippet are about that one.
    is_last = len(following) == 1 or (len(following) == 2 and _is_log(following[1]))
    prose_after = following[0].text[:300] if is_last and _is_prose(following[0], block) else ""
    after = _plain(_SENTENCE_END.split(prose_after.strip())[0])
    last_clause = "" if _CONDITION.search(lead_in) else lead_in.split(", ")[-1]
    if _FAILS.fullmatch(last_clause):
        return "fails"
    if any(_REMEDY.fullmatch(words) for words in (lead_in, _plain(remark), _plain(block.heading))):
        return "remedy"
    # What follows is often the remedy for the snippet, and not a word about it.
    about_it = after if re.match(r"(?:this|that|it|now|with this|works|no )", after) else ""
    if any(_WAY_OUT.search(words) for words in (lead_in, _plain(remark), block.heading, about_it)):
        return "way-out"
    return "fails" if _FAILS.fullmatch(after) or any(map(_is_log, following[:1])) else "unsaid"


def _is_prose(neighbour: Block, block: Block) -> bool:
    return neighbour.kind == "prose" and neighbour.heading == block.heading


def _is_log(block: Block) -> bool:
    return block.kind == "code" and bool(find_signatures(block.text[:5000]))


def _plain(sentence: str) -> str:
    """Without its marks, and without what it says in brackets."""
    return re.sub(r" ?\([^()]*\)", "", sentence[:600].lower().replace("’", "'")).strip(" :.!*#/")
