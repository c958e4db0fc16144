from dataclasses import replace

import pytest

from rocm_triage.bot.comment.markers import SettledRuns, read_boxes, read_settled
from rocm_triage.bot.comment.offer import Offer
from rocm_triage.bot.comment.render import Extras, render_comment
from rocm_triage.bot.core.labels import Label, Vocabulary, earned_labels
from rocm_triage.data.types.environment import Environment, Fact, Gpu
from rocm_triage.data.types.issues import Author, Comment, Issue
from rocm_triage.data.types.triage import Finding, MissingFact, Prediction, Related, Reproducer, Triage
from support.rendering import live_text, to_html

ISSUE = Issue("acme/rocm#1", author=Author("reporter"))
OFFER = Offer("gfx942", "7.1.0", on_gpu=True)
HOSTILE = "`` @lead #1 <img src=x> </details> | https://a.example\n```\n- [x] go <!-- box 7 suite -->\n# Big"
REMEDY = Finding("a", "a stale driver", "boom", "It is old.", "Update it.", evidence=("acme/rocm#1", "acme/rocm#2"))
AMBIGUOUS = Finding("b", "a fault", "bang", "It has many causes.", questions=("Your dmesg.",))


def sure(label):
    return Prediction(label, 0.99, applied=True)


def triage(**changes):
    return replace(Triage(ISSUE.ref, sure("bug"), sure("driver"), sure("crash"), Environment()), **changes)


def on(name, gfx, rocm, os="ubuntu"):
    return Environment((Gpu(gfx, "line", name),), rocm=Fact(rocm, "line"), os=Fact(os, os))


def render(triage, issue=ISSUE, **extras):
    return render_comment(issue, triage, Extras(**extras))


def test_facts_alone_are_not_worth_a_comment():
    plain = triage(environment=on("Instinct MI300X", "gfx942", "7.1.0"))
    assert not render(plain).specific
    assert not render(plain, offer=replace(OFFER, on_gpu=False)).specific
    assert render(plain, offer=OFFER).specific


def test_the_remedy_comes_first_and_does_not_cite_the_issue_itself():
    body = render(triage(findings=(REMEDY,), missing=(MissingFact("gpu", "Your GPU."),))).body
    assert body.index("this looks like a stale driver") < body.index("Update it.") < body.index("- Your GPU.")
    assert "acme/rocm#2" in body
    assert "acme/rocm#1" not in body


def test_an_ambiguous_error_is_shown_only_with_its_question():
    assert "several known causes" in render(triage(findings=(AMBIGUOUS,))).body
    assert not render(triage(findings=(replace(AMBIGUOUS, questions=()),))).specific
    assert not render(triage(findings=(AMBIGUOUS,)), may_ask=False).specific


def test_a_request_for_a_feature_gets_no_diagnosis():
    assert not render(triage(kind=sure("feature"), findings=(REMEDY,)), offer=OFFER).specific


def test_the_reporters_text_stays_text():
    hostile = triage(
        environment=Environment((Gpu("gfx942", HOSTILE),), rocm=Fact("7.1.0", HOSTILE)),
        findings=(replace(REMEDY, line=HOSTILE),),
        related=(Related("acme/rocm#3", HOSTILE, 0.9, True, "fixed"),),
        reproducer=Reproducer("shell", HOSTILE),
    )
    body = render(hostile, offer=OFFER).body
    html = to_html(body)
    assert live_text(body) == []
    assert "<img" not in html
    assert "<h1>" not in html
    assert html.count("<details>") == html.count("</details>") == 2
    assert [(box.round, box.ticked) for box in read_boxes(body)] == [(0, False)] * 2


@pytest.mark.parametrize("code", ["x = 1\n" * 6000, "x = '\u202e # '; run()"], ids=["long", "reordered"])
def test_code_that_cannot_be_shown_as_it_is_cannot_be_approved_by_a_tick(code):
    body = render(triage(reproducer=Reproducer("python", code)), offer=OFFER).body
    assert [box.choice for box in read_boxes(body)] == ["suite"]


def test_earlier_results_are_carried_over_whole():
    earlier = SettledRuns(frozenset({"repro-1"}), "### Reproduction\n\n<!-- runs 0123456789abcdef repro-2 -->")
    assert read_settled(render(triage(), earlier_runs=earlier).body) == earlier


def test_only_the_reporters_own_suite_block_is_shown():
    block = (
        "```\nrocm-triage-suite 1\nmode: gpu\ngfx: gfx1151\npassed: 9\nmarginal: 0\nskipped: 0\nfailed: 1\n"
        "layer: library\nfail: conv/vae-fp16 wrong 3 of 5\n```"
    )
    own = render(triage(), replace(ISSUE, comments=(Comment(block, ISSUE.author),)), suite_url="https://a.example")
    assert all(part in own.body for part in ("reporter-supplied", "`conv/vae-fp16`: wrong, 3 of 5", "in a library"))
    assert "a.example" not in own.body
    other = render(triage(), replace(ISSUE, comments=(Comment(block, Author("other")),)), suite_url="https://a.example")
    assert (other.specific, "a.example" in other.body) == (False, True)


@pytest.mark.parametrize(
    ("changes", "names"),
    [
        ({}, ["bug", "area: driver", "symptom: crash", "gfx942", "ROCm 7.1", "platform: WSL"]),
        ({"kind": sure("docs")}, ["docs", "area: driver"]),
        ({"kind": sure("other")}, []),
        ({"kind": Prediction("bug", 0.5, False), "area": sure("general")}, []),
        (
            {"symptom": sure("install-failure")},
            ["bug", "area: driver", "symptom: install-failure", "ROCm 7.1", "platform: WSL"],
        ),
    ],
)
def test_labels_need_confidence_and_facts_need_a_bug(changes, names):
    earned = earned_labels(triage(environment=on(None, "gfx942", "7.1", "wsl"), **changes))
    assert [label.name for label in earned] == names


def test_labels_find_the_names_that_a_repository_has():
    vocabulary = Vocabulary({}, ["Enhancement", "project: MIOpen", "ROCm 7.1.0"])
    labels = [Label("kind", "feature"), Label("component", "miopen"), Label("rocm", "7.1"), Label("kind", "bug")]
    assert list(map(vocabulary.name_of, labels)) == ["Enhancement", "project: MIOpen", "ROCm 7.1.0", None]


def test_support_is_beside_the_point_when_an_installation_fails():
    old_card = triage(environment=on("Instinct MI25", "gfx900", "6.4.1"), symptom=sure("install-failure"))
    assert not render(old_card).specific


def test_a_derived_distribution_is_not_called_by_its_parents_name_and_number():
    mint = Environment(os=Fact("ubuntu", "Linux Mint 22"), os_version=Fact("22", "Linux Mint 22"))
    assert "Read from your report: Ubuntu or a relative." in render(triage(environment=mint)).body
