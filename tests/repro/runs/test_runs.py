from dataclasses import replace
from datetime import timedelta

import pytest

from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import delete_issue, move_issue
from rocm_triage.data.store.runs import active_refs, count_automatic, load_run, load_runs, runs_between
from rocm_triage.data.times import now
from rocm_triage.repro.inside.engines import Limits
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import RunnerError
from rocm_triage.repro.runs import advance as advancing
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.requests import cancel_runs, void_approvals
from support.scripted_runs import DIGEST, ERROR, ISSUE, PROGRAM, ScriptedRunner, advance, result, start, triage


@pytest.fixture
def wait(monkeypatch):
    def move_clock(**amount):
        later = advancing.now() + timedelta(**amount)
        monkeypatch.setattr(advancing, "now", lambda: later)

    return move_clock


def raising(error):
    def call(*_):
        raise error

    return call


def test_a_run_goes_from_queued_to_running_to_its_result(db):
    run, runner = start(db), ScriptedRunner(state="queued")
    assert (run.state, runner.submitted) == ("queued", [])
    seen = []
    for runner.state in ("queued", "queued", "running", "running", "done", "done"):
        changed = advance_runs(db, Fleet({"lab": runner}), PlanSettings())
        seen.append((load_run(db, run.key).state, bool(changed)))
    assert seen == [(state, new) for state in ("queued", "running", "finished") for new in (True, False)]
    assert load_run(db, run.key).jobs[0].result.image_digest == DIGEST
    assert (len(runner.submitted), runner.jobs, active_refs(db)) == (1, {}, [])


def test_one_event_is_one_run_even_after_a_rename(db):
    first = start(db)
    move_issue(db, ISSUE.ref, "acme/gadgets#7")
    again = start(db, issue=replace(ISSUE, ref="acme/gadgets#7"))
    assert again.key == first.key
    assert [run.ref for run in load_runs(db, "acme/gadgets#7")] == ["acme/gadgets#7"]


def test_a_second_click_does_not_double_a_run_under_way(db):
    first = start(db)
    assert start(db, source="again").state == "refused"
    assert start(db, source="elsewhere", gpu="gfx942").state == "queued"
    advance(db, ScriptedRunner(), first)
    assert start(db, source="later").state == "queued"


@pytest.mark.parametrize(
    ("found", "options", "why"),
    [
        (triage(rocm=None), {}, "does not give the ROCm release"),
        (triage(), {"gpu": "toaster"}, "not in the table"),
        (triage(), {"approved_sha256": "0" * 64}, "approve it again"),
        (triage(reproducer=None), {"approved_sha256": PROGRAM.sha256}, "approve it again"),
    ],
)
def test_a_request_that_cannot_run_says_why(db, found, options, why):
    runner = ScriptedRunner()
    run = advance(db, runner, start(db, found, **options))
    assert (run.state, run.outcome, runner.submitted) == ("refused", None, [])
    assert why in run.detail


def test_the_reproducer_runs_only_when_approved(db):
    runner = ScriptedRunner()
    advance(db, runner, start(db, approve=False))
    advance(db, runner, start(db, source="approved"))
    assert [job.code for job in runner.submitted] == ["", PROGRAM.code]


def test_an_edit_voids_the_approval(db):
    approved, suite_only = start(db), start(db, source="suite", approve=False)
    void_approvals(db, ISSUE.ref, PROGRAM)
    void_approvals(db, ISSUE.ref, replace(PROGRAM, code="newer", in_thread=(PROGRAM.sha256,)))
    assert load_run(db, approved.key).stop_reason is None
    void_approvals(db, ISSUE.ref, replace(PROGRAM, code="edited"))
    runner = ScriptedRunner()
    assert advance(db, runner, approved).state == "cancelled"
    assert load_run(db, suite_only.key).outcome == "stack-ok"
    assert [job.language for job in runner.submitted] == [None]


def test_cancel_stops_the_job_and_spares_later_runs(db):
    runner = ScriptedRunner(state="running")
    run = advance(db, runner, start(db))
    cancel_runs(db, ISSUE.ref, now() - timedelta(minutes=1))
    assert advance(db, runner, run).state == "running"
    cancel_runs(db, ISSUE.ref, now())
    run = advance(db, runner, run)
    assert (run.state, run.outcome, runner.jobs) == ("cancelled", None, {})


def test_cancelling_a_follow_up_keeps_the_result(db):
    def answer(job):
        runner.state = "running"
        return result(job, ERROR)

    runner = ScriptedRunner(answer)
    run = advance(db, runner, start(db))
    assert [step.state for step in run.jobs] == ["ended", "running"]
    cancel_runs(db, ISSUE.ref, now())
    run = advance(db, runner, run)
    assert (run.state, run.outcome, runner.jobs) == ("finished", "reproduced", {})


@pytest.mark.parametrize("meanwhile", [lambda db: cancel_runs(db, ISSUE.ref, now()), None])
def test_a_cancel_or_a_deletion_during_the_submission_leaves_no_job(db, meanwhile):
    class Interrupted(ScriptedRunner):
        def submit(self, job):
            meanwhile(db) if meanwhile else delete_issue(db, ISSUE.ref)
            super().submit(job)

    runner = Interrupted(state="running")
    advance(db, runner, start(db))
    assert (len(runner.submitted), runner.jobs, active_refs(db)) == (1, {}, [])


class Killed(BaseException):
    pass


@pytest.mark.parametrize("fatal_write", range(9))
def test_a_kill_before_any_write_loses_nothing_and_submits_nothing_twice(tmp_path, monkeypatch, fatal_write):
    runner, db = ScriptedRunner(lambda job: result(job, ERROR)), open_store(tmp_path / "store.db")
    run, writes, update_run = start(db), iter(range(100)), advancing.update_run
    monkeypatch.setattr(
        advancing, "update_run", lambda *row: raising(Killed)() if next(writes) == fatal_write else update_run(*row)
    )
    with pytest.raises(Killed):
        advance(db, runner, run)
    db.close()
    db = open_store(tmp_path / "store.db")
    run = advance(db, runner, run)
    assert (run.state, run.outcome, run.jobs[1].comparison) == ("finished", "reproduced", "fails")
    assert ([job.key for job in runner.submitted], runner.jobs) == ([f"{run.key}-0", f"{run.key}-1"], {})


def test_no_matching_gpu(db):
    run = advance(db, ScriptedRunner(gpus=("gfx942",)), start(db))
    assert (run.state, run.outcome) == ("finished", "no-hardware")


def test_a_job_gets_the_time_that_its_runners_limits_allow(db, wait):
    runner = ScriptedRunner(state="running")
    runner.job_seconds = Limits().job_seconds
    run = advance(db, runner, start(db))
    wait(seconds=runner.job_seconds - 30)
    assert advance(db, runner, run, passes=1).active
    assert advance(db, runner, run, passes=1, run_minutes=60).outcome == "runner-error"


@pytest.mark.parametrize(
    ("method", "error", "words"),
    [
        ("submit", RunnerError("the disk is full"), "the disk is full"),
        ("submit", OSError(28, "No space left on device"), "No space left"),
        ("fetch", RunnerError("the job's result is malformed"), "malformed"),
        ("poll", ZeroDivisionError("token=secret"), "failed with ZeroDivisionError;"),
    ],
)
def test_a_broken_runner_ends_its_run_and_spares_the_others(db, method, error, words):
    broken, sound = ScriptedRunner(), ScriptedRunner(gpus=("gfx942",))
    setattr(broken, method, raising(error))
    first, second = start(db), start(db, source="other", gpu="gfx942")
    advance_runs(db, Fleet({"broken": broken, "sound": sound}), PlanSettings())
    first = load_run(db, first.key)
    assert (first.state, first.outcome, broken.jobs) == ("finished", "runner-error", {})
    assert words in first.jobs[0].result.detail
    assert load_run(db, second.key).outcome == "not-reproduced"


def test_a_missing_image_is_the_runners_failure(db):
    runner = ScriptedRunner(state="broken")
    runner.detail = "image not known"
    run = advance(db, runner, start(db))
    assert (run.outcome, run.jobs[0].result.detail, len(run.jobs)) == ("runner-error", "image not known", 1)


@pytest.mark.parametrize(
    ("state", "minutes", "outcome"),
    [("queued", 240, "no-hardware"), ("running", 120, "runner-error"), ("unknown", 10, "runner-error")],
)
def test_deadlines(db, wait, state, minutes, outcome):
    runner = ScriptedRunner(state=state)
    run = advance(db, runner, start(db), passes=2)
    wait(minutes=minutes - 1)
    assert advance(db, runner, run, passes=1).active
    wait(minutes=2)
    run = advance(db, runner, run, passes=1)
    assert (run.state, run.outcome, runner.jobs) == ("finished", outcome, {})


def test_a_short_outage_is_borne(db, wait):
    runner = ScriptedRunner(state="running")
    run = start(db)
    for method in ("submit", "poll", "poll"):
        setattr(runner, method, raising(RunnerError("unreachable", temporary=True)))
        advance(db, runner, run, passes=1)
        wait(minutes=9)
        delattr(runner, method)
        assert advance(db, runner, run, passes=1).state == "running"


def test_removal_is_retried_and_in_the_end_given_up(db, wait):
    runner = ScriptedRunner()
    runner.cancel = raising(RunnerError("unreachable", temporary=True))
    run = advance(db, runner, start(db), passes=2)
    assert (run.outcome, active_refs(db)) == ("not-reproduced", [ISSUE.ref])
    del runner.cancel
    advance(db, runner, run, passes=1)
    assert (runner.jobs, active_refs(db)) == ({}, [])

    runner.cancel = raising(RunnerError("gone"))
    run = advance(db, runner, start(db, source="again"), passes=2)
    wait(hours=2)
    assert not advance(db, runner, run, passes=1).has_work


def test_the_quota_and_the_week_count_only_what_ran(db):
    hour = timedelta(hours=1)
    start(db, triage(rocm=None), source="refused", automatic=True)
    run = advance(db, ScriptedRunner(), start(db, approve=False, automatic=True))
    start(db, source="waiting")
    assert (count_automatic(db, now() - hour), count_automatic(db, now() + hour)) == (1, 0)
    assert runs_between(db, now() - hour, now() + hour) == [run]
    assert runs_between(db, now() - hour, run.finished_at) == []
