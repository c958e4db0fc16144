"""A comment's lines as a reader sees them, so that code, quotations and hidden text are never taken for more."""

import re
from collections import Counter
from functools import cache
from html.parser import HTMLParser
from itertools import pairwise

from markdown_it import MarkdownIt

_INLINE = {"a", "code", "del", "kbd", "s", "samp", "strike", "tt"}
_NOT_SAID = _INLINE | {"blockquote", "details", "li", "pre", "table"}
_BLOCKS_OF_TEXT = {"p", "li", "h1", "h2", "h3", "h4", "h5", "h6"}
_ITEM_LEVEL = 3  # a paragraph's text in an item of a list at the top


def said_lines(body: str) -> list[str]:
    """The lines of the top paragraphs. What is quoted or linked inside one begins with a backtick."""
    reader = _Paragraphs()
    reader.feed(_parser().render(body))  # never closed, so that an unfinished HTML comment hides the rest
    return [line.strip() for line in "".join(reader.text).split("\n")]


def item_lines(body: str) -> list[str]:
    """The source lines of the top lists' items."""
    paragraphs = (token for opening, token in pairwise(_parser().parse(body)) if opening.type == "paragraph_open")
    return [line.strip() for token in paragraphs if token.level == _ITEM_LEVEL for line in token.content.split("\n")]


def top_paragraphs(body: str) -> dict[tuple[int, int], str]:
    """The source of each paragraph outside lists and quotations, by its first line and the one after its last."""
    tokens = _parser().parse(re.sub(r"\r(?!\n)", " ", body))  # lines are counted by line feeds
    inlines = (token for opening, token in pairwise(tokens) if opening.type == "paragraph_open" and not opening.level)
    return {(token.map[0], token.map[1]): token.content for token in inlines if token.map}


class _Paragraphs(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text: list[str] = []
        self._open: Counter[str] = Counter()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._open[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._open[tag] = max(0, self._open[tag] - 1)
        for inline in _INLINE if tag in _BLOCKS_OF_TEXT else ():  # one left open is a word, such as the token <s>
            del self._open[inline]

    def handle_data(self, data: str) -> None:
        is_said = self._open["p"] and not any(self._open[tag] for tag in _NOT_SAID)
        self.text.append(data if is_said else "\n".join(line and f"`{line}" for line in data.split("\n")))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").disable(["emphasis", "lheading"])
