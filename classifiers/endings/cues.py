"""Phrases that say how a thread ended, each with who said it and how near the closing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from rocm_triage.classifiers.text.blocks import split_blocks
from rocm_triage.data.types.issues import Comment, Issue

MOST_COMMENTS = 8
_LONGEST = 1200  # characters kept from each end of a comment
_DECAY = 0.7
_NOISE = re.compile(r"https?://\S++|@[\w-]++|`[^`\n]{0,200}+`|[*_]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++|\n++")
# "Reopen if this is not fixed" and "did that fix it?" state nothing.
_HYPOTHESIS = re.compile(
    r"\b(?:if|whether|once|unless|let (?:me|us) know|hopefully|please (?:confirm|check|verify))\b.*"
)

_PHRASES = {
    "works": r"(?:it|that|this|now|everything|all|which|and) (?:\w+ )?(?:works|worked|is working|compiles|builds"
    r"|runs)|works? (?:now|fine|well|great|for me|as expected|like|perfectly|again|with)"
    r"|working (?:now|fine|well|again)|(?:got|get) \w+ (?:\w+ )?working|did the trick|successfully|\bsolved\b"
    r"|\bresolved\b|(?:that|this|it) fix(?:ed|es)|\bfixed (?:it|the|my)|no longer (?:see|happen|occur|crash|have|get)"
    r"|(?:is|are) gone|i can confirm|confirmed|i (?:was|am) (?:\w+ )?able to (?!repro)|figured? (?:it |this )?out"
    r"|managed to|does resolve|all good",
    "still": r"\bstill\b|same (?:error|issue|problem|result)|(?:not|n't) (?:\w+ )?(?:work|help|fix|solve|resolve)"
    r"|persists|no luck",
    "understood": r"clarif|explanation|makes sense|answers? my|good to know|i see\b|got it|understood|that helps",
    "thanks": r"thank|\bthx\b|appreciate|great|awesome",
    "glad": r"glad|(?:good|great|happy|nice) to hear|nice catch|no problem|you're welcome",
    "mistake": r"my (?:bad|mistake|fault|end|side)|i (?:forgot|missed|had to|needed|just needed|didn't realize)"
    r"|turn(?:s|ed) out|(?:problem|issue|cause) was|reinstall|user error",
    "fixed": r"(?:been|was|is|are|were|now|be) (?:\w+ )?(?:fixed|resolved|addressed|corrected|updated|merged|added"
    r"|removed|released|published|implemented|available|live|uploaded)|(?:fixed|resolved|addressed) (?:in|by|with|as)"
    r"|landed|\bmerged\b|(?:the|a) (?:fix|patch)|i(?:'ve| have) (?:updated|fixed|added)"
    r"|now (?:supported|supports|has|includes)",
    "release": r"(?:latest|newer|new|next|upcoming) (?:\w+ )?(?:release|version|rocm|driver|kernel|firmware)"
    r"|(?:upgrad|updat)\w+ to|\bin (?:rocm )?[0-9]\.[0-9]",
    "workaround": r"work[ -]?around|in the mean(?:time|while)|temporar|downgrad|for the time being|override",
    "silent": r"inactivity|lack of (?:\w+ )?(?:response|reply|activity|update)"
    r"|no (?:\w+ )?(?:response|reply|activity|update)"
    r"|(?:n't|not) (?:heard|been (?:any )?(?:activity|response|update))|\bstale\b|any updates?",
    "unsupported": r"(?:not|n't|no longer) (?:\w+ ){0,3}support|unsupported|end of (?:life|support)|deprecated"
    r"|only (?:\w+ )?support|no (?:\w+ )?support|(?:not|n't) (?:\w+ )?(?:listed|compatible)",
    "supported": r"(?:is|are) (?:now |officially |fully )?supported|^yes\b|support (?:has been|was|is now)",
    "support-list": r"(?:support|compatibility) matrix|supported (?:gpus|devices|os|list)|officially",
    "declined": r"no (?:\w+ )?plans?|not (?:\w+ )?plann|won't|will not|out of scope|roadmap"
    r"|not (?:a|an|related to) rocm|no (?:timeline|eta)|(?:can't|cannot) (?:comment|share|provide)|third.party"
    r"|future release|not something",
    "duplicate": r"duplicate|\bdup\b|same (?:root cause|as)|in favou?r of"
    r"|track(?:ed|ing)? (?:\w+ ){0,2}(?:in|at|there|here)"
    r"|(?:continue|move|moving|moved|consolidat\w+) (?:\w+ ){0,3}(?:there|to|in)\b|other (?:ticket|issue|thread)"
    r"|upstream",
    "unreproduced": r"(?:not|n't|unable to|cannot|no longer) (?:\w+ ){0,3}repro|went away|fixed itself|no longer have",
    "answer": r"(?:you can|please) (?:find|see|refer|use|check out)|expected|intended|by design|is supported|\byes\b"
    r"|hope (?:this|that)|(?:other|further|more|follow-up) questions",
    "pending": r"internal ticket|investigat|look(?:ing)? into|get back to|i(?:'ll| will) (?:try|test|check|update)",
    "closing": r"\bclos(?:e|ed|ing)\b",
}
_PATTERNS = {name: re.compile(pattern) for name, pattern in _PHRASES.items()}
_EVEN_AS_HYPOTHESIS = {"silent", "answer", "closing", "workaround"}
_CUES = (*_PHRASES, "asks", "spoke")
COLUMNS = tuple(f"{who}:{cue}" for who in ("reporter", "others") for cue in _CUES)


@dataclass(frozen=True)
class Remark:
    by_reporter: bool
    text: str  # prose alone, in lower case
    weight: float  # 1 for the last word before the closing, less for each one further from it


def remarks(issue: Issue) -> list[Remark]:
    """The comments round the closing, oldest first."""
    comments = [comment for comment in issue.comments if not comment.is_automated or "stale" in comment.body.lower()]
    reporters = issue.reporter_comments
    last = _closing_position(comments, issue)
    nearest = sorted(range(len(comments)), key=lambda at: abs(at - last))[:MOST_COMMENTS]
    return [
        Remark(comments[at] in reporters, prose(comments[at].body), _DECAY ** abs(at - last)) for at in sorted(nearest)
    ]


def prose(body: str) -> str:
    text = "\n".join(block.text for block in split_blocks(body) if block.kind == "prose")
    if len(text) > 2 * _LONGEST:
        text = f"{text[:_LONGEST]}\n{text[-_LONGEST:]}"
    return _NOISE.sub(" ", text.lower().replace("’", "'"))


def cue_strengths(thread: list[Remark]) -> list[float]:
    """One for each of COLUMNS: the weight of the nearest remark that holds the cue."""
    strengths = dict.fromkeys(COLUMNS, 0.0)
    for remark in thread:
        for cue in cues_of(remark.text):
            column = f"{'reporter' if remark.by_reporter else 'others'}:{cue}"
            strengths[column] = max(strengths[column], remark.weight)
    return list(strengths.values())


def statements(text: str) -> list[str]:
    return [_HYPOTHESIS.sub("", sentence) for sentence in _SENTENCE_END.split(text) if not sentence.endswith("?")]


def cues_of(text: str) -> Iterator[str]:
    yield "spoke"
    stated = statements(text)
    if "?" in text:
        yield "asks"
    for name, pattern in _PATTERNS.items():
        candidates = [text] if name in _EVEN_AS_HYPOTHESIS else stated
        if name in {"works", "fixed"}:
            candidates = [sentence for sentence in stated if not _PATTERNS["still"].search(sentence)]
        if any(map(pattern.search, candidates)):
            yield name


def _closing_position(comments: list[Comment], issue: Issue) -> int:
    """People go on writing under a closed issue, mostly about their own machines."""
    if not issue.closed_at:
        return len(comments) - 1
    soon_after = issue.closed_at + timedelta(days=1)
    return max(0, sum(not comment.created_at or comment.created_at <= soon_after for comment in comments) - 1)
