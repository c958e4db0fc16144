import os
from argparse import Namespace

import pytest

from rocm_triage.repro.inside import drive, supplied
from rocm_triage.repro.runners.bundle import spec_for
from rocm_triage.repro.runners.manifests import job_manifest
from rocm_triage.repro.runners.settings import KubernetesSettings
from rocm_triage.repro.runs.judge import compare
from rocm_triage.repro.runs.obstacles import LACKING
from support.stand_in import fake_gpus

BODY = """```
import aiter, os, torch, torch.distributed as dist
dist.init_process_group("gloo")
open(os.environ["DEVICE"]).close()
dist.all_reduce(total := torch.ones(1))
assert total.item() == 2
aiter.work(dist.get_rank())
dist.destroy_process_group()
```
Run `torchrun --nproc_per_node=2 sum.py`.
"""
LIBRARY = """
import os
def work(rank):
    if rank == 1 and os.environ["STACK"] == "broken": raise RuntimeError("HIP error: invalid device function")
"""


@pytest.mark.skipif(os.environ.get("ROCM_TRIAGE_SLOW_TESTS") != "1", reason="starts torch six times")
def test_real_torchrun_shows_the_failure_of_one_rank(bench, monkeypatch):
    monkeypatch.setattr(supplied, "find_gpus", lambda: ["first", "second"])
    bench.write("site/aiter.py", LIBRARY)
    bench.env["GLOO_SOCKET_IFNAME"] = "lo"
    plan = bench.plan(BODY)
    broken, well = bench.run(plan, "broken", seconds=400), bench.run(plan, seconds=400)
    assert (broken.outcome, well.outcome, compare(broken, well)) == ("reproduced", "not-reproduced", "passes")


def test_with_too_few_gpus_it_is_not_run(bench, monkeypatch):
    monkeypatch.setattr(supplied, "find_gpus", lambda: ["first"])
    assert bench.run(bench.plan(BODY)).obstacle == LACKING["gpus"]


@pytest.mark.parametrize(
    ("machine", "given"), [(("gfx1100", "gfx942", "gfx1100", "gfx1100"), [128, 130]), (("gfx1100", "gfx942"), [128])]
)
def test_a_job_gets_as_many_of_the_reported_gpus_as_it_needs(bench, machine, given):
    options = Namespace(cpu_lock=None, system_root=fake_gpus(bench.folder / "machine", *machine))
    gpu = drive._take_turn(spec_for(bench.plan(BODY)), options)
    assert list(gpu.devices) == ["/dev/kfd", *(f"/dev/dri/renderD{minor}" for minor in given)]


def test_a_job_holds_no_gpu_while_it_waits_for_more(tmp_path):
    paths = [tmp_path / name for name in "abc"]
    for path in paths:
        path.touch()
    assert [drive._lock(paths, count) for count in (2, 2, 1)] == [paths[:2], [], paths[2:]]


@pytest.mark.parametrize(("most", "asked"), [(1, "1"), (8, "2")])
def test_kubernetes_asks_for_them_where_the_operator_allows(bench, most, asked):
    settings = KubernetesSettings(
        name="k", kind="kubernetes", namespace="n", gpus={"gfx1100": {"a": "b"}}, gpus_per_job=most
    )
    pod = job_manifest(spec_for(bench.plan(BODY), "repro-1"), {}, settings)["spec"]["template"]["spec"]
    assert pod["containers"][0]["resources"]["limits"]["amd.com/gpu"] == asked
