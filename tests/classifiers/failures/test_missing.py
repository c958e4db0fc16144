import pytest

from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.failures.missing import missing_facts
from rocm_triage.classifiers.snippets.reproducers import find_reproducer
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import Author
from support.threads import machine, thread

COMPLETE = {"gfx": "gfx1100", "rocm": "7.2", "os": "ubuntu"}
PROGRAM = "```python\nimport torch\ntorch.ones(1).cuda()\n```"
ATTACHED = "[out.txt](https://github.com/user-attachments/files/1/out.txt)"


def missing(issue, area="runtime", symptom="crash", kind="bug", **facts):
    text, environment = assemble(issue), machine(**facts)
    return missing_facts(
        text, environment, kind, area, symptom, find_reproducer(text), match_failures(text, environment)
    )


def asked(*arguments, **facts):
    return [fact.id for fact in missing(*arguments, **facts)]


def test_a_bare_complaint_gets_the_two_most_needed():
    assert asked(thread("It dies."), framework="pytorch") == ["error-output", "gpu"]


@pytest.mark.parametrize("kind", ["feature", "question", "docs", "other"])
def test_only_bugs_need_facts(kind):
    assert asked(thread("It dies."), kind=kind) == []


# An issue that gets the question, and words that settle it.
SITUATIONS = {
    "dmesg": (
        ("The machine freezes.", "driver", "hang", COMPLETE),
        ["The journal is empty.", "amdgpu: ring gfx timeout", "[12.5] GPU reset begin", ATTACHED],
    ),
    "boot-log": (
        ("amdgpu: probe of 0000:03:00.0 failed with error -12", "driver", "not-detected", COMPLETE),
        [ATTACHED, "That is the whole dmesg."],
    ),
    "error-output": (
        ("It crashes in ./run", "tools", "crash", COMPLETE),
        [
            "It prints no message at all.",
            "```\nboom\n```",
            'It says "kein Speicher mehr frei".',
            "I get a 404.",
            ATTACHED,
        ],
    ),
    "reproducer": (
        ("My kernel gives wrong sums.", "runtime", "wrong-result", COMPLETE),
        [PROGRAM, "Run `./sum 4`.", "sum.exe -n 4 -v", "See https://example.org/sum", "I call hipFree(p) twice."],
    ),
    "commands": (
        ("The build breaks: 'error: no'", "compiler", "build-failure", COMPLETE),
        ["I ran cmake -B out", "I build TheRock."],
    ),
    "gpu": (
        (f"Wrong sums.\n{PROGRAM}", "runtime", "wrong-result", {"rocm": "7.2"}),
        ["### GPU\n\nIrrelevant", "It is a Radeon 12345.", "It happens on every GPU."],
    ),
    "rocm-version": (
        (f"Wrong sums.\n{PROGRAM}", "runtime", "wrong-result", {"gfx": "gfx1100"}),
        ["### ROCm Version\n\nthe one in my distribution", "I use the nightly."],
    ),
    "groups": (
        ("rocminfo works, but torch.cuda.is_available() is False", "framework", "not-detected", COMPLETE),
        ["I am in the render group.", "It fails as root too."],
    ),
    "rocminfo": (("No GPU is found.", "runtime", "not-detected", COMPLETE), ["clinfo is empty too", ATTACHED]),
    "wsl-guide": (
        ("No GPU is found.", "runtime", "not-detected", COMPLETE | {"os": "wsl"}),
        ["rocminfo lists the card.", "It is in the compatibility matrix."],
    ),
    "without-igpu": (
        ("Segmentation fault in `./a.out 1`", "framework", "crash", COMPLETE | {"igpu": True, "framework": "pytorch"}),
        ["The iGPU is off.", "HIP_VISIBLE_DEVICES=0 is no better."],
    ),
}


@pytest.mark.parametrize("key", SITUATIONS)
def test_a_question_is_asked_until_the_reporter_touches_its_subject(key):
    (body, area, symptom, facts), answers = SITUATIONS[key]
    assert asked(thread(body), area, symptom, **facts) == [key]
    for answer in answers:
        assert key not in asked(thread(body, answer), area, symptom, **facts), answer
        assert key in asked(thread(body, ("other", answer)), area, symptom, **facts)


@pytest.mark.parametrize("system", ["wsl", "windows"])
def test_a_kernel_log_exists_only_on_linux(system):
    assert asked(thread("It freezes."), "driver", "hang", **COMPLETE | {"os": system}) == []


def test_a_remark_on_slow_code_needs_no_gpu():
    assert asked(thread("The library always calls `lock(m)` twice."), "runtime", "performance") == []


def test_a_fault_of_packages_needs_no_machine():
    assert asked(thread("E: Unable to locate package x"), "install", "install-failure") == []


def test_a_question_is_put_in_the_terms_of_the_system_and_the_application():
    assert "hipInfo" in missing(thread("The GPU is not detected."), "runtime", "not-detected", os="windows")[0].request
    slow = thread("It is slow.")
    assert asked(slow, "framework", "performance", gfx="gfx1100", framework="pytorch") == ["reproducer", "rocm-version"]
    (fact,) = missing(slow, "framework", "performance", gfx="gfx1100", rocm="7.2", framework="llama.cpp")
    assert "quantisation" in fact.request


def test_nothing_is_asked_about_a_linked_ci_run_or_of_staff():
    assert asked(thread("Fails: https://github.com/o/r/actions/runs/1")) == []
    assert asked(thread("It dies.", author=Author("developer", "MEMBER"))) == []


def test_a_findings_questions_count_towards_the_limit_and_a_remedy_needs_none():
    assert asked(thread("HIP error: invalid device function"), framework="pytorch") == []
    assert asked(thread("miopenStatusUnknownError")) == ["gpu"]
    assert asked(thread("PCI rejects atomics")) == []


@pytest.mark.parametrize(
    ("year", "change", "is_asked"),
    [(2025, {}, True), (2024, {}, False), (2025, {"rocm": "6.3.0"}, False), (2025, {"os": "windows"}, False)],
)
def test_a_memory_fault_is_retested_only_with_a_later_series_to_try(year, change, is_asked):
    text = assemble(thread(f"Memory access fault by GPU node-1\n{PROGRAM}", year=year))
    (finding,) = match_failures(text, machine(**COMPLETE | {"rocm": "6.0.2"} | change))
    assert any("newest ROCm" in question for question in finding.questions) == is_asked


@pytest.mark.parametrize(
    ("body", "area", "symptom"),
    [
        (f"Wrong sums.\n{PROGRAM}", "compiler", "wrong-result"),
        ("The package is broken: it brings no headers.", "install", "install-failure"),
        ("v_foo v1, v2 gives error: invalid instruction", "compiler", "build-failure"),
        ("Running clinfo gives wrong sizes.", "runtime", "wrong-result"),
    ],
)
def test_nothing_is_asked_that_would_lead_nowhere(body, area, symptom):
    assert asked(thread(body), area, symptom, **COMPLETE | {"rocm": "6.1.2"}) == []
