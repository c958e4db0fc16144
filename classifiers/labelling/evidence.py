"""The features of an issue: bags of terms, and counts of cues."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rocm_triage.classifiers.labelling.cues import Cues
from rocm_triage.classifiers.models.features import (
    Document,
    Floats,
    Terms,
    character_terms,
    hash_terms,
    word_terms,
    words,
)
from rocm_triage.classifiers.reading import Reading
from rocm_triage.data.types.issues import Issue

# How much each bag of terms counts.
VIEWS = {
    "title": 1.0,
    "title characters": 1.0,
    "lead": 0.5,
    "prose": 1.0,
    "characters": 1.0,
    "errors": 0.6,
    "code": 0.4,
    "form": 0.6,
    "facts": 0.5,
    "prefix": 0.7,
    "openings": 0.7,
    "grammar": 0.7,
    "outline": 0.7,
}
# A repository's own labels follow its templates, which kind, area and symptom must not.
TEMPLATE_VIEWS = {"lines": 1.0, "shape": 0.7, "raw": 1.0}
# How much the cues count in the title, the lead, the prose, the errors, the code and the form's component.
CUE_PLACES = np.array([1.0, 0.5, 0.7, 0.5, 0.3, 0.5], np.float32)

_LEAD_CHARACTERS = 300
_TEMPLATE_CHARACTERS = 4_000
_SHAPES = ((re.compile(r"\d+"), "0"), (re.compile("[a-z]+"), "a"), (re.compile("[A-Z]+"), "A"))
_SENTENCE_END = re.compile(r"[.?!]\s|\n")
# How an issue is put, whatever it is about: "we should", "is it ?", "when i".
_FUNCTION_WORDS = frozenset(
    words(
        "i we you my our should would could can will need needs please not but when after if is are was be to add "
        "how what why does do ? it this there currently now instead want like let's thanks"
    )
)
_TAGS = re.compile(r"(?:\[[^\]]*+\]\W*+)*+")


@dataclass(frozen=True)
class Evidence:
    document: Document
    cues: Floats  # three measures, each for every place in the issue and every group of cues
    vector: Floats | None
    is_readable: bool


def gather_evidence(reading: Reading, cues: Cues, *, own_labels: bool) -> Evidence:
    document = _document(reading) | (_template(reading.issue) if own_labels else {})
    return Evidence(document, _count_cues(reading, cues), reading.vector, reading.digest.is_readable)


def _document(reading: Reading) -> dict[str, Terms]:
    digest = reading.digest
    first_word = words(_TAGS.sub("", digest.title, count=1))[:1]
    sentences = map(words, _SENTENCE_END.split(digest.prose))
    grammar = [word if word in _FUNCTION_WORDS else "" for word in words(digest.prose)]
    form = [
        *digest.form.split("\n"),
        *(f"component {word}" for word in words(digest.component)),
        *(f"link {word}" for word in words(digest.links)),
        *(f"first {word}" for word in first_word),
    ]
    return {
        "title": word_terms(digest.title),
        "title characters": character_terms(digest.title),
        "lead": word_terms(digest.prose[:_LEAD_CHARACTERS]),
        "prose": word_terms(digest.prose),
        "characters": character_terms(f"{digest.title} {digest.prose[:600]} {digest.errors[:400]}"),
        "errors": word_terms(digest.errors),
        "code": hash_terms(words(digest.code)),
        "form": hash_terms(form),
        "facts": hash_terms(_facts(reading)),
        "prefix": hash_terms([digest.prefix]),
        "openings": hash_terms(" ".join(each[:size]) for each in sentences if each for size in (1, 2)),
        "grammar": hash_terms([*filter(None, grammar), *map(" ".join, pairwise(grammar))]),
        "outline": hash_terms(_outline(reading)),
    }


def _count_cues(reading: Reading, cues: Cues) -> Floats:
    digest = reading.digest
    lead = digest.prose[:_LEAD_CHARACTERS]
    places = (digest.title, lead, digest.prose, digest.errors, digest.code, digest.component)
    amount = np.log1p(np.array([cues.count(text) for text in places], np.float32))
    profile = amount * CUE_PLACES[:, None] / np.sqrt((amount**2).sum(axis=1, keepdims=True) + 1)
    # Of the cues for the same field: "rocblas" alone says more than in a list of libraries.
    share = amount / (amount @ cues.same_field + 0.5)
    return np.concatenate([profile, amount, share], axis=None)


def _template(issue: Issue) -> dict[str, Terms]:
    start = issue.body[:_TEMPLATE_CHARACTERS]
    shape = f"^^{issue.title[:300]}$$"
    for pattern, stand_in in _SHAPES:
        shape = pattern.sub(stand_in, shape)
    return {
        "lines": hash_terms(" ".join(words(line.strip()[:40])) for line in start.split("\n")),
        "shape": hash_terms([*(shape[at : at + 3] for at in range(len(shape) - 2)), str(len(issue.body).bit_length())]),
        "raw": word_terms(start),
    }


def _outline(reading: Reading) -> list[str]:
    digest = reading.digest
    traits = {
        "asking title": digest.title.endswith("?"),
        "questions": min(2, digest.prose.count("?")),
        "length": len(digest.prose).bit_length() // 2,
        "tasks": "[ ]" in digest.prose or "[x]" in digest.prose,
        "ci run": "actions/runs" in digest.links,
        "errors": bool(digest.errors),
        "code": bool(digest.code),
        "signature": bool(reading.signatures),
        "gpu": bool(reading.environment.gpus),
    }
    return [f"{name} {value}" for name, value in traits.items()]


def _facts(reading: Reading) -> list[str]:
    environment = reading.environment
    named = {"os": environment.os, "framework": environment.framework}
    present = {
        "rocm": environment.rocm,
        "regression": environment.regression,
        "container": environment.container,
    }
    return [
        *(f"{name} {fact.value}" for name, fact in named.items() if fact),
        *(f"{name} {bool(value)}" for name, value in present.items()),
        *(f"component {fact.value}" for fact in environment.components),
        *(word for signature in reading.signatures[:1] for word in words(signature.text)),
    ]
