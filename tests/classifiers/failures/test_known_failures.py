import json

import pytest

from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.errors import InputError
from rocm_triage.data.signatures.phrases import Lines
from support.threads import machine, thread

FAULT = "Memory access fault by GPU node-2 on address (nil)"
ENTRY = """
[failures.old-plugin]
title = "an old plugin"
explanation = "It cannot drive {gpu}."
remedy = "Update it."
checked = 2026-01-05
when = [{ match = "plugin ... {too old|outdated}", rocm = ">=7" }]
"""


@pytest.fixture
def user_table(tmp_path, use_tables):
    use_tables(tmp_path)
    return (tmp_path / "known-failures.toml").write_text


def ids(issue, **facts):
    return [finding.id for finding in match_failures(assemble(issue), machine(**facts))]


def test_an_override_seen_only_in_rocminfo_is_named_with_its_facts():
    issue = thread(f"{FAULT}\n```\n  Name:   gfx1030\n  Marketing Name:   AMD Instinct MI210\n```")
    (finding,) = match_failures(assemble(issue), read_environment(assemble(issue)))
    assert (finding.id, finding.line) == ("wrong-override", FAULT)
    assert "MI210 (`gfx90a`) is being treated as `gfx1030`" in finding.explanation


def test_only_table_like_values_fill_placeholders():
    (finding,) = match_failures(assemble(thread(FAULT)), machine("gfx90a", shown_as="gfx1030", name="@all [x](y)"))
    assert "your `gfx90a` GPU" in finding.explanation
    assert "@" not in finding.explanation


def test_a_change_to_the_system_comes_with_a_way_back():
    (finding,) = match_failures(assemble(thread("Key was rejected by service")), machine())
    assert "**To go back:**" in finding.remedy


def test_other_peoples_errors_do_not_match_even_when_quoted():
    assert ids(thread("It is slow.", ("other", FAULT), f"> {FAULT}\n\nI do not get that.")) == []
    assert ids(thread("It is slow.", f"Thanks.\n\nOn Monday, somebody wrote:\n{FAULT}")) == []
    assert ids(thread(f"<!-- for example: {FAULT} -->")) == []


def test_the_reporters_own_log_matches_under_a_quote_mark():
    assert ids(thread(f"> {FAULT}")) == ["memory-fault"]
    assert ids(thread("It fails.", ("other", "How?"), f"> {FAULT}")) == ["memory-fault"]


def test_questions_shrink_as_they_are_answered():
    def questions(*comments):
        return match_failures(assemble(thread("ROCk module is NOT loaded", *comments)), machine())[0].questions

    assert any("dmesg" in question for question in questions(("other", "dmesg is empty")))
    assert not any("dmesg" in question for question in questions("dmesg is empty"))


@pytest.mark.parametrize(
    ("error", "facts", "cause", "ruled_out_by"),
    [
        ("ROCk module is NOT loaded", {}, "Secure Boot", "Secure Boot is off."),
        ("ROCk module is NOT loaded", {}, "not built", "amdgpu/6.8.5, 6.8.0-40, x86_64: installed"),
        ("No HIP GPUs are available", {}, "may not use the GPU", "I am in the render group."),
        ("No HIP GPUs are available", {"container": "docker"}, "not given the GPU", "I pass --device /dev/kfd."),
        ("invalid device function", {"gfx": "gfx1100"}, "leaves out", "I used --offload-arch=gfx1100."),
        ("invalid device function", {"gfx": "gfx1100", "igpu": True}, "Another GPU", "I disabled the iGPU."),
    ],
)
def test_a_cause_is_listed_until_the_reporter_rules_it_out(error, facts, cause, ruled_out_by):
    def causes(*replies):
        return " ".join(match_failures(assemble(thread(error, *replies)), machine(**facts))[0].causes)

    assert cause in causes()
    assert cause not in causes(ruled_out_by)


def test_two_findings_share_their_questions():
    findings = match_failures(assemble(thread(f"{FAULT}\nMES failed to respond")), machine("gfx1100"))
    questions = [question for finding in findings for question in finding.questions]
    assert len(findings) == 2
    assert len(questions) == len(set(questions)) == 2


def test_a_remedy_that_was_tried_gives_way_to_the_errors_questions():
    error = "unmet dependencies:\nDepends: rocminfo (= 1.0) but 5.7.1 is to be installed"
    assert ids(thread(error)) == ["apt-pin-missing"]
    assert ids(thread(f"I wrote /etc/apt/preferences.d/rocm-pin-600.\n{error}")) == ["unmet-dependencies"]


def test_a_cuda_build_is_known_by_its_version_too():
    text = "torch 2.9.1+cu128\ntorch.cuda.is_available() is False"
    assert ids(thread(text), gfx="gfx1100") == ["torch-without-rocm"]
    assert ids(thread(text), gfx="gfx1100", rocm_wheel="7.1") == []


def test_a_users_entry_may_ask_any_bundled_question(user_table):
    user_table(ENTRY.replace('remedy = "Update it."', 'ask = ["kernel", "os", "platform"]'))
    (finding,) = match_failures(assemble(thread("The plugin is outdated")), machine(rocm="7.2"))
    assert ["uname -r" in finding.questions[0], "native Linux" in finding.questions[1]] == [True, True]


def test_an_expired_remedy_needs_a_named_release():
    text = "rocminfo works.\nNo HIP GPUs are available"
    assert ids(thread(text, year=2025), os="wsl") == ["wsl-torch-runtime"]
    assert ids(thread(text, year=2027), os="wsl") == ["no-device"]
    assert ids(thread(text, year=2027), os="wsl", rocm="6.4.2") == ["wsl-torch-runtime"]


@pytest.mark.parametrize(("score", "expected"), [(95, ["render-group"]), (45, []), ("95", [])])
def test_a_confident_diagnosis_of_rocm_cli_counts(score, expected):
    output = json.dumps({"matched": [{"id": "fix-4-render-group", "score": score}, 3]}, indent=2)
    assert ids(thread(f"```json\n{output}\n```")) == expected


@pytest.mark.parametrize("text", ['{"matched": [{"id": "fix-4', '"matched": ' + "[" * 100_000], ids=["cut", "deep"])
def test_damaged_diagnoses_are_ignored(text):
    assert ids(thread(text)) == []


def test_a_phrase_stays_on_one_line_and_starts_a_word():
    assert Lines("A  Ring of\nring gfx TIMEOUT").find(("ring ... timeout",)) == "ring gfx TIMEOUT"
    assert Lines("ring\ntimeout\nstring timeout\ntimeout ring").find(("ring ... timeout",)) is None


def test_a_user_adds_an_entry_which_comes_first(user_table):
    user_table(ENTRY)
    issue = thread("PCI rejects atomics\nThe plugin is outdated")
    assert ids(issue, rocm="10.1.0") == ["old-plugin", "pcie-atomics"]
    assert ids(issue) == ["pcie-atomics"]


def test_a_user_changes_one_key_or_turns_an_entry_off(user_table):
    user_table('[failures.pcie-atomics]\nremedy = "Ask the lab."\n[failures.memory-fault]\nenabled = false')
    (finding,) = match_failures(assemble(thread(f"PCI rejects atomics\n{FAULT}")), machine())
    assert (finding.id, finding.remedy) == ("pcie-atomics", "Ask the lab.")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("remedy =", "remdy =", "unknown key failures.old-plugin.remdy"),
        ('remedy = "Update it."', "", "give a remedy, or the requests to ask"),
        ('remedy = "Update it."', 'ask = "shoe-size"', "there is no 'shoe-size' under [requests]"),
        ('remedy = "Update it."', 'remedy = "x"\nwarning = "y"', "warning and undo go together"),
        ('">=7"', '"seven"', "Invalid specifier"),
        ("{gpu}", "{body}", "{body} is not one of the placeholders"),
        ("outdated}", "outdated", "unpaired brace"),
        ("plugin ... {too old|outdated}", "@nothing", "there is no 'nothing' under [phrases]"),
        ('match = "plugin ... {too old|outdated}",', "", "give either match or diagnosis"),
        ("checked = 2026-01-05", "checked =", "line 6"),
        ("[failures.old-plugin]", "failures = 3\n[x]", "failures"),
    ],
)
def test_a_bad_entry_is_named(user_table, old, new, message):
    user_table(ENTRY.replace(old, new))
    with pytest.raises(InputError) as error:
        ids(thread(""))
    assert message in str(error.value)
    assert "known-failures.toml" in str(error.value)
