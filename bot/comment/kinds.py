"""The kinds of thing that a comment says, which a team can trust one at a time, and the sentences that say them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rocm_triage.bot.comment.subjects import lessons_in, without_lessons


@dataclass(frozen=True)
class Kind:
    title: str
    parts: tuple[str, ...]  # their names in `render_comment`
    always_waits: bool = False  # in live mode too, and nobody can trust it


FRAME = ("headline", "footer")  # they go with whatever else is said, and are a kind only when nothing else is new
KINDS = {
    "taught": Kind("a taught failure", ()),
    "known": Kind("a bundled known failure", ("finding", "more findings")),
    "answer": Kind("a learned answer", ("answer",)),
    "request": Kind("a request for details", ("requests", "invitation")),
    "run": Kind("a run's result", ("runs",)),
    "incident": Kind("an incident line", ("incident",)),
    "related": Kind("related issues", ("related",)),
    "ci": Kind("an earlier CI failure with the same error", ("same error",)),
    "support": Kind("whether the GPU and the build fit", ("support", "conflicts")),
    "suite": Kind("a reading of the reporter's suite result", ("supplied",)),
    "offer": Kind("an offer of a run", ("offer", "rerun")),
    "notice": Kind("a reply to a command or an objection", ("notice", "withdrawn")),
    "facts": Kind("a change to the facts that were read", FRAME),
    "model": Kind("a language model's words", ("reading",), always_waits=True),
}

_KIND_OF_PART = {part: name for name, kind in KINDS.items() for part in kind.parts}
# Inside code nothing is hidden, and that is where a reporter's own words stand.
_UNSPOKEN = re.compile(
    r"(?P<shown>\\.|^(?P<fence>`{3,}+)\w*\n(?s:.*?)^(?P=fence)$|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`))"
    r"|<!--.*?-->|<summary>.*?</summary>|</?(?:details|sub)>|^- \[[ xX]\] ",
    re.M,
)
_BREAK = re.compile(r"\n|(?<=\.) ")


def kinds_of(part: str, text: str) -> set[str]:
    """A part that no kind lists is `other`, which nobody can trust."""
    if taught := lessons_in(text):
        return {"taught", "known"} if sentences(without_lessons(text, taught)) else {"taught"}
    return {_KIND_OF_PART.get(part, "other")}


def kind_titles(names: Iterable[str]) -> list[str]:
    return [KINDS[name].title if name in KINDS else "something else" for name in names]


def sentences(markdown: str) -> set[str]:
    """What a reader is told. A text with no sentence beyond another's says nothing new."""
    spoken = _UNSPOKEN.sub(r"\g<shown>", markdown.replace("\r\n", "\n"))
    return {each.strip() for each in _BREAK.split(spoken) if each.strip().strip("`")}
