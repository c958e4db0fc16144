from dataclasses import replace

import pytest

from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.runners.job import CaseResult
from support.scripted_runs import ERROR, ISSUE, OTHER_ERROR, SPECIFIC, ScriptedRunner, advance, result, start, triage

SEGFAULT = "Segmentation fault (core dumped)"
CRASHED = {"status": "crash", "exit_code": 139}
EXITED = {"status": "pass", "exit_code": 0}


def judged(db, answer, found=None, *, on_gpu=True, **options):
    runner = ScriptedRunner(answer, gpus=("gfx1100",) if on_gpu else (), no_gpu_checks=True)
    run = advance(db, runner, start(db, found, **options), passes=2, try_newest=False)
    assert run.outcome == run.jobs[0].result.outcome
    return run.jobs[0].result


@pytest.mark.parametrize(
    ("answer", "options", "outcome"),
    [
        (lambda job: result(job, f"Traceback\n{ERROR}"), {}, "reproduced"),
        (lambda job: result(job, ERROR, status="pass", exit_code=0), {}, "reproduced"),
        (lambda job: result(job, failing=("gemm", ERROR)), {"approve": False}, "other-failure"),
        (lambda job: result(job, OTHER_ERROR), {}, "other-failure"),
        (lambda job: result(job, failing=("gemm", OTHER_ERROR)), {}, "other-failure"),
        (result, {}, "not-reproduced"),
        (result, {"approve": False}, "stack-ok"),
        (result, {"on_gpu": False}, "no-gpu-checks"),
        (lambda job: replace(result(job, ERROR), gfx="gfx1030"), {}, "runner-error"),
        (lambda job: replace(result(job), gfx=None), {}, "runner-error"),
        (lambda job: replace(result(job), cases=()), {"approve": False}, "runner-error"),
    ],
)
def test_outcomes(db, answer, options, outcome):
    assert judged(db, answer, **options).outcome == outcome


def test_a_suite_that_only_skipped_is_no_pass(db):
    skipped = (CaseResult("gemm", "gemm", "gpu", "skipped", "no torch"),)
    assert judged(db, lambda job: replace(result(job), cases=skipped), approve=False).outcome == "runner-error"


def test_the_failure_with_the_issues_error_comes_first(db):
    found = judged(db, lambda job: result(job, OTHER_ERROR, failing=("conv", SPECIFIC)), triage(error=SPECIFIC))
    assert [(failure.check, failure.reported) for failure in found.failures] == [
        ("conv/fp16", True),
        ("reproducer", False),
    ]
    assert SPECIFIC in found.excerpt


@pytest.mark.parametrize(
    ("log", "ending", "obstacle"),
    [
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", {}, "network"),
        ("ModuleNotFoundError: No module named 'diffusers'", {}, "not installed"),
        ("./reproducer.sh: line 1: ollama: command not found", {"exit_code": 127}, "not installed"),
        ("FileNotFoundError: [Errno 2] No such file or directory: 'model.pt'", {}, "a file"),
        ("OSError: [Errno 30] Read-only file system: '/data'", {}, "writes"),
        ("RuntimeError: HIP error: invalid device ordinal", {}, "more GPUs"),
        ("NameError: name 'model' is not defined", {}, "complete program"),
        ("error: unknown type name 'foo'", {"status": "build-failed"}, "compile"),
        ("Killed", {"status": "crash", "exit_code": 137}, "memory limit"),
        ("epoch 3", {"status": "timeout", "exit_code": None}, "time ran out"),
        ("NoSuchFile: [ONNXRuntimeError] : 3 : NO_SUCHFILE : Load model from model.onnx failed", {}, "a file"),
        ("ValueError: Error initializing torch.distributed using env:// rendezvous: RANK expected", {}, "torchrun"),
        ("KeyError: 'LOCAL_RANK'", {}, "torchrun"),
        ("torch.OutOfMemoryError: HIP out of memory. Tried to allocate 90.00 GiB", {}, "more memory"),
        ("RuntimeError: No HIP GPUs are available", {}, "did not find the GPU"),
        ("TypeError: forward() takes 2 positional arguments", {}, "nothing shows"),
        ("AssertionError: this needs two GPUs", {}, "nothing shows"),
        ("usage: reproducer SIZE", {"exit_code": 2}, "nothing shows"),
        ("", {}, "nothing shows"),
        ("a: reproducer.hip:4: main: Assertion `argc == 2' failed.\nAborted", {"exit_code": 134}, "nothing shows"),
    ],
)
def test_what_the_sandbox_lacks_is_no_failure_of_the_stack(db, log, ending, obstacle):
    found = judged(db, lambda job: result(job, log, **ending))
    assert found.outcome == "stack-ok"
    assert obstacle in found.obstacle


@pytest.mark.parametrize(
    ("seen", "outcome"),
    [({"stalled": True}, "other-failure"), ({}, "stack-ok"), ({"stalled": True, "gpu": "untouched"}, "stack-ok")],
)
def test_a_time_out_is_a_hang_only_if_it_stood_still_on_the_gpu(db, seen, outcome):
    found = judged(db, lambda job: result(job, "", status="timeout", exit_code=None, **seen), triage(symptom="hang"))
    assert found.outcome == outcome


HARMLESS = "MIOpen(HIP): Error [EvaluateInvokers] a solver was left out of the search"
FAULT = "Memory access fault by GPU node-1 on address 0x7f00. Reason: Page not present"
NOT_CLOSE = (
    "AssertionError: Tensor-likes are not close!\n\nMismatched elements: 9 / 10\nGreatest absolute difference: {}"
)
FULL = "torch.OutOfMemoryError: HIP out of memory. Tried to allocate {}. GPU 0 has 191.98 GiB of which {} is free."
WARNING = "/opt/venv/lib/torch/cuda.py:61: UserWarning: HIP error: invalid argument"


@pytest.mark.parametrize(
    ("reported", "log", "ending"),
    [
        ("Error: max abs difference is 731.5", "Error: max abs difference is 0.0", EXITED),
        ("Error: max abs difference is 731.5", "Error: max abs difference is 0.0001", EXITED),
        ("Error: max abs difference is 731.5", "Error: max abs difference is 0.0", {}),
        (f"{WARNING}\n{ERROR}", WARNING, EXITED),
        (f"{WARNING}\n{ERROR}", f"{WARNING}\n{OTHER_ERROR}", {}),
        (WARNING, WARNING, EXITED),
        (HARMLESS, HARMLESS, EXITED),
        (f"{HARMLESS}\n{ERROR}", HARMLESS, EXITED),
        (f"{HARMLESS}\n{ERROR}", HARMLESS, {"status": "timeout", "exit_code": None}),
        (f"{HARMLESS}\n{ERROR}", f"{HARMLESS}\nTypeError: an argument is missing", {}),
        (f"{HARMLESS}\n{ERROR}", f"{HARMLESS}\n{SEGFAULT}", CRASHED),
        (f"{HARMLESS}\n{ERROR}", f"{HARMLESS}\nusage: reproducer SIZE", {}),
        (HARMLESS, HARMLESS, {**EXITED, "errors": {"ValueError: something else": 1}}),
        (f"{ERROR}\n{SEGFAULT}", ERROR, EXITED),
        ("RuntimeError: the launch ended with code 700", "RuntimeError: the launch ended with code 2", {}),
        ("AssertionError: max abs difference is 731.5", "AssertionError: max abs difference is 1.2e-07", {}),
        (NOT_CLOSE.format(731.5), NOT_CLOSE.format(0.00002), {}),
        (FULL.format("20.00 MiB", "180.00 GiB"), FULL.format("60.00 GiB", "2.00 GiB"), {}),
        ("AssertionError", "    assert size > 2\nAssertionError", {}),
        (f"rocBLAS error: Could not load a library\n{FAULT}", "rocBLAS error: Could not load a library", {}),
        (f"{ERROR}\n{FAULT}", "", {**EXITED, "errors": {ERROR: 1}}),
    ],
)
def test_the_same_words_are_not_the_same_failure(db, reported, log, ending):
    assert triage(error=reported).signatures
    found = judged(db, lambda job: result(job, log, **ending), triage(error=reported))
    assert found.outcome in {"stack-ok", "other-failure", "not-reproduced"}
    assert found.matched is None


@pytest.mark.parametrize(
    ("reported", "log", "ending"),
    [
        ("AssertionError: max difference 731.5", "AssertionError: max difference 12.25", {}),
        (ERROR, f"{HARMLESS}\n{WARNING}\n{ERROR}", {}),
        (SPECIFIC, f"{SPECIFIC}\nRuntimeError: PassManager::run failed", {}),
        (SPECIFIC, f"{SPECIFIC}\nAborted", {"status": "crash", "exit_code": 134}),
        (HARMLESS, f"{HARMLESS}\n{OTHER_ERROR}", {}),
        (SEGFAULT, SEGFAULT, CRASHED),
        (SEGFAULT, f"a.py:1: UserWarning: No module named 'numpy'\n{SEGFAULT}", CRASHED),
        (SEGFAULT, f"  warnings.warn(\"No module named 'numpy'\")\n{SEGFAULT}", CRASHED),
        (f"{ERROR}\n{SEGFAULT}", ERROR, {}),
        (NOT_CLOSE.format(731.5), NOT_CLOSE.format(98.0), {}),
        (FULL.format("900.00 MiB", "18.00 GiB"), FULL.format("1.20 GiB", "17.50 GiB"), {}),
        (ERROR, "", {**EXITED, "errors": {"hipLaunchKernel returned hipErrorInvalidDeviceFunction": 1}}),
    ],
)
def test_the_issues_error_counts_when_it_is_what_went_wrong(db, reported, log, ending):
    assert judged(db, lambda job: result(job, log, **ending), triage(error=reported)).outcome == "reproduced"


def test_a_programs_own_check_counts_with_the_reporters_very_figure(db):
    line, program = "Error: max abs difference is 731.5", 'print(f"Error: max abs difference is {d}")'
    found = triage(error=line, reproducer=Reproducer("python", program), symptom="wrong-result")
    assert judged(db, lambda job: result(job, line, **EXITED), found).outcome == "reproduced"


def test_a_bare_crash_after_a_missing_file_is_no_reproduction(db):
    log = "\n".join(["failed to open model.gguf: No such file or directory", *"abcde", SEGFAULT])
    found = triage(error=SEGFAULT, reproducer=Reproducer("shell", "run -m model.gguf"))
    assert "a file" in judged(db, lambda job: result(job, log, **CRASHED), found).obstacle


def test_a_file_that_the_reporter_lacked_too_is_no_reproduction(db):
    line = "FileNotFoundError: [Errno 2] No such file or directory: 'model.onnx'"
    found = triage(error=line, reproducer=Reproducer("python", "open('model.onnx')"))
    assert judged(db, lambda job: result(job, line), found).outcome == "stack-ok"


@pytest.mark.parametrize(
    ("title", "error", "outcome"),
    [
        ("Segmentation fault", SEGFAULT, "other-failure"),
        ("Attention segfaults", SEGFAULT, "other-failure"),
        ("It dies", "Memory access fault by GPU node-1", "other-failure"),
        ("Convolution segfaults", SEGFAULT, "other-failure"),
        ("It dies", SPECIFIC, "reproduced"),
    ],
)
def test_a_common_error_in_the_suite_is_never_the_issues(db, title, error, outcome):
    options = {"approve": False, "issue": replace(ISSUE, title=title)}
    found = judged(db, lambda job: result(job, failing=("conv", error)), triage(error=error), **options)
    assert found.outcome == outcome


def test_probes_alone_do_not_show_that_the_kernels_work(db):
    cases = (CaseResult("probe/a", "probe", "gpu", "pass"), CaseResult("gemm/a", "gemm", "gpu", "skipped"))
    assert judged(db, lambda job: replace(result(job), cases=cases), approve=False).outcome == "runner-error"


def test_a_marginal_case_is_neither_a_failure_nor_a_pass(db):
    near = CaseResult("conv/bf16", "conv", "gpu", "marginal", "1.2 times the tolerance")
    found = judged(db, lambda job: replace(result(job), cases=(*result(job).cases, near)), approve=False)
    assert (found.outcome, found.failures, found.marginal) == ("inconclusive", (), ("conv/bf16",))
    assert "conv/bf16" not in found.passed


def test_an_exit_code_without_evidence_is_no_pass(db):
    found = judged(db, lambda job: replace(result(job), reproducer=replace(result(job).reproducer, evidence=None)))
    assert (found.outcome, found.obstacle) == ("stack-ok", "the runner did not record what it did")


@pytest.mark.parametrize(
    "error",
    [
        "RuntimeError: No HIP GPUs are available",
        "Segmentation fault (core dumped)",
        "ModuleNotFoundError: No module named 'flash_attn'",
    ],
)
def test_without_a_gpu_the_issues_own_words_can_be_a_coincidence(db, error):
    assert triage(error=error).signatures
    assert judged(db, lambda job: result(job, error), triage(error=error), on_gpu=False).outcome == "no-gpu-checks"


def test_a_compiler_crash_is_reproduced_without_a_gpu(db):
    error = "LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.fdot2"
    assert judged(db, lambda job: result(job, error), triage(error=error), on_gpu=False).outcome == "reproduced"


def test_an_error_pasted_into_the_program_is_not_an_error_that_it_raised(db):
    program = Reproducer("python", f"import torch\n{ERROR}\n")
    log = f'  File "reproducer.py", line 2\n    {ERROR}\n        ^^^\nSyntaxError: invalid syntax'
    assert judged(db, lambda job: result(job, log), triage(reproducer=program)).outcome == "stack-ok"


def test_the_excerpt_holds_the_error_however_much_follows(db):
    log = "\n".join(["warming up"] * 100 + [ERROR] + ["#1 frame " + "x" * 900] * 100)
    excerpt = judged(db, lambda job: result(job, log)).excerpt
    assert ERROR in excerpt
    assert len(excerpt) < 5000
