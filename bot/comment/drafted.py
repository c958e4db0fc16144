"""A language model's words in the comment. `bot/core/gate.py` holds them back until a person approves them."""

import hashlib
import re

from rocm_triage.bot.comment.markers import without_header
from rocm_triage.bot.markdown import code, issue_link, plain
from rocm_triage.data.types.triage import Prose

MARKING = "*Drafted by a language model, and approved by a maintainer:*"
_LONGEST = 1_000
_NOTE = re.compile(r"(?:<!-- answer .* -->\n)?(<!-- drafted [0-9a-f]{32} -->\n)")
_LITERAL = re.compile(r"`++([^`]++)`++|(\w++://[^\s<>()]*[^\s<>().,;:!?])")


def render_prose(prose: Prose) -> str:
    """Commands can be copied, and nothing in the model's words can be clicked or notifies anybody."""
    pieces = _LITERAL.split(" ".join(prose.text.split()))
    words = [code(each, _LONGEST) if at % 3 else _inert(each) for at, each in enumerate(pieces) if each is not None]
    sources = [f"your words {code(prose.quote, 120)}", *map(issue_link, prose.refs), *prose.tables]
    return f"{MARKING}\n\n> {''.join(words).strip()}\n\nIt rests on {', '.join(sources)}."


def prose_note(rendered: str) -> str:
    """It names the words that a comment carries, at the top, where no text of a reporter's can imitate it."""
    return f"<!-- drafted {hashlib.sha256(rendered.encode()).hexdigest()[:32]} -->\n" if rendered else ""


def read_prose_note(body: str) -> str:
    found = _NOTE.match(without_header(body.replace("\r\n", "\n")))
    return found[1] if found else ""


def _inert(text: str) -> str:
    if not (words := plain(text, _LONGEST)):
        return " "  # two spans of code that touch would run together
    return " " * text[0].isspace() + words + " " * text[-1].isspace()
