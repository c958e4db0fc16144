"""What a reporter did that made it the maintainers' turn, and the sentence that shows it."""

import re
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.classifiers.answers.remarks import Remark, plain_words, read_remarks
from rocm_triage.classifiers.endings.cues import statements
from rocm_triage.classifiers.text.replies import read_reply
from rocm_triage.data.types.issues import Issue

_ASKED_FOR = {
    "the logs that were": re.compile(r"\blogs?\b|dmesg|journalctl|(?:back|stack) ?trace|error message|core ?dump"),
    "the reproducer that was": re.compile(r"reproducer|\brepro\b|(?:steps|script|code|example) (?:\w++ ){0,3}reproduc"),
    "the output that was": re.compile(r"\boutputs?\b|rocminfo|\bresults? of"),
}
_REQUEST = re.compile(r"\b(?:provide|share|post|attach|send|upload|paste|give|show|include|collect|capture|have)\b")
_MATERIAL = re.compile(r"```|~~~|/user-attachments/|/files/\d|gist\.github|pastebin|<details")
_STILL = re.compile(
    r"\bstill (?:\w++ ){0,2}(?:fail|crash|hang|happen|occur|broken|present|reproduc|persist|slow|exist|experienc"
    r"|encounter|an issue|the same"
    r"|(?:see|get|hav)(?:e|ing|ting)? (?:\w++ ){0,3}(?:error|issue|problem|crash|hang|fault)"
    r"|(?:not|doesn't|does not|can't|cannot) (?:\w++ )?(?:work|run|build|compil|install|detect|fixed))"
    r"|\b(?:issue|problem|error) (?:persists|remains)|\bno (?:luck|change|difference)"
    r"|(?:^|\b(?:get|getting|got|see|seeing|saw|have|had|gives?|hit) )(?:the )?(?:exact )?"
    r"same (?:error|issue|problem|crash)"
    r"|(?:\bnot|n't) (?:help|fix|solve|resolve)\b"
)
_SOLVED = re.compile(
    r"\b(?:that|this|it|which) (?:\w++ )?(?:fixed|fixes|solved|solves|resolved|resolves) (?:it|the|my)\b|did the trick"
    r"|\b(?:issue|problem|this|it) (?:is|was|has been|seems(?: to be)?) (?:now )?(?:fixed|solved|resolved|gone)"
    r"|\b(?:works|working) (?:fine |well )?now\b|\bnow works\b|\b(?:can|may|feel free to) (?:be )?closed?\b"
)
_RESERVATION = re.compile(r"\b(?:but|however|though|although|except|not|until|only|partial\w*)\b|n't|\?")
_STOPPED = re.compile(
    r"\bno longer (?:crash|hang|freez|fail|segfault|happen|occur|reproduc|times? out)\w*"
    r"|(?:\bnot|n't) (?:crash|hang|freeze|fail|happen|occur) any ?more"
)
_TROUBLE = re.compile(r"\b(?:fail\w*|errors?|crash\w*|hang\w*|freez\w*|nans?|wrong|garbage|slow\w*|worse|instead)\b")
_WILL_TRY = re.compile(
    r"\b(?:i|we)(?:'ll| will|'m going to) (?:\w++ ){0,2}(?:try|test|retest|check|report|give it|get back|let you)\b"
)
_NUDGE = re.compile(r"\bany (?:\w++ )?(?:updates?|news|progress|eta)\b|\b(?:bump|ping)\b|is there an (?:update|eta)")
_PROMISE = re.compile(r"ticket|jira|\bwill\b|'ll\b|looking|investigat|working on|let me|get back")
_TELLING = re.compile(
    r"\b(?:tried|test(?:ed)?|ran|updated|upgraded|installed|attached|confirm\w*|reproduc\w+|work(?:s|ed|ing)?"
    r"|fail\w*|errors?|crash\w*|hang\w*|fix\w*|still|same|no longer|now|only|unfortunately|slower|faster)\b"
)
_COURTESY = re.compile(r"\b(?:thank\w*|sorry|apolog\w+|appreciate\w*)\b")
# A table's row, or the line that opens a quoted mail in any language.
_NO_SENTENCE = re.compile(r"\|.*\||.*\*\*\*@\*\*\*|(?=.*\b20\d\d\b)(?=.*\d:\d\d).*[:<]$")
_MARKUP = re.compile(r"\[([^\]\[]*+)\]\([^()]*+\)|\*\*|`|^(?:[-*+]|#++|\d++\.|@[\w-]++,?) ++")
_FEWEST_WORDS = 4  # in a sentence that is worth quoting


@dataclass(frozen=True)
class Happening:
    did: str  # our words, which follow "the reporter"
    at: datetime
    quote: str | None  # untrusted
    relief: str | None = None  # our words, where it suggests that little is wanted of the maintainers
    is_pressing: bool = True  # false for a remark that neither answers nor asks


def what_the_reporter_did(issue: Issue, since: datetime) -> Happening:
    """Of what they wrote from that moment on. Each claim needs its evidence; without any, they only "replied"."""
    remarks = read_remarks(issue)
    own = [each for each in remarks if each.role == "reporter" and _time(each, since) >= since]
    if not own:
        return Happening("replied", since, None, is_pressing=False)
    last = own[-1]
    if (said := _stated(last, _SOLVED)) and not _RESERVATION.search(last.prose) and not _STILL.search(last.prose):
        return Happening("says that it is solved", _time(last, since), said, "it may only need closing")
    if stopped := _stopped(own):
        return Happening("says that it has stopped", _time(stopped[0], since), stopped[1], "it may only need closing")
    before = [each for each in remarks if each.role == "staff" and each.position < own[0].position][-1:]
    asking = [each for each in before if read_reply(each.comment.body).asks]
    requests = " ".join(filter(_REQUEST.search, (plain_words(text) for each in asking for text in _sentences(each))))
    wanted = next((name for name, words in _ASKED_FOR.items() if words.search(requests)), None)
    if wanted and (sent := next((each for each in own if _MATERIAL.search(each.comment.body)), None)):
        return Happening(f"sent {wanted} asked for", _time(sent, since), _stated(sent, _STILL) or _gist(sent))
    for each in reversed(own):
        if (said := _stated(each, _STILL)) and "no longer" not in said:
            return Happening("says that it still fails", _time(each, since), said)
    if said := _sentence(last, _NUDGE):
        return Happening("asked for news", _time(last, since), said)
    if questions := [text for text in _sentences(last) if text.endswith("?") and len(text.split()) >= _FEWEST_WORDS]:
        return Happening("asked a question", _time(last, since), questions[-1])
    # Only where that is about all they wrote: after a long finding, it is an afterthought.
    if before and len(own) == 1 and len(last.pieces) <= 3 and (said := _stated(last, _WILL_TRY)):
        return Happening("said that they will try it", _time(last, since), said, "the next move may be theirs")
    last = max(reversed(own[-3:]), key=lambda each: round(_worth(_gist(each) or "")))
    if asking:
        return Happening("replied to a maintainer's request", _time(last, since), _gist(last))
    return Happening("replied", _time(last, since), _gist(last), is_pressing=False)


def what_was_promised(issue: Issue, at: datetime) -> str | None:
    promising = (each for each in read_remarks(issue) if each.role == "staff" and each.comment.created_at == at)
    return next((_sentence(each, _PROMISE) or _gist(each) for each in promising), None)


def _stopped(own: list[Remark]) -> tuple[Remark, str] | None:
    """The sentence that says so without reserve, unless they tell of trouble, or ask something, from there on."""
    for remark in reversed(own):
        for text in reversed(_sentences(remark)):
            words = plain_words(text)
            rest = _STOPPED.sub("", words)
            if "?" in rest or _TROUBLE.search(rest) or _STILL.search(rest):
                return None
            if any(map(_STOPPED.search, statements(words))):
                is_whole = not _RESERVATION.search(rest) and not _STILL.search(remark.prose)
                return (remark, text) if is_whole else None
        if any(piece.is_code for piece in remark.pieces):  # perhaps the log of its return
            return None
    return None


def _time(remark: Remark, otherwise: datetime) -> datetime:
    return remark.comment.created_at or otherwise


def _sentences(remark: Remark) -> list[str]:
    texts = (piece.text for piece in remark.pieces if not piece.is_code and not _NO_SENTENCE.match(piece.text))
    return [_MARKUP.sub(lambda found: found[1] or "", text) for text in texts]


def _sentence(remark: Remark, words: re.Pattern[str]) -> str | None:
    return next((text for text in _sentences(remark) if words.search(plain_words(text))), None)


def _stated(remark: Remark, words: re.Pattern[str]) -> str | None:
    """Not in a question, nor after an "if"."""
    return next((text for text in _sentences(remark) if any(map(words.search, statements(plain_words(text))))), None)


def _gist(remark: Remark) -> str | None:
    """The sentence that is most worth quoting, or else the start of what was pasted."""
    whole = [text for text in _sentences(remark) if len(plain_words(text).split()) >= _FEWEST_WORDS]
    pasted = [piece.text for piece in remark.pieces if piece.is_code]
    return max(whole, key=_worth) if whole else next(iter(pasted or _sentences(remark)), None)


def _worth(sentence: str) -> float:
    """How much it says of what was tried and what came of it."""
    words = plain_words(sentence)
    told = min(3, len(set(_TELLING.findall(words)))) + min(1, len(words.split()) / 15)
    return told - 1.5 * bool(_COURTESY.search(words)) - sentence.endswith(":")
