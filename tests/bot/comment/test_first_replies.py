"""Whole issues in, the comment out: what must not be said, and what must still be."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.comment.render import Extras, render_comment
from rocm_triage.bot.config import Config
from rocm_triage.data.types.issues import Author, Issue
from support.environments import fenced, form

CASES = {
    case["kind"]: case for case in map(json.loads, Path(__file__).with_name("comments.jsonl").read_text().splitlines())
}
NO_KERNEL = fenced("RuntimeError: HIP error: invalid device function")


def reply(title, body):
    issue = Issue("example/tracker#1", title, body, Author("someone"), datetime(2026, 12, 1, tzinfo=UTC))
    (triage,) = Classifier(Config()).triage([issue])
    return triage, render_comment(issue, triage, Extras()).body


@pytest.mark.parametrize("kind", CASES)
def test_the_comment_repeats_nothing_and_misreads_nothing(kind):
    case, expected = CASES[kind], CASES[kind]["expect"]
    triage, comment = reply(case["title"], case["body"])
    assert [text for text in expected.get("comment_lacks", []) if text in comment] == []
    assert {fact.id for fact in triage.missing}.isdisjoint(expected.get("not_asked", []))
    assert sorted(triage.environment.gfx) == expected.get("gfx", sorted(triage.environment.gfx))


@pytest.mark.parametrize(
    ("kind", "said"),
    [
        ("build-targets-shown-in-log", "a build that leaves out your GPU"),
        ("driver-logs-asked-on-kfd-permission", "log out of every session"),
        ("rocm-version-asked-below-rocm", "an inconsistent index"),
        ("rocminfo-asked-when-answer-known", "whole log of that boot"),
        ("wsl-cause-without-evidence", "Adrenalin driver"),
        ("remedy-already-tried", "apt-cache policy"),
        ("shared-pci-name-misread", "Instinct MI50"),
    ],
)
def test_the_useful_thing_is_said_in_its_place(kind, said):
    assert said in reply(CASES[kind]["title"], CASES[kind]["body"])[1]


def test_a_bare_complaint_gets_two_questions():
    _, comment = reply("PyTorch crashes", "My training crashes after a minute with an error.")
    assert "two more details would help" in comment
    assert comment.count("\n- ") == 2


@pytest.mark.parametrize(
    ("title", "problem", "machine", "said"),
    [
        ("Crash", NO_KERNEL, ("Ubuntu 24.04", "RX 9070 XT", "6.3.3"), "lists it as supported is ROCm 6.4.1."),
        ("Crash", NO_KERNEL, ("Ubuntu 24.04", "Instinct MI25", "6.4.1"), "as unsupported. TheRock's nightly"),
        ("It crashes", fenced("Segmentation fault"), ("Ubuntu 24.04", "RX 570", "6.4.1"), "not tested on it"),
        ("GPU not detected", "rocminfo finds no GPU.", ("WSL2", "RX 6800 XT", "6.4.2"), "shorter list of GPUs"),
        ("GPU hang", fenced("HW Exception by GPU node-1"), ("Fedora 42", "Radeon 780M", "7.0.2"), "is ROCm 7.12.0."),
    ],
)
def test_the_support_table_is_cited_where_it_explains_the_failure(title, problem, machine, said):
    system, gpu, rocm = machine
    assert said in reply(title, form(problem, os=system, gpu=gpu, rocm=rocm))[1]


@pytest.mark.parametrize(
    ("problem", "gpu", "rocm"),
    [
        (fenced("TypeError: 'NoneType' object is not callable"), "RX 9070 XT", "6.3.3"),
        (fenced("Segmentation fault (core dumped)"), "RX 6600", "6.4.1"),
        (f"It used to work.\n{NO_KERNEL}", "RX 9070 XT", "6.3.3"),
        (f"Last week's update of my packages broke it.\n{NO_KERNEL}", "Instinct MI25", "6.4.1"),
        (NO_KERNEL, "RX 9070 XT", "6.4.1"),
    ],
)
def test_the_support_table_is_left_out_elsewhere(problem, gpu, rocm):
    assert "support table" not in reply("It crashes", form(problem, os="Ubuntu 24.04", gpu=gpu, rocm=rocm))[1]


def test_the_footer_leaves_out_a_release_that_was_only_worked_out():
    triage, comment = reply("PyTorch crashes", form(NO_KERNEL, os="24.04.1 LTS (Noble Numbat)", rocm="latest"))
    assert triage.environment.rocm.inferred
    assert "Read from your report: Ubuntu 24.04.1, PyTorch." in comment


def test_an_unlisted_integrated_gpu_explains_a_fault_with_no_release_named():
    problem = f"I run it with HSA_OVERRIDE_GFX_VERSION=10.3.0.\n{fenced('Memory access fault by GPU node-1')}"
    comment = reply("PyTorch crashes", form(problem, os="Ubuntu 24.04", gpu="Radeon 680M"))[1]
    assert "in any release, and such integrated GPUs often crash" in comment
    assert "built for another chip" in comment


@pytest.mark.parametrize(
    ("error", "gpu", "rocm"),
    [
        ("TypeError: 'NoneType' object is not callable", "Radeon 680M", "6.4.1"),
        ("Memory access fault by GPU node-1", "Radeon 780M", "7.12.0"),
        ("Memory access fault by GPU node-1", "RX 6600", "6.4.1"),
    ],
)
def test_being_integrated_explains_nothing_else(error, gpu, rocm):
    assert "integrated GPUs" not in reply("It crashes", form(fenced(error), os="Ubuntu 24.04", gpu=gpu, rocm=rocm))[1]


def test_a_build_for_the_right_target_may_have_ignored_it():
    problem = f"I built it with -DGPU_TARGETS=gfx1100, and it is my only GPU.\n{NO_KERNEL}"
    comment = reply("It crashes", form(problem, os="Ubuntu 24.04", gpu="RX 7900 XTX", rocm="7.2.0"))[1]
    assert "others only `AMDGPU_TARGETS`" in comment and "please add" not in comment.lower()


@pytest.mark.parametrize(
    ("program", "os", "is_said"),
    [("PyTorch", "Ubuntu 24.04", True), ("darktable", "Ubuntu 24.04", False), ("PyTorch", "Windows 11", False)],
)
def test_an_unlisted_gpu_explains_no_crash_of_opencl_or_on_windows(program, os, is_said):
    problem = form(f"{program} crashes.\n{fenced('Segmentation fault')}", os=os, gpu="Radeon 780M", rocm="6.2.4")
    assert ("support table" in reply(f"{program} crashes with a segfault", problem)[1]) == is_said


@pytest.mark.parametrize(("claimed", "is_said"), [("gfx1100", True), ("gfx1200", False)])
def test_a_misnamed_target_matters_only_outside_its_family(claimed, is_said):
    problem = form(fenced("Segmentation fault"), os="Ubuntu 24.04", gpu=f"RX 9070 XT ({claimed})", rocm="7.2.0")
    assert ("The report says" in reply("It crashes", problem)[1]) == is_said


def test_nothing_is_asked_once_the_support_table_explains_the_failure():
    def comment(gpu):
        return reply("GPU not detected", form("rocminfo finds no GPU.", os="WSL2", gpu=gpu, rocm="6.4.2"))[1]

    assert "Please add" in comment("RX 7900 XTX")
    assert "Please add" not in comment("RX 6800 XT")
