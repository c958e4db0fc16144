"""Whether a comment says something about the issue, or only acknowledges it."""

import re
from dataclasses import dataclass
from typing import Literal

from rocm_triage.classifiers.text.blocks import split_blocks

Kind = Literal["substantive", "retest", "acknowledgement", "courtesy"]

_LONGEST = 4000  # nobody writes this much to say nothing
_TOPIC_WORDS = 4  # an acknowledgement may name its subject: "a ticket was filed for the broken link"

_SKIPPED = re.compile(r"^ *+/(?:triage|repro)\b.*|@[\w/-]++|!\[[^\]\[\n]*+\]\([^()\n]*+\)|<!--[^<>]*+>", re.M)
_POINTER = re.compile(r"https?://\S|#[0-9]")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++|\n++")
_WORD = re.compile(r"[^\W\d_][\w'+-]*+")
_PROMISE = re.compile(
    r"\b(?:ticket|jira|case) (?:\w++ ){0,3}(?:created|opened|raised|filed|logged)|internal (?:ticket|jira)"
    r"|(?:creat|open|rais|fil|logg)(?:ed|ing) (?:\w++ ){1,2}(?:ticket|jira)|will be (?:fixed|updated|addressed)"
    r"|(?:\bwill|'ll|let me|going to) (?:\w++ ){0,3}(?:look|check|investigate|try|verify|confirm|ask|forward|reach|pass"
    r"|update|get|fix|test|follow|work|repro\w*+|report|see|bring|share|let you know|keep you|discuss|address|review)\b"
    r"|(?:looking|checking|digging) (?:into|in to|with|on|at|this)|taking a look|investigating|under investigation"
    r"|working on (?:it|this|a fix)|being worked on|(?:get|circle) back to you|keep you (?:posted|updated)"
    r"|(?:forwarded|escalated|passed|reported|reached out|assigned|assigning) (?:\w++ ){0,3}(?:to|internally)"
)
_RETEST = re.compile(
    r"(?:try|test|check|retest|retry|verify|upgrade)\w*+ (?:\w++ ){0,6}(?:latest|newest|recent|newer|rocm ?[0-9])"
    r"|still (?:\w++ ){0,2}(?:issue|problem|relevant|occur|happen|need|requir|see|experienc|open"
    r"|reproduc|persist|facing)"
    r"|(?:issue|problem|this|it) (?:\w++ ){0,2}(?:resolved|fixed)[^?]{0,30}+\?|if (?:\w++ ){0,5}(?:resolved|fixed)"
    r"|please close|can be closed|(?:can we|we can) close|any updates?"
)
_FINDING = re.compile(
    r"(?:able to|can|could|not|n't|cannot|unable to) repro|reproduced|\b(?:not |un)supported|root cause|workaround"
    r"|(?:is|was|been) (?:fixed|merged)|duplicate|(?:that|this)(?: is|'s) (?:correct|right|expected|intended)"
)
_THANKS = re.compile(r"\W*+(?:(?:hi|hello|hey)\b\W*+(?:\w++\W++)??)?(?:many )?(?:thank|sorry|apolog)[^,:;-]*+$")
_HOUSEKEEPING = re.compile(r"\bclosing\b.{0,60}(?:inactivity|respons|activity)|(?:feel free to|please) (?:re-?)?open")
_REQUEST = re.compile(
    r"\?|\bplease (?:try|provide|share|run|post|attach|send|check|confirm|test)|let (?:me|us) know if"
)
_FIXED_IN = re.compile(
    r"(?<!not )(?<!not be )(?<!n't )\b(?:fixed|resolved|addressed|fix (?:is|will be) (?:available|included|released))"
    r" (?:in|with|as of) (?:the )?(?:upcoming |latest |next )?rocm[ -]?v?([0-9]{1,2}\.[0-9]{1,2}(?:\.[0-9])?)\b"
)
_HYPOTHESIS = re.compile(r"\b(?:if|whether|may|might|hopefully)\b|\?")
# Words that any reply to any issue could hold.
_FORMULAIC = frozenset(
    re.findall(
        r"\S+",
        """a about again ah all along also am amd an and any apologies apologize appreciate appreciated are as asap ask
        assist assistance at attention awesome back be been best bringing but by can catch cc check checking cheers
        close closed closing confirm cool could created delay dear detailed details do documentation docs encountering
        else everyone experiencing feature feedback filed filing fix fixed flagging for forward from further fyi get
        glad good got great guys had has have heads hear hello help here hey hi i i'll i'm i've if in info information
        input internal internally into investigate investigating investigation is issue issues it just kind know lack
        late latest let letting look looking lot many me more much my need news nice no not noted now of oh ok okay on
        once opened opening our out patience ping please pointing posted posting problem progress query question quick
        raised raising reach reaching really regards release relevant reply report reported reporting request resolved
        response rocm see shortly slow so someone soon sorry sounds still submitting suggestion sure take taking team
        teams test thank thanks that the there these this thx ticket to track try understood up update updated updates
        us version very wait wanted was we we'll we're we've welcome will with would you you're your""",
    )
)


@dataclass(frozen=True)
class Reply:
    kind: Kind
    promises: bool = False  # that the writer's side will come back
    asks: bool = False  # the reader for something
    fixed_in: str | None = None  # the ROCm release that it says has the fix


def read_reply(body: str) -> Reply:
    """Substantive means specific to the issue. A ticket, a promise to look and a bare "try the latest" are not."""
    blocks = split_blocks(body[:_LONGEST])
    prose = "\n".join(block.text for block in blocks if block.kind == "prose")
    prose = _SKIPPED.sub(" ", prose).lower().replace("’", "'")
    sentences = [" ".join(sentence.split()) for sentence in _SENTENCE_END.split(prose)]
    kinds = {_kind(sentence) for sentence in sentences}
    if _POINTER.search(prose) or any(block.kind == "code" for block in blocks):
        kinds.add("substantive")
    order: tuple[Kind, ...] = ("substantive", "retest", "acknowledgement", "courtesy")
    stated = (found for each in sentences if not _HYPOTHESIS.search(each) and (found := _FIXED_IN.search(each)))
    return Reply(
        next(kind for kind in order if kind in kinds),
        promises=any(map(_PROMISE.search, sentences)),
        asks="retest" in kinds or any(map(_REQUEST.search, sentences)),
        fixed_in=next((found[1] for found in stated), None),
    )


def _kind(sentence: str) -> Kind:
    own_words = sum(word not in _FORMULAIC for word in _WORD.findall(sentence))
    if _RETEST.search(sentence) and own_words <= _TOPIC_WORDS:
        return "retest"
    if _FINDING.search(sentence) or _FIXED_IN.search(sentence):
        return "substantive"
    if _PROMISE.search(sentence) and own_words <= _TOPIC_WORDS:
        return "acknowledgement"
    if _HOUSEKEEPING.search(sentence) or (_THANKS.match(sentence) and own_words <= _TOPIC_WORDS):
        return "courtesy"
    if sentence.startswith(("hi ", "hello ", "hey ")) and not _REQUEST.search(sentence):
        own_words -= 1  # a name
    # Chinese and Japanese have no spaces to count words by.
    unspaced = sum(char >= "\u3040" and char.isalpha() for char in sentence) > 12
    answers = sentence.startswith(("yes", "no,", "no.", "fixed"))
    return "substantive" if own_words >= 2 or unspaced or answers or (own_words and "?" in sentence) else "courtesy"
