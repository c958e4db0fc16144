"""What a sentence says of the GPU, release or system that it names: that it fails there, works there, or neither."""

import re
from enum import Enum, auto

from rocm_triage.classifiers.environment.thread import Mention, pattern


class Stance(Enum):
    FAILS = auto()
    WORKS = auto()
    NEUTRAL = auto()
    ASIDE = auto()  # not the set-up that fails, nor known to work: an example, a guess, one left behind or not tried

    @property
    def may_fail(self) -> bool:
        return self in (Stance.FAILS, Stance.NEUTRAL)


_NOT = r"(?:\b(?:not|never|no longer|cannot|unable to|dont|doesnt|cant|didnt|wont)|n['’]t)"
_TROUBLE = r"(?:issues?|problems?|errors?|crash(?:es)?|failures?|faults?|hangs?|trouble|bugs?|repro)"
# At one position the first that matches wins, so negations come before the words that they negate.
_CUES = [
    (
        Stance.ASIDE,
        rf"{_NOT} (?:yet |been |actually )?(?:tried|tested|verified|try|test|checked|using|have (?:an?|access))\b"
        r"|\buntested|\b(?:likely|probably|presumably|possibly|may|might) (?:also )?(?:be )?affect\w*"
        r"|\b(?:reported|reports) (?:on|for|by|in|of|against)\b",
    ),
    (
        Stance.WORKS,
        rf"{_NOT} (?:\w+ ){{0,2}}?(?:happen|occur|reproduc|repro\b|affect|crash|fail|hang|segfault|observ|exhibit"
        rf"|(?:see|seen|have|had|get|show|encounter|experience) (?:\w+ ){{0,2}}{_TROUBLE})\w*"
        rf"|{_TROUBLE} (?:is|was) (?:not present|gone|absent|fixed|resolved)|{_TROUBLE} (?:goes|went) away"
        rf"|\b(?:no|without) (?:\w+ )?{_TROUBLE}|\bunaffected|没有?问题",
    ),
    (
        Stance.FAILS,
        rf"(?:{_NOT}|\bstop(?:s|ped)?|\bnothing|\bnone|\bneither) (?:\w+ ){{0,3}}?"
        r"(?:work|run|pass|build|compil|succe|fix|help|solv|resolv|detect|recogni|support)\w*"
        r"|\bno use|不正常|不能|无法",
    ),
    (
        Stance.NEUTRAL,
        r"\b(?:(?<!used )(?<!seems )(?<!appears )to|should|would|will|could|might|may|must|if it|does it)"
        r" (?:\w+ )?(?:work|pass|fix|ok|fine)\w*|\b(?:get|getting|make|making) (?:\S+ ){1,4}?work\w*"
        r"|\bwork(?:s|ed|ing)? ?(?:around|dir)\w*|\b(?:i'm|am|we're|we are|been) working|\bfine[- ]?tun\w+",
    ),
    (
        Stance.WORKS,
        r"\b(?:works?|worked|working|fine|ok|okay|pass(?:es|ed|ing)?|succeeds|succeeded|good|flawless(?:ly)?|perfectly"
        r"|(?:runs?|ran|builds?|built|compiles?|completes?) (?:well|correctly|successfully|normally|clean(?:ly)?)"
        r"|(?:fixes|fixed|resolves|resolved|solves|solved) (?:it|this|the|that)|(?:is|are) (?:correct|clean))\b"
        r"|\b(?:only|last) (?:\w+ ){1,2}(?:that|which) (?:still )?(?:starts|runs|loads|boots)\b|正常|✅|✔",
    ),
    (
        Stance.FAILS,
        r"\b(?:fail\w*|crash\w*|broke\w*|breaks?|hang(?:s|ing)?|freez\w+|segfault\w*|faults|errors?|bad|regress\w+"
        r"|slower|(?:same|this|the) (?:issue|problem)s?|reproduc\w+|happens|occurs|persists|observed|affect(?:s|ed))\b"
        r"|失败|报错|崩溃|❌",
    ),
]
_CUE = pattern("|".join(f"({words})" for _, words in _CUES))
_CLAUSE_END = pattern(
    r"(?<!e\.g)[.!?;](?:\s|$)|[。！？；但]|\b(?:but|while|whereas|however|although|though|until|yet|unlike|except)\b"
)
_PHRASE_END = pattern(r"[,，]|\b(?:and|then|after|when|so|because|since)\b| - ")
_BRACKETED = pattern(r" ?\([^()]*+\)")
_FILLER = (
    r"(?:on |in |for |with |the |an? |my |amd |radeon |instinct |rocm[ -]?|v|version |gfx\w+,? (?:and |or )?|[`*])*$"
)
_LEFT_BEHIND = pattern(
    r"\b(?:(?:up(?:grad|dat)|mov|switch|migrat|com|regress)\w+ (?:\w+ ){0,2}from|compared (?:to|with)|than|vs\.?|versus"
    r"|unlike|similar to|same as|instead of|rather than|other than|prior to|previous to|used to (?:have|own)"
    rf"|(?:replac(?:ed|ing)|swapp(?:ed|ing)(?: out)?|sold) (?:my|our)(?: old)?) {_FILLER}"
)
# "It runs on the CPU, not on my 7900 XT" blames that card; "it crashes on the iGPU, not on my 7900 XT" does not.
_LESSER_DEVICE = r"(?:cpu|igpu|apu|(?:integrated|onboard|internal) (?:gpu|graphics))"
_PASSED_OVER = pattern(
    rf"\b(?:(?:picks|uses|selects|chooses|runs on|(?:defaults|falls back) to) (?:the |my )?{_LESSER_DEVICE}"
    rf"|{_LESSER_DEVICE} is (?:used|picked|chosen|selected)),? "
    rf"(?:instead of|rather than|(?:and |but )?not) (?:(?:on |the |my )*(?:discrete|dedicated) )?{_FILLER}"
)
_GONE_BACK = pattern(
    rf"(?:\b(?:(?:downgrad|revert)\w* (?:\w+ ){{0,2}}|(?:roll\w*|going|went|go) ?back )to |(?:回退|降级)到 ?){_FILLER}"
)
_EXAMPLE = pattern(
    r"\b(?:e\.?g\.?,?|for example,?|not(?: really)?|exception of|if you (?:have|use)|only supports?|requires?"
    rf"|supported \w+ (?:are|is)|deprecated (?:as of|in|since)|buy|buying|fixed in|maybe|perhaps) {_FILLER}"
)
_OTHER_PEOPLE = pattern(
    r"\b(?:owners|(?:other|some|many|several) (?:users|people)|others|(?:users|people) (?:of|with|on)|someone|somebody"
    r"|(?:a|my) (?:friend|colleague))\b(?:(?!\b(?:i|my|we|our|me)\b).){0,60}$"
)
_NOTICE = pattern(r"\b(?:as of|since|requires?|at least|prior to|starting (?:with|from)|changelog\S* for) rocm[ -]?$")
_OTHER_ISSUE = pattern(r"^\W{0,6}(?:related|see also|similar|possibly related|[\w/-]{0,40}#\d{2})")
_ASIDE_HEADING = pattern(
    r"^\W*(?:(?:possibly )?related|references|see also|similar|prior|workarounds?|(?:suggested|proposed|possible) "
    r"(?:fix|solution))"
)
_WORKING_HEADING = pattern(
    r"^\W*(?:what works|works|working|last (?:known )?(?:good|working)|known.good|not affected|unaffected)\b(?! dir)"
)


def stance_of(mention: Mention) -> Stance:
    """Judged by the nearest cue in the same phrase, then in the same clause, then by the heading."""
    if _ASIDE_HEADING.match(mention.passage.heading):
        return Stance.ASIDE
    of_heading = Stance.WORKS if _WORKING_HEADING.match(mention.passage.heading) else Stance.NEUTRAL
    if mention.in_log or mention.in_url:
        return Stance.ASIDE if _NOTICE.search(mention.before[-40:]) else of_heading
    if not mention.in_title and _OTHER_ISSUE.match(mention.before):
        return Stance.ASIDE
    before = _CLAUSE_END.split(mention.before[-120:])[-1]
    after = _CLAUSE_END.split(mention.after[:120], maxsplit=1)[0]
    if _OTHER_PEOPLE.search(before):
        return Stance.ASIDE
    if _PASSED_OVER.search(mention.before[-80:]):
        return Stance.FAILS
    if _LEFT_BEHIND.search(mention.before[-60:]):
        return Stance.WORKS if _cue_of_phrase("", after) is Stance.WORKS else Stance.ASIDE
    if _GONE_BACK.search(before[-60:]):
        return _nearest_cue("", after) or Stance.ASIDE
    stance = _cue_of_phrase(before, after)
    if stance is not Stance.WORKS and _EXAMPLE.search(before[-50:]):
        return Stance.ASIDE
    return stance or _nearest_cue(before[-80:], "") or _nearest_cue("", _without_remarks(after)[:40]) or of_heading


def says_it_works(reply: str) -> bool:
    """Of a whole reply in lower case: its opening words tell of success, and of no failure."""
    stances = {_CUES[(cue.lastindex or 0) - 1][0] for cue in _CUE.finditer(reply[:600])}
    return Stance.WORKS in stances and Stance.FAILS not in stances


def _cue_of_phrase(before: str, after: str) -> Stance | None:
    """Brackets are a phrase of their own. One with no cue, like `MI300X (gfx942)`, shares the cue round it."""
    outside, bracket, inside = before.rpartition("(")
    if bracket and ")" not in inside:
        inside_after, _, after = after.partition(")")
        if stance := _cue_of_phrase(inside, inside_after):
            return stance
        before = outside
    before = _PHRASE_END.split(_BRACKETED.sub("", before))[-1]
    return _nearest_cue(before, _PHRASE_END.split(_without_remarks(after), maxsplit=1)[0])


def _without_remarks(text: str) -> str:
    """`(works)` is about what precedes it, but `(worked on 7.1)` is not."""
    return _BRACKETED.sub(lambda remark: "" if any(map(str.isdigit, remark[0])) else remark[0], text)


def _nearest_cue(before: str, after: str) -> Stance | None:
    cues: list[tuple[int, re.Match[str]]] = [(len(before) - cue.end(), cue) for cue in _CUE.finditer(before)]
    cues += [(cue.start(), cue) for cue in _CUE.finditer(after)]
    if not cues:
        return None
    _, nearest = min(cues, key=lambda pair: pair[0])
    return _CUES[(nearest.lastindex or 0) - 1][0]
