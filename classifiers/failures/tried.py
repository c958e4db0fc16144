"""Whether the reporter has already done what some advice says: a remedy of the catalogue, or a maintainer's words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from rocm_triage.classifiers.environment.stance import says_it_works
from rocm_triage.classifiers.text.issue_text import IssueText

_LONGEST_ADVICE = 4000
_MOST_MENTIONS = 50
_REACH = 100

_SENTENCE_END = re.compile(r"(?<!e\.g)[.!?](?:\s++|$)")
_LINK = re.compile(r"https?://[^\s)]++")
_SETTING = re.compile(
    r"(?<![\w$.-])([A-Z]{2,20}+(?:_[A-Z0-9]++)++(?<!_ERROR)|(?:amdgpu|ttm|amdttm|pci)\.\w++(?==)|(?:amd_)?iommu(?==))"
    r"(?:=[\"']?([\w:,+/-]++(?:\.\w++)*+))?"
)
_NOT_A_SETTING = re.compile(r"STATUS|ERROR|^GLIBC|^OUT_OF")
_LITERAL = re.compile(r"(?<![\w-])(?:--[a-z][\w-]++(?:=[\w,.]*\w|[ =]/dev/\w++)?|-D\w++|/etc/[\w./-]*\w|nomodeset)")
_PACKAGE = re.compile(
    r"\b(?i:(?:re|un)?install|remove|purge)(?:ing)? (?:-y )?`?((?:lib|amdgpu-d|hsa-|linux-)[\w+.-]*\w)"
)
# Steps that everybody words differently. Each pattern is looked for in the advice and in the issue alike.
_ACTS = tuple(
    re.compile(words)
    for words in (
        r"(?:disabl\w+|turn\w* off) (?:\w+ ){0,2}(?:igpu|integrated|onboard)"
        r"|(?:igpu|integrated \w+) (?:is |was )?(?:disabled|(?:turned )?off)",
        r"(?:disabl\w+|turn\w* off) (?:the )?secure ?boot|secure ?boot:? (?:is |was )?(?:disabled|(?:turned )?off)",
        r"mokutil --import|enrol\w* (?:\w+ ){0,3}(?:key|mok)",
        r"usermod [^\n]{0,20}(?:render|video)|add\w* [^\n]{0,30} to (?:the )?\W?(?:render|video)"
        r"|(?:am|is|are) (?:already )?(?:in|a? ?member of) (?:the |both )?\W?(?:render|video)",
        r"\b(?:rm|mov\w+|mv|remov\w+|delet\w+|replac\w+) [^\n]{0,80}libhsa-runtime64",
        r"(?:enabl\w+|turn\w* on) (?:the )?\W?above.4g|above.4g (?:decoding )?(?:is |was )?(?:enabled|on\b)",
        r"(?:updat|upgrad|flash)\w+ (?:\w+ ){0,2}bios|(?:latest|newest) bios",
        r"(?:downgrad|revert|roll(?:ed|ing)? ?back)[^\n]{0,40}firmware|firmware[^\n]{0,20}\s(?:downgrad|revert|roll)",
        r"(?m)pin: release o=repo\.radeon\.com|^(?!.*pin: origin).*rocm-pin-600",  # not with another pin in that file
    )
)
_REBOOT = re.compile(r"\breboot|\brestart\w* (?:the |my |your )?(?:machine|computer|system|pc)")

_UNDOES = re.compile(r"(?:\b(?:unset\w*|remov\w+|purg\w+|uninstall\w*|delet\w+|without)|env -u)\W++(?:\w++\W++){0,2}$")
_BOTH_WAYS = re.compile(r"with (?:or|and) without")
# A denial, a question, or what an error message itself advises.
_NOT_DONE = re.compile(
    r"(?:(?:\bnot|\bnever|n['’]t) (?:yet )?(?:tr[iy]\w*|test\w*|set|us\w+|want)|\b(?:should|do|can) i|\bconsider"
    r"|\btry setting|\bplease|\byou (?:can|may|should)|\benable it with|\bcompile with)\b[^.;]{0,60}$"
)
_DENIED = re.compile(r"\W{0,3}(?:is|was) (?:not |un)set")


@dataclass(frozen=True)
class _Step:
    pattern: re.Pattern[str]  # for lower-case text
    undoes: bool | None  # whether the advice takes the thing away; None where the pattern holds the verb


def has_tried(advice: str, text: IssueText) -> bool:
    """True when the issue shows every step of the advice's first instruction. Advice with no clear step is untried."""
    steps = _first_steps(advice[:_LONGEST_ADVICE].replace("\\", ""))  # Markdown's escapes
    if not steps:
        return False
    # A reply that says "that worked" is no reason to take the advice out of the comment.
    posts = ((comment, "\n".join(block.text for block in blocks).lower()) for comment, blocks in text.posts)
    said = "\n".join([text.title.lower(), *(post for comment, post in posts if not (comment and says_it_works(post)))])
    return all(_is_shown(step, said) for step in steps)


def _first_steps(advice: str) -> list[_Step]:
    sentences = _SENTENCE_END.split(_LINK.sub("", advice))
    steps = next(filter(None, (list(_steps(sentence)) for sentence in sentences)), [])
    # A reboot ends many instructions, and is the advice only where it is the first word on the matter.
    return steps or ([_Step(_REBOOT, None)] if _REBOOT.search(sentences[0].lower()[:30]) else [])


def _steps(sentence: str) -> Iterator[_Step]:
    if acts := [_Step(act, None) for act in _ACTS if act.search(sentence.lower())]:
        yield from acts
        return

    def step(source: str, start: int) -> _Step:
        return _Step(re.compile(source), bool(_UNDOES.search(sentence[:start].lower()[-_REACH:])))

    for found in _SETTING.finditer(sentence):
        if not _NOT_A_SETTING.search(found[1]):
            name, value = re.escape(found[1].lower()), found[2]
            is_exact = value and value != "N"
            yield step(
                rf"{name}\W{{1,6}}(?:to |is )?\W?{re.escape(value.lower())}\b" if is_exact else name, found.start()
            )
    for found in _LITERAL.finditer(sentence):
        yield step(re.sub(r"\\ |=", "[ =]", re.escape(found[0].lower())), found.start())
    for found in _PACKAGE.finditer(sentence):
        yield step(re.escape(found[1]).replace("N", r"\d+") + r"(?![\w-]|\.so)", found.start(1))


def _is_shown(step: _Step, said: str) -> bool:
    for found in islice(step.pattern.finditer(said), _MOST_MENTIONS):
        before = said[max(0, found.start() - _REACH) : found.start()].rpartition("\n")[2]
        if _NOT_DONE.search(before):
            continue
        undone = bool(_UNDOES.search(before) or _DENIED.match(said, found.end()))
        if step.undoes in (None, undone) or _BOTH_WAYS.search(before):
            return True
    return False
