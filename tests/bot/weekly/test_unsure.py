"""What was not judged, or not measured, is never shown as a result."""

import csv
import io
import json
import re

import pytest

from rocm_triage.bot.weekly.render.exports import to_csv, to_json
from rocm_triage.bot.weekly.render.pages import to_html, to_markdown
from rocm_triage.bot.weekly.render.summary import decisions, judge_promise
from support.weekly import ANSWER, STAFF, add, day, ref, refs, report_of

FIXED = [(1, STAFF, "The fix has been merged and is in the latest release.")]
VAGUE = [(1, STAFF, "A fix is being discussed. Closing.")]


def text_of(page):
    return " ".join(re.sub(r"<[^>]+>|\]\(#[^)]+\)|[\[*]", "", page).split())


@pytest.fixture
def week(db):
    add(db, 1, 0, 2, says=FIXED)
    add(db, 2, 0, 2, says=VAGUE)
    return report_of(db, campaigns=[{"name": "Survey", "issues": [*refs(1, 2, 99)]}])


def test_an_unsure_closing_neither_keeps_nor_breaks_the_promise(week):
    assert (week.complaints.resolved, week.complaints.standing("unsure")) == (refs(1), refs(2))
    assert judge_promise(week).answer == "unknown"


@pytest.mark.parametrize("render", [to_html, to_markdown])
def test_the_pages_show_it_in_the_headline_and_in_a_campaign(week, render):
    text = text_of(render(week))
    assert "at least 1 was resolved, 1 closing is unsure" in text
    assert "1 of 2 resolved, 1 by a fix. 1 unsure, 0 merely closed, 0 open; 1 more not measured" in text


def test_the_exports_keep_the_guess_apart(week):
    document = json.loads(to_json(week))
    counts = [document["complaints"][key] for key in ("resolved", "fixed", "closed_unsure", "closed_unresolved")]
    assert counts == [1, 1, 1, 0]
    unsure, row = document["outcomes"][1], list(csv.DictReader(io.StringIO(to_csv(week))))[1]
    assert (unsure["outcome"], unsure["resolved"], unsure["standing"]) == ("unknown", None, "unsure")
    assert (row["outcome"], row["resolved"], row["standing"]) == ("unknown", "", "unsure")
    assert row["likely_outcome"] == unsure["likely_outcome"] == "fixed"


def test_the_outcome_command_does_not_state_the_guess(week, cli):
    said = cli("outcome", ref(2), "--db", "store.db")[1]
    assert "closed, unsure" in said and "fixed" not in said


def test_a_duplicate_is_as_unsure_as_its_parent(db):
    add(db, 1, 0, 2, says=VAGUE)
    add(db, 2, 0, 2, says=[(2, STAFF, "Duplicate of #1")])
    assert report_of(db).complaints.standing("unsure") == refs(1, 2)


def test_no_rule_is_asked_for_while_more_may_have_been_resolved(db):
    for number in range(3):
        add(db, number, 0, 2, outcome="silent")
        add(db, 10 + number, 0, 2, says=VAGUE)
    assert decisions(report_of(db)) == []


def test_the_tiles_count_only_what_was_measured(db):
    add(db, 1, -30, says=[(-29, STAFF, ANSWER)])
    add(db, 2, -29)
    add(db, 3, -28, author=STAFF, says=[(-27, STAFF, ANSWER)])
    for number in range(10, 35):
        add(db, number, -20, 2 if number < 15 else None, updated_at=day(2))
    report = report_of(db)
    text = text_of(to_html(report))
    assert "Waiting over 7 days1 of 2 open 20 more not measured" in text
    assert "Resolved0 0 by a fix · 5 not measured" in text
    assert "turn on 1 of the 2 open complaints that were measured" in text_of(to_markdown(report))
