"""Finds the earlier issues that show a CI failure's error. One error can have several causes, so no more is claimed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import product

from rocm_triage.classifiers.ci.facts import failed_tests
from rocm_triage.classifiers.reading import Reading, opening_signatures
from rocm_triage.classifiers.related.choosing import MAX_SHOWN, score, why_hidden
from rocm_triage.classifiers.related.ranking import NEAREST, StoredIssues, shortlist, weigh
from rocm_triage.classifiers.text.issue_text import IssueText, assemble
from rocm_triage.data.redaction import redact_issue
from rocm_triage.data.signatures import LoggedError, is_warning, match_error
from rocm_triage.data.types.ci import CiFailure, SameError
from rocm_triage.data.types.issues import REPORT_MARKER, Issue
from rocm_triage.data.types.triage import Related, Signature

_ALWAYS_READ = 10  # read even where the index shows no shared error, since it holds no tests and no generic errors
_LEADING = 3  # of an issue's errors; a long log's later ones are in passing
_MOST_AGE = timedelta(days=120)  # since an earlier issue was closed
# A job prints these whatever went wrong.
ANY_JOBS = re.compile(
    r"Process completed with exit|CalledProcessError|non-zero exit|build stopped|operation was cancel"
    r"|Errors while running CTest|(?:linker|frontend) command failed|command failed with exit|Configuring incomplete"
    r"|Error generating file|sanity check failed|^error: Failed$",
    re.I,
)
# These tell how it failed, and only a test's name tells what.
_NEEDS_TEST = re.compile(
    r"AssertionError: (?!.*[a-z]_[a-z])|time[sd]? ?out|out of memory|Expected(?: equality|:)", re.I
)
# This one names a test and no error, unless CTest adds how it ended.
_ONLY_A_TEST = re.compile(r"test failed: ")
_CTEST_ENDING = re.compile(r"\((?:Timeout|SEGFAULT|Subprocess aborted)\)")
# On Linux, GoogleTest gives a check's place, and then on the next line what was checked.
_FAILED_CHECK = re.compile(r"(?<![\w.-])([\w.-]{1,100}+):([0-9]{1,6}): Failure *+\n(?:\S{28} )?(.{1,200})")
_NAME = re.compile(r"\w[._/]\w|::|[a-z][A-Z]|'\w")
_QUOTED = re.compile(r"""(?<!\w)["'`‘]([^"'`’]{2,400}+)""")
_WORD = re.compile(r"[a-z]{2,}+", re.I)
_LEAST_WORDS = 5  # of a message that names nothing


@dataclass(frozen=True)
class _Failed:
    errors: Sequence[Signature]
    tests: Sequence[str]

    def tests_with(self, error: Signature) -> list[str]:
        """Among several errors and several tests, only a line with both, or coming first, ties two together."""
        if named := [test for test in self.tests if test.rpartition("::")[2] in error.line]:
            return named
        if len(self.errors) == 1 or len(self.tests) == 1:
            return list(self.tests)
        return list(self.tests[:1]) if error == self.errors[0] else []


def with_same_errors(
    related: Sequence[Related], stored: StoredIssues, reading: Reading, failure: CiFailure
) -> tuple[Related, ...]:
    """Only those are shown, and they come first. Mere likeness is no news in CI, where all issues look alike."""
    same = {each.ref: each for each in _find_same_errors(stored, reading, failure)}
    others = (replace(each, shown=False) for each in related if each.ref not in same)
    return (*same.values(), *others)[:NEAREST]


def _find_same_errors(stored: StoredIssues, reading: Reading, failure: CiFailure) -> list[Related]:
    """The likest first. An issue that the reporter links is no news."""
    ours = _Failed(_errors(reading.text.as_filed, reading.signatures), failure.tests)
    if not ours.errors:
        return []
    found = []
    for earlier, total in _candidates(stored, reading):
        text = assemble(redact_issue(earlier)).as_filed
        if same := _same_error(ours, _Failed(_errors(text, opening_signatures(text)), failed_tests(text))):
            ending = "open" if earlier.state == "open" else stored.ending(earlier)
            found.append(Related(earlier.ref, earlier.title, score(total), True, ending, same_error=same))
        if len(found) == MAX_SHOWN:
            break
    return [each for each in found if each.same_error == found[0].same_error]  # the comment quotes one error


def _candidates(stored: StoredIssues, reading: Reading) -> Iterator[tuple[Issue, float]]:
    refs, signals = shortlist(stored, reading)
    totals, opened = weigh(signals) if refs else (), reading.issue.created_at
    for at, (ref, total) in enumerate(zip(refs, totals, strict=True)):
        if (at >= _ALWAYS_READ and not signals["signatures"][at]) or why_hidden(
            stored.index.trackers, reading.issue, ref
        ):
            continue
        earlier = stored.issue(ref)
        if not earlier or earlier.body.startswith(REPORT_MARKER):
            continue
        if not (opened and earlier.state == "closed" and earlier.closed_at and opened - earlier.closed_at > _MOST_AGE):
            yield earlier, total


def _errors(text: IssueText, signatures: Sequence[Signature]) -> list[Signature]:
    errors = [
        Signature(f"{file}: {check.strip()}", f"{file}:{line}: Failure: {check}", generic=True)
        for file, line, check in _FAILED_CHECK.findall(text.whole)[:1]
    ]
    for each in signatures:
        if not (_ONLY_A_TEST.match(each.text) or ANY_JOBS.search(each.text) or is_warning(each.line)):
            errors.append(each)
        elif ending := _CTEST_ENDING.search(each.line):
            errors.append(replace(each, text=f"{each.text} {ending[0]}", generic=True))
    return errors[:_LEADING]


def _same_error(ours: _Failed, theirs: _Failed) -> SameError | None:
    for own, other in product(ours.errors, theirs.errors):
        if match_error([own], LoggedError(other, other.line)) and not _name_other_things(own, other):
            test = next((each for each in ours.tests_with(own) if each in theirs.tests_with(other)), None)
            if test or is_specific(own):
                return SameError(own.line, test)
    return None


def _name_other_things(one: Signature, other: Signature) -> bool:
    """A signature leaves paths out, but one message for two files is two errors."""
    ours, theirs = (
        {re.split(r"[/\\]", name)[-1] for name in _QUOTED.findall(each.line) if _NAME.search(name)}
        for each in (one, other)
    )
    return bool(ours and theirs) and not (ours <= theirs or theirs <= ours)


def is_specific(error: Signature) -> bool:
    message = error.text.partition(": ")[2] or error.text
    says_enough = _NAME.search(message) or len(_WORD.findall(message)) >= _LEAST_WORDS
    return bool(says_enough) and not error.generic and not _NEEDS_TEST.search(error.text)
