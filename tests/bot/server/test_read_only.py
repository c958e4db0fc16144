"""Trackers that are only read."""

from datetime import timedelta

import pytest

from rocm_triage.bot.config import load_config
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.server import chores
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.weeks import week_of
from rocm_triage.bot.x.reply_text import repository_for_posts
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.issues import load_issue, stored_refs
from rocm_triage.data.store.pending import all_pending
from rocm_triage.data.times import now
from support.answered import CURE, FIRST, SECOND, THANKS
from support.bot_setup import LABELS, REPO, crash_issue, make_bot
from support.serving import Service

THEIRS = "ROCm/TheRock"
ENTRY = f'[[repositories]]\nname = "{THEIRS}"\nread_only = true\n'


@pytest.fixture
def service(hub, db, runner):
    hub.add_repo(REPO, labels=LABELS)
    hub.add_repo(THEIRS, labels=LABELS)
    return Service(make_bot(hub, db, runner, repositories=[{"name": THEIRS, "read_only": True}, {"name": REPO}]))


def old_issues(hub, count):
    return [hub.open_issue(THEIRS, "Old", at=now() - timedelta(days=400 - n)) for n in range(count)]


def test_its_threads_are_stored_and_kept_fresh(hub, db, service):
    [ref] = old_issues(hub, 1)
    hub.comment(ref, "Set the variable.", by="maintainer", at=now() - timedelta(days=399))
    assert service.step() == []
    first = hub.comment(ref, "That helped.")
    hub.close_issue(ref)
    service.step(minutes=10)
    stored = load_issue(db, ref)
    assert stored.state == "closed" and [each.body for each in stored.comments] == ["Set the variable.", "That helped."]
    hub.delete_comment(first)
    service.step(minutes=10)
    assert len(load_issue(db, ref).comments) == 1


def test_an_answer_given_there_is_offered_here(hub, service):
    solved = hub.open_issue(THEIRS, *FIRST, at=now() - timedelta(days=10))
    hub.comment(solved, CURE, by="maintainer", at=now() - timedelta(days=9))
    hub.comment(solved, THANKS, at=now() - timedelta(days=8))
    ref = hub.open_issue(REPO, *SECOND, by="next")
    service.step()
    [comment] = hub.comments(ref)
    assert "ROCFFT_PLAN_CACHE=0" in comment.body and "redirect.github.com/ROCm/TheRock/issues/1" in comment.body
    assert all(request.path.startswith(f"/repos/{REPO}/") for request in hub.writes)


def test_nothing_is_queued_obeyed_or_written_there(hub, db, service, runner):
    ref = hub.open_issue(THEIRS, *crash_issue())
    hub.comment(ref, "/triage\n/repro", by="maintainer")
    hub.label(ref, "repro")
    assert service.receive(*hub.webhooks) == [] and service.poll() == [] and not all_pending(db)
    assert reconcile(service.worker.bot, ref, asked=True).silence == f"{THEIRS} is only read"
    assert not hub.writes and not runner.jobs
    assert repository_for_posts(service.worker.configured) == REPO


def test_it_is_in_no_report_even_after_a_rename(hub, db, service):
    ours = hub.open_issue(REPO, *crash_issue())
    hub.open_issue(THEIRS, *crash_issue())
    hub.rename(THEIRS, "ROCm/pebble")
    service.step()
    report = build_report(db, week_of(now()), service.worker.configured)
    assert "ROCm/pebble#1" in stored_refs(db)
    assert list(report.rows) == [ours] and [source.name for source in report.trust.sources] == [REPO]


def test_a_large_one_is_read_in_turns_between_which_the_queue_moves(hub, db, service, monkeypatch):
    monkeypatch.setattr(chores, "READ_PAGES", 2)
    hub.page_size = 3
    old_issues(hub, 10)
    ours = hub.open_issue(REPO, *crash_issue())
    service.step()
    assert 0 < len(stored_refs(db, THEIRS)) < 10 and hub.comments(ours)
    for _ in range(3):
        service.step()
    assert len(stored_refs(db, THEIRS)) == 10


def test_half_of_the_rate_limit_is_left_to_the_handled_repositories(hub, db, service, monkeypatch):
    hub.page_size, left, answer = 3, [2400], hub.answer

    def counted(request):
        reply = answer(request)
        reply.headers.update({"X-RateLimit-Limit": 5000, "X-RateLimit-Remaining": left[0]})
        return reply

    monkeypatch.setattr(hub, "answer", counted)
    old_issues(hub, 10)
    service.step()
    service.step()
    assert len(stored_refs(db, THEIRS)) == 3
    left[0] = 5000
    service.step(minutes=10)
    assert len(stored_refs(db, THEIRS)) == 10


def test_waiting_leaves_it_out(hub, cli, tmp_path):
    ours, theirs = (hub.open_issue(repo, *crash_issue()) for repo in (REPO, THEIRS))
    (tmp_path / "rocm-triage.toml").write_text(f'{ENTRY}[[repositories]]\nname = "{REPO}"')
    assert f"{THEIRS}: 1 issues" in cli("sync")[1]
    out = cli("waiting", "--json")[1]
    assert ours in out and theirs not in out
    assert "read_only" in cli("waiting", "--repo", THEIRS)[2]


@pytest.mark.parametrize(
    "more",
    [f'[weekly]\nrepository = "{THEIRS}"', f'[x]\nrepository = "{THEIRS}"', '[[repositories]]\nname = "rocm/therock"'],
)
def test_a_configuration_that_would_write_there_is_refused(tmp_path, more):
    (tmp_path / "own.toml").write_text(ENTRY + more)
    with pytest.raises(InputError, match="ROCm/TheRock is read_only, but"):
        load_config(tmp_path / "own.toml")
