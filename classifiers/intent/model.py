"""The model of a post's intent: words, characters, and cues that cross languages."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path

import numpy as np

from rocm_triage.classifiers.intent.escalation import chases_a_report
from rocm_triage.classifiers.models.features import Document, Space, character_terms, hash_terms, word_terms
from rocm_triage.classifiers.models.linear import Head, load_arrays, save_arrays
from rocm_triage.data.types.triage import Prediction

BUNDLED_MODEL = Path(__file__).parents[2] / "data/models/intent.npz"
MAX_CHARACTERS = 1000  # a long post says what it is about early
APPLY_FROM = 0.6
PROBLEM_FROM = 0.3  # a missed problem costs more than a false one, which only takes a place in the queue

_LINK = re.compile(r"https?://\S+")
_HANDLE = re.compile(r"(?<![a-z0-9_])@[a-z0-9_]{1,15}", re.IGNORECASE)
_LETTER = "a-zà-ÿа-яё"
_SPACED = re.compile(f"[{_LETTER}0-9$]")
_SHAPES = {
    "gpu": re.compile(r"gfx\d|mi ?\d{2,3}|(?<!\d)[5-9]\d[0-9]0(?![\d%])|\d{3}m(?![a-z])|strix"),
    "version": re.compile(r"(?<![\d$])\d\.\d"),
    "identifier": re.compile(r"[a-z]_[a-z]|[a-z]\.(?:so|py|dat|cuda)\b|\(\)|/dev/|/opt/|hiperror| --[a-z]"),
    "hashtag": re.compile(r"#\w"),
    "money": re.compile(r"[$€£¥] ?\d|\d ?[%€]"),
    "quote": re.compile(r'["“「«`]'),
}


def without_names(text: str) -> str:
    """Handles and links say nothing of the intent, and must not pass for a GPU or a version."""
    return _HANDLE.sub("", _LINK.sub("", text))


def readable(text: str) -> str:
    return " ".join(without_names(text).split())[:MAX_CHARACTERS]


def folded(text: str) -> str:
    return unicodedata.normalize("NFKC", readable(text)).lower().replace("’", "'")


@dataclass(frozen=True)
class PostReader:
    cues: Mapping[str, str]  # each group's phrases, as in data/training/post-cues.toml

    def document(self, text: str) -> Document:
        text = folded(text)
        groups = [name for name, pattern in self._patterns.items() if pattern.search(text)]
        return {
            "words": word_terms(text),
            # Runs of bytes: six are two Chinese characters, or three Russian ones.
            "characters": character_terms(text, (3, 4, 5, 6)),
            "cues": hash_terms(groups),
            "pairs": hash_terms(map(" ".join, combinations(groups, 2))),
        }

    @cached_property
    def _patterns(self) -> dict[str, re.Pattern[str]]:
        groups = {name: "|".join(map(_phrase_pattern, text.split(","))) for name, text in self.cues.items()}
        return {name: re.compile(pattern) for name, pattern in groups.items()} | _SHAPES


@dataclass(frozen=True)
class IntentModel:
    reader: PostReader
    space: Space
    head: Head

    def predict(self, text: str) -> Prediction:
        shares = self.head.probabilities(self.space.row(self.reader.document(text)))
        label = "problem" if shares.get("problem", 0) >= PROBLEM_FROM else max(shares, key=shares.__getitem__)
        is_mild = label in {"question", "other"} or (label == "praise" and shares[label] < APPLY_FROM)
        if is_mild and chases_a_report(folded(text)):
            label = "complaint"
        return Prediction(label, shares[label], shares[label] >= APPLY_FROM)

    def save(self, path: Path) -> None:
        cues = {"cues": np.array(list(self.reader.cues.items()))}
        save_arrays(path, {**cues, **self.space.to_arrays(), **self.head.to_arrays("lexical")})


def load_intent_model(path: Path = BUNDLED_MODEL) -> IntentModel:
    arrays = load_arrays(path)
    reader = PostReader(dict(arrays["cues"].tolist()))
    return IntentModel(reader, Space.from_arrays(arrays), Head.from_arrays(arrays, "lexical"))


def _phrase_pattern(phrase: str) -> str:
    phrase = phrase.strip()
    before = f"(?<![{_LETTER}])" if _SPACED.match(phrase[0]) else ""
    after = f"(?![{_LETTER}])" if _SPACED.match(phrase[-1]) else ""
    return before + re.escape(phrase.removesuffix("*")) + after
