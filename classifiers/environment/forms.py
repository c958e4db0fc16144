"""Finds what the table of applications describes: the lines that one prints, and the answers in its issue form."""

import functools
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables import cached_table
from rocm_triage.data.tables.applications import applications

VERSION = (
    r"(?P<version>\d{1,2}\.\d{1,2}(?:\.\d{1,2}){0,2}(?:\.?(?:a|b|rc|dev|post)\d{1,8}){0,2}"
    r"(?:(?:\+|%2b)[a-z0-9][a-z0-9.]{0,60})?)(?!\d)"
)
_PARTS = {
    "{version}": f"v?{VERSION}",
    "{build}": r"(?P<build>\d{4,5})(?!\d)",
    "{commit}": r"[0-9a-f]{7,40}",
    "{number}": r"\d{1,9}",
    "{backend}": r"(?P<backend>[a-z]{3,16}?)",
    "...": r"[^\n]{0,200}?",
    ":": r" {0,40}+:",  # dumps align their columns
    " ": r" {1,40}+",
}
_PART = re.compile("(" + "|".join(map(re.escape, _PARTS)) + ")")
_LONGEST_ANSWER = 500
_MOST_PASSAGES = 4  # of one answer


@functools.cache
def _compiled(line: str) -> re.Pattern[str]:
    source = "".join(_PARTS.get(part, re.escape(part)) for part in _PART.split(line.lower()))
    return pattern(source + ("(?![a-z])" if line.endswith("{backend}") else ""))


@functools.cache
def _first_words(line: str) -> frozenset[str]:
    return frozenset(re.findall(r"[a-z]++(?!$)", re.split(r"\{|\.\.\.", line.lower())[0]))


def find_lines(thread: Thread, lines: Iterable[str]) -> Iterator[Mention]:
    """A placeholder's text is the group of its name."""
    for line in lines:
        if _first_words(line) <= thread.words:
            yield from thread.find(_compiled(line))


def has_heading(thread: Thread, heading: str) -> bool:
    return next(_answer_spans(thread, heading), None) is not None


def find_in_answer(thread: Thread, heading: str, wanted: re.Pattern[str]) -> Iterator[Mention]:
    for start, end in islice(_answer_spans(thread, heading), _MOST_PASSAGES):
        for match in wanted.finditer(thread.lowered, start, min(end, start + _LONGEST_ANSWER)):
            yield Mention(thread, match)


def _answer_spans(thread: Thread, heading: str) -> Iterator[tuple[int, int]]:
    """A form's heading is Markdown's. An older template's is a bold line, and its answer the next line."""
    heading = heading.lower()
    if not heading or not any(each.heading == heading for each in thread.passages):
        if heading and _first_words(heading) <= thread.words:
            bold = re.finditer(rf"\*\*{re.escape(heading)}:?\*\*:?\s{{0,6}}([^\n]*)", thread.lowered)
            yield from (found.span(1) for found in islice(bold, 1))
        return
    ends = [*(each.start for each in thread.passages[1:]), len(thread.lowered)]
    for passage, end in zip(thread.passages, ends, strict=True):
        if passage.heading == heading and not passage.later:
            yield passage.start, end


@cached_table
def _rocm_labels() -> re.Pattern[str]:
    labels = (_compiled(line).pattern for each in applications().values() for line in each.rocm)
    return pattern(rf"(?:{'|'.join(labels) or '(?!)'}) {{0,40}}$")


def follows_rocm_label(mention: Mention) -> bool:
    """Whether an application's dump gives this number as that of ROCm or HIP."""
    return bool(_rocm_labels().search(mention.before))


def is_chore(title: str) -> bool:
    return any(_compiled(line).match(title.lower()) for each in applications().values() for line in each.chores)
