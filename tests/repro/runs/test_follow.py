from datetime import timedelta
from itertools import islice

import pytest

from rocm_triage.data.store.runs import load_run
from rocm_triage.data.times import now
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs import follow
from rocm_triage.repro.runs.advance import advance_runs
from support.scripted_runs import ISSUE, ScriptedRunner, start


@pytest.fixture
def pauses(monkeypatch):
    slept = []
    monkeypatch.setattr(follow.time, "sleep", slept.append)
    return slept


def looks(db, runner, **options):
    run, lab = start(db), (db, Fleet({"lab": runner}), PlanSettings())

    def look(ref):
        advance_runs(*lab, ref)
        return load_run(db, run.key)

    return follow.follow_runs(*lab, ISSUE.ref, look, **options)


def test_it_looks_once_more_when_the_run_has_ended(db, pauses):
    *_, last = looks(db, runner := ScriptedRunner())
    assert (last.outcome, runner.jobs) == ("not-reproduced", {})


def test_a_quiet_run_is_looked_at_now_and_then_and_polled_ever_more_slowly(db, pauses):
    seen = list(islice(looks(db, ScriptedRunner(state="running"), quiet_polls=6, longest_pause=3), 4))
    assert ([run.state for run in seen], len(pauses)) == (["running"] * 4, 18)
    assert (pauses == sorted(pauses), pauses[0], pauses[-1]) == (True, 0.2, 3)


def test_at_the_deadline_the_job_is_stopped(db, pauses):
    seen = looks(db, runner := ScriptedRunner(state="running"), deadline=now() - timedelta(seconds=1))
    assert ([run.state for run in seen], runner.jobs) == (["running", "cancelled"], {})


def test_news_that_cannot_be_noted_is_not_stored_either(db):
    run, lab = start(db), (db, Fleet({"lab": ScriptedRunner()}), PlanSettings())
    with pytest.raises(ZeroDivisionError):
        advance_runs(*lab, on_news=lambda _: 1 / 0)
    assert load_run(db, run.key) == run
