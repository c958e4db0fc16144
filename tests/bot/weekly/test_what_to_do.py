"""The backlog, decisions that are carried over, owners, CI and the bot's own answers."""

import json

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.bot.weekly.read.rows import read_rows, rewind
from rocm_triage.bot.weekly.render.exports import to_json
from rocm_triage.bot.weekly.render.pages import to_html, to_markdown
from rocm_triage.bot.weekly.render.summary import decisions, judge_promise
from rocm_triage.data.store.actions import LoggedAction, log_action
from rocm_triage.data.store.objections import save_objections
from rocm_triage.data.types.objections import Objection
from support.weekly import (
    ADVICE,
    ANSWER,
    BOT,
    HANG,
    STAFF,
    TICKET,
    WEEK,
    add,
    ci_failure,
    day,
    form,
    ref,
    refs,
    report_of,
)

WORKED = "Thanks, that fixed it."


def test_the_headline_gives_the_backlogs_change(db):
    for number, opened in enumerate((-40, -10, -9, 1, 2), 1):
        add(db, number, opened, 9 if number < 4 else None)
    assert judge_promise(report_of(db)).sentence.endswith("The backlog grew from 3 to 5; four weeks ago it was 1.")
    assert "The backlog fell from 5 to 2;" in judge_promise(report_of(db, 1)).sentence
    assert judge_promise(report_of(db, -4)).sentence.endswith("The backlog stayed at 1.")


def test_a_decision_is_open_since_the_first_report_of_an_unbroken_run(db):
    for number in (1, 2, 3):
        add(db, number, -40, says=[(-25, STAFF, ANSWER), (-16, None, "I set the backend, and the crash remains.")])

    def backlog(weeks_later):
        return [each.carried for each in decisions(report_of(db, weeks_later)) if "overdue" in each.question]

    assert [backlog(weeks) for weeks in range(-5, 1)] == [
        [None],
        [],
        [],
        [None],
        ["open since W43"],
        ["open since W43"],
    ]
    assert backlog(9) == ["open since 2025-W47 or earlier"]
    report = report_of(db)
    assert all("open since W43" in render(report) for render in (to_html, to_markdown))
    assert "2025-W43" in [each["open_since"] for each in json.loads(to_json(report))["decisions"]]


@pytest.mark.parametrize(("others", "is_close"), [("abcd", True), ("ab", False)])
def test_a_first_priority_says_when_the_next_cause_is_close(db, others, is_close):
    add(db, 1, says=[(1, name, "Me too.") for name in "vwxyz"])
    add(db, 2, title="Training hangs", body=form(HANG), says=[(1, name, "Me too.") for name in others])
    assert ("The next cause is close, with 5." in decisions(report_of(db))[0].reason) == is_close


def test_rewinding_gives_the_rows_that_reading_would(db):
    add(db, 1, -30, says=[(-29, STAFF, ANSWER), (-12, STAFF, TICKET)])
    add(db, 2, -30, 2, says=[(1, STAFF, ANSWER)])
    add(db, 3, -30, events=[(-20, "closed"), (3, "reopened")])
    archive = Archive(db, Config())
    later, then = (read_rows(archive, refs(1, 2, 3), moment) for moment in (WEEK.end, WEEK.start))
    assert later[0].wait and not then[0].wait
    assert rewind(archive, later, refs(1, 2, 3), WEEK.start) == then


def test_each_owner_has_a_row_and_nobody_comes_first(db):
    add(db, 1, -20)
    add(db, 2, -20, assignees=("ada", "grace"))
    add(db, 3, 5, assignees=("ada",))
    add(db, 4, -3, 2, says=[(1, STAFF, ANSWER)], outcome="fixed")
    assert [(e.owner, e.open, e.waiting, e.overdue, e.resolved) for e in report_of(db).owners] == [
        (None, refs(1), refs(1), refs(1), ()),
        ("ada", refs(2, 3), refs(2, 3), refs(2), ()),
        ("grace", refs(2), refs(2), refs(2), ()),
        ("maintainer", (), (), (), refs(4)),
    ]


def test_ci_failures_have_their_own_section_and_are_no_complaints(db):
    ci_failure(db, 1, -5, 2)
    ci_failure(db, 2, 1, assignees=("ada",))
    ci_failure(db, 3, 3)
    ci_failure(db, 4, 9)
    add(db, 5, 1)
    report = report_of(db)
    ci = report.ci
    assert (ci.flow.opened, ci.flow.closed, ci.unowned, ci.repeats) == (refs(2, 3), refs(1), refs(3), refs(2, 3))
    assert [(each.issues, each.open) for each in ci.recurring] == [(refs(1, 2, 3), refs(2, 3))]
    assert (report.complaints.arrived, report.causes, report.owners[0].open) == (refs(5), (), refs(5))
    assert all("CI failures" in render(report) for render in (to_html, to_markdown))


@pytest.mark.parametrize(
    ("replies", "result"),
    [
        ([(2, None, WORKED)], "helped"),
        ([], "unknown"),
        ([(2, "neighbour", WORKED)], "unknown"),
        ([(2, STAFF, ANSWER), (3, None, WORKED)], "unknown"),
        ([(2, None, WORKED), (3, None, "I spoke too soon.")], "unknown"),
        ([(9, None, WORKED)], "unknown"),
    ],
)
def test_only_the_reporters_word_on_the_advice_itself_counts_for_the_bot(db, replies, result):
    add(db, 1, 0, 4, says=[(1, BOT, ADVICE), *replies], outcome="fixed")
    assert {name for name, found in vars(report_of(db).answers).items() if found} == {"given", result}


def test_an_objection_counts_against_it_from_its_week_on(db):
    add(db, 1, says=[(1, BOT, ADVICE), (2, None, WORKED)])
    save_objections(db, ref(1), [Objection(ref(1), "maintainer", "maintainer", day(8))])
    assert [(each.helped, each.disputed) for each in (report_of(db).answers, report_of(db, 1).answers)] == [
        (refs(1), ()),
        ((), refs(1)),
    ]


def test_a_draft_a_copy_and_a_comment_without_advice_are_no_answers(db):
    add(db, 1, says=[(1, "stranger", ADVICE), (2, None, WORKED)])
    add(db, 2, says=[(1, BOT, ADVICE.partition("\n\n<!-- shows")[0]), (2, None, WORKED)])
    log_action(db, LoggedAction(ref(2), "edit-comment", ADVICE, "", True, day(1)))
    assert report_of(db).answers.given == ()
