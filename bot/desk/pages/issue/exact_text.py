"""Code that someone is to approve, shown so that nothing in it can hide."""

import re
import unicodedata
from dataclasses import dataclass

from markupsafe import Markup, escape

from rocm_triage.data.redaction import redact

_UNUSUAL = re.compile(r"[^ -~\n\t]")
_BLANK_LETTERS = "\u115f\u1160\u2800\u3164\uffa0"


@dataclass(frozen=True)
class ExactText:
    html: Markup
    lines: int
    invisible: int  # characters, each shown by its number
    foreign: int  # the others outside ASCII, which may look like its letters
    is_whole: bool  # false where a credential is blotted out


def exact_text(code: str) -> ExactText:
    shown = redact(code)
    unusual = _UNUSUAL.findall(shown)
    invisible = sum(map(_is_invisible, unusual))
    lines = _UNUSUAL.sub(_marked, escape(shown)).removesuffix("\n").split("\n")
    html = Markup("".join(f"<span>{line}\n</span>" for line in lines))  # numbered, so a wrap cannot pass for a break
    return ExactText(html, len(lines), invisible, len(unusual) - invisible, shown == code)


def _is_invisible(char: str) -> bool:
    """Python calls a variation selector printable, and the fillers of Hangul letters."""
    return not char.isprintable() or unicodedata.category(char) in {"Mn", "Me"} or char in _BLANK_LETTERS


def _marked(found: re.Match[str]) -> str:
    number = f"U+{ord(found[0]):04X}"
    title = f"{number} {unicodedata.name(found[0], '')}".strip()
    if _is_invisible(found[0]):
        return f'<mark class="invisible" title="{title}">{number}</mark>'
    return f'<mark title="{title}">{found[0]}</mark>'
