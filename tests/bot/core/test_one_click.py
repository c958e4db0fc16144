"""From a tick, a command or a label to a run, and from the run to the comment."""

import hashlib

import pytest

from rocm_triage.bot.comment.markers import read_boxes
from rocm_triage.bot.core.clicks import note_click
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.data.store import open_store
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.types.runs import RunRequest
from support.bot_setup import LABELS, REPO, SNIPPET, HeldRunner, crash_issue, make_bot
from support.fake_github import APP_BOT


@pytest.fixture
def runner():
    return HeldRunner()


@pytest.fixture
def bot(hub, db, runner):
    return make_bot(hub, db, runner)


@pytest.fixture
def ref(hub, bot):
    hub.add_repo(REPO, labels=LABELS)
    ref = hub.open_issue(REPO, *crash_issue())
    reconcile(bot, ref)
    return ref


def comment_of(hub, ref):
    [comment] = hub.comments(ref, by=APP_BOT)
    return comment


def finish(bot, runner, ref):
    reconcile(bot, ref)
    runner.finish()
    reconcile(bot, ref)


def test_a_tick_runs_once_and_the_result_is_edited_in(hub, db, bot, runner, ref):
    payload = hub.tick(comment_of(hub, ref).id, "reference suite")
    for _ in range(2):
        note_click(db, payload)
        reconcile(bot, ref)
    running = comment_of(hub, ref).body
    [job] = runner.jobs.values()
    assert (job.gfx, job.language) == ("gfx90a", None)
    assert not any(box.ticked for box in read_boxes(running))
    finish(bot, runner, ref)
    assert [run.outcome for run in load_runs(db, ref)] == ["stack-ok"]
    assert comment_of(hub, ref).body != running
    assert reconcile(bot, ref).writes == []
    hub.tick(comment_of(hub, ref).id, "reference suite")  # no event this time: polling finds it
    reconcile(bot, ref)
    assert len(runner.jobs) == 2


def test_a_tick_survives_the_bots_own_edit(hub, db, bot, runner, ref):
    comment = comment_of(hub, ref)
    unticked = comment.body
    note_click(db, hub.tick(comment.id))
    hub.edit_comment(comment.id, unticked, by=APP_BOT)
    reconcile(bot, ref)
    assert len(runner.jobs) == 1


def test_the_second_box_approves_exactly_the_code_shown(hub, db, bot, runner, ref):
    note_click(db, hub.tick(comment_of(hub, ref).id, "I have read it"))
    reconcile(bot, ref)
    [job] = runner.jobs.values()
    assert job.code.strip() == SNIPPET
    assert f"approve={hashlib.sha256(job.code.encode()).hexdigest()}" in comment_of(hub, ref).body


def test_an_edit_voids_the_approval(hub, db, bot, runner, ref):
    note_click(db, hub.tick(comment_of(hub, ref).id, "I have read it"))
    hub.edit_issue(ref, body=crash_issue(snippet=SNIPPET + "\nprint('more')")[1])
    reconcile(bot, ref)
    assert runner.jobs == {}
    assert "approve it again" in comment_of(hub, ref).body


def test_nobody_without_the_role_starts_a_run(hub, db, bot, runner, ref):
    note_click(db, hub.tick(comment_of(hub, ref).id, by="triager"))
    hub.comment(ref, "/repro")
    hub.comment(ref, "/repro", by="triager")
    hub.label(ref, "repro", by="triager")
    harmless = hub.comment(ref, "Looking.", by="maintainer")
    hub.advance(minutes=1)
    hub.edit_comment(getattr(harmless, "id", harmless), "/repro", by="triager")
    reconcile(bot, ref)
    assert (runner.jobs, load_runs(db, ref)) == ({}, [])


def test_a_label_and_a_command_with_options(hub, bot, runner, ref):
    hub.label(ref, "repro")
    hub.comment(ref, "/repro gpu=gfx942 rocm=7.0.2", by="maintainer")
    reconcile(bot, ref)
    assert {(job.gfx, "7.0.2" in job.image) for job in runner.jobs.values()} == {
        ("gfx90a", False),
        ("gfx942", True),
    }


def test_cancel_stops_the_job_and_spares_a_later_one(hub, db, bot, runner, ref):
    hub.comment(ref, "/repro", by="maintainer")
    reconcile(bot, ref)
    hub.comment(ref, "/repro cancel", by="maintainer")
    reconcile(bot, ref)
    assert runner.removed == set(runner.jobs)
    hub.advance(minutes=1)
    hub.comment(ref, "/repro", by="maintainer")
    finish(bot, runner, ref)
    assert [run.state for run in load_runs(db, ref)] == ["cancelled", "finished"]


def test_one_comment_can_cancel_and_start_again(hub, db, bot, runner, ref):
    hub.comment(ref, "/repro", by="maintainer")
    reconcile(bot, ref)
    hub.comment(ref, "/repro cancel\n/repro gpu=gfx942", by="maintainer")
    finish(bot, runner, ref)
    assert [run.state for run in load_runs(db, ref)] == ["cancelled", "finished"]


def test_no_automatic_run_follows_a_cancel(hub, db, runner, ref):
    hub.comment(ref, "/repro cancel", by="maintainer")
    reconcile(make_bot(hub, db, runner, repro={"automatic_per_day": 2}), ref)
    assert runner.jobs == {}


def test_the_operators_run_is_logged_and_keeps_to_draft_mode(hub, db, bot, runner, ref):
    request = RunRequest("operator", "the operator")
    reconcile(make_bot(hub, db, runner, mode="draft"), ref, asked=True, run=request)
    assert runner.jobs == {}
    assert reconcile(bot, ref, asked=True, run=request).writes[0].kind == "start-run"
    finish(bot, runner, ref)
    assert reconcile(bot, ref, asked=True, run=request).writes == []
    assert len(runner.jobs) == 1


def test_a_mistyped_command_is_explained_until_the_next_one(hub, bot, ref):
    hub.comment(ref, "/repro gup=gfx942", by="maintainer")
    reconcile(bot, ref)
    assert "`gup=gfx942` was not understood" in comment_of(hub, ref).body
    hub.comment(ref, "/repro gpu=gfx942", by="maintainer")
    reconcile(bot, ref)
    assert "not understood" not in comment_of(hub, ref).body


def test_a_lost_store_keeps_the_result_and_runs_nothing_again(hub, bot, runner, ref):
    hub.comment(ref, "/repro", by="maintainer")
    finish(bot, runner, ref)
    other = HeldRunner()
    assert reconcile(make_bot(hub, open_store(None), other), ref).writes == []
    assert other.jobs == {}


def test_a_second_request_with_no_store_does_not_repeat_the_first(hub, bot, runner, ref):
    hub.comment(ref, "/repro", by="maintainer")
    finish(bot, runner, ref)
    hub.comment(ref, "/repro gpu=gfx942", by="maintainer")
    other = HeldRunner()
    finish(make_bot(hub, open_store(None), other), other, ref)
    assert [job.gfx for job in other.jobs.values()] == ["gfx942"]


def test_a_refusal_with_no_store_keeps_the_result(hub, bot, runner, ref):
    hub.comment(ref, "/repro", by="maintainer")
    finish(bot, runner, ref)
    hub.comment(ref, "/repro gpu=toaster", by="maintainer")
    fresh = make_bot(hub, open_store(None), runner)
    reconcile(fresh, ref)
    assert all(words in comment_of(hub, ref).body for words in ("Not started", "The suite passed"))
    assert reconcile(fresh, ref).writes == []


def test_draft_mode_starts_nothing(hub, db, runner, ref):
    hub.comment(ref, "/repro", by="maintainer")
    result = reconcile(make_bot(hub, db, runner, mode="draft"), ref)
    assert ([action.kind for action in result.writes], runner.jobs) == (["start-run"], {})


def test_automatic_runs_keep_to_their_quota_and_to_the_suite(hub, db, runner):
    hub.add_repo(REPO)
    bot = make_bot(hub, db, runner, repro={"automatic_per_day": 2})
    refs = [hub.open_issue(REPO, *crash_issue()) for _ in range(3)]
    for ref in refs * 2:
        reconcile(bot, ref)
    assert [job.language for job in runner.jobs.values()] == [None, None]


def test_deleting_the_issue_stops_its_job(hub, bot, runner, ref):
    hub.comment(ref, "/repro", by="maintainer")
    reconcile(bot, ref)
    hub.delete_issue(ref)
    reconcile(bot, ref)
    assert runner.removed == set(runner.jobs) != set()
