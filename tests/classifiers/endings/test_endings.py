from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.classifiers.endings import Ending, read_ending, stated_ending
from rocm_triage.classifiers.endings.claims import CLAIMS, choose_thresholds, sure_claims
from rocm_triage.classifiers.endings.model import bundled_model
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.endings import RESOLVED
from rocm_triage.data.types.issues import Author, Comment, Event, Issue

CLOSED = datetime(2025, 11, 20, tzinfo=UTC)
REPORTER, STAFF = Author("reporter"), Author("staff", "MEMBER")


def closed(*said, **fields):
    comments = tuple(
        Comment(text, author, CLOSED - timedelta(days=len(said) - at)) for at, (author, text) in enumerate(said)
    )
    return Issue(
        "acme/rocm#9",
        "[Issue]: It crashes",
        author=REPORTER,
        state="closed",
        closed_at=CLOSED,
        comments=comments,
        **fields,
    )


@pytest.mark.parametrize(
    ("said", "outcome"),
    [
        ([(STAFF, "The fix has been merged and is in the latest release.")], Ending("fixed", True)),
        (
            [(STAFF, "This is fixed in ROCm 7.1."), (REPORTER, "Confirmed, it works now. Thanks!")],
            Ending("fixed", True, confirmed=True),
        ),
        (
            [(STAFF, "Can you share a log?"), (STAFF, "Closing due to inactivity. Reopen if it is not fixed.")],
            Ending("silent", False),
        ),
        (
            [(STAFF, "Unfortunately this GPU is not supported; see the compatibility matrix.")],
            Ending("unsupported", False),
        ),
        ([(STAFF, "Duplicate of #4")], Ending("duplicate", False, parent="acme/rocm#4")),
    ],
)
def test_plain_endings(said, outcome):
    assert read_ending(closed(*said)) == outcome


def test_only_the_reporter_can_confirm():
    outcome = read_ending(closed((STAFF, "This has been fixed."), (Author("other"), "Confirmed, works now. Thanks!")))
    assert (outcome.resolved, outcome.confirmed) == (True, False)


@pytest.mark.parametrize(
    ("fields", "label"),
    [
        ({"state_reason": "completed"}, "unknown"),
        ({"state_reason": "not_planned"}, "declined"),
        ({"state_reason": "duplicate"}, "duplicate"),
        ({"labels": ("status: fixed",)}, "fixed"),
        ({"labels": ("Stale",), "state_reason": "not_planned"}, "silent"),
    ],
)
def test_with_no_comments_only_labels_and_the_reason_speak(fields, label):
    assert read_ending(closed(**fields)) == Ending(label, label in RESOLVED)


def test_a_parent_is_named_only_when_the_thread_leaves_no_doubt():
    link = (STAFF, "Tracking this in https://github.com/acme/libs/issues/7 from here on.")
    assert read_ending(closed(link, state_reason="duplicate")).parent == "acme/libs#7"
    assert read_ending(closed((STAFF, "See #1 and #2."), state_reason="duplicate")).parent is None


@pytest.mark.parametrize(
    "said",
    [
        "A fix is being discussed. Closing.",
        "Thanks for the report. Closing this one.",
    ],
)
def test_a_vague_closing_is_unsure_and_has_no_label(said):
    outcome = read_ending(closed((STAFF, said)))
    assert (outcome.label, outcome.resolved, outcome.confirmed) == ("unknown", None, False) and outcome.likely


def test_a_fix_that_was_only_submitted_is_unsure():
    assert read_ending(closed(labels=("status: fix submitted",))) == Ending("unknown", None, likely="fixed")


def test_a_mark_that_contradicts_the_thread_leaves_it_unsure_unless_the_reporter_confirms():
    fixed, works = (STAFF, "This is fixed in ROCm 7.1."), (REPORTER, "Confirmed, it works now. Thanks!")
    assert read_ending(closed(fixed, state_reason="not_planned")).resolved is None
    assert read_ending(closed(fixed, works, state_reason="not_planned")).resolved is True


def test_the_stated_outcome_follows_a_correction_until_the_issue_is_reopened(db):
    issue = closed((STAFF, "The fix has been merged and is in the latest release."))
    save_issue(db, issue)
    save_correction(db, Correction(issue.ref, "outcome", "fixed", "declined", "staff", CLOSED))
    assert stated_ending(db, issue) == "declined"
    assert stated_ending(db, replace(issue, events=(Event("reopened", CLOSED + timedelta(days=1)),))) == "fixed"


def trials(claim, odds, right, wrong):
    said = dict.fromkeys(CLAIMS, 0.0) | {claim: odds}
    return [(said, {claim})] * right + [(said, set())] * wrong


@pytest.mark.parametrize(
    ("seen", "thresholds"),
    [
        (trials("resolved", 0.9, 99, 1) + trials("resolved", 0.62, 60, 40), {"resolved": 0.65}),
        (trials("resolved", 0.9, 91, 9), {}),
        (trials("resolved", 0.9, 10, 0), {}),
        (trials("resolved", 0.9, 94, 6), {}),
        (trials("unresolved", 0.9, 94, 6), {"unresolved": 0.5}),
        (trials("unresolved", 0.9, 91, 9), {}),
    ],
)
def test_a_claim_gets_the_lowest_threshold_that_was_precise_enough_or_none(seen, thresholds):
    assert choose_thresholds(seen) == thresholds


def test_no_claim_is_sure_before_the_broader_one():
    odds = dict.fromkeys(CLAIMS, 0.0) | {"resolved": 0.6, "fixed": 0.6, "confirmed": 1.0}
    assert sure_claims(odds, bundled_model().thresholds) == set()


@pytest.mark.parametrize("said", [(Author("other"), "Duplicate of #4"), (STAFF, "Duplicate of #4?")])
def test_a_bystanders_word_or_a_question_makes_no_duplicate(said):
    assert read_ending(closed(said)).label == "unknown"
