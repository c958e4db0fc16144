"""Real programs, watched and judged. A file stands for the GPU, and a small module for a library that uses it."""

import json
import os
import socket
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.inside import trial
from rocm_triage.repro.inside.reproducer import run_reproducer
from rocm_triage.repro.inside.spec import REPRODUCER_FILES
from rocm_triage.repro.runners.results import parse_result
from rocm_triage.repro.runs.words import headline
from support.scripted_runs import ERROR, ScriptedRunner, advance, result, start, triage

LIBRARY = """
import ctypes, os, time
state = os.environ["STACK"]
supported = state != "unsupported"
def look():
    open(os.environ["DEVICE"]).close()
def work():
    look()
    if state == "broken": raise RuntimeError("HIP error: invalid device function")
    if state == "no-gpu": raise RuntimeError("No HIP GPUs are available")
    if state == "odd": raise ValueError("something else")
    if state == "segfault": ctypes.string_at(0)
    if state == "hung": time.sleep(600)
    return state != "wrong"
def train():
    while work(): time.sleep(0.01)
"""
TRITON = "class Kernel:\n    def __getitem__(self, grid): return print\ndef jit(function): return Kernel()\n"


@pytest.fixture
def run(db, tmp_path, monkeypatch):
    """`states` are those of the reported release and of the newest."""
    for name, text in {"kfd": "", "gpu.py": LIBRARY, "triton.py": TRITON}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(trial, "_DEVICES", tmp_path)

    def go(code, *states, language="python", seconds=60, **facts):
        def answer(job):
            source, scratch = tmp_path / REPRODUCER_FILES[language], Path(tempfile.mkdtemp(dir=tmp_path))
            source.write_text(code)
            env = {
                "PATH": os.environ["PATH"],
                "PYTHONPATH": str(tmp_path),
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                "STACK": states[int(job.key[-1])],
                "DEVICE": str(tmp_path / "kfd"),
            }
            part = run_reproducer(job, source, scratch, env, seconds)
            parsed = parse_result(json.dumps({"schema": 1, "suite": {}, "reproducer": part}).encode())
            return replace(result(job), reproducer=parsed.reproducer)

        found = triage(reproducer=Reproducer(language, code), **facts)
        return advance(db, ScriptedRunner(answer), start(db, found), try_newest=len(states) > 1)

    return go


PLAIN = "import gpu\ngpu.work()\n"
PRINTS = "import gpu\ntry:\n    gpu.work()\nexcept Exception as error:\n    print(error)\n"
SILENT = PRINTS.replace("print(error)", "pass")
GUARDED = "import gpu\ngpu.look()\ngpu.look()\nif gpu.supported:\n    gpu.work()\n"
RETURNS = "import gpu\ndef main():\n    gpu.look()\n    if not gpu.supported:\n        return\n    gpu.work()\nmain()\n"
LOOP = """import gpu
for step in (gpu.look, gpu.work):
    if step is gpu.work and not gpu.supported:
        continue
    step()
"""
CHECKS = "import gpu\nif not gpu.work():\n    raise AssertionError('values mismatch')\n"
TESTS = """import gpu, pytest
@pytest.mark.parametrize("size", [1, 2])
def test_it(size):
    gpu.look()
    if size == 2 and not gpu.supported:
        pytest.skip()
    assert (gpu.work if size == 2 else bool)() is not None
"""
KERNEL = "import gpu, triton\n@triton.jit\ndef kernel(x):\n    store(x)\ngpu.look()\n"


@pytest.mark.parametrize(
    "code",
    [
        PLAIN,
        PRINTS,
        GUARDED,
        RETURNS,
        CHECKS,
        TESTS,
        f"{KERNEL}kernel[(1,)](0)\n",
        f"try:\n    import absent\nexcept ImportError:\n    pass\n{PLAIN}",
        "import gpu, sys\ndef main():\n    gpu.work()\nif __name__ == '__main__':\n    sys.exit(main())\n",
        "import gpu, unittest\nclass T(unittest.TestCase):\n    def test_a(self):\n        gpu.work()\nunittest.main()",
        "import gpu, threading\ndef job():\n    gpu.work()\nthreading.Thread(target=job).start()\n",
        "import gpu, multiprocessing as m\ndef job():\n    gpu.work()\n"
        "if __name__ == '__main__':\n    m.get_context('spawn').Process(target=job).start()\n",
    ],
)
def test_a_program_that_did_its_work_passes(run, code):
    done = run(code, "sound")
    assert (done.outcome, done.jobs[0].result.obstacle) == ("not-reproduced", None)


@pytest.mark.parametrize(
    ("code", "state", "obstacle"),
    [
        (PRINTS, "no-gpu", "did not find the GPU"),
        (SILENT, "odd", "met an error"),
        (SILENT.replace("gpu.work()", "raise OSError('Network is unreachable')"), "sound", "network"),
        ("import gpu\ngpu.look()\ndef repro():\n    gpu.work()\n", "sound", "never calls"),
        ("import gpu, sys\ngpu.look()\nsys.exit()\ngpu.work()\n", "sound", "before its end"),
        (GUARDED, "unsupported", "skipped part"),
        (RETURNS, "unsupported", "skipped part"),
        (TESTS, "unsupported", "were skipped"),
        (f"{TESTS}pytest.main([__file__, '-qq']) if __name__ == '__main__' else 0\n", "unsupported", "were skipped"),
        (f"{KERNEL}str(kernel)\n", "sound", "never launched"),
        ("import gpu\nprint(gpu.state)\n", "sound", "never used the GPU"),
        (f"{PLAIN}print('Test FAILED')\n", "sound", "printed an error"),
    ],
)
def test_an_exit_code_of_0_is_not_enough(run, code, state, obstacle):
    done = run(code, state)
    assert done.outcome == "stack-ok"
    assert obstacle in done.jobs[0].result.obstacle


@pytest.mark.parametrize(
    ("code", "newest", "comparison"),
    [
        (PRINTS, "sound", "passes"),
        (PRINTS, "broken", "fails"),
        (PRINTS, "no-gpu", "untested"),
        (SILENT, "sound", "passes"),
        (SILENT, "odd", "untested"),
        (PLAIN, "segfault", "differs"),
        (GUARDED, "unsupported", "untested"),
        (RETURNS, "unsupported", "untested"),
        (LOOP, "sound", "passes"),
        (LOOP, "unsupported", "untested"),
        (TESTS, "sound", "passes"),
        (TESTS, "unsupported", "untested"),
        (f"{PLAIN}def spare():\n    gpu.work()\n", "sound", "passes"),
    ],
)
def test_another_release_passes_only_by_doing_what_failed(run, code, newest, comparison):
    done = run(code, "broken", newest)
    assert (done.outcome, done.jobs[1].comparison) == ("reproduced", comparison)


@pytest.mark.parametrize(("newest", "comparison"), [("sound", "passes"), ("unsupported", "untested")])
def test_the_line_of_a_crash_is_known(run, newest, comparison):
    done = run(RETURNS, "segfault", newest, error="Segmentation fault")
    assert (done.outcome, done.jobs[1].comparison) == ("reproduced", comparison)
    assert done.jobs[0].result.evidence.failed_at == ("6",)


def test_a_programs_own_check_of_values_counts_on_a_report_of_wrong_values(run):
    done = run(CHECKS, "wrong", "sound", error="", symptom="wrong-result")
    assert (done.outcome, done.jobs[1].comparison) == ("other-failure", "passes")


@pytest.mark.parametrize(
    ("code", "state", "words"),
    [
        (PLAIN, "hung", "Failed"),
        ("import gpu\nwhile True:\n    gpu.work()\n", "sound", "The suite passed"),
        ("import gpu\ngpu.train()\n", "sound", "The suite passed"),
        (f"{PLAIN}import time\ntime.sleep(600)\n", "sound", "The suite passed"),
    ],
)
def test_a_hang_is_told_from_a_loop_and_from_a_sleep(run, code, state, words):
    assert headline(run(code, state, seconds=4, error="", symptom="hang")) == words


WORK = "python -c 'import gpu; gpu.work()'"


@pytest.mark.parametrize(
    ("code", "state", "outcome"),
    [
        (WORK, "sound", "not-reproduced"),
        (f"{WORK}\nyes | head -1\nexit 0", "sound", "not-reproduced"),
        (f"{WORK} 2>&1 | tail -1", "broken", "reproduced"),
        (f"python - <<'EOF'\n{SILENT}EOF", "odd", "stack-ok"),
        (f"{WORK}\nsh -c 'exit 3' | cat", "sound", "stack-ok"),
        (f"{WORK}\nsh -c 'exit 3' || true", "sound", "stack-ok"),
        (f"{WORK}\nexit 0\necho more", "sound", "stack-ok"),
        ("echo done", "sound", "stack-ok"),
    ],
)
def test_commands(run, code, state, outcome):
    assert run(code, state, language="shell").outcome == outcome


def test_a_swallowed_error_is_shown(run):
    assert f"[not printed] {ERROR}" in run(SILENT, "broken").jobs[0].result.excerpt


def test_the_images_own_sitecustomize_still_runs(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('set up')")
    assert run(PLAIN, "sound").jobs[0].result.excerpt == "set up"


def test_the_machines_name_is_left_out(run, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "lab-node-17")
    assert run("print('lab-node-17:4 ready')", "sound").jobs[0].result.excerpt == "HOST:4 ready"
