import json
from dataclasses import replace
from itertools import cycle

import pytest

from rocm_triage.bot.comment.run_section import render_runs
from rocm_triage.bot.core.commands import StartRun, parse_commands
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.answers import load_found_answer
from rocm_triage.data.tables.searches import switches
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs.workarounds import found, tried
from support.scripted_runs import ERROR, ISSUE, OTHER_ERROR, SPECIFIC, ScriptedRunner, advance, result, start, triage

CODE = "import torch\nx = torch.ones(4, 4, device='cuda')\ntorch.nn.Conv2d(1, 1, 1).cuda()(x @ x)\n"
FOUND = triage(reproducer=Reproducer("python", CODE))
CURE = "TORCH_BLAS_PREFER_HIPBLASLT"


def cured(job, **seen):
    return result(job, **seen) if CURE in job.variables else result(job, ERROR)


def search(db, answer, found=FOUND, **options):
    return advance(db, ScriptedRunner(answer), start(db, found, workarounds=True, **options), try_newest=False)


def test_a_switch_that_passes_twice_is_reported_and_becomes_an_answer(db):
    run = search(db, cured)
    assert [(job.purpose, job.switch and job.switch.name) for job in run.jobs[1:]] == [
        *[("repeat", None)] * 2,
        *[("workaround", "hipBLASLt off")] * 2,
        ("workaround", "MIOpen's fast find mode"),
        ("workaround", "MIOpen's full find mode"),
    ]
    text = render_runs([run])
    assert "It passes with hipBLASLt off, and a repeat confirmed that." in text
    assert "It still fails with MIOpen's fast find mode and with MIOpen's full find mode." in text
    assert f"export {CURE}=0 " in text
    assert "--workarounds" in text
    answer = load_found_answer(db, ISSUE.ref)
    assert f"`{CURE}=0 " in answer.text
    assert "MIOPEN" not in answer.text


def once():
    errors = cycle([None, ERROR])
    return lambda job: result(job, next(errors) if CURE in job.variables else ERROR)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (once(), "It passed once with hipBLASLt off, but a repeat did not confirm that."),
        (lambda job: cured(job, gpu="untouched"), "There is no answer with hipBLASLt off."),
        (lambda job: cured(job, reached={}), "There is no answer with hipBLASLt off."),
        (lambda job: result(job, OTHER_ERROR if CURE in job.variables else ERROR), "in another way with hipBLASLt off"),
    ],
)
def test_a_switch_is_no_workaround_unless_the_work_was_done_twice(db, answer, words):
    text = render_runs([search(db, answer)])
    assert "No workaround was found." in text
    assert words in text
    assert "export" not in text
    assert load_found_answer(db, ISSUE.ref) is None


def test_a_flaky_failure_gets_no_search_and_loses_its_answer(db):
    search(db, cured)
    errors = cycle([ERROR, None])
    run = search(db, lambda job: result(job, next(errors)), source="again")
    assert (tried(run), load_found_answer(db, ISSUE.ref)) == ([], None)
    assert "no search for a workaround, because the failure is flaky" in run.detail


def test_a_cure_for_another_failure_is_shown_as_that_and_is_no_answer(db):
    run = search(db, lambda job: result(job, None if CURE in job.variables else OTHER_ERROR))
    assert (run.outcome, len(found(run)), load_found_answer(db, ISSUE.ref)) == ("other-failure", 1, None)
    assert "may not be the reported one" in render_runs([run])


@pytest.mark.parametrize(
    ("code", "facts", "names"),
    [
        ("import torch\ntorch.ones(4).cuda().sum()\n", {}, []),
        ("import torch\ntorch.ones(4).cuda().sum()\n", {"symptom": "hang"}, ["SDMA off"]),
        ("import torch\ntorch.ones(4).cuda()\n", {"symptom": "hang", "variables": {"HSA_ENABLE_SDMA": "0"}}, []),
        ("import os, torch\nos.environ['MIOPEN_FIND_MODE'] = '1'\ntorch.conv2d()\n", {}, []),
        (
            "import torch\ntorch.nn.functional.scaled_dot_product_attention()\n",
            {"variables": {"TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL": "1"}},
            ["Composable Kernel's attention", "experimental attention off"],
        ),
        ("import vllm\nvllm.LLM('m')\n", {"gfx": "gfx942"}, ["hipBLASLt off", "AITER off in vLLM"]),
    ],
)
def test_only_switches_that_fit_and_change_something_are_tried(db, code, facts, names):
    runner = ScriptedRunner(lambda job: result(job, ERROR), gpus=("gfx1100", "gfx942"))
    run = start(db, triage(reproducer=Reproducer("python", code), **facts), workarounds=True)
    run = advance(db, runner, run, try_newest=False)
    assert [switch.name for switch, _ in tried(run)] == names
    assert ("no known switch fits" in run.detail) == (not names)


def test_no_switch_is_tried_without_a_gpu(db):
    runner = ScriptedRunner(lambda job: result(job, SPECIFIC), gpus=(), no_gpu_checks=True)
    run = advance(db, runner, start(db, triage(reproducer=FOUND.reproducer, error=SPECIFIC), workarounds=True))
    assert (run.outcome, tried(run)) == ("reproduced", [])
    assert "without a GPU" in run.detail


@pytest.mark.parametrize("edited", [False, True])
def test_the_bare_command_takes_up_the_approval_of_the_same_text_only(db, edited):
    assert parse_commands("/repro workarounds") == [StartRun(workarounds=True)]
    advance(db, ScriptedRunner(cured), start(db, FOUND, rocm="7.2.0"))
    present = replace(FOUND, reproducer=Reproducer("python", CODE + "print()\n")) if edited else FOUND
    run = search(db, cured, present, source="comment", approve=False)
    assert (run.plan.rocm, run.plan.reproducer) == ("7.2.0", None if edited else FOUND.reproducer)
    assert (len(found(run)), run.request.approved_by) == ((0, None) if edited else (1, "maintainer"))


def test_the_terminal_prints_the_workaround(cli, tmp_path, monkeypatch):
    body = f"# It crashes\n\ngfx1100, ROCm 7.1.1 on Ubuntu\n\n```python\n{CODE}```\n\n```\n{ERROR}\n```\n"
    (tmp_path / "issue.md").write_text(body)
    monkeypatch.setattr("rocm_triage.bot.cli.repro.terminal_fleet", lambda *_: Fleet({"lab": ScriptedRunner(cured)}))
    _, out, _ = cli("repro", "issue.md", "--workarounds", "--approve", FOUND.reproducer.sha256, "--json")
    run = json.loads(out)
    assert ([each["variables"][CURE] for each in run["workarounds"]], run["flaky"]) == (["0"], False)


def test_a_users_switch_is_checked(tmp_path, use_tables):
    (tmp_path / "switches.csv").write_text("name,variables\nmine,A=1; reboot\n")
    use_tables(tmp_path)
    with pytest.raises(InputError, match="NAME=value"):
        switches()
