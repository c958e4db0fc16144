"""Reports that give their commands loosely: at a Windows prompt, in a sentence, or only in a log."""

from datetime import UTC, datetime

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.snippets.installs import find_install
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import Issue
from rocm_triage.repro.planning.plan import make_plan, plan_json
from rocm_triage.repro.planning.settings import PlanSettings
from support.environments import fenced

INDEX = "https://rocm.nightlies.amd.com/v2/gfx1151/"
PIP = f"pip install --index-url {INDEX}"
STEPS = "### Steps to Reproduce\n"
STAMP = "2025-03-01T10:00:00.1234567Z "
SDK_TEST = f"{STAMP}ERROR: testTools (rocm_sdk.tests.core_test.Core.testTools)\n{STAMP}"
NOT_FOUND = "ERROR: No matching distribution found for torch"
ONES = "import torch; torch.ones(2).cuda()"


@pytest.fixture(scope="module")
def read():
    classifier = Classifier(Config())

    def triage(title, body, repo="example/project", **fields):
        issue = Issue(f"{repo}#1", title, body, **fields)
        return issue, *classifier.triage([issue], related=False)

    return triage


def planned(found):
    return plan_json("", make_plan(*found, PlanSettings()))


@pytest.mark.parametrize(
    ("title", "body", "code"),
    [
        (
            "GEMM crashes",
            fenced("PS C:\\w> $env:A_B=1\nPS C:\\w> .\\rocblas-bench.exe -f gemm\nAborted"),
            "export A_B=1\nrocblas-bench -f gemm",
        ),
        ("GEMM crashes", fenced("cmake --build b\n./hipblaslt-bench -m 8 -v"), "hipblaslt-bench -m 8 -v"),
        ("A crash", fenced(f'(venv) C:\\w>python -c "{ONES}"\nAborted'), ONES),
        ("A crash", STEPS + fenced(f'py -m venv v\nv\\Scripts\\activate\n{PIP} torch\npython -c "{ONES}"'), ONES),
        ("Heap corruption after import jax", f"{STEPS}1. Open Python\n2. import jax\n3. Leave", "import jax"),
        ("amd-smi shows no clocks", f"{STEPS}1. Run amd-smi metric", "amd-smi metric"),
        (
            "rocFFT tests are flaky",
            'These fail: "small/accuracy.vs_fftw/3" and `big/accuracy.vs_fftw/0`. See clients/tests/main.cpp',
            "rocfft-test --gtest_filter=small/accuracy.vs_fftw/3:big/accuracy.vs_fftw/0",
        ),
    ],
)
def test_a_command_is_found(read, title, body, code):
    assert f"\n{read(title, body)[1].reproducer.code}".endswith(f"\n{code}\n")


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("A link fails", fenced("clang++ main.obj -o staging/rocblas-bench.exe -Xlinker /x amdhip64.lib -luser32")),
        ("A crash", STEPS + fenced(f'{PIP} torch\npatch -p1 -i mine.diff\npython -c "{ONES}"')),
        ("A crash", STEPS + fenced('pip install torch mine\npython -c "import torch, mine; mine.go()"')),
        ("Training hangs", f"{STEPS}1. Open Python\n2. import jax\n3. Train my model"),
        ("amd-smi shows no clocks", f"{STEPS}1. Run my game"),
        ("Rename rocFFT's tests", "One is called small/accuracy.vs_fftw/3"),
    ],
)
def test_none_is_made_up(read, title, body):
    assert read(title, body)[1].reproducer is None


@pytest.mark.parametrize(
    ("title", "log", "check"),
    [
        ("The nightly job fails", f"{SDK_TEST}OSError: libx.so: cannot open shared object file", "rocm-sdk test"),
        ("No torch.fx in the wheels", "ModuleNotFoundError: No module named 'torch.fx'", "import torch.fx"),
        (
            "The nightly job fails",
            "pytorch/smoke-tests/a.py:1: in <module>\n    import torch\nv/torch/__init__.py:4: in <module>\n"
            "E   ImportError: libx.so: cannot open shared object file",
            "import torch",
        ),
        ("rocgdb does not start", f"$ {PIP} rocm\n$ rocgdb\nOSError: no _rocm_sdk_core/bin", "rocgdb --help"),
    ],
)
def test_the_first_use_that_failed_is_replayed(read, title, log, check):
    plan = make_plan(*read(title, fenced(log), "ROCm/TheRock"), PlanSettings())
    assert (plan.needs, plan.install.checks) == ("cpu", (check,))


def test_a_self_test_that_fails_in_the_runtime_needs_the_gpu(read):
    error = "CalledProcessError: Command '[PosixPath('/v/bin/rocminfo')]' returned non-zero exit status 8."
    _, triage = read("rocm-sdk test fails", fenced(SDK_TEST + error))
    assert (triage.install, triage.reproducer.code) == (None, "rocm-sdk test\n")


@pytest.mark.parametrize(
    ("indexes", "wanted"),
    [
        (INDEX, f"--index-url {INDEX} stranger torch==2.9 )"),
        (f"https://pypi.org/simple, {INDEX}", f"--index-url {INDEX} torch==2.9 )"),
        ("https://wheels.example/rocm", None),
    ],
)
def test_pips_output_stands_for_its_command_under_the_same_allowlists(read, indexes, wanted):
    log = f"Looking in indexes: {indexes}\nCollecting stranger\nCollecting six (from stranger)\nCollecting torch==2.9"
    plan = planned(read("The install fails", fenced(f"{log}\n{NOT_FOUND}")))
    assert wanted in plan["containerfile"] if wanted else "not on the allowlist" in plan["reason"]


def test_the_label_is_enough_to_replay_the_reporters_commands_but_not_to_call_a_pass():
    text = assemble(Issue("example/project#1", "Getting yesterday's torch", fenced(f"{PIP} torch")))
    assert find_install(text, (), "performance") is None
    found = find_install(text, (), "install-failure")
    assert (found.steps[0].packages, found.is_whole) == (("torch",), False)


def test_the_date_gives_the_release_of_the_guide(read):
    body = "Ubuntu 22.04, following the quick start.\n" + fenced("E: Unable to locate package rocm")
    plan = planned(read("The install fails", body, created_at=datetime(2025, 4, 25, tzinfo=UTC)))
    assert "/rocm/apt/6.4 jammy" in plan["containerfile"] and not plan["exact"]
    assert "the newest when it was filed" in plan["differences"][0]
    assert planned(read("The install fails", body))["ask"] == ["rocm"]


def test_a_sanity_test_gets_therocks_rerun_command(read):
    run = "https://github.com/ROCm/TheRock/actions/runs/123456789\n"
    log = fenced("FAILED tests/test_rocm_sanity.py::Sanity::test_print - Timeout")
    assert "test_sanity.py' \\\n  --fetch-artifact-args=--sanity" in read("gfx94X-dcgpu hangs", run + log)[1].rerun
