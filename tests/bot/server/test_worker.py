import json
from dataclasses import replace
from datetime import timedelta

import pytest

from rocm_triage.bot.server import chores, worker
from rocm_triage.data.store import pending
from rocm_triage.data.store.issues import stored_refs
from rocm_triage.data.times import now
from support.bot_setup import LABELS, REPO, crash_issue, make_bot
from support.fake_github import APP_BOT
from support.serving import Service


def test_a_report_that_keeps_failing_is_set_aside_and_shown_and_blocks_no_other(hub, db, service, cli, tmp_path):
    bad, good = (hub.open_issue(REPO, *crash_issue()) for _ in range(2))
    hub.fail("POST", "/issues/1/", 422, times=pending.SET_ASIDE_AFTER)
    service.receive(*hub.webhooks)
    service.drain()
    assert len(hub.comments(good)) == 1
    for _ in range(pending.SET_ASIDE_AFTER + 1):
        service.ahead += timedelta(hours=4)
        service.drain()
    status = ("status", "--db", tmp_path / "store.db")
    [aside] = json.loads(cli(*status, "--json")[1])["set_aside"]
    assert (aside["ref"], aside["attempts"]) == (bad, 8) and "422" in aside["last_error"]
    assert "0 pending, 1 set aside" in cli(*status, "--retry")[1]
    service.drain()
    assert len(hub.comments(bad)) == 1 and not pending.all_pending(db)


def test_a_report_that_kills_the_process_is_set_aside_too(db):
    pending.enqueue(db, f"{REPO}#1", "opened")
    claims = 0
    while pending.claim_next(db, now()):
        claims += 1
    [work] = pending.all_pending(db)
    assert claims == pending.SET_ASIDE_AFTER and work.set_aside and "process stopped" in work.last_error


@pytest.mark.parametrize("ending", [pending.finish, lambda db, work: pending.fail(db, work, "no", now())])
def test_an_event_that_arrives_during_a_pass_gets_another(db, ending):
    pending.enqueue(db, f"{REPO}#1", "opened")
    work = pending.claim_next(db, now())
    pending.enqueue(db, f"{REPO.upper()}#1", "edited")
    ending(db, work)
    pending.finish(db, pending.claim_next(db, now() + pending.REST))
    assert not pending.all_pending(db)


def test_a_new_event_does_not_hurry_the_retry_of_a_write_that_may_still_arrive(hub, service):
    ref = hub.open_issue(REPO, *crash_issue())
    hub.fail("POST", "/comments", "drop")
    for _ in range(2):
        service.receive(hub.webhooks[0])
        service.drain()
    assert not hub.comments(ref)
    service.step(seconds=20)
    assert len(hub.comments(ref)) == 1


@pytest.mark.parametrize("limit", ["primary-limit", "secondary-limit"])
def test_a_rate_limit_silences_the_bot_until_its_time_and_counts_against_no_issue(hub, db, service, limit):
    refs = [hub.open_issue(REPO, *crash_issue()) for _ in range(2)]
    hub.retry_after = 1800
    hub.fail("POST", "/comments", limit)
    service.step()
    hub.requests.clear()
    service.step(minutes=25)
    assert not hub.requests and [work.attempts for work in pending.all_pending(db)] == [0, 0]
    service.step(minutes=6)
    assert [len(hub.comments(ref)) for ref in refs] == [1, 1]


def test_the_limit_on_writes_outlasts_a_restart_while_polling_goes_on(hub, db, runner):
    hub.add_repo(REPO, labels=LABELS)
    for _ in range(4):
        hub.open_issue(REPO, *crash_issue())
    for _ in range(2):
        bot = make_bot(hub, db, runner, github=hub.settings(writes_per_hour=3))
        service = Service(replace(bot, github=hub.client(app=True, writes_per_hour=3)))
        service.step()
    late = hub.open_issue(REPO, "Late")
    service.step()
    assert len(hub.writes) == 3 and late in stored_refs(db)


def test_a_comment_put_off_by_the_daily_cap_stays_queued(hub, db, runner):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue())
    Service(make_bot(hub, db, runner, manners={"daily_comments": 0})).step(seconds=0)
    [work] = pending.all_pending(db)
    assert (work.ref, work.attempts) == (ref, 0) and work.due_at > now() and not hub.comments(ref)


def test_a_transfer_between_watched_repositories_keeps_the_one_comment(hub, db, runner):
    for name in (REPO, "acme/rock"):
        hub.add_repo(name, labels=LABELS)
    service = Service(make_bot(hub, db, runner, repositories=[{"name": REPO}, {"name": "acme/rock"}]))
    ref = hub.open_issue(REPO, *crash_issue())
    service.step()
    new_ref = hub.transfer(ref, "acme/rock")
    assert service.receive(hub.webhooks[-1]) == [ref, new_ref]
    service.drain()
    assert stored_refs(db) == [new_ref] and len(hub.comments(new_ref)) == 1


def test_a_result_is_posted_even_if_the_worker_died_just_as_the_run_ended(hub, service, runner, monkeypatch):
    ref = hub.open_issue(REPO, *crash_issue())
    hub.comment(ref, "/repro", by="maintainer")
    for _ in range(3):
        service.step()
    runner.finish()
    advance_runs = chores.advance_runs
    with monkeypatch.context() as patch:
        patch.setattr(chores, "advance_runs", lambda *given, **named: (advance_runs(*given, **named), 1 / 0))
        assert service.step() == ["runs"]
    service.step()
    assert "<!-- runs " in hub.comments(ref, by=APP_BOT)[0].body


def test_an_unforeseen_error_is_kept_without_the_secret_in_it(hub, db, service, monkeypatch):
    def broken(bot, ref, **_):
        raise ValueError(f"bad header: Bearer {hub.token}\n")

    monkeypatch.setattr(worker, "reconcile", broken)
    hub.open_issue(REPO, "A question")
    service.step()
    assert pending.all_pending(db)[0].last_error == "ValueError: bad header: Bearer [secret]"


def test_status_shows_a_drafts_comment_and_can_forget_an_issue(hub, db, runner, cli, tmp_path):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue())
    Service(make_bot(hub, db, runner, mode="draft")).step()
    pending.enqueue(db, ref, "edited")
    code, out, _ = cli("status", ref, "--forget", "--db", tmp_path / "store.db")
    assert code == 0 and "0 pending" in out and "would create-comment (draft)" in out and "| **Automated triage" in out
    assert cli("status", ref, "--forget", "--db", tmp_path / "store.db")[0] == 2


def test_the_weekly_report_is_posted_once_from_a_full_sync_even_if_x_is_broken(hub, db, runner, monkeypatch):
    old = hub.open_issue(REPO, *crash_issue(), at=now() - timedelta(days=90))
    hub.add_repo("acme/reports")
    monkeypatch.setattr(chores, "work", lambda *arguments: 1 / 0)
    service = Service(make_bot(hub, db, runner, weekly={"repository": "acme/reports"}))
    hub.fail("POST", "/issues$", 502, after=True)
    assert [service.step(hours=1) for _ in range(2)] == [["x", "weekly report"], ["x"]]
    assert [write.path for write in hub.writes] == ["/repos/acme/reports/issues"] and old in stored_refs(db)
