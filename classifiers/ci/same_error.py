"""Finds the earlier issues that show a CI failure's error. One error can have several causes, so no more is claimed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import timedelta

from rocm_triage.classifiers.ci.facts import failed_tests
from rocm_triage.classifiers.reading import Reading, opening_signatures
from rocm_triage.classifiers.related.choosing import MAX_SHOWN, score, why_hidden
from rocm_triage.classifiers.related.ranking import NEAREST, StoredIssues, shortlist, weigh
from rocm_triage.classifiers.text.issue_text import assemble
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
    r"|Error generating file|sanity check failed",
    re.I,
)
# These tell how it failed, and only a test's name tells what.
_NEEDS_TEST = re.compile(
    r"AssertionError: (?!.*[a-z]_[a-z])|time[sd]? ?out|out of memory|Expected(?: equality|:)", re.I
)
# This one names a test and no error, unless CTest adds how it ended.
_ONLY_A_TEST = re.compile(r"test failed: ")
_CTEST_ENDING = re.compile(r"\((?:Timeout|SEGFAULT|Subprocess aborted)\)")
_NAME = re.compile(r"\w[._/]\w|::|[a-z][A-Z]|'\w")
_WORD = re.compile(r"[a-z]{2,}+", re.I)
_LEAST_WORDS = 5  # of a message that names nothing


def with_same_errors(
    related: Sequence[Related], stored: StoredIssues, reading: Reading, failure: CiFailure
) -> tuple[Related, ...]:
    """Only those are shown, and they come first. Mere likeness is no news in CI, where all issues look alike."""
    same = {each.ref: each for each in _find_same_errors(stored, reading, failure)}
    others = (replace(each, shown=False) for each in related if each.ref not in same)
    return (*same.values(), *others)[:NEAREST]


def _find_same_errors(stored: StoredIssues, reading: Reading, failure: CiFailure) -> list[Related]:
    """The likest first. An issue that the reporter links is no news."""
    if not (ours := _errors(reading.signatures)):
        return []
    found = []
    for earlier, total in _candidates(stored, reading):
        text = assemble(redact_issue(earlier)).as_filed
        if same := _same_error(ours, failure.tests, _errors(opening_signatures(text)), failed_tests(text)):
            ending = "open" if earlier.state == "open" else stored.ending(earlier)
            found.append(Related(earlier.ref, earlier.title, score(total), True, ending, same_error=same))
        if len(found) == MAX_SHOWN:
            break
    return [each for each in found if each.same_error == found[0].same_error]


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


def _errors(signatures: Sequence[Signature]) -> list[Signature]:
    errors = []
    for each in signatures:
        if not (_ONLY_A_TEST.match(each.text) or ANY_JOBS.search(each.text) or is_warning(each.line)):
            errors.append(each)
        elif ending := _CTEST_ENDING.search(each.line):
            errors.append(replace(each, text=f"{each.text} {ending[0]}", generic=True))
    return errors[:_LEADING]


def _same_error(
    ours: Sequence[Signature], our_tests: Sequence[str], theirs: Sequence[Signature], their_tests: Sequence[str]
) -> SameError | None:
    test = next((each for each in our_tests if each in their_tests), None)
    for own in ours:
        is_shared = any(match_error([own], LoggedError(each, each.line)) for each in theirs)
        # Among several errors and several tests, nothing says which goes with which, unless both begin with it.
        is_of_test = test and (test in own.line or (own == ours[0] and test == our_tests[0]))
        if is_shared and (is_of_test or is_specific(own)):
            return SameError(own.line, test if is_of_test else None)
    return None


def is_specific(error: Signature) -> bool:
    message = error.text.partition(": ")[2] or error.text
    says_enough = _NAME.search(message) or len(_WORD.findall(message)) >= _LEAST_WORDS
    return bool(says_enough) and not error.generic and not _NEEDS_TEST.search(error.text)
