"""Text as TF-IDF vectors, with numpy alone.

A document is a few named views (its title's words, its body's words, its character n-grams), each a bag of hashed
terms. Only hashes are kept, so a saved vocabulary holds nobody's words.
"""

import re
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

Terms = NDArray[np.uint32]
Floats = NDArray[np.float32]
Document = Mapping[str, Terms]
Arrays = Mapping[str, NDArray[Any]]

_WORD = re.compile(r"[^\W_]+(?:'[a-z]{1,2}\b)?|[?!]")
_NUMBER = re.compile(r"\d+")
_ENCODE = methodcaller("encode", "utf-8", "replace")
_MIXER = np.uint32(0x9E3779B1)


@lru_cache(maxsize=16)  # several views and the cues read each part of an issue
def words(text: str) -> tuple[str, ...]:
    """In lower case, with every number as 0: versions and addresses do not recur in newer issues."""
    return tuple(_WORD.findall(_NUMBER.sub("0", text.lower().replace("’", "'"))))


def hash_terms(terms: Iterable[str]) -> Terms:
    return np.fromiter(map(zlib.crc32, map(_ENCODE, terms)), np.uint32)


def word_terms(text: str) -> Terms:
    """Words and pairs of neighbouring words."""
    found = words(text)
    return hash_terms([*found, *map(" ".join, pairwise(found))])


def character_terms(text: str, sizes: Sequence[int] = (3, 4, 5)) -> Terms:
    """Runs of characters, which see `blas` in `hipblaslt` and survive misspelling."""
    codes = np.frombuffer(f" {' '.join(words(text))} ".encode(errors="replace"), np.uint8).astype(np.uint32)
    hashes, found = codes, []
    for size in range(2, max(sizes) + 1):
        hashes = hashes[:-1] * _MIXER + codes[size - 1 :]
        if size in sizes:
            found.append(hashes)
    return np.concatenate(found)


@dataclass(frozen=True)
class Row:
    """One document's sparse vector."""

    columns: NDArray[np.intp]
    values: Floats


@dataclass(frozen=True)
class View:
    terms: Terms  # sorted
    weights: Floats  # each term's inverse document frequency
    length: float  # of the view's part of a row

    def row(self, terms: Terms) -> Row:
        if not len(self.terms):
            return Row(np.zeros(0, np.intp), np.zeros(0, np.float32))
        unique, counts = np.unique(terms, return_counts=True)
        columns = np.minimum(np.searchsorted(self.terms, unique), len(self.terms) - 1)
        known = self.terms[columns] == unique
        values = (1 + np.log(counts[known])) * self.weights[columns[known]]
        return Row(columns[known], (values * self.length / (np.linalg.norm(values) or 1)).astype(np.float32))


@dataclass(frozen=True)
class Space:
    """The columns of a model: the vocabularies of the views, side by side."""

    views: Mapping[str, View]

    @property
    def width(self) -> int:
        return sum(len(view.terms) for view in self.views.values())

    def row(self, document: Document, dense: Floats | None = None) -> Row:
        """`dense` fills the columns that follow the views."""
        columns, values, offset = [], [], 0
        for name, view in self.views.items():
            part = view.row(document[name])
            columns.append(part.columns + offset)
            values.append(part.values)
            offset += len(view.terms)
        if dense is not None:
            columns.append(offset + np.arange(len(dense)))
            values.append(dense)
        return Row(np.concatenate(columns), np.concatenate(values))

    def matrix(self, documents: Sequence[Document]) -> Any:
        """A SciPy sparse matrix, for training."""
        from scipy.sparse import csr_matrix

        rows = [self.row(document) for document in documents]
        starts = np.cumsum([0, *(len(row.columns) for row in rows)])
        cells = (np.concatenate([row.values for row in rows]), np.concatenate([row.columns for row in rows]), starts)
        return csr_matrix(cells, shape=(len(rows), self.width))

    def to_arrays(self) -> Arrays:
        arrays: dict[str, NDArray[Any]] = {
            "views": np.array(list(self.views)),
            "lengths": np.array([view.length for view in self.views.values()]),
        }
        for name, view in self.views.items():
            arrays |= {f"{name}.terms": view.terms, f"{name}.idf": view.weights.astype(np.float16)}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Space":
        return cls(
            {
                str(name): View(arrays[f"{name}.terms"], arrays[f"{name}.idf"].astype(np.float32), float(length))
                for name, length in zip(arrays["views"], arrays["lengths"], strict=True)
            }
        )


def fit_space(
    documents: Sequence[Document], lengths: Mapping[str, float], min_documents: int = 2, max_terms: int = 20_000
) -> Space:
    """`lengths` names the views to use and how much each counts. Each keeps its `max_terms` commonest terms."""
    views = {}
    for name, length in lengths.items():
        terms, counts = np.unique(np.concatenate([np.unique(each[name]) for each in documents]), return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:max_terms]
        kept = np.sort(commonest[counts[commonest] >= min_documents])
        idf = 1 + np.log((1 + len(documents)) / (1 + counts[kept]))
        views[name] = View(terms[kept], idf.astype(np.float32), length)
    return Space(views)
