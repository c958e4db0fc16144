"""That the problem is known: since when, where it is followed, and how that stands."""

import re
from collections.abc import Collection, Mapping
from datetime import datetime

from rocm_triage.bot.comment.rendered import top_paragraphs
from rocm_triage.bot.markdown import issue_link, plain
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.incidents import KnownProblem

_TITLE_CHARACTERS = 100
_NOTE = re.compile(r" <!-- known ([\w./#-]+) -->\Z")
_HEADLINE = re.compile(r"(?m)^(\*\*Automated triage): this (?:is|looks like) a problem that was reported before\.")


def headline(known: KnownProblem) -> str:
    return f"this {'is' if known.is_decided else 'looks like'} a problem that was reported before."


def render_known(
    known: KnownProblem | None, environment: Environment, named: Collection[str], *, may_guess: bool
) -> str:
    """Where another part has `named` the lead, with its state, only a return after the fix is left to say.

    Without `may_guess` only a person's decision is told: a guess must not blur a cure.
    """
    if not known or not known.shown:
        return ""
    is_named = known.lead in named
    if not (is_named or may_guess or known.is_decided):
        return ""
    link = issue_link(known.lead)
    if is_named:
        words = f"It may be back after the fix for {link}." if known.state == "regressed" else ""
    else:
        opening = "A maintainer marked it as" if known.is_decided else "It looks like"
        since = f", known since {_day(known.since)}" if known.since else ""
        words = f"{opening} the same problem as {link}{_quoted(known.title)}{since}. {_state(known, environment)}"
    return words and f"{words} <!-- known {known.lead} -->"


def told_lead(body: str) -> str | None:
    """The issue that a comment's line names."""
    return next(iter(_lines(body).values()), None)


def without_fallen_line(body: str, titles: Mapping[str, str | None], parted: Collection[str]) -> str:
    """In a person's text too, the line goes with its lead, and a title goes when it is changed."""
    lines = body.split("\n")
    for (start, end), lead in reversed(_lines(body).items()):
        title = titles.get(lead, "")
        if lead in parted or title is None:
            lines = [_HEADLINE.sub(r"\1", each) for each in lines[:start]] + lines[end:]
        elif title and _quoted(title) not in lines[end - 1]:
            lines[end - 1] = re.sub(" “.*”", "", lines[end - 1])
    return "\n".join(lines)


def _lines(body: str) -> dict[tuple[int, int], str]:
    """Parsed as Markdown, since the reporter's code in the comment may imitate one."""
    paragraphs = top_paragraphs(body) if "<!-- known " in body else {}
    return {place: found[1] for place, text in paragraphs.items() if (found := _NOTE.search(text))}


def _state(known: KnownProblem, environment: Environment) -> str:
    if known.state == "open":
        return "That issue is still open, and the problem is followed there."
    closed = f"That issue was closed{f' on {_day(known.closed_at)}' if known.closed_at else ''}"
    if known.state == "closed":
        return f"{closed} with no confirmed fix."
    fixed = f"{closed} as fixed{f' in ROCm {plain(known.fixed_in)}' if known.fixed_in else ''}"
    if known.state == "regressed":
        return f"{fixed}, but it has since been reported on software that should have the fix, so it may be back."
    yours = environment.rocm
    if known.fixed_in and yours and not yours.inferred and version_key(yours.value) < version_key(known.fixed_in):
        return f"{fixed}, and you have {plain(yours.value)}."
    return f"{fixed}."


def _quoted(title: str) -> str:
    words = plain(re.sub(r"^\[\w+\]:? *", "", title), _TITLE_CHARACTERS)
    return f" “{words}”" if words else ""


def _day(at: datetime) -> str:
    return f"{at.day} {at:%B %Y}"
