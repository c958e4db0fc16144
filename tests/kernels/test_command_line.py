import json
import sys

import pytest

from support.suite import SUITE, planted, run_suite

NO_TORCH = (sys.executable, "-S")


def test_the_folder_is_not_a_package():
    assert not (SUITE / "__init__.py").exists()


def test_listing_and_bundling_need_no_torch(tmp_path):
    bundle, second = tmp_path / "suite.pyz", tmp_path / "second.pyz"
    assert run_suite("--zipapp", bundle, suite=planted(tmp_path), python=NO_TORCH).code == 0
    assert run_suite("--zipapp", second, suite=bundle, python=NO_TORCH).code == 0
    assert "fused-moe" in run_suite("--list", suite=second, python=NO_TORCH).stdout
    assert "usage: python suite.pyz" in run_suite("--help", suite=bundle, python=NO_TORCH).stdout


def test_without_torch_one_line_says_how_to_get_it():
    done = run_suite(python=NO_TORCH)
    assert (done.code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert 'pip install ".[kernels]"' in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--only gemm,matmul", "unknown operation 'matmul'; choose from probe, copy,"),
        ("--compile-for mi300", "gfx90a, gfx942, gfx950"),
        ("--compile-for gfx942 --device gpu", "cannot go with --device gpu"),
        ("--compile-for gfx942 --profile soak", "nothing to soak"),
        ("--soak-minutes 5", "needs --profile soak"),
        ("--timeout nan", "not a number above 0"),
        ("--out /no/such/folder/out.json", "cannot write /no/such/folder/out.json"),
        ("--out /", "needs a regular file"),
        ("--zipapp /no/such/folder/suite.pyz", "No such file"),
        ("--compare /no/old.json /no/new.json", "/no/old.json"),
    ],
)
def test_bad_usage_gets_one_line(arguments, message):
    done = run_suite(*arguments.split())
    assert (done.code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_pattern_that_matches_nothing_is_not_a_pass():
    done = run_suite("--device", "cpu", "--only", "fft", "--case", "fft/fp64/*")
    assert done.code == 2
    assert "no case of the quick profile matches fft/fp64/*" in done.stderr


def test_with_no_gpu_the_default_is_cpu_mode_and_says_so(tmp_path):
    suite = planted(tmp_path, ("host.py", 'ROOT = Path("/")', f"ROOT = Path({str(tmp_path)!r})"))
    hidden = {"CUDA_VISIBLE_DEVICES": "-1"}
    done = run_suite("--only", "copy", "--only", "fft", "--out", tmp_path / "out.json", suite=suite, env=hidden)
    assert "No GPU was found" in done.stderr
    assert "not a hardware result" in done.stdout
    assert done.stdout.rstrip().endswith(json.loads((tmp_path / "out.json").read_text())["paste_block"])
    assert done.code == 0


def _result(path, torch, cases, **fields):
    path.write_text(json.dumps({"schema": 1, "mode": "gpu", "system": {"torch": torch}, "cases": cases, **fields}))
    return path


def _case(name, status="pass", rate=None, mebibytes=100):
    speed = rate and {"rate": rate, "unit": "TFLOP/s", "peak_memory_bytes": mebibytes * 2**20}
    return {"id": name, "status": status, "reason": None, "speed": speed}


def test_comparing_shows_what_broke_slowed_down_or_grew(tmp_path):
    old = [
        _case("gemm", rate=26.7),
        _case("steady", rate=50),
        _case("conv", rate=9),
        _case("fft"),
        _case("rng", "wrong"),
    ]
    new = [
        _case("gemm", rate=3.4),
        _case("steady", rate=46),
        _case("conv", rate=9, mebibytes=900),
        _case("fft", "crash"),
    ]
    new += [_case("rng"), _case("rope/triton", "error")]
    files = _result(tmp_path / "old.json", "2.8", old), _result(tmp_path / "new.json", "2.9", new)
    done = run_suite("--compare", *files, "--json", python=NO_TORCH)
    assert {change["id"]: change["kind"] for change in done.report["changes"]} == {
        "gemm": "slower",
        "conv": "more memory",
        "fft": "broke",
        "rng": "fixed",
        "rope/triton": "new failure",
    }
    assert (done.code, done.report["regressions"]) == (1, 4)
    text = run_suite("--compare", *files).stdout
    assert "26.7 -> 3.4 TFLOP/s" in text
    assert "torch: 2.8 -> 2.9" in text
    assert run_suite("--compare", files[1], files[1]).code == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[1, 2", "is not a result of the suite"),
        ('{"schema": 2, "mode": "gpu", "system": {}, "cases": []}', "has schema 2"),
        ('{"schema": 1, "mode": "cpu", "system": {}, "cases": []}', "cannot be compared with a cpu result"),
        ('{"schema": 1, "mode": "gpu", "system": {}, "cases": []}', "no case in common"),
        (
            '{"schema": 1, "mode": "gpu", "system": {}, "cases": [{"id": "a", "status": "pass", "speed": 3}]}',
            "malformed",
        ),
    ],
)
def test_files_that_cannot_be_compared_say_why(content, message, tmp_path):
    (tmp_path / "new.json").write_text(content)
    done = run_suite("--compare", _result(tmp_path / "old.json", "2.8", [_case("a", rate=1)]), tmp_path / "new.json")
    assert (done.code, done.stderr.count("\n")) == (2, 1)
    assert message in done.stderr


ROPE = {"op": "rope", "layer": "triton"}
WHOLE = [_case("gemm"), {**_case("rope/fp16/7"), **ROPE}]


@pytest.mark.parametrize(
    ("cases", "complete", "code", "words"),
    [
        (WHOLE[:1], False, 3, "the new run was cut short"),
        ([_case("gemm", "crash")], False, 1, "the new run was cut short"),
        ([_case("gemm", "skipped"), WHOLE[1]], True, 3, "skipped or lacks 1 of the cases"),
        ([WHOLE[0], {**_case("rope/triton", "skipped"), **ROPE}], True, 3, "skipped or lacks 1 of the cases"),
        (WHOLE[:1], True, 3, "skipped or lacks 1 of the cases"),
        ([_case("gemm", "marginal"), WHOLE[1]], True, 3, "1 of the cases that passed now narrowly miss"),
        ([*WHOLE, _case("fft", "marginal")], True, 0, "Only in the new result: 1"),
    ],
    ids=["stopped", "stopped-and-broken", "skipped", "not-loaded", "missing", "marginal", "more"],
)
def test_a_comparison_is_clean_only_if_the_cases_ran(cases, complete, code, words, tmp_path):
    old, new = _result(tmp_path / "old", "2.8", WHOLE), _result(tmp_path / "new", "2.9", cases, complete=complete)
    done = run_suite("--compare", old, new, python=NO_TORCH)
    assert (done.code, words in done.stdout) == (code, True)


@pytest.mark.parametrize(("status", "code"), [("skipped", 3), ("marginal", 0), ("wrong", 0)])
def test_a_result_equals_itself_if_anything_ran(status, code, tmp_path):
    same = _result(tmp_path / "same", "2.8", [_case("gemm", status)])
    assert run_suite("--compare", same, same, python=NO_TORCH).code == code


def test_a_baseline_that_was_stopped_is_inconclusive(tmp_path):
    old, new = _result(tmp_path / "old", "2.8", WHOLE[:1], complete=False), _result(tmp_path / "new", "2.9", WHOLE)
    assert run_suite("--compare", old, new, python=NO_TORCH).code == 3


@pytest.mark.parametrize(
    ("used", "nans", "kind"), [(1.3, 0, "changed"), (1.3, 1, "broke"), (90, 0, "broke"), (0, 0, "broke")]
)
def test_a_narrow_miss_that_the_first_release_saved_as_wrong_is_no_regression(used, nans, kind, tmp_path):
    figures = {"elements": 9, "mismatches": 2, "nans": nans, "infinities": 0, "worst_tolerance_used": used}
    saved = [{**_case("gemm", "wrong"), "op": "gemm", "accuracy": figures}]
    files = _result(tmp_path / "old", "2.8", WHOLE), _result(tmp_path / "new", "2.9", saved)
    done = run_suite("--compare", *files, "--json", python=NO_TORCH)
    assert ([change["kind"] for change in done.report["changes"]], done.code) == ([kind], 1 if kind == "broke" else 3)
