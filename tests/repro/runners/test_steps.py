"""The parts of a bundle's program, run here on our own snippets."""

import os
import socket
import sys

import pytest

from rocm_triage.repro.inside.capture import LOG_BYTES, capture
from rocm_triage.repro.inside.forms.hip import hip_command
from rocm_triage.repro.inside.kfd import find_gpus
from rocm_triage.repro.inside.reproducer import run_reproducer
from rocm_triage.repro.inside.spec import REPRODUCER_FILES, CannotRun
from rocm_triage.repro.inside.step import read_step, require_no_network
from support.runner_beds import make_job, process_of, sleeper
from support.stand_in import fake_gpus
from support.testbed import wait_for


@pytest.fixture
def reproduce(tmp_path):
    def run(code, language, seconds=60):
        source = tmp_path / REPRODUCER_FILES[language]
        source.write_text(code)
        (tmp_path / "scratch").mkdir()
        env = {"PATH": os.environ["PATH"], "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return run_reproducer(make_job(code, language), source, tmp_path / "scratch", env, seconds)

    return run


@pytest.mark.parametrize(
    ("language", "code", "status", "exit_code", "words"),
    [
        ("python", "print('fine')", "pass", 0, "fine"),
        ("python", "raise RuntimeError('HIP error')", "fail", 1, "RuntimeError: HIP error"),
        ("python", "import os; print('before'); os.abort()", "crash", 134, "before"),
        ("python", "import ctypes; ctypes.string_at(0)", "crash", 139, "Segmentation fault"),
        ("python", "input()", "fail", 1, "EOFError"),
        ("python", "import sys; sys.stdout.buffer.write(b'\\xff ok')", "pass", 0, "\ufffd ok"),
        ("python", "def test_sum():\n    assert 1 + 1 == 3\n", "fail", 1, "1 failed"),
        ("python", "def test_sum(n):\n    print(n + 1)\ntest_sum(41)\n", "pass", 0, "42"),
        ("shell", "echo one\n(exit 7)\necho two", "fail", 7, "one\ntwo"),
        ("shell", "false || echo handled", "pass", 0, "handled"),
        ("shell", "sh -c 'kill -SEGV $$'\necho after", "crash", 139, "Segmentation fault"),
    ],
)
def test_how_a_reproducer_ends(reproduce, language, code, status, exit_code, words):
    result = reproduce(code, language)
    assert (result["status"], result["exit_code"]) == (status, exit_code)
    assert words in result["log"]


def test_a_hang_is_a_timeout_and_its_children_end_with_it(reproduce):
    child = sleeper().code
    result = reproduce(f"{child} &\nwait", "shell", seconds=1)
    assert (result["status"], result["exit_code"]) == ("timeout", None)
    wait_for(lambda: not process_of(child), "the child's end", seconds=10)


def test_a_child_that_holds_the_output_open_is_not_waited_for():
    assert capture(["sh", "-c", "yes & exit 5"], 600).code == 5


def test_long_output_keeps_its_start_and_its_end():
    output = capture([sys.executable, "-c", "print('first', 'x' * 20_000_000, 'last')"], 60).output
    assert output.startswith("first x")
    assert output.endswith("x last\n")
    assert f"[{20_000_012 - LOG_BYTES} bytes left out]" in output
    assert len(output) < LOG_BYTES + 50


def test_hip_is_built_for_the_target_its_override_and_its_libraries():
    code = "#include <rocblas/rocblas.h>\n#include <vector>\nint main() {}"
    described = make_job(code, "hip", gfx="gfx1031", variables={"HSA_OVERRIDE_GFX_VERSION": "10.3.0"})
    targets = ["--offload-arch=gfx1030", "--offload-arch=gfx1031", "reproducer.hip"]
    assert hip_command(described, code)[1:] == [*targets, "-o", "reproducer", "-lrocblas"]
    assert hip_command(described, "__global__ void k() {}")[1:] == [*targets, "-c"]


def test_gpus_are_read_from_the_topology(tmp_path, monkeypatch):
    root = fake_gpus(tmp_path, "gfx90a", "gfx1100", "gfx942")
    assert (root / "sys/class/kfd/kfd/topology/nodes/1/properties").read_text().count("version 90010\n") == 1
    monkeypatch.delenv("ROCR_VISIBLE_DEVICES", raising=False)
    found = [(gpu.gfx, gpu.render_node.name) for gpu in find_gpus(root)]
    assert found == [("gfx90a", "renderD128"), ("gfx1100", "renderD129"), ("gfx942", "renderD130")]

    # The runtime numbers only those that it can open.
    (root / "dev/dri/renderD128").unlink()
    for allotted, targets in (("0", ["gfx1100"]), ("GPU-000000000000000c", ["gfx942"]), ("", [])):
        monkeypatch.setenv("ROCR_VISIBLE_DEVICES", allotted)
        assert [gpu.gfx for gpu in find_gpus(root)] == targets
    monkeypatch.delenv("ROCR_VISIBLE_DEVICES")
    (root / "dev/kfd").unlink()
    assert find_gpus(root) == find_gpus(tmp_path / "nothing") == []


def test_a_reproducer_does_not_start_while_the_network_is_open():
    with socket.create_server(("127.0.0.1", 0)) as server, pytest.raises(CannotRun, match="does not enforce"):
        require_no_network(*server.getsockname(), patience=0)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        require_no_network(*deaf.getsockname(), patience=0)


def test_a_steps_result_is_found_among_the_engines_warnings():
    assert read_step('WARN before\n{"status": "pass"}\nWARN after\n{broken') == {"status": "pass"}
    assert read_step('{"a":' * 100_000) is None
