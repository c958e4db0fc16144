"""Runs that release 0.1.0 judged and stored, with a scripted runner. Never rewrite the file.

Issues 1 to 3 were "verified": a reproducer that then found no GPU, a segfault in the suite, and a compiler's error
in the suite. On 4 the runner failed with a password, 5 had no hardware, and on 6 the reproducer exited with 0.
"""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rocm_triage.bot.comment.run_section import render_runs
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.runs import load_runs, refs_awaiting_verification, verified_fixes
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runs.verification import request_verification
from rocm_triage.repro.runs.words import headline
from support.scripted_runs import ERROR, ScriptedRunner, advance, result, triage


@pytest.fixture
def file(tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress(Path(__file__).with_name("runs-0.1.0.db.gz").read_bytes()))
    return tmp_path / "old.db"


@pytest.fixture
def old(file):
    return open_store(file)


def test_every_run_loads_and_claims_only_what_it_has_evidence_for(old):
    assert [[headline(run) for run in load_runs(old, f"acme/widgets#{number}")] for number in range(1, 7)] == [
        ["Reproduced", "Fix not verified"],
        ["Not confirmed", "Fix not verified"],
        ["Reproduced", "Fix verified"],
        ["Runner error"],
        ["No hardware"],
        ["Not confirmed"],
    ]
    assert list(verified_fixes(old)) == ["acme/widgets#3"]


def test_a_stored_run_keeps_its_plan_and_its_jobs(old):
    first, check = load_runs(old, "acme/widgets#3")
    assert (first.plan.gfx, first.plan.rocm, first.plan.nightly, first.plan.axis) == ("gfx1100", "7.1.1", None, "rocm")
    assert first.plan.stack == first.jobs[0].stack
    assert check.verification.baseline == first.jobs[0]


def test_a_stored_error_is_kept_for_the_operator_and_not_published(old):
    [run] = load_runs(old, "acme/widgets#4")
    assert "hunter2" in run.error
    assert "hunter2" not in render_runs([run])
    assert load_runs(old, "acme/widgets#5")[0].detail == "no runner has a gfx1100 GPU"


@pytest.mark.parametrize(
    ("detail", "is_ours"),
    [("/srv/secret-site/images.csv has no column 'image'", False), ("the same run was already under way", True)],
)
def test_a_stored_refusal_is_published_only_in_our_own_words(file, detail, is_ours):
    refuse = """UPDATE runs SET state = 'refused', document = json_set(document, '$.state', 'refused',
                '$.experiment', NULL, '$.detail', ?) WHERE ref = 'acme/widgets#5'"""
    with closing(sqlite3.connect(file, isolation_level=None)) as released:
        released.execute(refuse, [detail])
    [run] = load_runs(open_store(file), "acme/widgets#5")
    assert (detail in render_runs([run]), run.error) == (is_ours, "" if is_ours else detail)


def test_a_failure_that_was_not_watched_is_repeated_before_its_fix_is_verified(old):
    [ref] = refs_awaiting_verification(old)

    def ask():
        return request_verification(old, load_issue(old, ref), triage(), PlanSettings())

    runner = ScriptedRunner(lambda job: result(job, ERROR if "7.1.1" in job.image else None))
    again = advance(old, runner, ask())
    assert (again.outcome, again.jobs[0].release, again.verification) == ("reproduced", "7.1.1", None)
    assert advance(old, runner, ask()).fixed_in == verified_fixes(old)[ref][0] == "ROCm 10.2.0"
    assert ask() is None
