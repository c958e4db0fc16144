import json
import os
import subprocess
import sys
from dataclasses import replace

import pytest
from pydantic import ValidationError

from rocm_triage.bot.comment.run_section import render_runs
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import offer_for
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.runs import refs_awaiting_verification
from rocm_triage.data.times import now
from rocm_triage.repro.inside.spec import Spec, write_folder
from rocm_triage.repro.runs.words import explain, headline
from support.nightlies import nightly
from support.scripted_runs import ISSUE, OTHER_ERROR, SPECIFIC, ScriptedRunner, advance, result, start, triage

FOUND = triage("gfx1250", error=SPECIFIC, rocm="10.3.0", rocm_nightly=nightly(3), symptom="hang")
# Takes the documented options, and clears the environment as the real one does.
MIRAGE = """#!/bin/bash
echo "${@:1:5}"; shift 5
while [ "$1" = --env ]; do variables+=("$2"); shift 2; done
[ "$1" = -- ] && shift && cd / && exec env -i "${variables[@]}" "$@"
"""


def emulator(answer=result, gpus=()):
    runner = ScriptedRunner(answer, gpus=gpus, no_gpu_checks=True)
    runner.emulates = ("gfx1250",)
    return runner


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (lambda job: result(job, SPECIFIC), "Reproduced on an emulator"),
        (result, "No failure on an emulator"),
        (lambda job: result(job, failing=("gemm", OTHER_ERROR)), "The suite failed on an emulator"),
        (
            lambda job: result(job, "", status="timeout", exit_code=None, stalled=True),
            "The suite passed on an emulator",
        ),
        (lambda job: result(job, OTHER_ERROR), "The suite passed on an emulator"),
    ],
)
def test_every_result_is_worded_as_emulated_and_verifies_nothing(db, answer, expected):
    runner = emulator(answer)
    run = advance(db, runner, start(db, FOUND, bisect=True, workarounds=True))
    [job] = runner.submitted
    assert (job.emulated, job.on_gpu, "probe" in job.cases) == (True, False, False)
    assert f"'rocm[devel]=={nightly(3)}' && rocm-sdk init" in job.setup[-1]
    assert headline(run) == expected
    assert "on an emulated gfx1250" in explain(run)
    assert "on gfx1250" not in render_runs([run])
    save_issue(db, replace(ISSUE, state="closed", closed_at=now()))
    assert refs_awaiting_verification(db) == []


def test_a_real_gpu_comes_first_and_a_release_has_no_emulator(db):
    real = advance(db, emulator(gpus=("gfx1250",)), start(db, FOUND))
    release = advance(db, emulator(), start(db, FOUND, source="release", rocm="10.2.0"))
    assert [(run.jobs[0].on_gpu, run.jobs[0].emulated) for run in (real, release)] == [(True, False), (False, False)]


def test_the_option_reaches_the_offer_and_takes_only_known_targets(tmp_path):
    runner = {"name": "cpu", "kind": "slurm", "folder": tmp_path}
    config = Config(runners=[{**runner, "emulate": ["gfx1250"]}])
    assert offer_for(ISSUE, FOUND, config, fleet_for(config, tmp_path / "db")).emulated
    with pytest.raises(ValidationError, match="gfx942, gfx950, gfx1250"):
        Config(runners=[{**runner, "emulate": ["gfx803"]}])


@pytest.mark.parametrize("installed", [True, False])
def test_the_reproducer_runs_inside_the_documented_command(tmp_path, installed):
    code = "import os\nprint('SDMA', os.environ['HSA_ENABLE_SDMA'])\n"
    spec = Spec("base", (), "gfx1250", False, (), {"HSA_ENABLE_SDMA": "0"}, "python", code, emulated=True)
    write_folder(spec, tmp_path / "job")
    if installed:
        (tmp_path / "mirage").write_text(MIRAGE)
        (tmp_path / "mirage").chmod(0o755)
    command = [sys.executable, "-m", "inside.step", "reproducer", "--seconds=60", "--memory-mb=1024"]
    env = {"PATH": f"{tmp_path}:{os.defpath}", "TMPDIR": str(tmp_path)}
    ran = json.loads(subprocess.run(command, cwd=tmp_path / "job", env=env, capture_output=True).stdout)
    if installed:
        assert (ran["status"], ran["log"]) == ("pass", "run --profile mi450x --emulator rocjitsu\nSDMA 0\n")
    else:
        assert "has no `mirage`" in ran["error"]
