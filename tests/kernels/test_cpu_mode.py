import re

import pytest

from support.suite import SUITE, TRITON_OPS, planted, run_suite

MANUAL = SUITE.parent / "docs/suite.md"


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """The whole quick profile, from a zipapp."""
    bundle = tmp_path_factory.mktemp("bundle") / "suite.pyz"
    assert run_suite("--zipapp", bundle).code == 0
    return run_suite("--device", "cpu", "--json", suite=bundle)


def test_every_case_passes_or_says_why_it_was_skipped(quick):
    unexplained = [case for case in quick.cases.values() if case["status"] != "pass" and not case["reason"]]
    assert {case["status"] for case in quick.cases.values()} == {"pass", "skipped"}
    assert not unexplained
    assert quick.code == 0


def test_only_aiter_and_collectives_go_unchecked(quick):
    listed = {entry["op"] for entry in run_suite("--list", "--json").report["ops"]}
    assert {op for op in listed if "pass" not in quick.statuses(op)} == {"all-reduce", "aiter-moe", "aiter-mla"}


def test_results_name_their_mode_and_climb_the_ladder(quick):
    report = quick.report
    layers = list(dict.fromkeys(case["layer"] for case in report["cases"]))
    assert (report["schema"], report["mode"], report["complete"]) == (1, "cpu", True)
    assert {case["mode"] for case in report["cases"]} == {"cpu"}
    assert layers == ["setup", "memory", "launch", "library", "triton", "aiter"]
    assert len(quick.cases) == len(report["cases"])
    assert report["system"]["gfx"] is None


def test_bf16_is_skipped_in_the_interpreter_only(quick):
    bf16 = [case for case in quick.cases.values() if "/bf16/" in case["id"]]
    assert all("bf16 wrongly" in case["reason"] for case in bf16 if case["layer"] == "triton")
    assert quick.cases["gemm/bf16/strided-257x129x1031"]["status"] == "pass"


def test_sound_code_leaves_room_in_the_tolerance(quick):
    # Rounding to the nearest fp8 number takes the whole allowance by definition.
    measured = [case for case in quick.cases.values() if case["accuracy"] and case["op"] != "fp8-quant"]
    assert max(case["accuracy"]["worst_tolerance_used"] for case in measured) < 0.7


def test_inputs_are_seeded(quick):
    case = "conv/fp16/non-contiguous-2x24x40x33x31x3"
    again = run_suite("--device", "cpu", "--json", "--case", case)
    assert list(again.cases) == [case]
    assert again.cases[case]["accuracy"] == quick.cases[case]["accuracy"]


def test_the_full_shapes_pass_with_rdna_tiles(tmp_path):
    suite = planted(tmp_path, ("targets.py", 'INTERPRETED = "gfx942"', 'INTERPRETED = "gfx1201"'))
    patterns = ["--case", "*/fp16/*", "--case", "*/fp8-ocp/*"]
    done = run_suite(
        "--device", "cpu", "--profile", "full", "--json", "--only", ",".join(TRITON_OPS), *patterns, suite=suite
    )
    # RDNA has no FNUZ, and some releases' interpreters cannot cast to it.
    cases = [case for case in done.cases.values() if "fnuz" not in case["id"]]
    assert {(case["op"], case["status"]) for case in cases} == {(op, "pass") for op in TRITON_OPS}


def test_all_reduce_runs_between_two_processes():
    done = run_suite(
        "--device", "cpu", "--profile", "full", "--json", "--case", "all-reduce/fp32/*", "--only", "all-reduce"
    )
    assert done.statuses("all-reduce") == {"pass"}


@pytest.mark.parametrize(
    ("name", "source", "reason"),
    [
        ("sitecustomize.py", "import sys; sys.modules['triton'] = None", "triton is not installed"),
        ("triton.py", "__version__ = '3.1.0'", "the kernels need Triton 3.2 or newer"),
    ],
)
def test_without_a_usable_triton_its_cases_are_skipped(name, source, reason, tmp_path):
    (tmp_path / name).write_text(source)
    done = run_suite("--device", "cpu", "--json", "--only", "vector-add,softmax", env={"PYTHONPATH": str(tmp_path)})
    assert done.cases["softmax/triton"]["reason"] == reason
    assert done.statuses("vector-add") == {"pass", "skipped"}
    assert done.code == 0


def test_the_manual_names_every_operation_and_flag():
    manual = (MANUAL.parent / "reference/commands.md").read_text()
    names = [entry["op"] for entry in run_suite("--list", "--json").report["ops"]]
    flags = set(re.findall(r"--[a-z-]+", run_suite("--help").stdout)) - {"--help"}
    assert [name for name in [*names, *flags] if f"`{name}" not in manual] == []


def test_the_manuals_example_kernel_runs(tmp_path):
    rung = 'Rung("square", "triton", "triton_ops.square", "x squared"),'
    suite = planted(tmp_path, ("catalog.py", "    PROBE,", f"    PROBE,\n    {rung}"))
    example = MANUAL.read_text().partition("```python\n")[2].partition("```")[0]
    (suite / "triton_ops/square.py").write_text(example)
    assert run_suite("--device", "cpu", "--json", "--case", "square/fp*", suite=suite).statuses("square") == {"pass"}
