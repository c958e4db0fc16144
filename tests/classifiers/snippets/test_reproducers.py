import subprocess

import pytest

from rocm_triage.classifiers.snippets.reproducers import find_reproducer
from rocm_triage.classifiers.text.issue_text import assemble
from support.threads import thread

PYTHON = "import torch\nprint(torch.ones(4).cuda().sum())\n"
HIP = '#include <hip/hip_runtime.h>\n__global__ void k() {}\nint main() {\n  k<<<1, 1>>>(); // "{"\n}\n'
BENCH = "export HIP_VISIBLE_DEVICES=0\nrocblas-bench -f gemm \\\n  -m 64\n"
BUILD = f"cat > k.hip <<'EOF'\n{HIP}EOF\nhipcc k.hip -o k && ./k\n"


def fenced(code):
    return f"```\n{code}\n```"


@pytest.mark.parametrize(
    ("body", "language", "code"),
    [
        (fenced(PYTHON), "python", PYTHON),
        (fenced("  " + PYTHON.replace("\n", "\n  ")), "python", PYTHON),
        (fenced(">>> import torch\n>>> print(torch.ones(4).cuda().sum())\nAborted"), "python", PYTHON),
        (fenced("In [1]: import torch\n\nIn [2]: print(torch.ones(4).cuda().sum())\nOut[2]: 3"), "python", PYTHON),
        (fenced(f"$ cat a.py\n{PYTHON}$ python a.py\nAborted"), "python", PYTHON),
        (fenced(f"{PYTHON}Traceback (most recent call last):\n  File"), "python", PYTHON),
        (fenced(f"python3 - <<'EOF'\n{PYTHON}EOF"), "python", PYTHON),
        (fenced(f'me@box:~$ python -c "{PYTHON}"\nAborted'), "python", PYTHON),
        (f"This crashes:\n\n{PYTHON}\nAny idea why?", "python", PYTHON),
        (fenced(HIP), "hip", HIP),
        (fenced(f"$ cat k.hip\n{HIP}$ hipcc k.hip\nerror: {{}}"), "hip", HIP),
        (fenced(BUILD), "shell", BUILD),
        (fenced(BENCH), "shell", BENCH),
        (fenced("$ A=1 python -c 'import torch'\nAborted"), "shell", "A=1 python -c 'import torch'\n"),
    ],
)
def test_found_and_ready_to_run(body, language, code):
    found = find_reproducer(assemble(thread(body)))
    assert (found.language, found.code, found.comment_id) == (language, code, None)
    if language == "shell":
        subprocess.run(["bash", "-n"], input=found.code, text=True, check=True)


@pytest.mark.parametrize(
    "code",
    [
        "",
        "import torch\nmodel(torch.ones(1))",
        "import torch\nfrom mine import model\nmodel()",
        "import torch\ndef never_called():\n    torch.ones(1)",
        "import torch\nx = 1\n...\nprint(x)",
        "import os\nprint(os.getcwd())",
        "from transformers import AutoModel\nAutoModel.from_pretrained('a/b')",
        'Traceback (most recent call last):\n  File "a.py", line 1\n    import torch\nImportError: no',
        HIP.replace("int main", "void other"),
        '#include "mine.h"\n' + HIP,
        HIP.replace("__global__ void k() {}", "..."),
        "$ sudo apt install rocm\nReading package lists... Done",
        "pip install torch\npython -c 'import torch'",
        "git clone https://example.org/a\ncd a\nmake",
        "python train.py --epochs 1",
        "hipcc absent.hip",
        "$ rocminfo\nROCk module is loaded",
        "$ hipcc --version",
    ],
)
def test_fragments_logs_and_installs_are_not_reproducers(code):
    assert find_reproducer(assemble(thread(fenced(code)))) is None


def test_a_probe_counts_when_the_report_is_about_it_and_it_changes_nothing():
    steps = "### Steps to Reproduce\n\n1. Run `{}`"
    assert (
        find_reproducer(assemble(thread(steps.format("amd-smi list"), title="amd-smi crashes"))).code
        == "amd-smi list\n"
    )
    assert find_reproducer(assemble(thread(steps.format("amd-smi list"), title="Training is slow"))) is None
    assert find_reproducer(assemble(thread(steps.format("amd-smi reset -G"), title="amd-smi crashes"))) is None


NEWER = PYTHON.replace("4", "8")


@pytest.mark.parametrize(
    "reply",
    [
        "Here is a smaller reproducer:\n{}",
        "This also crashes:\n{}",
        "Updated script:\n{}",
        "I fixed a typo in the reproducer, still crashes:\n{}",
        "Smaller repro (with a fixed seed):\n{}",
        "The workaround doesn't help, this still crashes:\n{}",
        "The workaround did nothing. Even with that fix, it fails:\n{}",
        "{}\nThis still segfaults.",
        "With another size:\n{}\n```\nRuntimeError: HIP error: invalid device function\n```",
    ],
)
def test_a_later_program_replaces_the_first_when_the_reporter_says_that_it_fails(reply):
    probe = "This fails too:\n" + fenced("import torch\nprint(torch.cuda.is_available())")
    found = find_reproducer(
        assemble(thread(fenced(PYTHON), reply.format(fenced(NEWER)), probe, ("other", fenced(HIP))))
    )
    assert (found.code, found.comment_id) == (NEWER, 1)


WAYS_OUT = [
    "I found a workaround for the crash:\n{}",
    "For anyone who hits this, the following works:\n{}",
    "With this change it no longer crashes:\n{}",
    "The reproducer doesn't fail if I write it so:\n{}",
    "The segfault goes away with:\n{}",
    "{}\nThis runs fine.",
    "{}\nThat fixed it, thanks!",
    "### Solution\n{}",
    "Disabling MIOpen makes the reproducer pass:\n{}",
    "I cannot reproduce it with this:\n{}",
    "Temporary hack for anyone who hits the same error:\n{}",
]
UNCLEAR = [
    "{}",
    "For now I am using:\n{}",
    "You asked how I load it:\n{}",
    "For now I'm using this instead of the repro above:\n{}",
    "Here's the updated script, it is fine now:\n{}",
    "Adding one line to the repro helps:\n{}",
    "If it crashes for you too, use this:\n{}",
    "Without the second line, it still crashes:\n{}",
    "Patched reproducer, runs to completion:\n{}",
    "Use this:\n{}\nWithout the second line it still crashes.",
]


@pytest.mark.parametrize("first", [PYTHON, HIP, BENCH])
@pytest.mark.parametrize("reply", [*WAYS_OUT, *UNCLEAR])
def test_any_other_later_snippet_leaves_the_reproducer_as_it_was_approved(first, reply):
    assert find_reproducer(assemble(thread(fenced(first), reply.format(fenced(NEWER))))).code == first


@pytest.mark.parametrize("reply", WAYS_OUT)
def test_a_way_out_is_no_reproducer_even_when_there_is_no_other(reply):
    assert find_reproducer(assemble(thread("It crashes.", reply.format(fenced(NEWER))))) is None


@pytest.mark.parametrize(
    "body",
    [
        f"This works:\n{fenced(NEWER)}\nThis crashes:\n{fenced(PYTHON)}",
        f"### Workaround\n{fenced(NEWER)}\n### Steps to Reproduce\n{fenced(PYTHON)}",
        f"This works on ROCm 6.3:\n{fenced(PYTHON)}",
        f"With a fixed seed:\n{fenced(PYTHON)}\nThe workaround is to use fp32.",
        f"Please fix this crash:\n{fenced(PYTHON)}",
        f"This was fixed in 6.3 and is back in 7.0:\n{fenced(PYTHON)}",
        f"Is there a workaround? Run this:\n{fenced(PYTHON)}",
        f"Workaround:\n{fenced(NEWER)}\nPlease fix this crash:\n{fenced(PYTHON)}",
    ],
)
def test_of_the_opening_posts_snippets_the_failing_one_is_taken(body):
    assert find_reproducer(assemble(thread(body))).code == PYTHON


def test_a_replaced_reproducer_is_still_in_the_thread_and_an_edited_one_is_not():
    approved, reply = find_reproducer(assemble(thread(fenced(PYTHON)))).sha256, f"This also crashes:\n{fenced(NEWER)}"
    assert approved in find_reproducer(assemble(thread(fenced(PYTHON), reply))).in_thread
    assert approved not in find_reproducer(assemble(thread(fenced(NEWER), reply))).in_thread


def test_the_first_snippet_may_come_in_a_reply():
    assert find_reproducer(assemble(thread("It crashes.", fenced(PYTHON)))).comment_id == 1
