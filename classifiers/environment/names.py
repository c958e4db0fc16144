"""Finds any of a thousand names in an issue, whatever their case and spacing."""

import functools
import re
from collections.abc import Mapping
from itertools import accumulate, takewhile
from typing import Generic, TypeVar

from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern

T = TypeVar("T")


def tokens(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[a-z]+|[0-9]+", name.lower()))


@functools.cache
def _any_of(names: tuple[tuple[str, ...], ...], ending: str) -> re.Pattern[str]:
    longest_first = sorted(names, key=lambda name: -len("".join(name)))
    return pattern("(" + "|".join("[ _+!.-]{0,6}+".join(name) for name in longest_first) + ")" + ending)


class Names(Generic[T]):
    """Only the names whose first word is in the text are compiled and tried, and only where that word stands."""

    def __init__(self, meanings: Mapping[str, T], ending: str = "(?![a-z])") -> None:
        self._ending = ending
        self._meanings = {"".join(tokens(name)): meaning for name, meaning in meanings.items()}
        self._by_first_word: dict[str, list[tuple[str, ...]]] = {}
        for name in filter(None, map(tokens, meanings)):
            # `Arch Linux` may be written `archlinux`.
            for word in list(accumulate(takewhile(str.isalpha, name))) or name[:1]:
                self._by_first_word.setdefault(word, []).append(name)

    def find(self, thread: Thread) -> list[tuple[Mention, T]]:
        """In the order of the text. Group 1 of each mention is the name."""
        present = self._by_first_word.keys() & thread.words
        patterns = {word: _any_of(tuple(self._by_first_word[word]), self._ending) for word in present}
        return [(mention, self._meanings["".join(tokens(mention[1]))]) for mention in thread.find_at_words(patterns)]
