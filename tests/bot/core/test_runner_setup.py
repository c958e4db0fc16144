import re
from pathlib import Path

import pytest

from rocm_triage.bot.config import Config, load_config
from rocm_triage.bot.core.runner_setup import terminal_fleet
from rocm_triage.data.errors import InputError
from rocm_triage.repro.runners import local
from rocm_triage.repro.runners.fleet import Placement
from rocm_triage.repro.runners.job import RunnerError
from support.runner_beds import make_job
from support.stand_in import fake_gpus


@pytest.fixture
def engines(tmp_path, monkeypatch):
    """Make the only programs on the path engines that exit with these codes."""

    def install(**codes):
        for name, code in codes.items():
            (tmp_path / name).write_text(f"#!/bin/sh\necho 'Cannot connect to the daemon'; exit {code}\n")
            (tmp_path / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return install


def fleet(*runners):
    return terminal_fleet(Config(runners=runners), None)


def slurm(name, *targets, **more):
    return {"name": name, "kind": "slurm", "folder": "/shared", "gpus": dict.fromkeys(targets, ("--gpus=1",)), **more}


def test_the_gpu_comes_first_then_a_sandbox_then_the_host():
    host = {"name": "here", "kind": "host"}
    runners = fleet(host, slurm("a", "gfx90a", no_gpu_checks=True), slurm("b", "gfx90a", "gfx942"))

    assert runners.choose("gfx942") == Placement("b", on_gpu=True)
    assert runners.choose("gfx90a") == Placement("a", on_gpu=True)
    assert runners.choose("gfx1100") == Placement("a", on_gpu=False)
    assert fleet(host, slurm("b", "gfx942")).choose("gfx1100") == Placement("here", on_gpu=False)
    assert fleet(slurm("b", "gfx942")).choose("gfx1100") is None
    with pytest.raises(RunnerError, match="no longer in the configuration"):
        runners.runner("gone")


def test_with_no_runners_a_working_engine_is_used(engines):
    engines(podman=125, docker=0)
    assert fleet().choose("gfx000") == Placement("local", on_gpu=False)


def test_a_client_without_an_engine_leaves_the_host(engines):
    engines(docker=1)
    assert fleet().choose("gfx942") == Placement("host", on_gpu=False)
    assert "neither podman nor docker works" in fleet().problems()[0]
    [broken, *_] = fleet({"name": "a", "kind": "local", "engine": "docker"}).problems()
    assert broken == "runner a: docker does not work: Cannot connect to the daemon"


def test_this_machine_offers_the_gpus_of_its_topology(engines, tmp_path):
    machine = {"name": "a", "kind": "local", "system_root": fake_gpus(tmp_path / "root", "gfx1100")}
    engines(podman=0)
    assert fleet(machine).choose("gfx1100") == Placement("a", on_gpu=True)
    assert fleet(machine).problems() == []
    assert fleet({**machine, "no_gpu_checks": False}).choose("gfx942") is None
    engines(podman=1)
    assert fleet(machine).choose("gfx1100") is None


def test_the_host_without_torch_says_what_to_install(monkeypatch, engines):
    monkeypatch.setattr(local, "find_spec", lambda _: None)
    with pytest.raises(RunnerError, match="install the `kernels` extra"):
        fleet().runner("host").submit(make_job(cases=("gemm",)))
    for code, mentioned in ((1, True), (0, False)):
        engines(podman=code)
        assert ("`kernels` extra" in str(fleet().problems())) == mentioned


def test_missing_slurm_commands_are_a_problem(engines):
    engines()
    assert "runner a: gfx942: sbatch cannot be run: No such file or directory" in fleet(slurm("a", "gfx942")).problems()


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('name = "a"\nkind = "cloud"', "'local', 'host', 'slurm', 'kubernetes', 'github-actions'"),
        ('name = "a"\nkind = "local"\nmemory = 1', "unknown key runners.0.local.memory"),
        ('name = "a"\nkind = "local"\nengine = "none"', "must be podman, docker or apptainer"),
        ('name = "../a"\nkind = "host"', "name"),
        ('name = "a"\nkind = "slurm"', "folder: Field required"),
        ('name = "a"\nkind = "kubernetes"\nnamespace = "n"\ngpus.MI300X = {}', "gpus.MI300X"),
        ('name = "a"\nkind = "host"\n[[runners]]\nname = "a"\nkind = "local"', "two runners are named a"),
    ],
)
def test_bad_settings_name_their_cause(tmp_path, table, words):
    (tmp_path / "c.toml").write_text(f"[[runners]]\n{table}\n")
    with pytest.raises(InputError, match=re.escape(words)):
        load_config(tmp_path / "c.toml")


def test_the_manuals_examples_load(tmp_path):
    manual = (Path(__file__).parents[3] / "docs/runners.md").read_text()
    (tmp_path / "c.toml").write_text("\n".join(re.findall(r"```toml\n([^`]*)```", manual)))
    kinds = [runner.kind for runner in load_config(tmp_path / "c.toml").runners]
    assert kinds == ["local", "local", "slurm", "kubernetes", "github-actions"]


@pytest.mark.parametrize(
    ("limit", "words"), [("memory_mb = 0", "memory_mb must be greater than 0"), ("memry = 1", "unknown key .*memry")]
)
def test_a_bad_limit_is_named(tmp_path, limit, words):
    (tmp_path / "bad.toml").write_text(f"[[runners]]\nname = 'a'\nkind = 'local'\nlimits = {{ {limit} }}\n")
    with pytest.raises(InputError, match=words):
        load_config(tmp_path / "bad.toml")
