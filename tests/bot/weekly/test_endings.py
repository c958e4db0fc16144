import pytest

from rocm_triage.bot.weekly.measure.decisions import MAX_DECISIONS
from rocm_triage.bot.weekly.read import archive
from rocm_triage.bot.weekly.render.summary import decisions, judge_promise
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.runs import add_run
from rocm_triage.data.types.runs import Run, RunRequest
from support.weekly import ANSWER, STAFF, add, busy_week, correct, day, ref, refs, report_of

REPLIED = [(1, STAFF, ANSWER)]


def test_fixed_is_apart_from_resolved_and_both_from_merely_closed(db):
    for number, outcome in enumerate(("fixed", "workaround", "answered", "silent", "declined"), 1):
        add(db, number, 0, 2, says=REPLIED, outcome=outcome)
    week = report_of(db).complaints
    assert (week.standing("fixed"), week.resolved, week.standing("closed")) == (refs(1), refs(1, 2, 3), refs(4, 5))


def test_a_past_week_does_not_see_what_was_written_later(db):
    later = [(9, STAFF, "This is fixed in ROCm 7.1.1."), (9.5, None, "I can confirm that it works now, thanks!")]
    add(db, 1, 0, 2, says=later)
    assert report_of(db).endings[ref(1)].label == "unknown"
    assert report_of(db, 1).endings[ref(1)].standing == "fixed"


def test_a_duplicate_is_unresolved_until_its_parent_is(db):
    add(db, 1, -5, 9, outcome="fixed")
    add(db, 2, 0, 2, says=[(2, STAFF, "Duplicate of #1")])
    add(db, 3, 0, 2, outcome=f"duplicate {ref(2)}")
    assert report_of(db).complaints.resolved == ()
    assert [report_of(db, 1).endings[each].standing for each in refs(2, 3)] == ["resolved", "resolved"]


def test_duplicates_of_each_other_or_of_an_absent_issue_stay_unresolved(db):
    for number, parent in ((1, 2), (2, 1), (3, 99)):
        add(db, number, 0, 2, outcome=f"duplicate {ref(parent)}")
    assert report_of(db).complaints.standing("closed") == refs(1, 2, 3)


def test_a_correction_mends_its_own_closing_and_no_other(db):
    add(db, 1, 0, 2, says=REPLIED)
    add(db, 2, 0, 16, says=REPLIED, events=[(2, "closed"), (9, "reopened"), (16, "closed")])
    correct(db, 1, "declined", 30)
    correct(db, 2, "declined", 17)
    assert [each.source for each in report_of(db).complaints.endings.values()] == ["maintainer", "thread"]
    assert report_of(db, 2).endings[ref(2)].label == "declined"


def test_a_run_verifies_a_fix_from_the_day_that_it_passed(db, monkeypatch):
    monkeypatch.setattr(archive, "verified_fixes", lambda _: {ref(1): ("ROCm 7.2.0", day(10))})
    add(db, 1, 0, 2, outcome="silent")
    assert not report_of(db).endings[ref(1)].resolved
    assert report_of(db, 1).endings[ref(1)] == archive.Ending(
        "verified-fixed", True, source="run", release="ROCm 7.2.0"
    )


def test_a_campaign_counts_its_members_as_they_stood_each_week(db):
    add(db, 1, -20, -10, labels=("Survey",), outcome="fixed")
    add(db, 2, -20, 2, labels=("survey",), events=[(1, "labeled", "survey")], outcome="silent")
    add(db, 3, -400, -390, outcome="answered")
    add(db, 4, -20, events=[(-19, "labeled", "survey"), (-3, "unlabeled", "survey")])
    listed = ["https://github.com/ACME/ROCm/issues/3", ref(99)]
    (campaign,) = report_of(db, campaigns=[{"name": "Survey", "label": "survey", "issues": listed}]).campaigns
    assert [(len(each.resolved), len(each.measured)) for each in campaign.weeks[-4:]] == [
        (1, 3),
        (2, 3),
        (2, 2),
        (2, 3),
    ]
    assert (campaign.weeks[-1].fixed, campaign.weeks[-1].closed, campaign.not_in_store) == (refs(1), refs(2), refs(99))


@pytest.mark.parametrize(
    ("outcome", "someone_is_overdue", "answer"),
    [("fixed", False, "yes"), ("fixed", True, "partly"), ("silent", False, "no"), ("silent", True, "no")],
)
def test_the_promise_needs_both_pace_and_no_long_wait(db, outcome, someone_is_overdue, answer):
    add(db, 1, 0, 2, says=REPLIED, outcome=outcome)
    if someone_is_overdue:
        add(db, 2, -1)
    assert judge_promise(report_of(db)).answer == answer


def test_without_comments_the_promise_is_not_judged(db):
    add(db, 1, 0, 2)
    report = report_of(db)
    assert report.complaints.standing("unread") == refs(1)
    assert judge_promise(report).answer == "unknown"
    assert "none is known to be resolved" in judge_promise(report).sentence


def test_decisions_are_few_and_each_has_its_issues(db):
    assert decisions(report_of(db)) == []
    for number in range(40, 45):
        add(db, number, 0, 2, outcome="silent")
    asked = decisions(busy_week(db))
    assert len(asked) == MAX_DECISIONS
    assert "Training hangs" in asked[0].question and asked[0].reason.startswith("12 people")
    assert asked[1].issues == refs(*range(1, 9))


def test_the_weeks_corrections_are_counted(db):
    add(db, 1, 0, 2, outcome="fixed")
    save_correction(db, Correction(ref(1), "area", "runtime", "driver", "maintainer", day(3)))
    save_correction(db, Correction(ref(1), "kind", "bug", "question", "maintainer", day(8)))
    save_correction(db, Correction(ref(1), "internal", "true", "false", "maintainer", day(3)))
    trust = report_of(db).trust
    assert (trust.outcomes_corrected, trust.labels_corrected) == (refs(1), refs(1))


def test_a_run_without_a_gpu_is_never_counted_as_one_on_hardware(db):
    for number, (outcome, at) in enumerate(
        [("reproduced", 1), ("no-gpu-checks", 1), ("no-hardware", 1), ("stack-ok", 7)]
    ):
        add(db, number)
        add_run(db, Run(f"run-{number}", ref(number), RunRequest("", ""), day(0), "finished", outcome, "", day(at)))
    trust = report_of(db).trust
    assert (trust.runs_on_gpu, trust.runs_without_gpu, trust.runs_skipped) == (refs(0), refs(1), refs(2))
