"""Untrusted text inside GitHub Markdown: no markup, mention, backlink or credential may come from it."""

import re
import unicodedata

from rocm_triage.data.redaction import redact
from rocm_triage.data.types.issues import parse_ref

_BACKTICKS = re.compile("`+")
_PUNCTUATION = re.compile(r"[\\`*_{}\[\]<>()#+!|~&$=^-]|(?<=[0-9])\.(?= |$)")
# GitHub finds mentions, references, links and emoji in the rendered text, after it has undone backslash escapes.
_AUTOLINK = re.compile(r"@|#(?=\w)|(?<=gh)-(?=[0-9])|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_JOINER = "\u2060"


def one_line(text: str, limit: int = 200) -> str:
    text = " ".join(redact(text).split())
    # Control and direction characters could hide or reorder what follows them.
    kept = "".join(char for char in text[: limit + 1] if unicodedata.category(char) not in {"Cc", "Cf", "Cs"})
    return kept[: limit - 1].rstrip() + "…" if len(text) > limit else kept.strip()


def plain(text: str, limit: int = 200) -> str:
    """One line that renders as the same characters, in a paragraph, a link's text or a table's cell."""
    text = _AUTOLINK.sub(rf"\g<0>{_JOINER}", one_line(text, limit))
    return _PUNCTUATION.sub(r"\\\g<0>", text)


def code(text: str, limit: int = 200, *, in_table: bool = False) -> str:
    """One line as a code span."""
    text = one_line(text, limit) or " "
    if in_table:
        text = text.replace("|", "\\|")
    ticks = "`" * (_longest_run(text) + 1)
    padding = " " if "`" in (text[0], text[-1]) else ""
    return f"{ticks}{padding}{text}{padding}{ticks}"


def fenced(text: str, language: str = "text") -> str:
    text = redact(text)
    ticks = "`" * max(3, _longest_run(text) + 1)
    return f"{ticks}{language}\n{text.strip(chr(10))}\n{ticks}"


def issue_url(ref: str, *, backlink: bool = False) -> str | None:
    """Links through redirect.github.com leave no "mentioned this" entry on the other issue."""
    found = parse_ref(ref)
    host = "github.com" if backlink else "redirect.github.com"
    return f"https://{host}/{found[0]}/issues/{found[1]}" if found else None


def issue_link(ref: str) -> str:
    url = issue_url(ref)
    return f"[{ref}]({url})" if url else code(ref)


def _longest_run(text: str) -> int:
    return max(map(len, _BACKTICKS.findall(text)), default=0)
