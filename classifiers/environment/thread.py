"""The reporter's words as one searchable text, in which every match knows where it stands."""

import re
import string
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.types.environment import Fact

REACH = 240  # how much of a line is read, and kept, on each side of a match
_MOST_MATCHES = 400  # of one pattern: a log that repeats a name more often says nothing new
_LONGEST_ANSWER = 500  # of a form's field; a heading says little about text further below it


def pattern(source: str) -> re.Pattern[str]:
    """Compile for lower-case text. Only ASCII counts as a word, since Chinese puts no spaces round a name."""
    return re.compile(source, re.ASCII)


_FIELDS = {
    "gpu": r"(?:amd |my |host |[ae]ffected |target |failing |test )?(?:[dei]?gpus?|graphics(?: cards?)?|video card"
    r"|cards?|hardware|accelerators?|gfx|arch(?:itecture)?s?|asics?|apu|显卡)"
    r"(?: ?(?:model|name|type|arch|architecture|target|family|families|used|info|型号)s?)?",
    "cpu": r"cpu(?: model)?|processor|model name|处理器",
    "os": r"(?:host |[ae]ffected )?(?:os|operating systems?|distro|distribution|platforms?|system|host|操作系统|系统)"
    r"(?: ?(?:version|name|/ ?distro|/ ?kernel))?",
    "rocm": r"(?:(?:host |system |installed |failing |[ae]ffected )?(?:rocm|therock|hip sdk)(?: ?/ ?(?:hip|therock))?"
    "(?: sdk)?"
    r"(?: ?(?:versions?|release|build|nightly|stack|userspace|版本))?)",
    "component": r"(?:rocm |[ae]ffected )?components?",
    "python": r"python(?: versions?)?",
    "torch": r"(?:py)?torch(?: versions?)?",
    "kernel": r"(?:linux |host )?kernel(?: version| release)?|内核",
}
_FIELD = pattern("|".join(f"(?P<{name}>{words})" for name, words in _FIELDS.items()))
_REMARK = pattern(r" ?\([^()]{0,30}\)| #?\d$")  # `ROCm (host)`, `GPU 0`
_LABEL = pattern(r"[-*+|>#`\d. \t]{0,12}([^:：=|*`\n]{2,40}+)[*` ]{0,4}[:：=|]")
_LOG_LINE = pattern(
    r"\s{0,40}(?:\[ ?[ \d]{1,8}[.:/%]|\[[\w-]{1,30} (?:configure|build)\]|\d{4}-\d\d-\d\d|[a-z]{3} [ \d]\d \d\d:"
    r"|file \""
    r"|(?:get|hit|ign|err):\d|[a-z]:[\\/]|\.?/\w|\$ |-- |#\d{1,3} +0x|ii  |\w{1,40}@[\w.-]{1,60}:|sudo |name: )"
)
# A template's unticked boxes, and trade marks inside names.
_NOT_SAID = [pattern(each) for each in (r"\[ \] (?<=[-*] \[ \] )[^\n]*", "™", "®", r"\((?:tm|r)\)")]
_SECRET = pattern(
    r"(?:token|secret|password|passwd|api_?key|access_?key)\w{0,20}[\"']? ?[=:]|://[^/\s:]{1,80}:[^/\s]{1,200}@"
)
_KEEP_LETTERS, _KEEP_DIGITS = (
    bytes(code if chr(code) in kept else ord(" ") for code in range(256))
    for kept in (string.ascii_lowercase, string.digits)
)


@dataclass(frozen=True)
class Passage:
    start: int
    kind: str  # title, prose, code or quote
    heading: str = ""
    later: bool = False  # from a comment or an attachment


class Thread:
    """The title, the opening post and the reporter's own comments, in that order."""

    def __init__(self, text: IssueText) -> None:
        issue = text.issue
        self.day = issue.created_at.date() if issue.created_at else None
        self.repo = issue.repo or ""
        self.passages = [Passage(0, "title")]
        parts = [text.title]
        start = len(parts[0]) + 1
        for comment, blocks in text.posts:
            for block in blocks:
                if comment and block.was_quoted:
                    continue  # it may be from a manual or another thread, and so about another machine
                kind = "quote" if block.was_quoted else block.kind
                self.passages.append(Passage(start, kind, block.heading, later=bool(comment or block.attachment)))
                parts.append(block.text)
                start += len(block.text) + 1
        self.text = "\n".join(parts)
        # Both texts have the same offsets. The dotted İ is the one letter whose lower case is longer.
        self.lowered = self.text.replace("İ", "I").lower()
        for unsaid in _NOT_SAID:
            self.lowered = unsaid.sub(lambda found: " " * len(found[0]), self.lowered)
        self._starts = [passage.start for passage in self.passages]
        plain = f" {self.lowered} ".encode("ascii", "replace")
        self._letters, self._digits = plain.translate(_KEEP_LETTERS).decode(), plain.translate(_KEEP_DIGITS).decode()
        self.words = {*self._letters.split(), *self._digits.split()}  # `rx7900xt` is three

    def find(
        self, wanted: re.Pattern[str], *, word: bool = True, where: Callable[[re.Match[str]], bool] | None = None
    ) -> Iterator["Mention"]:
        """Matches in order. With `word`, only those that do not begin inside a word or a number.

        A pattern that starts with a literal is searched many times faster than one that starts with `\\b`.
        """
        found = wanted.finditer(self.lowered)
        if word:
            found = (match for match in found if not _continues_word(self.lowered, match.start()))
        return (Mention(self, match) for match in islice(filter(where, found), _MOST_MATCHES))

    def find_in_opening_prose(self, wanted: re.Pattern[str]) -> Iterator["Mention"]:
        """For a pattern that is too slow to run over logs."""
        for passage, end in zip(self.passages, [*self._starts[1:], len(self.lowered)], strict=True):
            if passage.kind in ("title", "prose") and not passage.later:
                for match in islice(wanted.finditer(self.lowered, passage.start, end), _MOST_MATCHES):
                    yield Mention(self, match)

    def find_at_words(self, patterns: Mapping[str, re.Pattern[str]]) -> Iterator["Mention"]:
        """Matches of each pattern where its word stands, in order and not overlapping."""
        places = sorted((start, word) for word in patterns for start in islice(self._starts_of(word), _MOST_MATCHES))
        end = 0
        for start, word in places:
            if start >= end and (match := patterns[word].match(self.lowered, start)):
                end = match.end()
                yield Mention(self, match)

    def _starts_of(self, word: str) -> Iterator[int]:
        text, start = self._digits if word.isdigit() else self._letters, -1
        while (start := text.find(f" {word} ", start + 1)) >= 0:
            yield start

    def passage_at(self, offset: int) -> Passage:
        return self.passages[bisect_right(self._starts, offset) - 1]


def _continues_word(text: str, start: int) -> bool:
    previous = text[start - 1 : start]
    return previous.isascii() and previous.isalnum()


def _field_named(label: str) -> str | None:
    found = _FIELD.fullmatch(_REMARK.sub("", label).strip(" *`:"))
    return found.lastgroup if found else None


class Mention:
    """A match, with its line and its place in the issue."""

    def __init__(self, thread: Thread, match: re.Match[str]) -> None:
        self.thread = thread
        self.match = match
        self.start, self.end = match.span()
        self.passage = thread.passage_at(self.start)
        self.later = self.passage.later
        # In lower case, what stands before and after it on its line.
        self.before = thread.lowered[max(0, self.start - REACH) : self.start].rpartition("\n")[2]
        self.after = thread.lowered[self.end : self.end + REACH].partition("\n")[0]

    def __getitem__(self, group: int | str) -> str:
        return self.match[group] or ""

    def as_written(self, group: int | str = 0) -> str:
        return self.thread.text[slice(*self.match.span(group))]

    @property
    def line_start(self) -> int:
        return self.start - len(self.before)

    @property
    def context(self) -> str:
        return self.before + self[0] + self.after

    @property
    def line(self) -> str:
        """As the reporter wrote it. Of a line that may hold a credential, only the match: the bot quotes these."""
        if _SECRET.search(self.context):
            return self.as_written().strip()
        return self.thread.text[self.line_start : self.end + len(self.after)].strip()

    @property
    def in_title(self) -> bool:
        return self.passage.kind == "title"

    @cached_property
    def in_log(self) -> bool:
        """In a program's output or a command, fenced or not."""
        if self.in_title:
            return False
        return self.passage.kind != "prose" or bool(_LOG_LINE.match(self.context))

    @property
    def in_url(self) -> bool:
        return "://" in self.before.rpartition(" ")[2]

    @cached_property
    def form_field(self) -> str | None:
        """The question of the issue form that it answers: a key of `_FIELDS`."""
        return _field_named(self.passage.heading) if self.start - self.passage.start < _LONGEST_ANSWER else None

    @cached_property
    def label(self) -> str | None:
        """The same for a line such as `GPU: ...` or `| OS | ... |`."""
        found = _LABEL.match(self.context)
        return _field_named(found[1]) if found and not self.in_title else None

    def answers(self, field: str) -> bool:
        return field in (self.form_field, self.label)

    def fact(self, value: str, *, inferred: bool = False) -> Fact:
        return Fact(value, self.line, inferred)
