"""Whether a reporter says that the advice just given worked. Thanks, a closing or "it works now" do not say why."""

import re

from rocm_triage.classifiers.text.issue_text import own_blocks

_CHARACTERS = 4_000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s++|\n++")
_CODE = re.compile(r"```\w*+\n([^`]{1,400}+)```|`([^`\n]{1,200}+)`")
_TERM = re.compile(r"[a-z][a-z0-9]*+(?:[_.-][a-z0-9]++)+")  # a variable, a flag or a package

_ADVICE = (
    r"(?:(?:that|this|your|the (?:bot's|suggested|linked)) (?:suggestion|advice|answer|workaround|fix|solution|tip)"
    r"|the (?:suggestion|advice|workaround|(?:answer|fix|solution) above)|what the bot suggested)"
)
_THANKS = r"^\W*+(?:(?:yes|yep|ok|okay|great|thanks|thank you|thx|confirmed|can confirm|perfect)\W++){0,3}"
_CURED = (
    r"(?:(?:indeed|really|actually|totally) )?(?:worked|works|did the trick|did it|was it"
    r"|(?:fixed|fixes|solved|solves|resolved|resolves) (?:it|this|the|my))\b"
)
_CREDIT = re.compile(rf"\b{_ADVICE}(?: above)? {_CURED}|{_THANKS}(?:that|this) {_CURED}(?! (?:on|in|with|before)\b)")
_WORKS = re.compile(rf"\b{_CURED}|\bworking (?:now|again)\b")
_DOUBT = re.compile(
    r"\b(?:but|however|though|although|except|instead|still|only|partly|partially|if|whether|maybe|might|hope\w*+"
    r"|not|never|without|used to|anymore|for a while)\b|n't\b|\?"
)
_SETBACK = re.compile(
    r"\b(?:still|again) (?:\w++ ){0,2}(?:fail|crash|hang|happen|occur|get|see|broken|there)"
    r"|(?:fail|crash|hang|happen|hung|froze)\w*+ again|(?:is|'s|came|comes) back\b|spoke too soon"
    r"|same (?:error|problem|issue|crash|hang)|(?:not|n't) (?:\w++ )?(?:work|help|fix|solve)"
)


def credits_advice(reply: str, advice: str) -> bool:
    """It points at the advice, or names a setting from it, in the sentence that tells of success."""
    code = " ".join(block or span for block, span in _CODE.findall(advice))
    terms = set(_TERM.findall(code.lower()))
    sentences = _sentences(reply)
    if takes_back(reply) or any(each.startswith(("but ", "however")) for each in sentences):
        return False
    return any(
        _CREDIT.search(each) or (_WORKS.search(each) and terms.intersection(_TERM.findall(each)))
        for each in sentences
        if not _DOUBT.search(each)
    )


def takes_back(reply: str) -> bool:
    return any(map(_SETBACK.search, _sentences(reply)))


def _sentences(reply: str) -> list[str]:
    prose = "\n".join(block.text for block in own_blocks(reply[:_CHARACTERS]) if block.kind == "prose")
    return _SENTENCE_END.split(re.sub(r"@[\w-]++(?:\[bot\])?|\*", "", prose.lower().replace("’", "'")))
