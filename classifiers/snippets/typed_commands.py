"""The calls of one program in a post, wherever they stand: after a prompt, in a log, a comment or a sentence."""

import re
import shlex
from collections.abc import Iterator

_CONTINUATION = re.compile(r"[ \t][\\^`][ \t]*+\n(?:#? ?>? ?)|\\\n")
_END = re.compile(r"`|&&|\|| #| [12&]?>[ >&/a-z]|; |;$")
_SENTENCE_GOES_ON = {
    *("a", "an", "and", "are", "as", "but", "by", "command", "does", "doesn't", "fail", "failed", "fails", "for"),
    *("from", "gives", "i", "in", "is", "it", "method", "of", "on", "or", "that", "the", "then", "to", "using", "was"),
    *("when", "which", "will", "with", "works"),
}
_MAX_LINE = 3000


def calls_of(program: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Each match of `program`, with the words after it. Words in a sentence count only if one is an option."""
    for line in _CONTINUATION.sub(" ", text).split("\n"):
        for found in program.finditer(line) if len(line) <= _MAX_LINE else ():
            words = _words(_END.split(line[found.end() :], maxsplit=1)[0])
            end = next(
                (at for at, word in enumerate(words) if word.lower().rstrip(":,.") in _SENTENCE_GOES_ON), len(words)
            )
            if words[:end] and (end == len(words) or any(word.startswith("-") for word in words[:end])):
                yield found, words[:end]


def _words(text: str) -> list[str]:
    text = re.sub(r'\\(?!")', "/", text)  # Windows's paths
    for attempt in (text, text.rstrip()[:-1]):  # the whole command may have stood in quotes
        try:
            return shlex.split(attempt)
        except ValueError:
            continue
    return []
