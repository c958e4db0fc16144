"""However long GitHub or the bot is away, nothing is dropped, and nothing old is taken for new."""

from datetime import timedelta

import pytest

from rocm_triage.data.store import open_store, pending
from rocm_triage.data.times import now
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import RunnerError
from support.bot_setup import LABELS, REPO, crash_issue, make_bot
from support.serving import Service, write_config


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr("urllib3.Retry.sleep", lambda *_: None)


def pass_time(service, travel, rounds, **each):
    for _ in range(rounds):
        travel(**each)
        service.step(seconds=0)


@pytest.mark.parametrize("methods", ["GET|POST", "POST"])
def test_days_of_502s_set_nothing_aside_and_drop_nothing(hub, db, service, travel, methods):
    service.step(seconds=0)
    refs = [hub.open_issue(REPO, *crash_issue()) for _ in range(4)]
    service.receive(*hub.webhooks)
    hub.fail(methods, "/repos/", 502, times=10**6)
    pass_time(service, travel, 10, hours=4)
    refs.append(hub.open_issue(REPO, *crash_issue()))
    pass_time(service, travel, 14, hours=4)
    assert pending.count_pending(db)[1] == 0 and service.worker.state.paused_until and not hub.writes
    hub.faults.clear()
    pass_time(service, travel, 1, minutes=6)
    assert [len(hub.comments(ref)) for ref in refs] == [1] * 5


def test_issues_that_github_cannot_serve_hold_up_no_other(hub, service, travel):
    *bad, good = (hub.open_issue(REPO, *crash_issue()) for _ in range(5))
    hub.fail("GET", "/issues/[1-4]$", 500, times=10**6)
    pass_time(service, travel, 2, seconds=31)
    assert len(hub.comments(good)) == 1
    hub.faults.clear()
    pass_time(service, travel, 1, minutes=6)
    assert [len(hub.comments(ref)) for ref in bad] == [1] * 4


def test_a_repository_that_github_cannot_serve_holds_up_no_other(hub, db):
    hub.add_repo("acme/broken")
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue())
    hub.fail("GET", "/acme/broken", 502, times=10**6)
    Service(make_bot(hub, db, repositories=[{"name": "acme/broken"}, {"name": REPO}])).step()
    assert len(hub.comments(ref)) == 1


def test_what_came_while_the_bot_was_down_is_handled_but_not_what_was_old_already(hub, db, service, runner, travel):
    old, called = (hub.open_issue(REPO, *crash_issue(), at=now() - timedelta(days=30)) for _ in range(2))
    service.step(seconds=0)
    travel(hours=1)
    new = hub.open_issue(REPO, *crash_issue())
    hub.comment(old, "Any news?", by="other")
    hub.comment(called, "/repro", by="maintainer")
    travel(days=9)
    Service(make_bot(hub, db, runner)).step(seconds=0)
    assert [len(hub.comments(ref)) for ref in (new, old, called)] == [1, 1, 2] and len(runner.jobs) == 1


@pytest.mark.parametrize("before", [{"mode": "draft"}, {"repositories": []}])
def test_nothing_is_owed_for_a_time_of_drafts_or_of_not_watching(hub, db, service, travel, before):
    service.step(seconds=0)
    Service(make_bot(hub, db, **before)).step(seconds=0)
    hub.open_issue(REPO, *crash_issue())
    travel(days=9)
    Service(make_bot(hub, db)).step(seconds=0)
    assert not hub.writes


def test_the_daily_cap_drops_no_backlog_of_an_outage_but_lets_other_work_grow_old(hub, db, travel):
    hub.add_repo(REPO, labels=LABELS)
    service = Service(make_bot(hub, db, manners={"daily_comments": 1}))
    service.step(seconds=0)
    backlog = [hub.open_issue(REPO, *crash_issue()) for _ in range(5)]
    travel(days=3)
    pass_time(service, travel, 5, hours=25)
    assert [len(hub.comments(ref)) for ref in backlog] == [1] * 5
    service = Service(make_bot(hub, db, manners={"daily_comments": 0}))
    hub.open_issue(REPO, *crash_issue())
    service.step(seconds=0)
    pass_time(service, travel, 50, hours=1)
    assert not pending.all_pending(db)


@pytest.mark.parametrize("store_is_lost", [False, True])
def test_every_missed_weekly_report_is_posted_once_in_order(hub, db, travel, store_is_lost):
    hub.add_repo(REPO, labels=LABELS)
    issues = hub.add_repo("acme/reports").issues
    first = now() - timedelta(weeks=1)
    Service(make_bot(hub, db, weekly={"repository": "acme/reports"})).step(seconds=0)
    travel(weeks=3)
    service = Service(make_bot(hub, open_store(None) if store_is_lost else db, weekly={"repository": "acme/reports"}))
    hub.fail("POST", "/issues$", 502, after=True, skip=1)
    pass_time(service, travel, 3, minutes=11)
    weeks = [f"{first + timedelta(weeks=n):%G-W%V}" for n in range(4)]
    assert [issue.title[-8:] for issue in issues.values()] == weeks


def test_weeks_of_drafts_are_not_posted_late(hub, db, travel):
    hub.add_repo(REPO, labels=LABELS)
    issues = hub.add_repo("acme/reports").issues
    for mode in ("live", "draft", "live"):
        Service(make_bot(hub, db, mode=mode, weekly={"repository": "acme/reports"})).step(seconds=0)
        travel(weeks=3)
    assert len(issues) == 2


def test_the_operators_run_can_be_tried_again_until_it_has_a_result(hub, runner, cli, tmp_path, monkeypatch):
    def refuse(job):
        raise RunnerError("the engine is not running")

    hub.add_repo(REPO, labels=LABELS)
    write_config(tmp_path, more='[[runners]]\nname = "lab"\nkind = "local"\n')
    monkeypatch.setattr("rocm_triage.bot.cli.reconcile.fleet_for", lambda *_: Fleet({"lab": runner}))
    command = ("reconcile", hub.open_issue(REPO, *crash_issue()), "--repro", "--no-wait")
    with monkeypatch.context() as patch:
        patch.setattr(runner, "submit", refuse)
        assert "start-run" in cli(*command)[1] and not runner.jobs
    assert "start-run" in cli(*command)[1] and len(runner.jobs) == 1
    assert "start-run" not in cli(*command)[1]
    runner.finish()
    for _ in range(3):
        assert "start-run" not in cli(*command)[1]
