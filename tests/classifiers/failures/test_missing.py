import pytest

from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.failures.missing import missing_facts
from rocm_triage.classifiers.snippets.reproducers import find_reproducer
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import Author
from support.threads import machine, thread

COMPLETE = {"gfx": "gfx1100", "rocm": "7.2", "os": "ubuntu"}


def asked(issue, area="runtime", symptom="crash", kind="bug", **facts):
    environment = machine(**facts)
    findings = match_failures(assemble(issue), environment)
    missing = missing_facts(
        assemble(issue), environment, kind, area, symptom, find_reproducer(assemble(issue)), findings
    )
    return [fact.id for fact in missing]


def test_a_bare_complaint_gets_the_four_most_needed():
    assert asked(thread("It dies."), framework="pytorch") == [
        "error-output",
        "gpu",
        "rocm-version",
        "framework-version",
    ]


@pytest.mark.parametrize("kind", ["feature", "question", "docs", "other"])
def test_only_bugs_need_facts(kind):
    assert asked(thread("It dies."), kind=kind) == []


def test_a_packaging_fault_needs_no_gpu():
    assert asked(thread("E: Unable to locate package x"), "install", "install-failure") == [
        "rocm-version",
        "os",
        "commands",
    ]


@pytest.mark.parametrize(("system", "expected"), [("ubuntu", ["dmesg", "kernel"]), ("wsl", []), ("windows", [])])
def test_kernel_facts_exist_only_on_linux(system, expected):
    assert asked(thread("It freezes."), "driver", "hang", **COMPLETE | {"os": system}) == expected


def test_windows_gets_windows_commands():
    (fact,) = missing_facts(
        assemble(thread("No GPU.")), machine(os="windows", rocm="7.2"), "bug", "runtime", "not-detected", None, ()
    )
    assert "hipInfo" in fact.request


def test_nothing_is_asked_about_a_linked_ci_run_or_of_staff():
    assert asked(thread("Fails: https://github.com/o/r/actions/runs/1")) == []
    assert asked(thread("It dies.", author=Author("developer", "MEMBER"))) == []


def test_an_error_in_a_picture_is_asked_for_as_text():
    picture = "![screen](https://example.org/a.png)"
    assert asked(thread(picture), **COMPLETE)[0] == "error-as-text"
    assert "error-as-text" not in asked(thread(f"{picture}\nKeyError: 'tile'"), **COMPLETE)


def test_requests_shrink_as_the_reporter_answers():
    program = "```python\nimport torch\ntorch.ones(1).cuda()\n```"
    assert asked(thread("It dies.", ("other", program)), **COMPLETE) == ["error-output", "reproducer"]
    assert asked(thread("It dies.", program), **COMPLETE) == ["error-output"]
    assert asked(thread("It dies.", program, "Segmentation fault"), **COMPLETE) == []


def test_a_findings_questions_are_not_repeated_and_count_towards_the_limit():
    # The finding asks for every GPU and for the build, which cover the GPU and the framework's version.
    assert asked(thread("HIP error: invalid device function"), framework="pytorch") == ["rocm-version", "reproducer"]


def test_with_a_remedy_to_try_only_identifying_facts_are_asked():
    assert asked(thread("PCI rejects atomics"), gfx="gfx1100") == ["rocm-version"]


@pytest.mark.parametrize("text", ["The script is wrong in line 42.", "There are no cmake files present in the wheel."])
def test_a_report_that_gives_the_cause_is_asked_for_no_log(text):
    assert asked(thread("It dies."), "install", "install-failure", **COMPLETE) == ["error-output", "commands"]
    assert asked(thread(text), "install", "install-failure", **COMPLETE) == []


def test_any_programs_command_line_counts_as_steps():
    assert "reproducer" not in asked(thread("server.exe -m model.gguf -ngl 99\nIt dies."), **COMPLETE)


def test_only_a_framework_on_pytorch_is_asked_for_its_version():
    assert {"framework-version", "application-version"} & set(asked(thread("It dies."), framework="ollama")) == {
        "application-version"
    }
