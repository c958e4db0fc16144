import subprocess
from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.snippets.ci_rerun import find_rerun
from rocm_triage.classifiers.snippets.reproducers import read_reproducer
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import Attachment
from rocm_triage.data.types.supplies import Supplies
from support.threads import thread

PYTEST = "python3 -m pytest -v "
DUMMY = " --load-format dummy --host 127.0.0.1 --port 8000"
PROGRAM = "import sys, torch\nprint(torch.ones(int(sys.argv[1])).cuda().sum())\n"
PLAIN = "import torch\ntorch.ones(4).cuda()\n"
LINK = "https://huggingface.co/acme/tiny-GGUF/resolve/main/tiny.Q4_0.gguf"
TRACEBACK = 'File "/w/pytorch/test/test_ops.py", line 7, in test_add\nAssertionError: no'


def fenced(code):
    return f"```\n{code}\n```\n"


def read(body, *comments, title="PyTorch and JAX crash", files=None):
    attached = tuple(Attachment("https://example.org/a", name, "file", text) for name, text in (files or {}).items())
    return read_reproducer(assemble(replace(thread(body, *comments, title=title), attachments=attached)))


@pytest.mark.parametrize(
    ("log", "suite", "command"),
    [
        ("A=1 python test/test_x.py TestX.test_y", "pytorch", f"A=1 {PYTEST}test/test_x.py::TestX::test_y"),
        ("$ pytest test/test_x.py -k 'a and b' | tee log", "pytorch", f"{PYTEST}test/test_x.py -k 'a and b'"),
        (
            "b/pytorch/test/test_x.py::T::test_a PASSED\n1Z FAILED [1s] b/pytorch/test/test_x.py::T::test_b - no",
            "pytorch",
            f"{PYTEST}test/test_x.py::T::test_b",
        ),
        ("b\\pytorch\\test\\nn\\test_x.py::T::test_a Fatal", "pytorch", f"{PYTEST}test/nn/test_x.py::T::test_a"),
        ("FAILED test_x.py::TCUDA::test_a_cuda", "pytorch", f"{PYTEST}test/test_x.py::TCUDA::test_a_cuda"),
        (f"___ TCUDA.test_add_cuda ___\n{TRACEBACK}", "pytorch", f"{PYTEST}test/test_ops.py::TCUDA::test_add_cuda"),
        (f"TCUDA.test_add fails\n{TRACEBACK}", "pytorch", f"{PYTEST}test/test_ops.py -k 'TCUDA and test_add'"),
        ("FAILED jax/tests/lax_test.py::LaxTest::testDot3", "jax", f"{PYTEST}tests/lax_test.py::LaxTest::testDot3"),
        (
            "$ B=2 HIP_VISIBLE_DEVICES=5 ./build/bin/miopen_gtest --gtest_filter='Smoke/A*' 2>&1",
            "miopen",
            "B=2 miopen_gtest '--gtest_filter=Smoke/A*'",
        ),
        (
            "Command '['./bin/rocblas-test', '--gtest_filter=*quick*', '--yaml', './bin/smoke.yaml']' died\n"
            "[  FAILED  ] 1 test, listed below:\n[  FAILED  ] _/gemm.blas3/quick_f32, where GetParam() = {}",
            "rocblas",
            "rocblas-test --gtest_filter=_/gemm.blas3/quick_f32 --yaml smoke.yaml",
        ),
        ("rocFFT\n[ RUN      ] a.b\n[       OK ] a.b\n[ RUN      ] a.c", "rocfft", "rocfft-test --gtest_filter=a.c"),
        (
            "$ ctest --test-dir ./bin/rocthrust -j 8\nThe following tests FAILED:\n\t 3 - scan.hip (Timeout)",
            "rocthrust",
            r"ctest --test-dir rocThrust --output-on-failure -R '^(scan\.hip)$'",
        ),
        ("cd rocPRIM/build && ctest -R sort", "rocprim", "ctest --test-dir rocPRIM --output-on-failure -R sort"),
    ],
)
def test_a_test_is_read_from_its_command_or_its_log(log, suite, command):
    found, _ = read(fenced(log))
    assert (found.code.splitlines()[-1], found.supplies) == (command, Supplies(suite))


def test_the_title_chooses_among_the_tests_that_failed():
    log = "FAILED test/test_x.py::T::test_other\nFAILED test/test_x.py::T::test_pow_cuda_half"
    assert read(fenced(log), title="torch: test_pow fails")[0].code.endswith(
        "-v test/test_x.py::T::test_pow_cuda_half\n"
    )


@pytest.mark.parametrize(
    ("log", "command", "supplies"),
    [
        (
            "export A=1\nHF_TOKEN=x vllm serve acme/m -tp 2 \\\n  --port 9 --trust-remote-code --load-format=auto &",
            f"A=1 vllm serve models/acme/m -tp 2{DUMMY}",
            Supplies(model="acme/m", gpus=2),
        ),
        (
            "MODEL=acme/m\npython -m vllm.entrypoints.openai.api_server --model $MODEL",
            f"vllm serve models/acme/m{DUMMY}",
            Supplies(model="acme/m"),
        ),
        (
            "hf download acme/m\npython3 -m sglang.launch_server --model /d/m --tp 4 --dp 4 --enable-dp-attention",
            f"python3 -m sglang.launch_server --model-path models/acme/m --tp 4 --dp 4 --enable-dp-attention{DUMMY}",
            Supplies(model="acme/m", gpus=4),
        ),
        (
            f"wget {LINK}\n./bin/llama-bench -m ~/tiny.Q4_0.gguf -fa 1\nbuild: 0123abcd (6100)",
            "llama-bench -m models/acme/tiny-GGUF/tiny.Q4_0.gguf -fa 1",
            Supplies(model="acme/tiny-GGUF", weights="tiny.Q4_0.gguf", llama_cpp="b6100"),
        ),
        (
            "llama-bench -hf acme/t:Q8_0 -o json",
            "llama-bench -m models/acme/t/Q8_0.gguf",
            Supplies(model="acme/t", weights="Q8_0", llama_cpp="master"),
        ),
    ],
)
def test_a_model_is_named_by_its_place_on_the_hub(log, command, supplies):
    found, _ = read(fenced(log))
    assert (found.code.splitlines()[-1], found.supplies) == (command, supplies)


@pytest.mark.parametrize(
    ("log", "lacking"),
    [
        ("vllm serve /models/mine", "name on the hub"),
        ("vllm serve models/mine", "name on the hub"),
        ("vllm serve acme/m --chat-template ./mine.jinja", "a file or a variable"),
        ("python -m sglang.launch_server --model acme/m --nnodes 2", "several machines"),
        ("llama-bench -m mine.gguf", "link to its GGUF file"),
        ("torchrun --nproc_per_node=2 train.py", "the whole program"),
        ("ctest --test-dir bin/rocRAND", "does not say which one fails"),
    ],
)
def test_what_cannot_be_run_says_what_it_lacks(log, lacking):
    found, sentence = read(fenced(log))
    assert found is None
    assert lacking in sentence


@pytest.mark.parametrize(
    "body",
    [
        "vllm serve crashes when I send a request",
        "We should run ctest for rocBLAS in the nightly job.",
        fenced("test/test_x.py::T::test_a PASSED\ntest/test_x.py::T::test_b SKIPPED"),
        fenced("FAILED tests/kernels/test_moe.py::test_fused"),
        fenced("FAILED vision/test/test_ops.py::T::test_nms"),
        fenced("[  FAILED  ] MyApp.Starts"),
        fenced("rocBLAS: a filter was added to remove stress tests. --gtest_filter=-*stress*"),
        "### Workaround\n" + fenced("VLLM_ROCM_USE_AITER=0 vllm serve acme/m"),
    ],
)
def test_none_is_made_up(body):
    assert read(body) == (None, None)


def test_the_command_that_fails_is_taken_before_the_one_that_works():
    body = f"This works:\n{fenced('vllm serve acme/good')}This crashes:\n{fenced('vllm serve acme/bad')}"
    assert read(body)[0].supplies.model == "acme/bad"


def test_a_program_comes_before_a_test_and_a_look_at_versions_after_it():
    log = fenced("FAILED test/test_x.py::T::test_a")
    assert read(log + fenced(PLAIN))[0].language == "python"
    assert read(fenced("import torch\nprint(torch.__version__)") + log)[0].language == "test_id"


def test_words_of_the_reporters_stay_words(tmp_path):
    found, _ = read(fenced("""A='1; touch x' vllm serve acme/m --served-model-name "a'b; touch y" """))
    script = 'vllm() { printf "%s\\n" "$A" "$4"; }\n' + found.code
    ran = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert (ran.stdout, list(tmp_path.iterdir())) == ("1; touch x\na'b; touch y\n", [])


@pytest.mark.parametrize(
    ("body", "files", "last"),
    [
        (fenced(PROGRAM) + fenced("$ A=1 python ~/r.py 64 2>&1\nAborted"), {}, "A=1 python3 r.py 64"),
        (fenced("python r.py 64"), {"r.py.txt": PROGRAM, "other.py": PLAIN}, "python3 r.py 64"),
        (
            fenced(PROGRAM) + "Run `torchrun --standalone --nproc-per-node 4 r.py 64`.",
            {},
            "torchrun --nproc_per_node=4 --master_addr=127.0.0.1 r.py 64",
        ),
        ("See the archive.", {"a.zip/r.py": PROGRAM, "a.zip/run.sh": "#!/bin/sh\npython3 r.py 64"}, "python3 r.py 64"),
    ],
)
def test_a_program_is_joined_to_the_command_that_runs_it(body, files, last):
    code = read(body, files=files)[0].code
    assert code.startswith(f"cat > r.py <<'EOF'\n{PROGRAM}EOF\n")
    assert code.splitlines()[-1] == last


def test_attached_files_are_written_out_exactly(tmp_path):
    files = {
        "main.py": "import helper\nhelper.go()\n",
        "helper.py": f'{PLAIN}def go():\n    print("""$HOME\nEOF\n""")\n',
    }
    code = read("See the archive.", files={f"a.zip/{name}": text for name, text in files.items()})[0].code
    subprocess.run(["bash", "-c", "python3() { :; }\n" + code], cwd=tmp_path, check=True)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
    assert code.endswith("python3 main.py\n")


def test_an_attached_program_alone():
    assert read("It crashes.", files={"repro.py.txt": PLAIN})[0].code == PLAIN
    assert "needs a file" in read("It crashes.", files={"repro.py": "import torch, mine\nmine.go()\n"})[1]
    assert read("It crashes.", files={"workaround.py": "A = 1\n" + PLAIN, "repro.py": PLAIN})[0].code == PLAIN


def test_steps_are_joined_without_those_that_enter_the_environment():
    steps = ["docker run -it --device /dev/kfd rocm/pytorch:x", "export A=1", "cd work", "rocblas-bench -f gemm"]
    body = "### Steps to Reproduce\n" + "".join(f"{n}. Then:\n{fenced(step)}" for n, step in enumerate(steps, 1))
    assert read(body)[0].code == "export A=1\nrocblas-bench -f gemm\n"


def test_a_client_is_taken_from_among_its_output():
    log = "# /opt/rocm/bin/MIOpenDriver conv -n 1 -c 3 -F 1\nTimestamp: today\nAborted"
    assert read(fenced(log))[0].code == "MIOpenDriver conv -n 1 -c 3 -F 1\n"


RUN = "https://github.com/ROCm/rocm-libraries/actions/runs/123456789/job/5"
SCRIPTS = "build_tools/github_actions/test_executable_scripts"


def rerun(title, body):
    text = assemble(thread(body, title=title))
    command = find_rerun(text, read_environment(text))
    shown = 'python() { printf "%s\\n" "$@"; }\n'
    return command and subprocess.check_output(["bash", "-c", shown + command], text=True).splitlines()


def test_therocks_rerun_command_is_filled_in():
    assert rerun("rocSPARSE tests fail on gfx942", f"{RUN} (shard 2/3)") == [
        "build_tools/github_actions/reproduce_test_failure.py",
        "--run-id=123456789",
        "--repository=ROCm/rocm-libraries",
        "--amdgpu-family=gfx94X-dcgpu",
        f"--test-script=TEST_COMPONENT=rocsparse AMDGPU_FAMILIES=gfx94X-dcgpu python {SCRIPTS}/test_runner.py",
        "--shard-index=2",
        "--total-shards=3",
        "--fetch-artifact-args=--sparse --blas --tests",
    ]


def test_the_logs_own_rerun_command_is_repeated_only_if_it_runs_one_of_therocks_scripts():
    printed = "python reproduce_test_failure.py --run-id 7654321 --repository ROCm/TheRock --amdgpu-family gfx1151"
    script = f"python {SCRIPTS}/test_hiptests.py"
    assert rerun("It fails", fenced(f'{printed} --test-script "{script}"'))[-1] == f"--test-script={script}"
    assert rerun("It fails", fenced(f'{printed} --test-script "{script}; echo mine"')) is None


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("rocSPARSE tests fail to build on gfx942", RUN),
        ("rocSPARSE tests fail on gfx942", RUN.replace("ROCm/rocm-libraries", "acme/private")),
        ("rocSPARSE tests fail", RUN),
        ("Add rocSPARSE tests for gfx942", RUN),
    ],
)
def test_no_rerun_without_a_failed_test_a_public_run_and_a_gpu(title, body):
    assert rerun(title, body) is None


def test_a_proposal_that_quotes_a_failed_test_has_no_reproducer():
    log = "\n" + fenced("FAILED test/test_x.py::T::test_a")
    wish = "Feature request: it would be nice to add an option for a table of PyTorch test results."
    issues = [thread(wish + log, title="[Feature]: Add a summary"), thread(log, title="[Issue]: PyTorch test crashes")]
    assert [bool(each.reproducer) for each in Classifier(Config()).triage(issues, related=False)] == [False, True]
