"""What a reading may change in a triage, and what it may not."""

from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import preview
from rocm_triage.bot.reader import reader_for
from rocm_triage.bot.reader.folding import folded_report, size
from rocm_triage.bot.reader.second import report_of
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Prediction
from support.bot_setup import crash_issue
from support.fake_model import draft, fact, item_ids, reply

OLD_CARD, NEW_CARD = "Mit der Radeon RX 6800 lief alles", "Auf der Radeon RX 7900 XTX stürzt PyTorch ab"
GERMAN = Issue("file", "Absturz mit ROCm", f"{OLD_CARD}.\n\n{NEW_CARD}.\n\nFrüher ROCm 6.3.1, heute ROCm 6.2.4.")
FAULT = "Memory access fault by GPU node-1"


def read(model, issue, **by_rules):
    config = Config(reader=model.settings())
    triage = replace(next(Classifier(config).triage([issue])), **by_rules)
    return triage, reader_for(config, None).consult(issue, triage).triage


def facts_of(triage):
    environment = triage.environment
    return set(environment.gfx), value_of(environment.rocm), value_of(environment.os)


def test_it_corrects_what_the_rules_misread_in_another_language(model):
    model.says = reply(
        NEW_CARD,
        facts=[
            fact("gpu", "Radeon RX 7900 XTX", NEW_CARD),
            fact("gpu", "gfx1030", OLD_CARD, "other"),
            fact("rocm", "6.2.4", "heute ROCm 6.2.4"),
            fact("rocm", "6.3.1", "Früher ROCm 6.3.1", "other"),
        ],
    )
    before, after = read(model, GERMAN)
    assert facts_of(before)[:2] == ({"gfx1030", "gfx1100"}, "6.3.1")
    assert facts_of(after)[:2] == ({"gfx1100"}, "6.2.4")
    assert {"gpu", "rocm"} <= set(after.reading.corrected)


@pytest.mark.parametrize(
    "claim",
    [
        fact("gpu", "MI300X", "I use an MI300X"),  # not in the report
        fact("gpu", "MI300X", "Instinct MI210"),  # the quotation names another
        fact("gpu", "gfx9999", "gfx9999"),  # no table knows it
        fact("gpu", "RX 6800", "It works fine on my RX 6800"),
        fact("gpu", "gfx1030", "HSA_OVERRIDE_GFX_VERSION=10.3.0"),
        fact("rocm", "2.6.0", "PyTorch 2.6.0 crashes"),
        fact("rocm", "6.9.9", "ROCm 6.9.9"),
        fact("os", "debian", "a Debian 12 container"),
        fact("os", "windows", "Ubuntu 24.04"),
    ],
)
def test_a_fact_without_evidence_changes_nothing(model, claim):
    title, body = crash_issue()
    aside = "It works fine on my RX 6800 with HSA_OVERRIDE_GFX_VERSION=10.3.0, in a Debian 12 container."
    model.says = reply(facts=[claim])
    before, after = read(model, Issue("file", title, f"{body}\n\n### Notes\n\n{aside} ROCm 6.9.9 works on gfx9999."))
    assert facts_of(after) == facts_of(before) == ({"gfx90a"}, "6.4.1", "ubuntu")
    assert claim["field"] in after.reading.refused


@pytest.mark.parametrize(
    ("quote", "confidence", "area"),
    [
        (FAULT, 0.4, "runtime"),
        ("words that nobody wrote", 0.4, "driver"),
        ("the", 0.4, "driver"),
        (FAULT, 0.95, "driver"),
    ],
)
def test_a_label_changes_only_on_a_quotation_and_where_ours_is_unsure(model, quote, confidence, area):
    model.says = reply() | {"area": {"quote": quote, "value": "runtime"}}
    _, after = read(model, Issue("file", *crash_issue()), area=Prediction("driver", confidence, True))
    assert after.area.label == area


def test_a_model_that_makes_up_its_quotations_is_not_heard_at_all(model):
    model.says = lambda prompt: reply("words that nobody wrote", strike=item_ids(prompt))
    before, after = read(model, Issue("file", *crash_issue()))
    assert replace(after, reading=None) == before and "made up" in after.reading.problem


@pytest.mark.parametrize(
    ("letters", "gpu", "words"), [("Q", "MI210", "Please add"), ("S", "Radeon 780M", "support table")]
)
def test_what_it_strikes_leaves_the_comment(model, letters, gpu, words):
    title, body = crash_issue(gpu=gpu, snippet="")
    issue = Issue("file", title, body)
    model.says = lambda prompt: reply(strike=item_ids(prompt, letters))
    before, after = (preview(issue, each, Config()).comment or "" for each in read(model, issue))
    assert words in before and words not in after


def test_a_question_that_it_keeps_outlives_a_known_failure_that_it_strikes(model):
    issue = Issue("file", *crash_issue(snippet=""))
    model.says = lambda prompt: reply(strike=item_ids(prompt, "K"))
    before, after = read(model, issue)
    assert not after.findings
    assert before.findings[0].questions[0] in preview(issue, after, Config()).comment


def test_it_sees_the_causes_that_the_comment_would_list(model):
    model.says = reply()
    before, _ = read(model, Issue("file", "Install fails", "These packages have unmet dependencies:"))
    assert before.findings[0].causes[-1].replace("**", "") in model.prompts[0]


@pytest.mark.parametrize(
    "drafted",
    [
        draft("It is the driver.", quote="words that nobody wrote"),
        draft("It is the driver.", sources=["A7"]),
        draft("Reboot. " * 200),
    ],
)
def test_a_draft_without_its_sources_is_dropped(model, drafted):
    model.says = reply(draft=drafted)
    _, after = read(model, Issue("file", *crash_issue()))
    assert after.prose is None and "draft" in after.reading.refused


def test_a_credential_in_an_answer_is_not_kept(model):
    model.says = reply(draft=draft("Log in with ghp_" + "a1B2c3D4e5F6" * 3))
    assert read(model, Issue("file", *crash_issue()))[1].prose.text == "Log in with [redacted]"


def test_a_long_log_is_folded_around_its_error():
    lines = [f"[{n}.0] step {chr(97 + n % 26) * (n % 40)} done" for n in range(50_000)]
    lines[31_000] = "[7.1] amdgpu: ring gfx timeout"
    issue = Issue("file", "It hangs", "After an hour:\n\n```\n" + "\n".join(lines) + "\n```\n\nOn an MI210.")
    folded = folded_report(report_of(issue).text, 3_000)
    assert size(folded) <= 3_000
    assert all(each in folded for each in ("After an hour", "ring gfx timeout", "[…]", "On an MI210"))
