"""The catalogue's pattern language. A triager can write it, and unlike a regular expression it cannot be slow.

A phrase is literal text on one line, in any case, starting at the start of a word.
`{a|b}` is either of the two, and ` ... ` is anything between.
"""

import functools
import itertools
import math
import re

_CHOICE = re.compile(r"\{([^{}]*)\}")
_MAX_SPELLINGS = 500
_LEAD_IN = 120  # a match further into its line is quoted from where it starts
_QUOTED = 400


@functools.cache
def spellings(phrase: str) -> tuple[tuple[str, ...], ...]:
    """For each part between the dots, every literal text that it can be."""
    parts = []
    for part in " ".join(phrase.lower().split()).split(" ... "):
        choices = [piece.split("|") if odd % 2 else [piece] for odd, piece in enumerate(_CHOICE.split(part))]
        if math.prod(map(len, choices)) > _MAX_SPELLINGS:
            raise ValueError(f"{phrase!r} has too many choices; split it into several phrases")
        texts = tuple(map("".join, itertools.product(*choices)))
        if any(not text.strip() or "{" in text or "}" in text for text in texts):
            raise ValueError(f"{phrase!r} is empty or has an unpaired brace")
        parts.append(texts)
    return tuple(parts)


@functools.cache
def _pattern(phrase: str) -> re.Pattern[str]:
    def literal(text: str) -> str:
        return (r"(?<![a-z0-9])" if text[0].isalnum() else "") + re.escape(text)

    # Atomic groups: the earliest place for each part is the best one, so nothing is tried twice.
    return re.compile("".join(f"(?>.*?({'|'.join(map(literal, part))}))" for part in spellings(phrase)))


class Lines:
    """Text that is prepared once and searched for many phrases."""

    def __init__(self, text: str) -> None:
        self._lines = list(dict.fromkeys(" ".join(line.split()) for line in text.split("\n")))
        self.lower = "\n".join(self._lines).lower()
        self._lower_lines = self.lower.split("\n")
        self._found: dict[str, str | None] = {}

    def find(self, phrases: tuple[str, ...]) -> str | None:
        """The first line that has the first of the phrases that occurs."""
        for phrase in phrases:
            if phrase not in self._found:
                self._found[phrase] = self._search(phrase)
            if line := self._found[phrase]:
                return line
        return None

    def _search(self, phrase: str) -> str | None:
        present: list[str] = []
        for part in sorted(spellings(phrase), key=len):
            present = [text for text in part if text in self.lower]
            if not present:
                return None
        for line, lower in zip(self._lines, self._lower_lines, strict=True):
            if any(text in lower for text in present) and (match := _pattern(phrase).match(lower)):
                start = match.start(1) if _LEAD_IN < match.start(1) < len(line) else 0
                return line[start : start + _QUOTED]
        return None
