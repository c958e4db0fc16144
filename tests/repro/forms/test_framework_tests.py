"""Real pytest, on tests that set-up fetched for the installed version."""

import os

import pytest

from rocm_triage.repro.planning.supplies import supply_commands
from rocm_triage.repro.runs.judge import compare
from rocm_triage.repro.runs.obstacles import LACKING, NEEDS_GPU
from support.runner_beds import Bed, make_job, podman_settings

COMMIT = "ab" * 20
TESTS = """
import ctypes, os, unittest
state = os.environ["STACK"]
if state == "no-import": raise RuntimeError("HIP error: invalid device function")
class TestOps(unittest.TestCase):
    def test_other(self):
        open(os.environ["DEVICE"]).close()
    def test_add(self):
        assert os.environ["PYTORCH_TEST_WITH_ROCM"] == "1"
        if state != "idle": open(os.environ["DEVICE"]).close()
        if state == "broken": raise RuntimeError("HIP error: invalid device function")
        if state == "segfault": ctypes.string_at(0)
        if state == "skips": self.skipTest("not on ROCm")
        self.assertNotIn(state, ["odd", "expected"])
    if state == "expected": test_add = unittest.expectedFailure(test_add)
    if state == "removed": del test_add
"""
LOG = "```\nFAILED test/test_ops.py::TestOps::test_add\nFAILED test/test_ops.py::TestOps::test_other\n```"


def install(bench, version):
    bench.write("site/torch/__init__.py", "raise ImportError")
    bench.write("site/torch/version.py", f"__version__ = '{version}'\ngit_version = '{COMMIT}'\n")


@pytest.fixture
def plan(bench):
    install(bench, "2.9.1+rocm7.1")
    files = {"test/test_ops.py": TESTS, "pytest.ini": "[pytest]\n", "torch/__init__.py": "", "c10/test/a.py": ""}
    bench.publish(f"pytorch/pytorch/archive/{COMMIT}.tar.gz", files)
    bench.set_up(plan := bench.plan(LOG))
    return plan


def test_a_failure_is_reproduced_and_its_fix_is_seen(bench, plan):
    assert {path.name for path in (bench.folder / "supplies/tests").iterdir()} == {"test", "pytest.ini"}
    broken, well = bench.run(plan, "broken"), bench.run(plan)
    assert (broken.outcome, well.outcome, compare(broken, well)) == ("reproduced", "not-reproduced", "passes")
    for state, lacking in {"skips": "skipped", "expected": "skipped", "removed": "test"}.items():
        other = bench.run(plan, state)
        assert (other.outcome, other.obstacle, compare(broken, other)) == ("inconclusive", LACKING[lacking], "untested")


@pytest.mark.parametrize(
    ("state", "outcome"), [("no-import", "reproduced"), ("odd", "other-failure"), ("segfault", "other-failure")]
)
def test_other_ways_to_fail(bench, plan, state, outcome):
    assert bench.run(plan, state).outcome == outcome


def test_without_a_gpu_nothing_is_run(bench, plan):
    assert bench.run(plan, on_gpu=False).obstacle == NEEDS_GPU


@pytest.mark.parametrize(("version", "is_found"), [("2.9.1+rocm7.1", True), ("2.9.1a0+rocm7.1", False)])
def test_only_a_release_may_take_its_tests_from_a_tag(bench, version, is_found):
    install(bench, version)
    bench.publish("pytorch/pytorch/archive/v2.9.1.tar.gz", {"test/test_ops.py": TESTS, "pytest.ini": ""})
    bench.set_up(plan := bench.plan(LOG))
    assert (bench.folder / "supplies/tests/test/test_ops.py").exists() == is_found
    assert is_found or bench.run(plan).obstacle == LACKING["sources"]


def test_jax_gets_its_own_image_and_tests(bench):
    bench.write("site/jax/__init__.py", "")
    bench.write("site/jax/version.py", '_version = "0.7.1"\n_release_version: str = "0.7.1"\n')
    test = "import os\ndef testDot():\n    open(os.environ['DEVICE']).close()\n"
    files = {"tests/lax_test.py": test, "conftest.py": "", "pyproject.toml": ""}
    bench.publish("jax-ml/jax/archive/jax-v0.7.1.tar.gz", files)
    bench.set_up(plan := bench.plan("```\nFAILED tests/lax_test.py::testDot\n```"))
    assert (plan.stack.framework, bench.run(plan).outcome) == ("jax", "not-reproduced")


@pytest.mark.skipif(os.environ.get("ROCM_TRIAGE_SLOW_TESTS") != "1", reason="installs packages into an image")
def test_in_podman_with_the_real_torchs_own_version(bench, monkeypatch):
    from torch.version import git_version

    monkeypatch.undo()
    tests = "import torch\nclass TestOps:\n    def test_add(self):\n        assert torch.ones(1) + 1 == 3\n"
    bench.publish(f"ROCm/pytorch/archive/{git_version}.tar.gz", {"test/test_ops.py": tests, "pytest.ini": "[pytest]"})
    setup = supply_commands(plan := bench.plan("```\nFAILED test/test_ops.py::TestOps::test_add\n```"))
    bed = Bed(podman_settings(bench.folder, "gfx942"), bench.folder)
    ran = bed.result(make_job(plan.reproducer.code, "test_id", setup=setup, on_gpu=True)).reproducer
    assert (ran.status, ran.evidence.failed_tests, ran.evidence.lacking) == ("fail", 1, None), ran.log
