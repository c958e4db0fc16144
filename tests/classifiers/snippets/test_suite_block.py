import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.classifiers.snippets.suite_block import FailedCase, read_suite_block
from support.suite import planted, run_suite

BLOCK = """```
rocm-triage-suite 1
mode: gpu
profile: quick
gfx: gfx1103
reported-gfx: gfx1100
gpu: AMD Radeon(TM) 780M
kernel: 6.8.0-45-generic
driver: in-tree
torch: 2.8.0+rocm6.4
passed: 120
skipped: 9
failed: 2
layer: setup
fail: probe/torch-targets error
fail: conv/fp16/large-vae-1x128x128x512x512x3 crash 3 of 5
```"""


def test_it_reads_what_the_real_suite_prints(tmp_path):
    suite = planted(tmp_path, ("ops/vector_add.py", "return x + y", "return x + y * (x.element_size() == 2)"))
    done = run_suite("--device", "cpu", "--case=vector-add/*/torch-*", "--case=copy/*", suite=suite)
    block = read_suite_block(f"Here is everything it printed:\n{done.stderr}{done.stdout}Thanks")
    assert (block.mode, block.gfx, block.profile, block.layer, block.complete) == ("cpu", None, "quick", "launch", True)
    assert (block.passed, block.skipped, block.failed) == (4, 1, 1)
    assert block.failures == (FailedCase("vector-add/fp32/torch-100003", "wrong", 5, 5),)
    assert (block.marginal, block.intact) == (0, True)


@pytest.mark.parametrize("text", [BLOCK, BLOCK.replace("\n", "\r\n"), BLOCK.strip("`"), BLOCK.replace("\n", "\n    ")])
def test_a_gpu_block_survives_pasting(text):
    block = read_suite_block(text)
    assert (block.gfx, block.reported_gfx, block.intact) == ("gfx1103", "gfx1100", "```" in text)
    assert [(case.id, case.status, case.failures) for case in block.failures] == [
        ("probe/torch-targets", "error", None),
        ("conv/fp16/large-vae-1x128x128x512x512x3", "crash", 3),
    ]


def test_the_last_block_counts_and_no_older_one_stands_in_for_it():
    later = BLOCK.replace("passed: 120", "passed: 121")
    assert read_suite_block(f"{BLOCK}\nAfter a reboot:\n{later}").passed == 121
    assert read_suite_block(f"{BLOCK}\nrocm-triage-suite 1\nmode: gpu") is None


@pytest.mark.parametrize(
    "text",
    [
        BLOCK.replace("failed: 2", "failed: 0 -> 2"),
        BLOCK.replace("failed: 2", "failed: 2\nfailed: 7"),
        "I ran rocm-triage-suite 1 time",
        BLOCK.replace("suite 1", "suite 12"),
        BLOCK.replace("\n", "\n> "),
        BLOCK.replace("mode: gpu", "mode: tpu"),
        BLOCK.replace("failed: 2\n", ""),
        BLOCK.replace("failed: 2", "failed: 0"),
        BLOCK.replace("passed: 120", "passed: " + "9" * 5000),
    ],
)
def test_what_is_not_a_whole_block_is_not_read(text):
    assert read_suite_block(text) is None


@pytest.mark.parametrize("markup", ["@someone", "[a](//example.org)", "www.example.org", "<img>", "`x`", "#12", "a|b"])
def test_markup_in_a_value_drops_the_value(markup):
    text = BLOCK
    for value in ("gfx1103", "AMD Radeon(TM) 780M", "2.8.0+rocm6.4", "setup", "quick", "probe/torch-targets"):
        text = text.replace(value, markup)
    block = read_suite_block(text)
    assert block.passed == 120
    assert markup not in repr(block)


@pytest.mark.parametrize("filler", [" ", "`", "7", "\n", "rocm-triage-suite 1\n", "fail: a/b wrong\n"])
def test_huge_input_is_bounded(filler):
    noise = filler * (250_000 // len(filler))
    assert read_suite_block(f"{noise}\n{BLOCK}").passed == 120
    assert read_suite_block(f"rocm-triage-suite 1\n{noise}") is None


@given(st.integers(0, len(BLOCK)), st.text(max_size=30))
def test_a_damaged_block_never_hides_its_failures(position, junk):
    block = read_suite_block(BLOCK[:position] + junk + BLOCK[position:])
    assert block is None or block.failed >= len(block.failures)
