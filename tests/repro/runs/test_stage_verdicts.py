"""A build or an install says no more than it showed."""

from dataclasses import replace

import pytest

from rocm_triage.bot.comment.run_section import render_runs
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.times import now
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.installs import Install, InstallStep
from rocm_triage.data.types.runs import Bisection, Job, Plan, Result, Run, RunRequest, Stack
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.inside import replay
from rocm_triage.repro.inside.forms import install
from rocm_triage.repro.inside.spec import Spec
from rocm_triage.repro.inside.trial import Trial
from rocm_triage.repro.planning.replay import UNPINNED
from rocm_triage.repro.runners.job import JobResult, ReproducerResult
from rocm_triage.repro.runs.judge import compare, judge

NO_LIBRARY = "OSError: libtile.so.1: cannot open shared object file: No such file or directory"
NO_MODULE = "ModuleNotFoundError: No module named 'tiles'"
STOPPED = "clang++: error: clang frontend command failed due to signal (use -v to see invocation)"
CRASH = f"clang++: error: unable to execute command: Segmentation fault (core dumped)\n{STOPPED}"
STACK = Stack("ubuntu:24.04", "7.1.0", os="ubuntu24.04")


def build_plan(error):
    script = Reproducer("compile", "hipcc k.hip\n")
    return Plan("gfx942", "7.1.0", STACK, (), signatures=find_signatures(error), reproducer=script, needs="cpu")


def install_plan(error, approved="", is_whole=True):
    steps = Install((InstallStep("pip", ("torch",)),), is_whole=is_whole)
    return replace(build_plan(error), install=steps, reproducer=Reproducer("install", f"true\n{approved}"))


def judged(plan, code, log, *reached, errors=()):
    evidence = Evidence("untouched", reached=dict.fromkeys(reached, 1), errors=dict.fromkeys(errors, 1))
    ran = ReproducerResult("build-failed" if code else "pass", code, log, evidence)
    return judge(plan, JobResult(reproducer=ran, image_digest="sha256:0"), on_gpu=False)


def shown(plan, result, **fields):
    job = Job("job", "reported", "7.1.0", STACK, "own", False, True, now(), "ended", result=result)
    run = Run("run", "example/project#1", RunRequest("click", "maintainer"), now(), "finished", result.outcome)
    return render_runs([replace(run, plan=plan, **{"jobs": (job,), **fields})])


@pytest.mark.parametrize(
    ("name", "text", "is_outage"),
    [
        ("log", "Successfully installed torch", False),
        ("log", "WARNING: Retrying (Retry(total=4)) after connection broken", False),
        ("pip", "Could not fetch URL https://wheels.example/numpy/: 404 Client Error - skipping", False),
        ("pip", "Could not fetch URL https://wheels.example/torch/: 502 Server Error - skipping", True),
        ("silent", "https://wheels.example/", True),
        ("log", "W: Some index files failed to download. They have been ignored, or old ones used instead.", True),
    ],
)
def test_an_install_that_did_without_an_index_has_not_gone_through(tmp_path, monkeypatch, name, text, is_outage):
    monkeypatch.setattr(replay, "RECORD", str(tmp_path))
    for file, content in {"status": "0", name: text, "reproducer.sh": "true"}.items():
        (tmp_path / file).write_text(content)
    trial = Trial(Spec("debian:12", (), "", False, language="install"), tmp_path / "reproducer.sh", {}, 60)
    assert bool(install.run(trial).code) == is_outage
    assert (replay.OUTAGE in trial.evidence()["errors"]) == is_outage
    assert ("built" in trial.evidence()["reached"]) != is_outage


def test_the_log_of_an_outage_is_the_operators():
    plan = install_plan(NO_LIBRARY)
    result = judged(plan, 100, "E: Failed to fetch: could not connect to proxy.example:3128", errors=[replay.OUTAGE])
    assert "proxy.example" in result.detail and "proxy.example" not in shown(plan, result)


@pytest.mark.parametrize(
    ("printed", "comparison"),
    [
        ("2.9.0", "passes"),
        (NO_LIBRARY, "untested"),
        ("ImportError: cannot import name 'tile' from 'torch'", "untested"),
        ("No GPU available", "untested"),
        ("3 skipped in 0.1s", "untested"),
    ],
)
def test_code_after_an_install_does_not_pass_by_its_exit_code_alone(printed, comparison):
    plan = install_plan(NO_LIBRARY, approved="python check.py\n")
    first, later = judged(plan, 1, NO_LIBRARY, "installed"), judged(plan, 0, printed, "installed", "built")
    assert (first.outcome, compare(first, later)) == ("reproduced", comparison)
    assert later.outcome == ("not-reproduced" if comparison == "passes" else "inconclusive")


@pytest.mark.parametrize(("is_whole", "outcome"), [(True, "reproduced"), (False, "inconclusive")])
def test_a_package_that_was_left_out_is_not_the_reported_fault(is_whole, outcome):
    assert judged(install_plan(NO_MODULE, is_whole=is_whole), 1, NO_MODULE, "installed").outcome == outcome


@pytest.mark.parametrize(
    ("reported", "log", "outcome"),
    [
        (CRASH, CRASH, "reproduced"),
        (STOPPED, STOPPED, "reproduced"),
        (CRASH, STOPPED, "inconclusive"),
        (STOPPED, f"clang++: error: unable to execute command: Killed\n{STOPPED}", "inconclusive"),
    ],
)
def test_a_build_that_merely_stopped_is_no_reproduction(reported, log, outcome):
    assert judged(build_plan(reported), 1, log).outcome == outcome


def test_a_bisection_that_tried_nothing_says_so():
    plan = install_plan(NO_LIBRARY)
    text = shown(plan, judged(plan, 1, NO_LIBRARY, "installed"), bisection=Bisection("7.1.0", None))
    assert "no older build could be tried" in text and "oldest" not in text


def test_an_install_that_went_through_in_part_says_so():
    plan = install_plan(NO_LIBRARY, is_whole=False)
    text = shown(plan, judged(plan, 0, "", "installed", "built"))
    assert "A fresh install of ROCm 7.1.0 on Ubuntu 24.04 went through, but what fails for the reporter" in text


def test_an_install_with_no_pin_has_no_release_to_name():
    plan = install_plan(NO_LIBRARY)
    failed = judged(plan, 1, NO_LIBRARY, "installed")
    first = Job("job", "reported", UNPINNED, STACK, "own", False, True, now(), "ended", result=failed)
    again = [replace(first, purpose="repeat", comparison=each) for each in ("fails", "passes")]
    text = shown(plan, failed, jobs=(first, *again))
    assert "2 of 3 runs on today's packages" in text and "ROCm latest" not in text


def test_a_build_that_nobody_took_does_not_blame_the_hardware():
    text = shown(build_plan(CRASH), Result("no-hardware"), jobs=())
    assert "**No runner.** No runner with a sandbox" in text
