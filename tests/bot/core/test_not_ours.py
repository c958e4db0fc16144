"""What the bot does with an issue that is not about ROCm."""

import json

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.scope import passes_filter
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.weeks import week_of
from rocm_triage.data.types.issues import Issue
from support.bot_setup import LABELS, crash_issue, make_bot

APP = "acme/app"
ON_NVIDIA = (
    "Training crashes on an RTX 4060 laptop",
    "```\nRuntimeError: CUDA error: no kernel image is available for execution on the device\n```\n"
    "ROCM used to build PyTorch: N/A\nModel name:      AMD Ryzen 7 8845HS w/ Radeon 780M Graphics",
)
NO_VENDOR = ("Training crashes with a segfault", "It crashes in flash-attn.\n```\nSegmentation fault\n```")


@pytest.fixture
def bot(hub, db):
    hub.add_repo(APP, labels=LABELS)
    return make_bot(hub, db, repositories=[{"name": APP}])


def test_it_gets_no_label_and_no_comment_until_a_maintainer_asks(hub, bot):
    ref = hub.open_issue(APP, *ON_NVIDIA)
    hub.comment(ref, "/triage")  # by the reporter, who may not
    assert reconcile(bot, ref).silence == "it is about NVIDIA, not ROCm" and not hub.writes
    hub.comment(ref, "/triage", by="maintainer")
    reconcile(bot, ref)
    assert "bug" in hub.labels(ref)


def test_it_is_no_complaint_until_a_maintainer_asks(hub, db, bot, cli):
    ours, theirs, unknown = (hub.open_issue(APP, *text) for text in (crash_issue(), ON_NVIDIA, NO_VENDOR))

    def complaints(**settings):
        for ref in (ours, theirs, unknown):
            reconcile(bot, ref)
        config = Config(repositories=[{"name": APP, **settings}])
        report = build_report(db, week_of(hub.now()), config)
        return {ref for ref, row in report.rows.items() if row.complaint}

    assert complaints() == {ours}
    assert complaints(rocm_only=True) == {ours, unknown}
    hub.comment(theirs, "/triage", by="maintainer")
    assert complaints() == {ours, theirs}


def triaged(cli, tmp_path, title, body, repo=APP):
    record = {"html_url": f"https://github.com/{repo}/issues/1", "number": 1, "title": title, "body": body}
    (tmp_path / "issue.json").write_text(json.dumps(record))
    return json.loads(cli("triage", "issue.json", "--json")[1])


def test_the_json_says_so_and_holds_no_advice(cli, tmp_path):
    found = triaged(cli, tmp_path, *ON_NVIDIA)
    assert found["about_rocm"] is False and found["comment"] is None
    assert found["labels"] == found["missing"] == found["known_failures"] == found["environment"]["gfx"] == []
    assert "No comment: it is about NVIDIA, not ROCm." in cli("triage", "issue.json")[1]
    assert triaged(cli, tmp_path, *crash_issue())["about_rocm"] is True


@pytest.mark.parametrize(
    ("title", "labels"),
    [("DISABLED test_norm (__main__.InductorTest)", []), ("[CI Failure]: test_norm crashes", ["gfx950-dcgpu"])],
)
def test_a_projects_chore_is_no_complaint_except_on_rocms_tracker(cli, tmp_path, title, labels):
    body = "Platforms: rocm\n\nIt crashes for me on the MI355 with ROCm 7.1."
    found = triaged(cli, tmp_path, title, body)
    assert found["internal"] and found["labels"] == labels and not found["comment"]
    assert not triaged(cli, tmp_path, title, body, "ROCm/TheRock")["internal"]


@pytest.mark.parametrize(
    ("words", "title", "body", "passes"),
    [
        (["ROCm", "HIP"], "Crash on RX 7900 XTX", "", True),
        (["ROCm", "HIP"], "Crash", "```\nhipErrorOutOfMemory\n```", True),
        (["ROCm", "Radeon"], *ON_NVIDIA, False),
        (["ROCm", "HIP"], "Crash", 'level=INFO env="map[HIP_VISIBLE_DEVICES: OLLAMA_DEBUG:false]"', False),
        (["ROCm"], "Crash", "ROCM used to build PyTorch: N/A  \n- [ ] ROCm\n<!-- ROCm? -->\ncc @ROCmSupport", False),
        (["ROCm"], "Crash with Vulkan on RX 6600", "It works with ROCm.", False),
        (["MI300X"], "Crash on MI300X", "", True),
        (["MI300X"], "Crash on RX 7900 XTX", "", False),
        (["flash-attn"], *NO_VENDOR, True),
        (["Vulkan"], "Crash with Vulkan on RX 6600", "", True),
    ],
)
def test_only_words_hears_the_reporter_and_not_the_boilerplate(words, title, body, passes):
    repository, issue = Repository(name=APP, only_words=words), Issue(f"{APP}#1", title, body)
    assert passes_filter(repository, issue) is passes
    if passes:
        [triage] = Classifier(Config(repositories=[repository])).triage([issue])
        assert triage.scope.about_rocm


def test_only_labels_vouches_for_an_issue_that_names_no_vendor():
    classifier = Classifier(Config(repositories=[{"name": APP, "only_labels": ["team: gpu"]}]))
    issues = [Issue(f"{APP}#1", *text, labels=("Team: GPU",)) for text in (NO_VENDOR, ON_NVIDIA)]
    assert [each.scope.about_rocm for each in classifier.triage(issues)] == [True, False]
