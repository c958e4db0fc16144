from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.runs import refs_awaiting_verification, verified_fixes
from rocm_triage.data.times import now
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runs import verification
from rocm_triage.repro.runs.verification import request_verification
from support.scripted_runs import ERROR, ISSUE, OTHER_ERROR, SPECIFIC, ScriptedRunner, advance, result, start, triage

CLOSED = replace(ISSUE, state="closed", closed_at=datetime(2026, 12, 1, tzinfo=UTC))


def failing(error=ERROR):
    return ScriptedRunner(lambda job: result(job, error))


def ask(db, found=None):
    return request_verification(db, CLOSED, found or triage(), PlanSettings())


@pytest.fixture
def publish(tmp_path, use_tables):
    def release(version):
        folder = tmp_path / version
        folder.mkdir()
        (folder / "releases.csv").write_text(f"rocm,date\n{version},2027-01-15\n")
        use_tables(folder)

    return release


@pytest.fixture
def closed(db):
    """Reproduced on 7.1.1, still failing on the newest release, and then closed."""
    advance(db, failing(), start(db))
    assert refs_awaiting_verification(db) == []
    save_issue(db, CLOSED)


def test_a_fix_is_verified_on_the_next_release(db, closed, publish):
    assert (refs_awaiting_verification(db), ask(db)) == ([ISSUE.ref], None)
    publish("10.3.0")
    run = ask(db)
    assert (ask(db), verified_fixes(db)) == (None, {})
    runner = ScriptedRunner()
    run = advance(db, runner, run)
    assert "==10.3.0" in runner.submitted[0].setup[-1]
    assert verified_fixes(db) == {ISSUE.ref: ("ROCm 10.3.0", run.finished_at)}
    assert (refs_awaiting_verification(db), ask(db)) == ([], None)


@pytest.mark.parametrize(
    ("runner", "still_awaited"),
    [
        (failing(), False),
        (failing(OTHER_ERROR), True),
        (failing("ModuleNotFoundError: No module named 'einops'"), True),
        (ScriptedRunner(state="broken"), True),
        (ScriptedRunner(gpus=(), no_gpu_checks=True), True),
    ],
)
def test_nothing_but_a_pass_on_the_same_gpu_is_a_fix(db, closed, publish, runner, still_awaited):
    publish("10.3.0")
    assert not advance(db, runner, ask(db)).active
    assert (verified_fixes(db), ask(db)) == ({}, None)
    assert bool(refs_awaiting_verification(db)) == still_awaited


def test_a_failure_on_a_release_older_than_the_closing_keeps_waiting(db, publish):
    advance(db, failing(), start(db), try_newest=False)
    save_issue(db, CLOSED)
    assert advance(db, failing(), ask(db)).jobs[0].release == "10.2.0"
    assert ask(db) is None
    publish("10.3.0")
    assert advance(db, ScriptedRunner(), ask(db)).fixed_in == "ROCm 10.3.0"


def test_a_broken_runner_is_tried_again_a_few_times(db, closed, publish, monkeypatch):
    publish("10.3.0")
    attempts = 0
    for day in range(6):
        monkeypatch.setattr(verification, "now", lambda day=day: now() + timedelta(days=day, minutes=day))
        if run := ask(db):
            attempts += advance(db, ScriptedRunner(state="broken"), run).outcome == "runner-error"
    assert attempts == 3


def test_an_edited_reproducer_is_not_run_again(db, closed, publish):
    publish("10.3.0")
    assert ask(db, triage(reproducer=Reproducer("python", "print()"))) is None


@pytest.mark.parametrize("runner", [ScriptedRunner(), failing(OTHER_ERROR)])
def test_only_what_was_reproduced_can_be_verified(db, runner):
    advance(db, runner, start(db), try_newest=False)
    save_issue(db, CLOSED)
    assert (refs_awaiting_verification(db), ask(db)) == ([], None)


@pytest.mark.parametrize(
    "seen",
    [
        {"gpu": "untouched"},
        {"gpu": "missing"},
        {"reached": {}},
        {"reached": {"work": 1}},
        {"unfinished": True},
        {"failed_children": ("exit code 1",)},
        {"errors": {"OSError: something else": 1}},
    ],
)
def test_a_pass_that_did_not_do_the_work_is_no_fix(db, closed, publish, seen):
    publish("10.3.0")
    run = advance(db, ScriptedRunner(lambda job: result(job, **seen)), ask(db))
    assert (run.jobs[0].comparison, verified_fixes(db)) == ("untested", {})
    assert refs_awaiting_verification(db) == [ISSUE.ref]


@pytest.mark.parametrize(("error", "verifiable"), [("Segmentation fault", False), (SPECIFIC, True)])
def test_a_common_error_in_the_suite_is_nothing_to_verify_a_fix_against(db, error, verifiable):
    runner, found = ScriptedRunner(lambda job: result(job, failing=("conv", error))), triage(error=error)
    issue = replace(ISSUE, title="A convolution crashes")
    assert advance(db, runner, start(db, found, approve=False, issue=issue), try_newest=False).jobs[0].result.failed
    save_issue(db, CLOSED)
    assert bool(ask(db, found)) == verifiable
