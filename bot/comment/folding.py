"""How much of a comment a reader sees at first, and sections that open on a click."""

import re

# Code and escaped characters come first, since they show whatever marks they hold.
_MARK = re.compile(
    r"\\.|(?P<ticks>`++).*?(?<!`)(?P=ticks)(?!`)|(?P<opens></summary>)|(?P<closes></details>)"
    r"|(?P<hidden><!--.*?-->|<details><summary>|(?<=\])\(https://[^\s)]*+\))",
    re.S,
)


def visible_length(markdown: str) -> int:
    """Without hidden lines, folded sections and the addresses of links."""
    length = depth = at = 0
    for mark in _MARK.finditer(markdown):
        if mark["opens"] or mark["closes"] or mark["hidden"]:
            length += 0 if depth else mark.start() - at
            depth, at = max(0, depth + bool(mark["opens"]) - bool(mark["closes"])), mark.end()
    return length + len(markdown) - at


def folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""
