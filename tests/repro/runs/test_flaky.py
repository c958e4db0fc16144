from collections import Counter
from dataclasses import replace

import pytest

from rocm_triage.bot.comment.run_section import render_runs
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.runs import refs_awaiting_verification
from rocm_triage.data.tables.images import read_tag
from rocm_triage.data.times import now
from rocm_triage.data.types.runs import Bisection
from rocm_triage.repro.runners.job import RunnerError
from support.scripted_runs import ERROR, ISSUE, ScriptedRunner, advance, result, start


def runner(**turns):
    """7.1.0 and later fail, but for the turns that are given: f fails, p passes, and x breaks the runner."""
    counts = Counter()

    def answer(job):
        release = read_tag(job.image).rocm
        script = turns.get("v" + release.replace(".", "_"), "")
        turn = script[counts[release] :][:1] or ("p" if release.startswith(("6.", "7.0")) else "f")
        counts[release] += 1
        if turn == "x":
            raise RunnerError("the node went down")
        return result(job, ERROR if turn == "f" else None)

    return ScriptedRunner(answer)


@pytest.mark.parametrize(
    ("turns", "words"),
    [
        ({"v7_1_1": "fp"}, "it showed in 1 of 2 runs on ROCm 7.1.1"),
        ({"v7_1_1": "ffp"}, "it showed in 2 of 3 runs on ROCm 7.1.1"),
        ({"v7_0_2": "ppf"}, "it showed in 1 of 3 runs on ROCm 7.0.2"),
        ({"v7_1_0": "fp"}, "it showed in 1 of 2 runs on ROCm 7.1.0"),
        ({"v7_1_1": "fxx"}, "the repeats of the failure gave no answer"),
        ({"v7_0_2": "pxx"}, "ROCm 7.0.2 gave no answer when run again"),
    ],
)
def test_no_range_is_named_unless_the_failure_and_both_ends_repeat(db, turns, words):
    run = advance(db, runner(**turns), start(db, bisect=True))
    text = render_runs([run])
    assert (run.state, run.outcome, run.bisection) == ("finished", "reproduced", None)
    assert words in text
    assert ("is flaky" in text) == ("x" not in "".join(turns.values()))


def test_a_repeat_that_the_runner_loses_is_made_again(db):
    run = advance(db, runner(v7_1_1="fx", v7_0_2="px"), start(db, bisect=True))
    assert run.bisection == Bisection("7.1.0", "7.0.2")


def test_a_pass_is_not_taken_for_the_fix_of_a_flaky_failure(db):
    advance(db, runner(), start(db), try_newest=False)
    save_issue(db, replace(ISSUE, state="closed", closed_at=now()))
    assert refs_awaiting_verification(db) == [ISSUE.ref]
    run = advance(db, runner(v7_1_1="fp", v10_2_0="p"), start(db, source="again", bisect=True))
    assert refs_awaiting_verification(db) == []
    assert "can be built. That may be luck." in render_runs([run])
