import contextlib
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.repro.runners.folders import read_result
from rocm_triage.repro.runners.job import CaseResult, RunnerError
from rocm_triage.repro.runners.results import MAX_RESULT_BYTES, parse_result

PASSED = {"id": "gemm/a", "op": "gemm", "status": "pass", "reason": None}
WRONG = {"id": "gemm/b", "op": "gemm", "status": "wrong", "reason": "off\nby 3", "stderr": "\x1b[31mred\x1b[0m"}
CLEAN = {"status": "pass", "exit_code": 0, "log": ""}


def result(cases=(PASSED,), complete=True, **changes):
    report = {"schema": 1, "system": {"hip": "6.4.1", "triton": None}, "cases": list(cases), "complete": complete}
    passes = [{"mode": "gpu", "report": report, "problem": "it ran out of time"}]
    suite = {"ops": ["gemm"], "passes": passes, "versions": {"kernel": "6.8"}}
    return json.dumps({"schema": 1, "gfx": "gfx942", "suite": suite, **changes}).encode()


def test_a_result_is_read_and_cleaned():
    parsed = parse_result(result([PASSED, WRONG]))
    assert parsed.cases[1] == CaseResult("gemm/b", "gemm", "gpu", "wrong", "off by 3", "red")
    assert (parsed.gfx, parsed.versions, parsed.reproducer) == ("gfx942", {"kernel": "6.8", "hip": "6.4.1"}, None)


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"[]",
        b"\xff\xfe",
        b"[" * 100_000,
        result()[:-9],
        result(schema=2),
        result(suite=None),
        result(gfx="@someone"),
        result(image_digest="[x](y)"),
        result([{**PASSED, "status": "great"}]),
        result([PASSED] * 5001),
    ],
    ids=lambda data: str(len(data)),
)
def test_a_malformed_result_is_the_runners_failure(data):
    with pytest.raises(RunnerError, match=r"^the job's result is malformed \([^\n]{1,300}$"):
        parse_result(data)


def test_an_oversized_result_is_refused():
    with pytest.raises(RunnerError, match="larger than the limit of 8 MiB"):
        parse_result(result() + b" " * MAX_RESULT_BYTES)


def test_long_strings_are_cut_and_a_log_keeps_its_end():
    long = "x" * 10**6
    parsed = parse_result(result([{**WRONG, "id": long, "reason": long}], reproducer={**CLEAN, "log": f"{long}end"}))
    assert (len(parsed.cases[0].id), len(parsed.cases[0].reason), len(parsed.reproducer.log)) == (200, 800, 50_000)
    assert parsed.reproducer.log.endswith("end")


def test_a_suite_that_was_cut_short_keeps_its_failures_and_proves_nothing_else():
    with pytest.raises(RunnerError, match="the suite did not finish: it ran out of time"):
        parse_result(result(complete=False))
    assert [case.status for case in parse_result(result([PASSED, WRONG], False)).cases] == ["wrong", "skipped"]
    assert [case.status for case in parse_result(result(complete=False, reproducer=CLEAN)).cases] == ["skipped"]


def test_a_jobs_own_error_is_passed_on():
    for data in (result(error="no GPU"), result(suite={"error": "no GPU"}), result(reproducer={"error": "no GPU"})):
        with pytest.raises(RunnerError, match=r"^no GPU$"):
            parse_result(data)


keys = st.sampled_from(["status", "log", "exit_code", "passes", "mode", "report", "cases", "ops", "versions", "suite"])
leaves = st.none() | st.integers() | st.text(max_size=8) | st.sampled_from(["pass", "gpu"])
values = st.recursive(leaves, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=10)


@given(values)
def test_nothing_in_the_reproducers_part_spoils_the_suites(part):
    assert parse_result(result([WRONG], reproducer=part)).cases == parse_result(result([WRONG])).cases


@given(values)
def test_any_suite_part_is_read_or_refused(part):
    with contextlib.suppress(RunnerError):
        assert parse_result(result(suite=part)).gfx == "gfx942"


def test_a_result_must_be_a_plain_file(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "elsewhere").write_bytes(result())
    (tmp_path / "out/result.json").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(RunnerError, match="cannot be read"):
        read_result(tmp_path)
    (tmp_path / "out/result.json").unlink()
    os.mkfifo(tmp_path / "out/result.json")
    with pytest.raises(RunnerError, match="not a file"):
        read_result(tmp_path)


def test_a_marginal_case_is_read_as_such():
    assert parse_result(result([{**PASSED, "status": "marginal"}])).cases[0].status == "marginal"
