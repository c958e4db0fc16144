import pytest

from rocm_triage.bot.threads.turns import Wait
from rocm_triage.bot.weekly.measure.reply_times import Percentile, percentile
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.cursors import note_attempt
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.issues import COMMENT_MARKER, Author, Issue
from support.weekly import ANSWER, REPO, ROBOT, STAFF, TICKET, add, day, ref, refs, report_of

QUESTION = "Which kernel and firmware does the machine run?"
DETAILS = "Kernel 6.14 with the stock firmware, and it crashes without the override too."
PROMISE = "I reproduced the crash on a second card. I will get back to you."


@pytest.mark.parametrize(
    ("says", "expected"),
    [
        ([(-29, STAFF, TICKET)], Wait("no-reply", day(-30))),
        ([(-29, ROBOT, ANSWER), (-28, STAFF, f"{COMMENT_MARKER}\n{ANSWER}")], Wait("no-reply", day(-30))),
        ([(-29, "neighbour", ANSWER), (-28, STAFF, "/repro gpu=gfx942 rocm=latest")], Wait("no-reply", day(-30))),
        ([(8, STAFF, ANSWER)], Wait("no-reply", day(-30))),
        ([(-29, STAFF, QUESTION)], None),
        ([(-29, STAFF, ANSWER), (-28, None, "Thanks a lot!")], None),
        ([(-29, STAFF, QUESTION), (-9, None, DETAILS), (1, None, "Any update?")], Wait("reporter-spoke-last", day(-9))),
        ([(-29, STAFF, QUESTION), (-9, None, DETAILS), (1, STAFF, TICKET)], Wait("reporter-spoke-last", day(-9))),
        ([(-20, STAFF, PROMISE), (-19, None, "Thank you.")], Wait("follow-up-overdue", day(-20))),
        ([(-2, STAFF, PROMISE)], None),
        ([(-20, STAFF, PROMISE), (-19, STAFF, QUESTION)], None),
    ],
)
def test_whose_turn_it_is(db, says, expected):
    add(db, 1, -30, says=says)
    assert [wait for _, wait in report_of(db).waiting] == ([expected] if expected else [])


def test_the_longest_wait_comes_first_with_its_owner(db):
    add(db, 1, -40, says=[(-39, STAFF, QUESTION), (3, None, DETAILS)])
    add(db, 2, -20, assignees=("ada",))
    add(db, 3, -10)
    add(db, 4, -50, says=[(-49, STAFF, QUESTION)])
    report = report_of(db)
    assert [(row.ref, row.owners) for row, _ in report.waiting] == list(
        zip(refs(2, 3, 1), [("ada",), (), ("maintainer",)], strict=True)
    )
    assert (report.overdue, report.waiting_on_reporter) == (refs(2, 3), refs(4))
    assert report_of(db, reply_days=20).overdue == refs(2)


def test_closers_and_named_people_are_staff_and_an_assignee_only_in_that_thread(db):
    add(db, 1, -90, -80, assignees=("ada",), events=[(-80, "closed")])
    for number, login in enumerate(("ada", "maintainer", "grace", "neighbour"), 2):
        add(db, number, says=[(1, login, ANSWER)])
    add(db, 6, says=[(1, "ada", ANSWER)], assignees=("ada",))
    assert report_of(db, staff=["Grace"]).reply_times.unanswered == refs(2, 5)


def test_an_outsider_who_was_assigned_or_holds_a_role_elsewhere_is_still_waiting(db):
    add(db, 1, -90, -80, assignees=("ada",), says=[(-85, STAFF, ANSWER)])
    save_issue(db, Issue("acme/customers#1", author=Author("grace", "COLLABORATOR")))
    add(db, 2, -9, author=Author("ada"), title="[CI] hipcc crashes in our pipeline", assignees=("ada",))
    add(db, 3, -8, author=Author("grace"))
    assert report_of(db).overdue == refs(2, 3)


@pytest.mark.parametrize("author", [ROBOT, STAFF])
def test_a_maintainer_overrules_the_class_even_after_it_was_remembered(db, cli, author):
    add(db, 1, -9, author=author, title="[CI] The runners are out of disk")
    assert report_of(db).internal.open_at_end == refs(1) and not cli("waiting", "--db", "store.db", "--json")[1]
    save_correction(db, Correction(ref(1), "internal", "true", "false", "maintainer", day(20)))
    assert report_of(db).overdue == report_of(db).complaints.flow.open_at_end == refs(1)
    assert ref(1) in cli("waiting", "--db", "store.db", "--json")[1]


def test_a_run_of_issues_without_comments_is_a_gap_and_not_silence(db):
    add(db, 1, -30, says=[(-29, STAFF, ANSWER)])
    add(db, 2, -29, updated_at=day(-1))
    add(db, 3, -28, says=[(-27, STAFF, ANSWER)])
    for number in range(10, 35):
        add(db, number, -20, updated_at=day(-1))
    add(db, 35, -19)  # never updated, so nobody has commented
    report = report_of(db)
    assert report.overdue == refs(2, 35)
    assert report.trust.thread_missing == report.reply_times.thread_missing == refs(*range(10, 35))


def test_a_synced_repository_without_comments_is_unanswered(db):
    add(db, 1, -9, updated_at=day(1))
    assert report_of(db).overdue == ()
    note_attempt(db, REPO)
    assert report_of(db).overdue == refs(1)


def test_reply_time_skips_acknowledgements_and_shows_the_unanswered(db):
    for number in (1, 2, 3):
        add(db, number, 0, says=[(0.1, STAFF, TICKET), (number, STAFF, ANSWER)])
    add(db, 4, -3)
    add(db, 5, -60, says=[(1, STAFF, ANSWER)])
    times = report_of(db).reply_times
    assert (times.median, times.p90) == (Percentile(48, reached=True), Percentile(240, reached=False))
    assert (times.answered, times.unanswered) == (refs(1, 2, 3), refs(4))


def test_percentiles_are_the_plain_ones_when_everybody_was_answered():
    waits = [(hours, True) for hours in range(1, 11)]
    assert (percentile(waits, 0.5).hours, percentile(waits, 0.9).hours, percentile([], 0.5)) == (5, 9, None)
    assert percentile([*waits, *[(0.5, False)] * 20], 0.5).hours == 5
    assert percentile([*waits, *[(99, False)] * 20], 0.5) == Percentile(99, reached=False)


def test_the_maintainer_whose_token_promoted_a_post_can_answer_it(db):
    add(db, 1, -30, author=STAFF, body="<!-- rocm-triage:post 77 -->\nReported on X.", says=[(-29, STAFF, ANSWER)])
    report = report_of(db, -3)
    assert report.reply_times.answered == refs(1) and not report.waiting
