from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.weekly.read import archive, rows
from rocm_triage.bot.weekly.read.history import read_history
from rocm_triage.bot.weekly.read.weeks import parse_week, week_of
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.weekly import Outline
from rocm_triage.data.types.issues import Author
from support.weekly import ANSWER, ROBOT, STAFF, WEEK, add, day, ref, refs, report_of


def test_a_week_runs_from_monday_to_monday_in_utc():
    assert (WEEK.start, WEEK.end) == (datetime(2025, 11, 3, tzinfo=UTC), datetime(2025, 11, 10, tzinfo=UTC))
    assert week_of(datetime.fromisoformat("2025-11-10T00:30+02:00")) == WEEK
    assert week_of(datetime(2025, 12, 29, tzinfo=UTC)).name == "2026-W01"
    assert parse_week("2020-w53").name == "2020-W53"


@pytest.mark.parametrize("name", ["", "45", "2025-45", "2025-W5", "2025-W00", "2025-W53", "0001-W01", "9999-W52"])
def test_a_bad_week_name_gets_the_right_form(name):
    with pytest.raises(InputError, match="YYYY-Www"):
        parse_week(name)


def test_the_flow_counts_each_change_in_its_week(db):
    add(db, 1, -9)
    add(db, 2, -9, 0)
    add(db, 3, 0, 7)
    add(db, 4, 7)
    add(db, 5, -9, events=[(-2, "closed"), (3, "reopened")])
    add(db, 6, 1, 4, events=[(2, "closed"), (3, "reopened"), (4, "closed")])
    add(db, 7, -99, -1)
    flow = report_of(db).flow
    assert vars(flow) == {
        "open_at_start": refs(1, 2),
        "opened": refs(3, 6),
        "reopened": refs(5, 6),
        "closed": refs(2, 6, 6),
        "open_at_end": refs(1, 5, 3),
    }
    assert report_of(db, 1).flow.open_at_start == flow.open_at_end


DAYS = st.integers(-10, 17).map(day)


@given(DAYS, st.none() | DAYS, st.none() | DAYS, st.booleans(), st.lists(st.tuples(DAYS, st.booleans()), max_size=5))
def test_any_history_adds_up_however_inconsistent(created, updated, closed, is_closed, events):
    kinds = tuple(("closed" if closing else "reopened", at) for at, closing in sorted(events))
    outline = Outline(ref(1), None, created, updated, closed if is_closed else None, is_closed, False, kinds)
    history = read_history(outline, created)
    arrivals = (created in WEEK) + sum(each.at in WEEK for each in history.reopenings)
    departures = sum(each.at in WEEK for each in history.closings)
    assert history.open_before(WEEK.start) + arrivals - departures == history.open_before(WEEK.end)
    assert history.open_during(WEEK.start, WEEK.end) or not departures


def test_an_unknown_closing_date_counts_at_the_last_update_and_is_declared(db):
    add(db, 1, -9, state="closed", updated_at=day(2))
    add(db, 2, created_at=None)
    report = report_of(db)
    assert report.flow.closed == report.trust.closing_date_unknown == refs(1)
    assert report.trust.opening_date_unknown == refs(2)


def test_chores_and_the_reports_own_issue_are_no_complaints_but_a_promoted_post_is(db):
    add(db, 1)
    add(db, 2, author=ROBOT)
    add(db, 3, author=Author("bot-under-a-token"), body="<!-- rocm-triage weekly 2025-W44 -->\nMy script crashes?")
    add(db, 4, author=ROBOT, body="<!-- rocm-triage:post 77 -->\nReported on X.")
    report = report_of(db)
    assert (report.complaints.flow.opened, report.internal.opened) == (refs(1, 4), refs(2, 3))
    assert len(report.flow.opened) == 4


def test_the_trend_agrees_with_the_reports_of_its_weeks(db):
    add(db, 1, -20, -12, says=[(-13, STAFF, ANSWER)], outcome="fixed")
    add(db, 2, -13, events=[(-5, "closed"), (1, "reopened")])
    trend = report_of(db).trend
    assert [len(week.flow.open_at_end) for week in trend[-4:]] == [1, 1, 0, 1]
    assert (trend[-3], trend[-2]) == (report_of(db, -2).complaints, report_of(db, -1).complaints)


def test_a_second_report_reads_only_the_threads_that_changed(db, monkeypatch):
    read = []

    def note_calls(module, name):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda issue: read.append((name, issue.ref)) or real(issue))

    for number in (1, 2):
        add(db, number, -9, -2, says=[(-8, STAFF, ANSWER), (1, STAFF, "Thanks!")])
    first, earlier = report_of(db), report_of(db, -1)
    note_calls(rows, "read_turns")
    note_calls(archive, "read_ending")
    assert (report_of(db), report_of(db, -1), read) == (first, earlier, [])
    db.execute("UPDATE comments SET body = 'Duplicate of #1' WHERE ref = ? AND body = 'Thanks!'", [ref(2)])
    assert report_of(db).endings[ref(2)].label == "duplicate"
    assert read == [("read_turns", ref(2)), ("read_ending", ref(2))]


def test_an_issue_is_classified_once_and_again_when_it_is_edited(db, monkeypatch):
    read, real = [], Classifier.triage

    def counting(self, reports, **options):
        read.extend(report.ref for report in reports)
        return real(self, reports, **options)

    monkeypatch.setattr(Classifier, "triage", counting)
    add(db, 1)
    add(db, 2)
    add(db, 3, -400, -300)
    assert report_of(db) == report_of(db)
    add(db, 2, body="It also crashes on my MI300X.")
    assert report_of(db).rows[ref(2)].facts.gfx == ("gfx942",)
    assert read == list(refs(1, 2, 2))
