import json
import os
import signal

import pytest

from rocm_triage.bot.cli import repro
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import delete_issue
from rocm_triage.repro.runners.fleet import Fleet
from support.scripted_runs import ERROR, ScriptedRunner, result

ISSUE = f"""# Summing a tensor crashes on my RX 7900 XTX

I use ROCm 7.1.1 on Ubuntu 24.04 with `export HSA_ENABLE_SDMA=0`. This program crashes every time:

```python
import torch

print(torch.ones(4, device="cuda").sum())
```

```
{ERROR}
```
"""


@pytest.fixture
def runner(monkeypatch, tmp_path):
    (tmp_path / "report.md").write_text(ISSUE)
    scripted = ScriptedRunner(lambda job: result(job, ERROR))
    monkeypatch.setattr(repro, "terminal_fleet", lambda *_: Fleet({"lab": scripted}))
    return scripted


def test_plan_prints_a_line_for_each_report(cli, runner, tmp_path):
    (tmp_path / "vague.md").write_text(f"# It crashes on my RX 7900 XTX\n\n```\n{ERROR}\n```")
    code, out, _ = cli("plan", "report.md", "vague.md", "--json")
    ready, vague = map(json.loads, out.splitlines())
    assert (code, ready["status"], ready["gfx"], ready["rocm"], ready["exact"]) == (
        0,
        "ready",
        "gfx1100",
        "7.1.1",
        True,
    )
    assert ready["containerfile"] == f"FROM {ready['image']}\n"
    assert ready["variables"] == {"HSA_ENABLE_SDMA": "0"}
    assert (vague["status"], vague["ask"], vague["image"]) == ("incomplete", ["rocm"], None)
    assert ready["image"] in cli("plan", "report.md")[1]


def test_plan_writes_one_bundle(cli, runner, tmp_path):
    assert cli("plan", "report.md", "report.md", "--out", "bundle")[0] == 2
    assert not (tmp_path / "bundle").exists()
    code, _, err = cli("plan", "report.md", "--rocm", "7.2.4", "--out", "bundle")
    assert (code, "reporter's own code" in err) == (0, True)
    assert "rocm7.2.4" in (tmp_path / "bundle" / "Containerfile").read_text()
    assert "torch.ones" in (tmp_path / "bundle" / "reproducer.py").read_text()


def test_repro_shows_the_reproducer_and_runs_it_only_once_approved(cli, runner):
    code, out, err = cli("repro", "report.md", "--json")
    first = json.loads(out)
    sha256 = first["reproducer"]["sha256"]
    assert (code, first["outcome"], runner.submitted[0].language) == (0, "stack-ok", None)
    assert "torch.ones" in err
    assert f"--approve {sha256}" in err

    code, out, err = cli("repro", "report.md", "--approve", sha256)
    assert (code, out.startswith("Reproduced."), "Still fails on ROCm 10.2.0" in out) == (1, True, True)
    assert "ROCm 7.1.1 on lab: reproduced" in err
    assert runner.submitted[1].variables == {"HSA_ENABLE_SDMA": "0"}


@pytest.mark.parametrize("options", [("--approve", "0" * 64), ("--gpu", "toaster"), ("--rocm", "99")])
def test_repro_refuses_bad_options(cli, runner, options):
    code, out, err = cli("repro", "report.md", *options)
    assert (code, out, runner.submitted) == (2, "", [])
    assert err.splitlines()[-1].startswith("error: report.md: the ")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_removes_the_job(cli, runner, monkeypatch, number):
    runner.state = "running"
    monkeypatch.setattr(repro.time, "sleep", lambda _: os.kill(os.getpid(), number))
    code, out, _ = cli("repro", "report.md")
    assert (code, out.startswith("Cancelled."), len(runner.submitted), runner.jobs) == (130, True, 1, {})


def test_the_same_command_picks_up_a_killed_run(cli, runner, monkeypatch):
    def die(_):
        raise SystemExit(137)

    runner.state = "running"
    monkeypatch.setattr(repro.time, "sleep", die)
    assert cli("repro", "report.md", "--db", "runs.db")[0] == 137
    runner.state = "done"
    assert (cli("repro", "report.md", "--db", "runs.db")[0], len(runner.submitted)) == (0, 1)


def test_the_wait_ends_when_the_report_is_deleted(cli, runner, monkeypatch, tmp_path):
    runner.state = "running"
    monkeypatch.setattr(repro.time, "sleep", lambda _: delete_issue(open_store(tmp_path / "runs.db"), "report.md"))
    code, _, err = cli("repro", "report.md", "--db", "runs.db")
    assert (code, "was deleted from the store" in err) == (1, True)
