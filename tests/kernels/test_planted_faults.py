"""Each operation must catch the faults that real kernels have. One run plants one kind of fault everywhere."""

import pytest

from support.kernel_faults import DROPPED_TAIL, LOW_PRECISION, WRONG_MASK
from support.suite import planted, run_suite


@pytest.mark.parametrize("faults", [WRONG_MASK, DROPPED_TAIL, LOW_PRECISION], ids=["mask", "tail", "accumulator"])
def test_planted_faults_are_caught(faults, tmp_path):
    once = ("supervisor.py", "ATTEMPTS = 5", "ATTEMPTS = 1")
    suite = planted(tmp_path, once, *(edit for _, *edit in faults))
    patterns = [pattern for patterns, *_ in faults for pattern in patterns.split()]
    done = run_suite("--device", "cpu", "--json", *(f"--case={pattern}" for pattern in patterns), suite=suite)
    ran = [case for case in done.cases.values() if case["status"] != "skipped"]
    assert {case["id"]: case["reason"] for case in ran if case["status"] != "wrong"} == {}
    assert {case["op"] for case in ran} == {pattern.partition("/")[0] for pattern in patterns}
    assert done.code == 1


def test_one_nan_in_any_output_is_caught_and_counted(tmp_path):
    poison = (
        "    _outputs[-1] = _outputs[-1].double().contiguous()\n"
        "    _outputs[-1].view(-1)[-1] = float('nan')\n"
        "    fault, figures ="
    )
    suite = planted(
        tmp_path, ("execute.py", "    fault, figures =", poison), ("supervisor.py", "ATTEMPTS = 5", "ATTEMPTS = 1")
    )
    patterns = [f"--case=*/{dtype}/*" for dtype in ("fp32", "uint8", "fp8-ocp")]
    done = run_suite("--device", "cpu", "--json", *patterns, suite=suite)
    ran = [case for case in done.cases.values() if case["status"] != "skipped"]
    assert len({case["op"] for case in ran}) == 23
    assert {(case["status"], case["accuracy"]["nans"], case["accuracy"]["mismatches"]) for case in ran} == {
        ("wrong", 1, 1)
    }
    assert all("1 NaN" in case["reason"] for case in ran)
