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
    if state == "dies": os._exit(1)
    return state != "wrong"
def run(what):
    work() if what in (2, "bf16") and supported else look()
def sizes():
    return [1, 2] if supported else [1]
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
FALLBACK = "import gpu\ntype = 'bf16' if gpu.supported else 'fp32'\ngpu.run(type)\n"
SKIPS_ONE = "import gpu\nfor n in (1, 2, 3):\n    if n != 2 or gpu.supported:\n        gpu.run(n)\n"
ONE_LINE = "import gpu\ngpu.look()\nif gpu.supported: gpu.work()\n"
TERNARY = "import gpu\ny = gpu.work() if gpu.supported else gpu.look()\n"
SHORTER = "import gpu\nfor n in gpu.sizes():\n    gpu.run(n)\n"
BENIGN = f"import gpu\ntry:\n    gpu.version\nexcept AttributeError:\n    pass\n{PLAIN}"
CHILD = "import gpu, os, subprocess, sys\ncommand = [sys.executable, '-c', 'import gpu; gpu.work()']\n"
PROCESS = "import gpu, multiprocessing as m\ndef job():\n    gpu.work()\nif __name__ == '__main__':\n"
THREAD = "import gpu, threading\nt = threading.Thread(target=gpu.work, daemon=True)\nt.start()\nt.join(1)\n"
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
        f"{PROCESS}    with m.Pool(1) as pool:\n        pool.apply(job)\n",
        f"{PLAIN}print('case 1: no device argument')\n",
        f"{PLAIN}import warnings\nwarnings.warn(\"Failed to initialize NumPy: No module named 'numpy'\")\n",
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
        (f"{PLAIN}print('WARNING: falling back to CPU')\n", "sound", "did not find the GPU"),
        (SILENT.replace("gpu.work()", "raise OSError('Network is unreachable')"), "sound", "network"),
        ("import gpu\ngpu.look()\ndef repro():\n    gpu.work()\n", "sound", "never ran"),
        ("import gpu, sys\ngpu.look()\nsys.exit()\ngpu.work()\n", "sound", "never ran"),
        (GUARDED, "unsupported", "never ran"),
        (RETURNS, "unsupported", "never ran"),
        (TESTS, "unsupported", "were skipped"),
        (f"{TESTS}pytest.main([__file__, '-qq']) if __name__ == '__main__' else 0\n", "unsupported", "were skipped"),
        (f"{KERNEL}str(kernel)\n", "sound", "never ran"),
        ("import gpu\nprint(gpu.state)\n", "sound", "never used the GPU"),
        (f"{PLAIN}print('Test FAILED')\n", "sound", "sign of failure"),
        (f"{PLAIN}print('allclose:', gpu.work())\n", "wrong", "sign of failure"),
        (ONE_LINE, "unsupported", "never ran"),
        (FALLBACK, "unsupported", "never ran"),
        ("import gpu\ngpu.look()\nasync def main():\n    gpu.work()\nmain()\n", "sound", "never ran"),
        ("import gpu\ngpu.look()\nclass M:\n    def forward(self):\n        gpu.work()\nM()\n", "sound", "never ran"),
        (f"{CHILD}gpu.look()\nsubprocess.run(['sh', '-c', 'exit 3'])\n", "sound", "that it started failed"),
        (THREAD, "hung", "never finished"),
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
        (BENIGN, "sound", "passes"),
        (f"import gpu, os\nif os.environ.get('DEBUG'):\n    gpu.look()\n{PLAIN}", "sound", "passes"),
        (f"{PLAIN}try:\n    gpu.absent()\nexcept AttributeError:\n    pass\n", "sound", "untested"),
        *((code, "sound", "passes") for code in (ONE_LINE, TERNARY, FALLBACK, SHORTER, SKIPS_ONE, THREAD)),
        *((code, "unsupported", "untested") for code in (ONE_LINE, TERNARY, FALLBACK, SHORTER, SKIPS_ONE)),
        (THREAD, "hung", "untested"),
        (f"{CHILD}subprocess.run(command, capture_output=True)\n", "sound", "passes"),
        (f"{CHILD}subprocess.run(command, capture_output=True)\n", "segfault", "untested"),
        (f"{CHILD}os.system(subprocess.list2cmdline(command) + ' 2>/dev/null')\n", "segfault", "untested"),
        (f"{PROCESS}    m.get_context('spawn').Process(target=job).start()\n", "sound", "passes"),
        (f"{PROCESS}    m.get_context('spawn').Process(target=job).start()\n", "dies", "untested"),
        (f"{PROCESS}    m.get_context('fork').Process(target=job).start()\n", "dies", "untested"),
    ],
)
def test_another_release_passes_only_by_doing_what_failed(run, code, newest, comparison):
    done = run(code, "broken", newest)
    assert (done.outcome, done.jobs[1].comparison) == ("reproduced", comparison)


@pytest.mark.parametrize(("newest", "comparison"), [("sound", "passes"), ("unsupported", "untested")])
def test_what_ran_before_a_crash_is_known(run, newest, comparison):
    done = run(RETURNS, "segfault", newest, error="Segmentation fault")
    assert (done.outcome, done.jobs[1].comparison) == ("reproduced", comparison)
    assert any(place.endswith(":6 work") for place in done.jobs[0].result.evidence.reached)


def test_a_childs_crash_is_seen_though_its_output_is_captured(run):
    code = f"{CHILD}subprocess.run(command, capture_output=True)\n"
    assert run(code, "segfault", error="Segmentation fault").outcome == "reproduced"


@pytest.mark.parametrize("newest", ["wrong", "sound"])
def test_wrong_values_are_not_gone_because_an_error_is(run, newest):
    done = run("import gpu\nprint(gpu.work())\n", "broken", newest, symptom="wrong-result")
    assert (done.outcome, done.jobs[1].comparison) == ("reproduced", "untested")


@pytest.mark.parametrize(("asserted", "outcome"), [("gpu.work()", "reproduced"), ("gpu.look()", "stack-ok")])
def test_a_bare_assertion_is_known_by_its_condition(run, asserted, outcome):
    error = "Traceback (most recent call last):\n    assert gpu.work()\n           ^^^^^^^^^^\nAssertionError"
    assert run(f"import gpu\nassert {asserted}\n", "wrong", error=error).outcome == outcome


@pytest.mark.parametrize(
    "code",
    [
        CHECKS,
        "import gpu, sys\nif not gpu.work():\n    print('mismatch', abs(3))\n    sys.exit(1)\n",
        "import gpu\ndef allclose():\n    return gpu.work()\ndef test_it():\n    assert allclose()\n",
    ],
)
def test_a_programs_own_check_of_values_counts_on_an_issue_of_wrong_values(run, code):
    done = run(code, "wrong", "sound", error="", symptom="wrong-result")
    assert (done.outcome, done.jobs[1].comparison) == ("other-failure", "passes")


@pytest.mark.parametrize(
    ("code", "state", "words"),
    [
        (PLAIN, "hung", "Failed"),
        ("import gpu\nprint(' '.join(map(str, [gpu.work()])))\n", "hung", "Failed"),
        (f"{PLAIN}import queue\nqueue.Queue().get()\n", "sound", "The suite passed"),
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
        ("python - <<'EOF'\nimport gpu\ngpu.look()\ndef never():\n    gpu.work()\nEOF", "sound", "stack-ok"),
    ],
)
def test_commands(run, code, state, outcome):
    assert run(code, state, language="shell").outcome == outcome


@pytest.mark.parametrize(
    ("code", "worse"),
    [
        (f"python - <<'EOF'\n{GUARDED}EOF", "unsupported"),
        (f"cat > t.py <<'EOF'\n{ONE_LINE}EOF\npython t.py", "unsupported"),
        (f"python -c 'import gpu; gpu.look()'\nif [ $STACK != unsupported ]; then\n{WORK}\nfi", "unsupported"),
        (f"{WORK} 2>/dev/null &\nwait", "dies"),
    ],
)
def test_commands_pass_on_another_release_only_by_doing_what_failed(run, db, code, worse):
    for newest, comparison in [("sound", "passes"), (worse, "untested")]:
        assert run(code, "broken", newest, language="shell").jobs[1].comparison == comparison
        db.execute("DELETE FROM runs")


def test_a_swallowed_error_is_shown(run):
    assert f"[not printed] {ERROR}" in run(SILENT, "broken").jobs[0].result.excerpt


def test_the_images_own_sitecustomize_still_runs(run, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('set up')")
    assert run(PLAIN, "sound").jobs[0].result.excerpt == "set up"


def test_the_machines_name_is_left_out(run, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "lab-node-17")
    assert run("print('lab-node-17:4 ready')", "sound").jobs[0].result.excerpt == "HOST:4 ready"
