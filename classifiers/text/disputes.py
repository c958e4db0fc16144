"""Whether a reply disputes the bot's comment.

It must be addressed to the bot, and say in its writer's own words that the comment is wrong or that its advice failed.
Bug reports are full of "wrong" and "does not work", so neither half is enough.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.classifiers.text.issue_text import own_blocks

About = Literal["advice", "link", "fact"]

_CHARACTERS = 4_000
_OPENING = 2  # sentences in which "this" still means the comment before, and not something of the writer's own
_SHORTEST_QUOTE = 12  # letters

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s++|\n++")
_CODE = re.compile(r"`[^`\n]*+`|\"[^\"\n]*+\"|“[^”\n]*+”|https?://\S++")
_MENTION = re.compile(r"(?<!\w)@([\w-]++)")
_NOT_LETTER = re.compile(r"[\W_]+")
_UNSURE = re.compile(r"\b(?:if|unless|whether|in case|maybe|perhaps|might|not sure|at first|i thought)\b|\?")
_TAKEN_BACK = re.compile(
    r"\bnever ?mind\b|\bmy (?:bad|mistake)\b|\b(?:bot|you|it) (?:is|was|were|are) right\b"
    r"|\b(?:after|until|once)\b[^.]{0,60}\b(?:works|worked|it did)\b"
)

_NOT = r"(?: not|n't)"
_ADVERB = r"(?:(?:really|actually|just|simply|completely|totally|clearly|definitely|plain|quite|also|all|still) ){0,2}"
_BE = r"(?:'s| is| was| are| were| seems?| looks?)"
_WRONG = (
    rf"(?:{_BE} {_ADVERB}(?:wrong|incorrect|mistaken|irrelevant|unrelated|nonsense|useless|unhelpful|misleading|way off"
    r"|a (?:false positive|red herring)|(?:a )?different (?:issue|problem|bug|error)s?)"
    rf"|{_BE} {_ADVERB}not {_ADVERB}SUCH|{_BE}n't {_ADVERB}SUCH"
    rf"| (?:does|do|did){_NOT} {_ADVERB}apply| (?:has|have) nothing to do with)"
).replace(
    "SUCH",
    r"(?:it\b(?!')|(?:right|correct|true|relevant|related|helpful|applicable)\b|a dup\w*+"
    r"|(?:the|my|our) (?:same|cause|reason|problem|issue|case)\b)",
)
_FAILED = (
    rf"(?: (?:does|do|did){_NOT} {_ADVERB}(?:seem to )?(?:help|work|fix|solve|resolve|change anything)"
    r"| (?:made|makes) no difference| (?:had|has) no effect| changed nothing)"
)
_BOT = (
    r"(?:(?:the|this|your) (?:triage )?bot|rocm-triage|(?:the |this )?automat(?:ed|ic) (?:triage|reply|comment|answer))"
)
_ADVICE = r"(?:suggest(?:ion|ed \w++)|advice|diagnosis|answer|remedy|guess|workaround|fix|solution|comment|analysis)s?"
_LINKED = r"(?:(?:linked|related|earlier|other|suggested|referenced) (?:issue|thread|report)s?|links?)"
_THERE = r"(?: above| here| there| (?:you|it) \w++)?"
_START = r"^\W*+(?:(?:no|nope|sorry|thanks|thank you|hi|hello|but|and|well|unfortunately|sadly|i think)\W++){0,3}"
_SETUP = r"(?:ubuntu|debian|fedora|arch|rhel|suse|windows|wsl|linux|docker|pytorch|rocm ?\d|gfx\d|an? (?:rx|mi|radeon))"


def _rules(*rules: tuple[About, str]) -> list[tuple[About, re.Pattern[str]]]:
    return [(about, re.compile(pattern)) for about, pattern in rules]


# These name the bot, so they may stand anywhere.
_NAMING = _rules(
    (
        "fact",
        rf"{_BOT} (?:\w++ )?(?:mis(?:read|detected|identified)|(?:got|has|read|detected) (?:the|my) [\w ]*?wrong)",
    ),
    ("link", rf"{_BOT}'s {_LINKED}{_WRONG}|(?:issue|thread)s? (?:that )?{_BOT} (?:linked|links|found){_WRONG}"),
    ("advice", rf"{_BOT}(?:'s {_ADVICE}| {_ADVICE})?{_THERE}{_WRONG}|{_BOT}'s {_ADVICE}{_THERE}{_FAILED}"),
    ("advice", rf"{_BOT} (?:got (?:it|this) wrong|misdiagnosed|misunderstood)|(?:ignore|disregard) {_BOT}|^bad bot\b"),
    ("advice", rf"(?:what|{_ADVICE}(?: that| from| by)?) {_BOT}(?: suggest\w++| says| said)?(?:{_WRONG}|{_FAILED})"),
)
# These name a part of a comment, so the reply must be addressed to the bot's.
_OF_A_PART = _rules(
    (
        "link",
        rf"\b(?:the|that|those|these) {_LINKED}{_THERE}{_WRONG}|{_START}(?:[\w./-]*#\d++|th(?:at|ose) issues?){_WRONG}",
    ),
    ("advice", rf"\b(?:the|that|this|your) (?:{_ADVICE}{_THERE}{_WRONG}|suggest(?:ion|ed \w++)s?{_THERE}{_FAILED})"),
    ("advice", rf"\b(?:that|this|your) {_ADVICE}{_THERE}{_FAILED}|\bthe {_ADVICE} above{_FAILED}"),
    ("fact", r"\byou (?:mis(?:read|detected|identified)|(?:got|have|read) (?:the|my) [\w ]{0,30}?wrong)"),
)
# These only point, so they must also open the reply. "It does not work" and "this does not work" are about ROCm.
_POINTING = _rules(
    ("fact", rf"{_START}(?:wrong (?:gpu|card|os|version|release)\b|i(?:'m| am) not (?:on|using|running) {_SETUP})"),
    (
        "fact",
        rf"{_START}(?:my (?:gpu|card|os) is|i(?:'m| am) (?:on|using)) [\w .-]{{2,40}}, not (?:an? )?(?:{_SETUP}|\d)",
    ),
    ("link", rf"{_START}(?:(?:this|that|it){_BE}{_NOT} |not )(?:a dup\w*+|the same (?:issue|problem|bug))"),
    ("advice", rf"{_START}(?:this|that){_WRONG}|{_START}(?:wrong|incorrect|unrelated|not (?:related|relevant))\W*+$"),
    ("advice", rf"{_START}(?:that{_FAILED}|(?:this |it )?(?:did|does){_NOT} help|(?:this|it) made no difference)"),
    (
        "advice",
        rf"{_START}(?:i(?:'ve| have| had)? |we(?:'ve| have)? )?(?:already (?:tried|did|done) (?:that|this|it)\b"
        r"|(?:tried|did) (?:that|this|it)\b(?: already|\W.{0,30}?"
        rf"\b(?:no (?:luck|change|difference|effect)|same (?:error|problem|issue|result)"
        rf"|still \w++|did{_NOT} (?:help|work))))",
    ),
)


@dataclass(frozen=True)
class Dispute:
    about: About
    sentence: str  # untrusted


def find_dispute(reply: str, comment: str, bot_login: str, *, comes_next: bool) -> Dispute | None:
    """`comes_next` says that no other person has written between the bot's `comment` and the reply."""
    blocks = own_blocks(reply[:_CHARACTERS])
    prose = "\n".join(block.text for block in blocks if block.kind == "prose")
    if _TAKEN_BACK.search(prose.lower()):
        return None
    bot = bot_login.lower().removesuffix("[bot]")
    mentioned = {name.lower() for name in _MENTION.findall(_CODE.sub("", prose))}
    is_addressed = bot in mentioned or (comes_next and not mentioned)
    for sentence, to_bot, opens in _sentences(blocks, comment, is_addressed):
        plain = _plain(sentence, bot)
        rules = [*_NAMING, *(_OF_A_PART if to_bot else ()), *(_POINTING if to_bot and opens else ())]
        if not _UNSURE.search(plain) and (about := next((each for each, rule in rules if rule.search(plain)), None)):
            return Dispute(about, sentence)
    return None


def _sentences(blocks: list[Block], comment: str, is_addressed: bool) -> Iterator[tuple[str, bool, bool]]:
    """Each with whether it is said to the bot, and whether it opens what is said. A quotation changes both."""
    said, ours = 0, _letters(re.sub(r"\]\([^()\s]*+\)", "", comment))
    for block in blocks:
        if block.kind == "quote":
            first = _letters(re.sub(r"\]\([^()\s]*+\)", "", block.text))[:40]
            is_addressed, said = len(first) >= _SHORTEST_QUOTE and first in ours, 0
        elif block.kind == "code":
            said = _OPENING
        else:
            for sentence in filter(str.strip, _SENTENCE_END.split(block.text)):
                yield sentence.strip(), is_addressed, said < _OPENING
                # After more than a greeting or a "no", "this" may point at the writer's own words.
                said += 1 if len(sentence.split()) <= 4 else _OPENING


def _plain(sentence: str, bot: str) -> str:
    text = _CODE.sub("code", sentence).lower().replace("’", "'").replace("*", "")
    text = re.sub(rf"@{re.escape(bot)}(?:\[bot\])?(?![\w-])(?=(?:'s| is| was| got)\b)", "the bot", text)
    text = re.sub(r"\b(is|does|did|do|was|are)nt\b", r"\1n't", _MENTION.sub("", text).replace("[bot]", ""))
    return " ".join(text.replace("thats ", "that's ").split())


def _letters(text: str) -> str:
    return _NOT_LETTER.sub("", text).lower()
