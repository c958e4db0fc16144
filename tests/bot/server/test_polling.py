from datetime import timedelta

from rocm_triage.bot.github import sync
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.store.cursors import source_days
from rocm_triage.data.store.issues import load_issue, stored_refs
from rocm_triage.data.store.pending import all_pending
from rocm_triage.data.times import now
from support.bot_setup import LABELS, REPO, crash_issue, make_bot
from support.fake_github import APP_BOT
from support.serving import Service


def queued(db):
    return [work.ref for work in all_pending(db)]


def settle(service):
    """The bot's own writes come back in the next poll."""
    for _ in range(3):
        assert service.step() == []
    assert not queued(service.db)


def test_a_first_poll_queues_only_young_issues(hub, db, service):
    hub.page_size = 5
    for _ in range(12):
        old = hub.open_issue(REPO, "Old", at=now() - timedelta(days=400))
        hub.label(old, "bug", at=now() - timedelta(hours=1))
    hub.open_issue(REPO, "Untouched", at=now() - timedelta(days=400))
    young = hub.open_issue(REPO, "Young", at=now() - timedelta(hours=5))
    hub.comment(hub.open_issue(REPO, "A patch", pull_request=True), "a review")
    service.poll()
    assert queued(db) == [young] and len(stored_refs(db)) == 13
    hub.comment(old, "/triage", by="maintainer")
    service.poll()
    assert set(queued(db)) == {young, old}


def test_an_idle_poll_is_two_conditional_requests_even_after_a_burst(hub, db, service):
    hub.page_size = 2
    service.poll()
    for n in range(5):
        hub.open_issue(REPO, f"Question {n}")
    settle(service)
    hub.advance(minutes=5)
    settle(service)
    hub.requests.clear()
    service.step()
    assert [request.status for request in hub.requests] == [304, 304]
    assert source_days(db, now().date(), now().date())[0].reached == 8


def test_polling_alone_takes_a_report_from_opening_to_a_result(hub, db, service, runner):
    ref = hub.open_issue(REPO, *crash_issue())
    settle(service)
    [comment] = hub.comments(ref, by=APP_BOT)
    hub.tick(comment.id, "reference suite")
    settle(service)
    running = comment.body
    runner.finish()
    settle(service)
    assert len(runner.jobs) == 1 and comment.body != running and "<!-- runs " in comment.body
    assert hub.comments(ref) == [comment]


def test_edits_closes_reopenings_and_locks_reach_the_store(hub, db, service):
    ref = hub.open_issue(REPO, "A question")
    for change, holds in [
        (lambda: hub.edit_issue(ref, body="More"), lambda issue: issue.body == "More"),
        (lambda: hub.comment(ref, "Me too", by="other"), lambda issue: issue.comments[-1].body == "Me too"),
        (lambda: hub.close_issue(ref), lambda issue: issue.state == issue.events[-1].kind == "closed"),
        (lambda: hub.reopen_issue(ref), lambda issue: issue.events[-1].kind == "reopened"),
        (lambda: hub.lock_issue(ref), lambda issue: issue.locked),
    ]:
        settle(service)
        change()
        service.step()
        assert holds(load_issue(db, ref))


def test_a_sync_does_not_hide_a_change_from_the_poll(hub, db, service):
    service.poll()
    ref = hub.open_issue(REPO, "New")
    sync_repository(db, hub.client(), service.worker.configured.repositories[0])
    service.poll()
    assert queued(db) == [ref]


def test_a_rename_is_followed_without_a_webhook(hub, db, service):
    first = hub.open_issue(REPO, *crash_issue())
    settle(service)
    hub.rename(REPO, "acme/legacy")
    second = hub.open_issue("acme/legacy", *crash_issue())
    settle(service)
    assert stored_refs(db) == ["acme/legacy#1", second]
    assert [len(hub.comments(ref)) for ref in (first, second)] == [1, 1]


def test_deletions_and_transfers_are_found_without_a_webhook(hub, db, service, monkeypatch):
    deleted, moved = (hub.open_issue(REPO, *crash_issue()) for _ in range(2))
    settle(service)
    hub.delete_issue(deleted)
    new_ref = hub.transfer(moved, "acme/elsewhere")
    monkeypatch.setattr(sync, "SWEEP_EVERY", timedelta())
    settle(service)
    assert stored_refs(db) == [new_ref]
    hub.close_issue(new_ref)
    sync_repository(db, hub.client(), service.worker.configured.repositories[0])
    assert load_issue(db, new_ref).state == "closed"


def test_a_filter_lets_through_matches_and_commands(hub, db):
    hub.add_repo(REPO)
    service = Service(make_bot(hub, db, repository={"only_words": ["ROCm"]}))
    service.poll()
    match, other, called = (hub.open_issue(REPO, title) for title in ("Slow on ROCm", "Slow on CUDA", "Slow"))
    hub.comment(other, "Same here")
    hub.comment(called, "/triage", by="maintainer")
    assert set(service.receive(*hub.webhooks)) == {match, called}
    service.poll()
    assert set(queued(db)) == {match, called}


def test_going_live_does_what_draft_mode_only_logged(hub, db, runner):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue())
    settle(Service(make_bot(hub, db, runner, mode="draft")))
    assert not hub.writes
    settle(Service(make_bot(hub, db, runner)))
    assert len(hub.comments(ref)) == 1


def test_one_repository_that_fails_does_not_stop_the_others(hub, db):
    ref = hub.open_issue(REPO, "A question")
    service = Service(make_bot(hub, db, repositories=[{"name": "acme/missing"}, {"name": REPO}]))
    assert service.step() == ["poll acme/missing"]
    assert stored_refs(db) == [ref]
    assert [day.failed for day in source_days(db, now().date(), now().date())] == [1, 0]
