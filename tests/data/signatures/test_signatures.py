from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.data.signatures import MAX_SIGNATURES, find_signatures, same_failure

FIXTURES = sorted(Path(__file__).parent.glob("*.txt"))


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_fixture(path):
    expected, log = path.read_text().split("\n\n", 1)
    found = find_signatures(log)
    described = [f"{'generic' if signature.generic else 'specific'}: {signature.text}" for signature in found]
    assert "\n".join(described or ["none"]) == expected
    assert same_failure(found, log) == (found[0] if found else None)


@pytest.mark.parametrize(
    ("issue", "log"),
    [
        ("LLVM ERROR: Cannot select: t7: i64 = bswap t3", "LLVM ERROR: Cannot select: 0x55aa: i64 = bswap 0x55ab"),
        (r"OSError: cannot map C:\work\a\w.bin at 0x10", "[rank3]: OSError: cannot map /srv/b/w.bin at 0xff"),
        ("I get `KeyError: 'hipsparselt'` on import", "\x1b[31mKeyError: 'hipsparselt'\x1b[0m"),
        (
            "RuntimeError: the workspace is too small for this",
            "RuntimeError: the workspace is too small for this problem size",
        ),
        ("Segmentation fault (core dumped)", "Fatal Python error: Segmentation fault"),
    ],
)
def test_one_fault_in_two_logs(issue, log):
    reported = find_signatures(issue)
    assert reported
    assert same_failure(reported, log) is reported[0]


@pytest.mark.parametrize(
    ("issue", "log"),
    [
        ("Assertion `a < b' failed.\nSegmentation fault", "Segmentation fault"),
        ("a.hip:1:2: error: unknown type 'x'\nninja: build stopped", "a.hip:1:2: error: no 'y'\nninja: build stopped"),
        ("LLVM ERROR: Cannot select: t1: i64 = bswap t0", "LLVM ERROR: Cannot select: t1: f32 = fma t0"),
        ("ModuleNotFoundError: No module named 'a'", "ModuleNotFoundError: No module named 'b'"),
        ("The result is wrong.", "Segmentation fault"),
    ],
)
def test_another_fault_is_not_the_same(issue, log):
    assert same_failure(find_signatures(issue), log) is None


def test_the_reported_error_is_found_behind_many_others():
    log = "\n".join(f"a.c:1:1: error: no member named 'm{number}'" for number in range(50))
    assert len(find_signatures(log)) == MAX_SIGNATURES
    assert same_failure(find_signatures("b.c:9:9: error: no member named 'm49'"), log)


def test_an_error_at_the_end_of_a_very_long_line():
    (signature,) = find_signatures("x " * 125_000 + "HSA_STATUS_ERROR_INVALID_ISA")
    assert signature.line == "HSA_STATUS_ERROR_INVALID_ISA"


@given(st.integers(0, 2**48), st.integers(0, 10**6), st.from_regex(r"[a-z]{1,8}", fullmatch=True))
def test_addresses_numbers_and_folders_do_not_matter(address, pid, folder):
    (signature,) = find_signatures(f"RuntimeError: worker {pid} lost {address:#x} in /srv/{folder}/lib.so")
    assert signature.text == "RuntimeError: worker N lost ADDR in lib.so"
