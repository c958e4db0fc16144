import json
import random
import shutil
import zipfile

import pytest

from rocm_triage.repro.runners import actions
from rocm_triage.repro.runners.job import RunnerError
from support.fake_actions import WORKFLOW, WORKFLOW_FILE, Machine, Run, zipped
from support.runner_beds import make_job
from support.testbed import program, run

RESULT = json.dumps({"schema": 1, "gfx": "gfx942", "suite": {}})


@pytest.fixture
def dispatched(idle_actions, github):
    job = make_job("true", on_gpu=True)
    idle_actions.runner().submit(job)
    [started] = github.runs.values()
    return job, started


def test_the_workflow_passes_the_linters_and_holds_no_token():
    assert WORKFLOW["permissions"] == {}
    assert "secrets." not in WORKFLOW_FILE.read_text()
    run(program("actionlint"), WORKFLOW_FILE)
    run(program("zizmor"), "--offline", WORKFLOW_FILE)


def test_the_result_is_downloaded_without_the_token(idle_actions, github, dispatched):
    job, started = dispatched
    assert json.loads(started.inputs["labels"]) == ["self-hosted", "mi300x"]
    started.end("success", zipped("result.json", RESULT))

    assert idle_actions.runner().poll(job.key).url.endswith(f"/runs/{started.id}")
    assert idle_actions.runner().poll(job.key).result.gfx == "gfx942"
    downloads = [request for request in github.hub.requests if request.path.startswith("/blob/")]
    assert downloads
    assert not any("Authorization" in request.headers for request in downloads)


@pytest.mark.parametrize("fault", [502, "drop"])
def test_a_lost_answer_does_not_dispatch_twice_even_if_the_run_is_listed_late(idle_actions, github, fault):
    job = make_job("true")
    github.lists_at_once = False
    github.hub.fail("POST", "/dispatches$", fault, after=True)
    with pytest.raises(RunnerError) as lost:
        idle_actions.runner().submit(job)
    assert lost.value.temporary

    with pytest.raises(RunnerError, match="does not list"):
        idle_actions.runner().submit(job)
    assert idle_actions.runner().poll(job.key).state == "queued"
    with pytest.raises(RunnerError, match="cannot be cancelled"):
        idle_actions.runner().cancel(job.key)
    [started] = github.runs.values()
    started.listed = True
    idle_actions.runner().cancel(job.key)
    assert started.conclusion == "cancelled"


def test_a_dispatch_that_never_arrived_is_sent_again_later(idle_actions, github, monkeypatch):
    job = make_job("true")
    github.hub.fail("POST", "/dispatches$", 502)
    for _ in range(2):  # the second try is too soon to know, and must not pass for a submission
        with pytest.raises(RunnerError) as failed:
            idle_actions.runner().submit(job)
        assert failed.value.temporary
    monkeypatch.setattr(actions, "LISTING_DELAY_SECONDS", 0)

    assert idle_actions.runner().poll(job.key).state == "unknown"
    idle_actions.runner().submit(job)
    assert len(github.runs) == 1


def test_the_title_finds_a_run_on_a_later_page_when_the_bots_folder_is_lost(idle_actions, github, dispatched):
    job, _ = dispatched
    github.runs |= {number: Run(number, {"key": f"{job.key}-{number}"}) for number in range(1, 120)}
    shutil.rmtree(idle_actions.folder / "store.db-jobs")
    idle_actions.runner().submit(job)
    assert len(github.runs) == 120


def test_enterprise_server_gives_no_run_number(idle_actions, github):
    github.enterprise_server = True
    job = make_job("true")
    idle_actions.runner().submit(job)
    assert idle_actions.runner().poll(job.key).url
    assert len(github.runs) == 1


@pytest.mark.parametrize(
    ("artifact", "words"),
    [
        (None, "ended without a result (failure)"),
        (b"not a zip", "not a ZIP archive"),
        (zipped("../other", RESULT), "not a ZIP archive with a result.json"),
        (zipped("result.json", "{"), "malformed"),
        (zipped("result.json", RESULT, zipfile.ZIP_BZIP2), "without bound"),
        (zipped("result.json", bytes(20 * 2**20)), "larger than the limit"),
        (bytes(9 * 2**20), "larger than the limit"),
    ],
    ids=["none", "no-zip", "no-member", "no-json", "bzip2", "expands", "large"],
)
def test_a_run_without_a_usable_artifact_fails(idle_actions, dispatched, artifact, words):
    job, started = dispatched
    started.end("failure", artifact)
    assert words in idle_actions.reach(job, "broken").detail


def test_an_expired_artifact_and_a_deleted_run_fail(idle_actions, github, dispatched):
    job, started = dispatched
    started.end("success", zipped("result.json", RESULT))
    started.expired = True
    assert "expired" in idle_actions.reach(job, "broken").detail
    github.runs.clear()
    assert "deleted" in idle_actions.reach(job, "broken").detail


@pytest.mark.parametrize(("path", "fault"), [("/blob/", 503), (r"/runs/\d+$", "primary-limit")])
def test_githubs_own_trouble_is_not_a_failed_job(idle_actions, github, dispatched, path, fault):
    job, started = dispatched
    started.end("success", zipped("result.json", RESULT))
    github.hub.fail("GET", path, fault)
    with pytest.raises(RunnerError) as trouble:
        idle_actions.runner().poll(job.key)
    assert trouble.value.temporary
    assert idle_actions.runner().poll(job.key).state == "done"


def test_a_reproducer_that_does_not_fit_is_refused(idle_actions, github):
    with pytest.raises(RunnerError, match="too large for a workflow's inputs"):
        idle_actions.runner().submit(make_job(random.Random(0).randbytes(60_000).hex()))
    idle_actions.runner().submit(make_job("echo a long but ordinary line\n" * 2000))
    assert len(github.runs) == 1


def test_draft_mode_dispatches_nothing(idle_actions, github):
    idle_actions.config["mode"] = "draft"
    with pytest.raises(RunnerError, match='mode = "live"'):
        idle_actions.runner().submit(make_job("true"))
    assert github.hub.writes == []


def test_problems_name_a_public_repository_and_a_missing_workflow(idle_actions):
    [public] = idle_actions.fleet().problems()
    assert "is public" in public
    [missing] = idle_actions.fleet(workflow="other.yml").problems()
    assert "has no .github/workflows/other.yml" in missing


def test_the_workflow_says_when_its_variable_is_not_set(idle_actions, github, dispatched, tmp_path):
    job, started = dispatched
    machine = Machine(github, tmp_path, ["self-hosted", "mi300x"], "")
    machine.variables.clear()
    with machine:
        idle_actions.reach(job, "broken")
    assert "set the repository variable ROCM_TRIAGE_PACKAGE" in started.log
