"""Counts the phrases of `data/training/cues.toml` in a text."""

import re
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from rocm_triage.classifiers.models.features import words

_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|(?<!s)s|e)$")
_LONGEST_WORD = 60


class Cues:
    def __init__(self, groups: Mapping[str, str]) -> None:
        """`groups` maps "field:group" to phrases separated by commas."""
        self.groups = dict(groups)
        fields = np.array([name.partition(":")[0] for name in groups])
        self.same_field = (fields[:, None] == fields).astype(np.float32)
        self._phrases: dict[str, list[tuple[list[str], int]]] = {}
        self._patterns: dict[int, re.Pattern[str]] = {}
        for group, text in enumerate(groups.values()):
            phrases = [phrase.strip() for phrase in text.split(",")]
            for stems in {tuple(map(_stem, words(phrase))) for phrase in phrases if "*" not in phrase} - {()}:
                self._phrases.setdefault(stems[0], []).append((list(stems), group))
            if globs := [re.escape(phrase).replace(r"\*", ".*") for phrase in phrases if "*" in phrase]:
                self._patterns[group] = re.compile("|".join(globs))
        self._word = lru_cache(maxsize=20_000)(self._look_up)

    def count(self, text: str) -> list[int]:
        """For each group, how many words of the text begin one of its phrases."""
        looked_up = list(map(self._word, words(text)))
        stems = [stem for stem, _, _ in looked_up]
        counts = [0] * len(self.groups)
        for at, (_, groups, phrases) in enumerate(looked_up):
            if phrases:
                groups |= {group for phrase, group in phrases if stems[at : at + len(phrase)] == phrase}
            for group in groups:
                counts[group] += 1
        return counts

    def speaks_for(self, field: str, label: str) -> list[bool]:
        name = f"{field}:{label}"
        return [group == name or group.startswith(f"{name}-") for group in self.groups]

    def _look_up(self, word: str) -> tuple[str, frozenset[int], list[tuple[list[str], int]]]:
        """Its stem, the groups whose patterns it fits, and the phrases that begin with it."""
        word = word[:_LONGEST_WORD]
        fitting = frozenset(group for group, pattern in self._patterns.items() if pattern.fullmatch(word))
        return (stem := _stem(word)), fitting, self._phrases.get(stem, [])


def _stem(word: str) -> str:
    return _ENDING.sub("", word)
