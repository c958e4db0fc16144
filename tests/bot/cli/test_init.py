import json
import re
import shutil
from pathlib import Path

import pytest

from rocm_triage.bot.cli.readiness import WEBHOOK_EVENTS
from rocm_triage.bot.config import load_config
from support import testbed
from support.bot_setup import LABELS, REPO
from support.fake_github import BOT
from support.serving import actions_runner, write_config

ROOT = Path(__file__).parents[3]


def missing(out):
    return [line.removeprefix("missing ") for line in out.splitlines() if line.startswith("missing ")]


def test_init_writes_a_draft_configuration_and_overwrites_nothing(cli, tmp_path):
    code, out, _ = cli("init")
    config = load_config(tmp_path / "rocm-triage.toml")
    assert code == 0 and "no credentials" in out and not config.live
    assert [each.name for each in config.repositories] == ["ROCm/TheRock", "ROCm/rocm-systems", "ROCm/rocm-libraries"]
    workflow = tmp_path / ".github/workflows/triage.yml"
    workflow.write_text("mine")
    assert cli("init", "--no-check")[1].count("kept ") == 4 and workflow.read_text() == "mine"
    assert cli("init", REPO)[0] == 2


def test_the_examples_in_the_configuration_are_valid(cli, tmp_path):
    cli("init", REPO, "--app-id=7", "--no-workflows", "--no-check")
    path = tmp_path / "rocm-triage.toml"
    path.write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", path.read_text()))
    config = load_config(path)
    assert [each.name for each in config.handled] == [REPO, "pytorch/pytorch"]
    assert config.repository("ROCm/TheRock").read_only
    assert config.github.app_id == 7 and config.runners and config.weekly.repository
    assert not (tmp_path / ".github").exists()


def test_init_offers_to_read_rocms_trackers(hub, cli, tmp_path):
    path = tmp_path / "rocm-triage.toml"
    assert "uncomment their entries" in cli("init", REPO, "--no-check")[1] and len(load_config(path).repositories) == 1
    path.unlink()
    hub.add_repo("ROCm/TheRock", roles={BOT: "read"})
    out = cli("init", "ROCm/rocm-systems", "--read-rocm")[1]
    read = [each.name for each in load_config(path).repositories if each.read_only]
    assert read == ["ROCm/legacy-rocm-build", "ROCm/TheRock", "ROCm/rocm-libraries"]
    assert "ROCm/TheRock: readable, and only read" in out and "uncomment" not in out


@pytest.mark.parametrize("arguments", [['a"/b'], ["--action", "x\nrun: y"]])
def test_bad_arguments_write_nothing(cli, tmp_path, arguments):
    assert cli("init", *arguments)[0] == 2 and not list(tmp_path.iterdir())


def test_the_workflows_and_the_action_pass_actionlint_and_zizmor(cli, tmp_path):
    cli("init", "--no-check", f"--action=acme/rocm-triage@{'0' * 40}")
    shutil.copy(ROOT / "action.yml", tmp_path)
    workflows = sorted((tmp_path / ".github/workflows").iterdir())
    testbed.run(testbed.program("zizmor"), "--offline", "--strict-collection", "action.yml", *workflows)
    # As a local action, so that actionlint checks the inputs against action.yml.
    (tmp_path / ".git").mkdir()
    for path in workflows:
        path.write_text(path.read_text().replace(f"acme/rocm-triage@{'0' * 40}", "./"))
    testbed.run(testbed.program("actionlint"), *workflows)


def test_an_app_made_from_the_manifest_lacks_nothing(hub, cli, tmp_path, monkeypatch):
    manifest = json.loads((ROOT / "deploy/app-manifest.json").read_text())
    hub.app_permissions, hub.app_events = manifest["default_permissions"], manifest["default_events"]
    hub.add_repo(REPO, labels=LABELS)
    monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", hub.environment(app=True)["GITHUB_APP_PRIVATE_KEY"])
    write_config(tmp_path, app_id=hub.APP_ID)
    code, out, _ = cli("init")
    assert code == 0 and "the bot is rocm-triage[bot]" in out and "subscribed" not in out and not hub.writes
    assert 'no labels like "docs", "symptom: crash", "ROCm 7.1.0"' in out
    assert hub.app_permissions == {"issues": "write", "members": "read", "metadata": "read"}
    assert hub.app_events == list(WEBHOOK_EVENTS)


def test_each_thing_that_an_app_lacks_is_named(hub, cli, tmp_path, monkeypatch):
    hub.app_permissions = {"issues": "read", "metadata": "read"}
    hub.add_repo(REPO)
    hub.add_repo("other/torch").installed = False
    hub.add_repo("acme/old").archived = True
    monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", hub.environment(app=True)["GITHUB_APP_PRIVATE_KEY"])
    others = "".join(f'[[repositories]]\nname = "{name}"\n' for name in ("other/torch", "acme/old", "acme/typo"))
    write_config(tmp_path, app_id=hub.APP_ID, more=f'labels.bug = "type: bug"\n{others}{actions_runner(REPO)}')
    code, out, _ = cli("init", "--no-workflows")
    expected = ["Actions (write)", "Issues (write)", '"type: bug"', "not installed", "archived", "acme/typo is not on"]
    assert code == 1
    for words, line in zip([*expected, "gpu-runner.yml"], missing(out), strict=True):
        assert words in line


@pytest.mark.parametrize(
    ("token", "words"), [(None, "needs the write role"), ("x", "Bad credentials"), ("", "no cred")]
)
def test_a_token_that_cannot_do_the_job_is_named(hub, cli, tmp_path, monkeypatch, token, words):
    hub.add_repo(REPO, roles={BOT: "read"})
    monkeypatch.setenv("GITHUB_TOKEN", hub.token if token is None else token)
    write_config(tmp_path)
    code, out, _ = cli("init", "--no-workflows")
    [line] = missing(out)
    assert code == 1 and words in line


def test_the_weekly_reports_repository_is_checked_too(hub, cli, tmp_path):
    hub.add_repo(REPO)
    write_config(tmp_path, more='[weekly]\nrepository = "acme/reports"\n')
    assert "acme/reports is not on GitHub" in missing(cli("init", "--no-workflows")[1])[0]
    hub.add_repo("acme/reports", roles={BOT: "read"})
    assert "acme/reports: the bot cannot write" in missing(cli("init", "--no-workflows")[1])[0]


def test_it_recommends_review_mode_but_starts_in_draft_mode(cli, tmp_path):
    assert 'set mode = "review"' in cli("init", "a/b", "--no-check")[1]
    assert '\nmode = "draft"\n' in (tmp_path / "rocm-triage.toml").read_text()
