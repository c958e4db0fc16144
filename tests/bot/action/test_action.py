"""`rocm-triage action`. Every run starts with no store, as after a lost cache."""

import itertools
import json
import os
import subprocess
import threading
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.issues import stored_refs
from rocm_triage.data.times import now
from support.bot_setup import LABELS, REPO, crash_issue
from support.fake_actions import REPOSITORY, Actions
from support.fake_github import APP_BOT
from support.github_routes import Reply
from support.serving import PROGRAM, actions_runner, passed_on_gpu, write_config

LOGIN = "github-actions[bot]"
ACTION = yaml.safe_load((Path(__file__).parents[3] / "action.yml").read_text())


@pytest.fixture
def action(hub, cli, tmp_path, monkeypatch):
    hub.add_repo(REPO, labels=LABELS)
    variables = {"GITHUB_TOKEN": hub.token_for(LOGIN), "GITHUB_REPOSITORY": REPO}
    variables |= {"GITHUB_EVENT_PATH": "event.json", "GITHUB_STEP_SUMMARY": "summary.md"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    stores = (f"{n}.db" for n in itertools.count())

    def run(*options, event=None):
        """For the last thing that happened on GitHub, unless `event` names another."""
        monkeypatch.setenv("GITHUB_EVENT_NAME", event or hub.webhooks[-1].event)
        (tmp_path / "event.json").write_text(json.dumps({} if event else hub.webhooks[-1].payload))
        return cli("action", "--db", next(stores), *options)

    return run


def test_with_no_configuration_it_only_drafts_into_the_summary(hub, action, tmp_path):
    hub.open_issue(REPO, *crash_issue())
    code, out, _ = action()
    assert code == 0 and not hub.writes and "(draft, nothing written): create-comment" in out
    summary = (tmp_path / "summary.md").read_text()
    assert "gfx90a" in summary and "Automated triage" in summary and "Automated triage" not in out


def test_in_review_mode_it_labels_and_says_that_it_cannot_post(hub, action, tmp_path):
    write_config(tmp_path, mode="review")
    ref = hub.open_issue(REPO, *crash_issue(rocm=""))
    code, _, err = action()
    assert (code, hub.comments(ref)) == (0, []) and "gfx90a" in hub.labels(ref)
    assert "nobody can approve its drafts" in err
    assert "which the Action cannot post\n\n**Automated triage" in (tmp_path / "summary.md").read_text()


def test_a_lost_cache_repeats_nothing_and_undoes_nothing(hub, action, tmp_path):
    write_config(tmp_path)
    ref = hub.open_issue(REPO, *crash_issue())
    hub.fail("POST", "/comments$", 502, after=True)
    hub.fail("GET", "/events$", "secondary-limit")
    assert action()[0] == 0
    [comment] = hub.comments(ref, by=LOGIN)
    writes = len(hub.writes)
    hub.unlabel(ref, "gfx90a")
    assert action()[0] == 0
    hub.delete_comment(comment.id)
    assert action()[0] == 0 and len(hub.writes) == writes


def test_the_daily_cap_holds_across_runs(hub, action, tmp_path):
    write_config(tmp_path, more="[manners]\ndaily_comments = 2\n")
    refs = []
    for _ in range(3):
        refs.append(hub.open_issue(REPO, *crash_issue()))
        action()
    assert [len(hub.comments(ref)) for ref in refs] == [1, 1, 0]


def test_a_tick_is_run_waited_for_and_remembered(hub, action, tmp_path):
    actions = Actions(hub)
    write_config(tmp_path, more=actions_runner(REPOSITORY))
    ref = hub.open_issue(REPO, *crash_issue())
    action("--mode=repro")
    [comment] = hub.comments(ref)

    def end_soon(request):
        if request.path.endswith("/dispatches"):
            [run] = actions.runs.values()
            threading.Timer(0.5, run.end, ["success", passed_on_gpu()]).start()

    hub.after_write.append(end_soon)
    hub.tick(comment.id, "reference suite")
    assert action("--mode=repro")[0] == 0
    result = comment.body
    hub.comment(ref, "Thanks", by="bystander")
    action("--mode=repro")
    assert "<!-- runs " in result and comment.body == result and len(actions.runs) == 1


def test_at_the_deadline_the_run_is_stopped_and_the_comment_says_so(hub, action, tmp_path):
    actions = Actions(hub)
    write_config(tmp_path, more=actions_runner(REPOSITORY))
    ref = hub.open_issue(REPO, *crash_issue())
    hub.comment(ref, "/repro", by="maintainer")
    assert action("--mode=repro", "--wait-minutes=0")[0] == 0
    assert [run.conclusion for run in actions.runs.values()] == ["cancelled"]
    assert "interrupted" in hub.comments(ref, by=LOGIN)[0].body


def test_label_mode_starts_no_run(hub, action, tmp_path):
    actions = Actions(hub)
    write_config(tmp_path, more=actions_runner(REPOSITORY))
    ref = hub.open_issue(REPO, *crash_issue())
    hub.comment(ref, "/repro", by="maintainer")
    assert action()[0] == 0 and not actions.runs and "- [ ]" not in hub.comments(ref, by=LOGIN)[0].body


def test_a_scheduled_run_only_fills_the_store_and_a_manual_one_takes_an_old_issue(hub, action, tmp_path):
    write_config(tmp_path)
    ref = hub.open_issue(REPO, *crash_issue(), at=now() - timedelta(days=90))
    assert action(event="schedule")[0] == 0 and not hub.writes
    with open_store(tmp_path / "0.db") as db:
        assert stored_refs(db) == [ref]
    action("--issue=1", event="workflow_dispatch")
    assert len(hub.comments(ref)) == 1


def test_the_report_is_posted_once_and_knows_corrections_that_other_runs_obeyed(hub, action, tmp_path):
    write_config(tmp_path)
    ref = hub.open_issue(REPO, *crash_issue(), at=now() - timedelta(days=7))
    hub.close_issue(ref, at=now() - timedelta(days=7))
    hub.comment(ref, "/triage outcome workaround", by="triager")
    for _ in range(2):
        assert action("--mode=report", event="schedule")[0] == 0
    assert [write.path for write in hub.writes] == [f"/repos/{REPO}/issues"]
    with open_store(tmp_path / "0.db") as db:
        assert [each.right for each in load_corrections(db)] == ["workaround"]


def test_pull_requests_other_repositories_and_terminals_are_turned_away(hub, action, cli, tmp_path, monkeypatch):
    hub.comment(hub.open_issue(REPO, "A patch", pull_request=True), "/triage", by="maintainer")
    assert action("--live")[0] == 0 and not hub.requests
    hub.add_repo("acme/upstream")
    write_config(tmp_path, repo="acme/upstream")
    hub.open_issue(REPO, *crash_issue())
    assert action()[::2] == (2, f"error: {REPO} is not one of the configured repositories\n")
    monkeypatch.delenv("GITHUB_EVENT_NAME")
    assert "GITHUB_EVENT_NAME is not set" in cli("action")[2]


def test_the_actions_own_script_runs_the_command(hub, action, tmp_path):
    ref = hub.open_issue(REPO, *crash_issue(), at=now() - timedelta(days=90))
    (tmp_path / "event.json").write_text("{}")
    (tmp_path / "rocm-triage").mkdir()
    (tmp_path / "rocm-triage/venv").symlink_to(PROGRAM.parents[1])
    inputs = {name: each["default"] for name, each in ACTION["inputs"].items()}
    inputs |= {"live": "true", "issue": "1", "token": os.environ["GITHUB_TOKEN"]}
    [step] = [step for step in ACTION["runs"]["steps"] if step.get("name") == "Run"]
    given = {name: inputs[text[11:-3]] for name, text in step["env"].items() if text.startswith("${{ inputs.")}
    variables = {"RUNNER_TEMP": str(tmp_path), "GITHUB_EVENT_NAME": "workflow_dispatch", "ROCM_TRIAGE_ENCODER": "none"}
    subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=os.environ | given | variables, check=True)
    assert len(hub.comments(ref, by=LOGIN)) == 1 and (tmp_path / "rocm-triage/store/rocm-triage.db").exists()


def test_a_corrected_issue_that_is_out_of_sight_does_not_cost_the_report(hub, action, tmp_path):
    write_config(tmp_path)
    hub.comment(hub.open_issue(REPO, *crash_issue()), "/triage outcome workaround", by="triager")
    hub.fail("GET", "/issues/1$", 404)
    assert action("--mode=report", event="schedule")[0] == 0 and len(hub.writes) == 1


def test_a_job_that_is_run_again_days_later_still_answers(hub, action, travel):
    ref = hub.open_issue(REPO, *crash_issue())
    travel(days=5)
    assert action("--live")[0] == 0 and len(hub.comments(ref)) == 1


@pytest.mark.parametrize("has_key", [True, False])
def test_a_wait_does_not_outlast_an_apps_token(hub, action, travel, tmp_path, monkeypatch, has_key):
    actions, started = Actions(hub), now()
    write_config(tmp_path, more=actions_runner(REPOSITORY))
    monkeypatch.setenv("GITHUB_TOKEN", hub.token_for(APP_BOT, "acme"))
    monkeypatch.setenv("GITHUB_APP_PRIVATE_KEY", hub.environment(app=True)["GITHUB_APP_PRIVATE_KEY"])
    ref = hub.open_issue(REPO, *crash_issue())
    hub.comment(ref, "/repro", by="maintainer")

    def sleep(_):
        travel(minutes=5)
        if now() - started >= timedelta(hours=1):
            hub.expire_tokens()
        if now() - started >= timedelta(minutes=80):
            for run in actions.runs.values():
                run.end("success", passed_on_gpu())

    monkeypatch.setattr("rocm_triage.repro.runs.follow.time", SimpleNamespace(sleep=sleep))
    code, _, err = action("--mode=repro", *[f"--app-id={hub.APP_ID}"] * has_key)
    assert code == 0 and ("private-key" in err) != has_key
    assert [run.conclusion for run in actions.runs.values()] == ["success" if has_key else "cancelled"]
    assert ("interrupted" in hub.comments(ref, by=APP_BOT)[0].body) != has_key


@pytest.mark.parametrize("loads", [True, False])
def test_the_encoder_is_cached_only_by_a_run_that_has_it(hub, action, tmp_path, monkeypatch, loads):
    monkeypatch.setenv("GITHUB_OUTPUT", "output.txt")
    (tmp_path / "output.txt").touch()
    monkeypatch.setattr("rocm_triage.bot.cli.action.load_encoder", lambda choice: object() if loads else None)
    assert action(event="schedule")[0] == 0
    assert (tmp_path / "output.txt").read_text() == "encoder=true\n" * loads
    steps = {step.get("name"): step for step in ACTION["runs"]["steps"]}
    assert f"steps.{steps['Run']['id']}.outputs.encoder == 'true'" in steps["Save the encoder"]["if"]
    assert steps["Save the encoder"]["with"]["path"] == steps["Run"]["env"]["HF_HOME"]


def test_a_scheduled_run_repeats_failed_jobs_and_deletes_only_its_own_old_stores(hub, action, monkeypatch):
    keys = ["rocm-triage-a-store-1-1", "rocm-triage-a-encoder", "build-store-1", "build-store-2"]
    keys += ["rocm-triage-a-store-2-1", "rocm-triage-b-store-3-1", "rocm-triage-a-store-4-1"]
    caches = [{"id": n, "key": key, "ref": "main", "created_at": f"2030-01-0{n + 1}"} for n, key in enumerate(keys)]
    failed = [(21, "issues", 1), (22, "schedule", 1), (23, "issue_comment", 8)]
    runs = [{"id": number, "event": event, "run_attempt": attempt} for number, event, attempt in failed]
    base = f"/repos/{REPO}/actions"
    hub.route("GET", f"{base}/caches", lambda _: {"actions_caches": caches}, checked=False)
    hub.route("GET", f"{base}/workflows/triage.yml/runs", lambda _: {"workflow_runs": runs}, checked=False)
    hub.route("DELETE", rf"{base}/caches/\d+", lambda _: Reply(204, None))
    hub.route("POST", rf"{base}/runs/\d+/rerun", lambda _: Reply(201, {}))
    monkeypatch.setenv("GITHUB_WORKFLOW_REF", f"{REPO}/.github/workflows/triage.yml@refs/heads/main")
    assert action(event="schedule")[0] == 0
    assert [write.path.removeprefix(base) for write in hub.writes] == ["/runs/21/rerun", "/caches/0", "/caches/4"]
    hub.fail("POST", "/rerun", 403)
    code, out, err = action(event="schedule")
    assert code == 0 and "actions: write" in err and "up to date" in out


def test_a_scheduled_run_reads_other_trackers_and_one_that_fails_costs_nothing(hub, action, tmp_path):
    entries = (f'[[repositories]]\nname = "{name}"\nread_only = true\n' for name in ("ROCm/gone", "ROCm/TheRock"))
    (tmp_path / "rocm-triage.toml").write_text('mode = "live"\n' + "".join(entries))
    refs = [hub.open_issue(repo, *crash_issue()) for repo in (REPO, "ROCm/TheRock")]
    code, _, err = action(event="schedule")
    assert code == 0 and "ROCm/gone was not read" in err and not hub.writes
    with open_store(tmp_path / "0.db") as store:
        assert set(stored_refs(store)) == set(refs)
