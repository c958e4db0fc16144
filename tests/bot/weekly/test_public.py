"""The posted report holds nothing that may not be shown in its repository."""

import json
from datetime import timedelta
from pathlib import Path

import pytest

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.github.staff import with_staff_marked
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.posting import post_weekly
from rocm_triage.bot.weekly.read.weeks import week_of
from rocm_triage.bot.weekly.render.pages import to_markdown
from rocm_triage.data.store import cursors
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.runs import add_run
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Run, RunRequest
from support.weekly import ANSWER, REPO

ISSUES, SECRET = "acme/reports", "acme/zeppelin"
CRASH = "My training script crashes when I start it. How can I fix this?"
WEEK = week_of(now()).earlier(1)
MONDAY = WEEK.start + timedelta(hours=1)


def configured(mode="live", repository=ISSUES, **weekly):
    repositories = [{"name": REPO}, {"name": SECRET, "rocm_only": True}]
    return Config(mode=mode, repositories=repositories, weekly={"repository": repository, **weekly})


def sync(hub, db):
    for name in (REPO, SECRET):
        sync_repository(db, hub.client(), Repository(name=name))


def posted(hub, db, **settings):
    return post_weekly(configured(**settings), db, hub.client()).body


@pytest.fixture(autouse=True)
def repositories(hub):
    hub.add_repo(ISSUES)
    hub.add_repo(SECRET, roles={"zeppelinist": "write"})
    hub.open_issue(REPO, "An ordinary crash", CRASH, at=MONDAY)


@pytest.fixture
def secrets(hub, db, monkeypatch):
    """A repository that reaches every section of the report."""
    error = f"{CRASH}\n```\nRuntimeError: the zeppelin kernel overflowed in launch_airship\n```"
    for number in range(3):
        ref = hub.open_issue(SECRET, "Zeppelin crashes", error, by=f"customer-{number}", labels=["survey"], at=MONDAY)
        hub.comment(ref, ANSWER, by="zeppelinist", at=MONDAY)
    sync(hub, db)
    save_issue(db, Issue(f"{SECRET}#50", "Undated"))
    save_issue(db, Issue("zeppelin.md", "Zeppelin notes", CRASH, created_at=MONDAY))
    save_correction(db, Correction(ref, "area", "runtime", "driver", "zeppelinist", MONDAY))
    add_run(db, Run("run", ref, RunRequest("", ""), MONDAY, "finished", "reproduced", "", MONDAY))
    with monkeypatch.context() as patch:
        patch.setattr(cursors, "now", lambda: MONDAY)
        for name in (REPO, SECRET):
            cursors.note_attempt(db, name, "proxy.zeppelin.example refused")
    return {"campaigns": [{"name": "Survey", "label": "survey", "issues": [ref, f"{SECRET}#99"]}]}


@pytest.mark.parametrize(("mode", "synced_since"), [("live", False), ("live", True), ("draft", True)])
def test_nothing_of_a_private_repository_is_posted_and_the_operator_sees_all(hub, db, secrets, mode, synced_since):
    hub.repo(SECRET).private = True
    if synced_since:
        sync(hub, db)
    body = posted(hub, db, mode=mode, **secrets)
    assert "zeppelin" not in body.lower()
    assert "An ordinary crash" in body and "1 complaint came in" in body and "not known to be public" in body
    own = to_markdown(build_report(db, WEEK, configured(**secrets)))
    assert [each for each in ("Files", SECRET, "zeppelin kernel", "zeppelinist", "proxy") if each not in own] == []


def test_a_private_repository_is_shown_in_its_own_report(hub, db, secrets):
    hub.repo(SECRET).private = True
    assert "zeppelin kernel" in posted(hub, db, repository=SECRET)


def test_an_imported_repository_that_github_does_not_show_is_left_out(hub, db):
    sync(hub, db)
    save_issue(db, Issue("other/blimp#1", "Blimp crashes", CRASH, created_at=MONDAY))
    assert "blimp" not in posted(hub, db).lower()


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize("moved", [False, True])
def test_an_issue_that_was_deleted_or_moved_out_of_sight_is_not_named(hub, db, closed, moved):
    hub.repo(SECRET).private = True
    ref = hub.open_issue(REPO, "Zeppelin crashes", CRASH, at=MONDAY, number=4711)
    if closed:
        hub.close_issue(ref, at=MONDAY)
    sync(hub, db)
    hub.transfer(ref, SECRET) if moved else hub.delete_issue(ref)
    body = posted(hub, db, campaigns=[{"name": "Survey", "issues": [ref]}])
    assert "4711" not in body and "Zeppelin" not in body and "1 complaint came in" in body


def test_listed_issues_cost_no_request_each(hub, db):
    for _ in range(40):
        hub.close_issue(hub.open_issue(REPO, "Another crash", CRASH, at=MONDAY), at=MONDAY)
    sync(hub, db)
    hub.requests.clear()
    assert "41 complaints came in" in posted(hub, db)
    assert len(hub.requests) < 20


@pytest.fixture
def answered_by_a_private_member(hub, monkeypatch):
    monkeypatch.setattr(hub, "_association", lambda repo, login: "NONE")
    hub.comment(f"{REPO}#1", ANSWER, by="neighbour", at=MONDAY)
    hub.comment(f"{REPO}#1", ANSWER, by="triager", at=MONDAY)


def role_requests(hub):
    return [each for each in hub.requests if "/collaborators/" in str(each)]


def test_a_private_member_is_found_by_their_role_and_remembered(hub, db, answered_by_a_private_member):
    sync(hub, db)
    posted(hub, db)
    assert build_report(db, WEEK, Config()).rows[f"{REPO}#1"].owners == ("triager",)
    asked = len(role_requests(hub))
    report = with_staff_marked(db, hub.client(), hub.client().fetch_thread(f"{REPO}#1"))
    assert [each.author.is_staff for each in (report, *report.comments)] == [False, False, True]
    assert len(role_requests(hub)) == asked == 3


def test_a_refused_look_up_is_not_remembered(hub, db, answered_by_a_private_member):
    report = hub.client().fetch_thread(f"{REPO}#1")
    hub.fail("GET", "/collaborators/triager/", 403)
    assert [with_staff_marked(db, hub.client(), report).comments[1].author.is_staff for _ in range(2)] == [False, True]


def test_the_app_may_read_members_and_so_looks_nobody_up(hub, db):
    manifest = json.loads((Path(__file__).parents[3] / "deploy" / "app-manifest.json").read_text())
    assert manifest["default_permissions"]["members"] == "read"
    hub.app_permissions = manifest["default_permissions"]
    with_staff_marked(db, hub.client(app=True), hub.client().fetch_thread(f"{REPO}#1"))
    assert not role_requests(hub)
