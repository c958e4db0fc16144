from datetime import timedelta

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.github.errors import Unavailable
from rocm_triage.bot.weekly import posting
from rocm_triage.bot.weekly.posting import post_weekly
from rocm_triage.bot.weekly.read.weeks import week_of
from rocm_triage.data import times
from rocm_triage.data.store import open_store
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.types.issues import REPORT_MARKER
from support.weekly import add

ISSUES = "acme/reports"
LIVE = Config(mode="live", weekly={"repository": ISSUES})


@pytest.fixture
def posted(hub, db):
    add(db, 1)
    hub.add_repo(ISSUES)
    return hub.repo(ISSUES).issues


def test_one_issue_a_week_and_no_request_in_between(hub, db, posted, monkeypatch):
    first = post_weekly(LIVE, db, hub.client())
    requests = len(hub.requests)
    assert post_weekly(LIVE, db, hub.client()) is None and len(hub.requests) == requests
    assert first.week in posted[1].title and "Is the promise being kept?" in posted[1].body
    next_week = times.now() + timedelta(weeks=1)
    monkeypatch.setattr(times, "now", lambda: next_week)
    assert post_weekly(LIVE, db, hub.client()).week > first.week
    assert len(posted) == 2


def test_a_lost_store_does_not_post_again(hub, db, posted):
    hub.close_issue(post_weekly(LIVE, db, hub.client()).ref)
    assert post_weekly(LIVE, open_store(None), hub.client()) is None
    assert len(posted) == 1


@pytest.mark.parametrize("took_effect", [False, True])
def test_a_failed_write_is_tried_again_only_if_it_had_no_effect(hub, db, posted, took_effect):
    hub.fail("POST", ".*/issues", after=took_effect)
    with pytest.raises(Unavailable):
        post_weekly(LIVE, db, hub.client())
    post_weekly(LIVE, db, hub.client())
    assert len(posted) == 1


def test_a_strangers_copy_of_the_marker_does_not_stop_the_report(hub, db, posted):
    draft = post_weekly(Config(weekly=LIVE.weekly), db, hub.client())
    hub.open_issue(ISSUES, "A report", draft.body)
    assert post_weekly(LIVE, db, hub.client()).ref == f"{ISSUES}#2"


def test_draft_mode_only_logs_and_only_once(hub, db, posted):
    config = Config(weekly=LIVE.weekly)
    draft = post_weekly(config, db, hub.client())
    assert post_weekly(config, db, hub.client()) is None
    assert [(each.draft, each.detail) for each in logged_actions(db)] == [(True, draft.body)]
    assert (draft.ref, hub.requests) == (None, [])


def test_a_watched_repository_gets_no_report_unless_it_is_named(hub, db, posted, monkeypatch):
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    assert post_weekly(Config(mode="live", repositories=[{"name": ISSUES}]), db, hub.client()) is None
    monkeypatch.setenv("GITHUB_REPOSITORY", ISSUES)
    assert post_weekly(Config(mode="live"), db, hub.client()).ref == f"{ISSUES}#1"


def test_the_report_follows_a_rename_of_its_repository(hub, db, posted):
    hub.rename(ISSUES, "acme/weekly")
    assert post_weekly(LIVE, db, hub.client()).ref == "acme/weekly#1"


def test_an_instance_yields_to_one_that_posted_while_it_was_building(hub, db, posted, monkeypatch):
    def slow_build(*_):
        monkeypatch.setattr(posting, "body_to_post", lambda *_: "The report.")
        assert post_weekly(LIVE, open_store(None), hub.client())
        return "The same report."

    monkeypatch.setattr(posting, "body_to_post", slow_build)
    assert post_weekly(LIVE, db, hub.client()) is None
    assert len(posted) == 1


def test_of_two_reports_written_in_one_instant_the_later_is_withdrawn(hub, db, posted, monkeypatch):
    github = hub.client()
    create = github.create_issue

    def create_after_the_other(*arguments):
        assert post_weekly(LIVE, open_store(None), hub.client()).ref == f"{ISSUES}#1"
        return create(*arguments)

    monkeypatch.setattr(github, "create_issue", create_after_the_other)
    assert post_weekly(LIVE, db, github) is None and post_weekly(LIVE, db, github) is None
    assert [(each.state, "promise" in each.body) for each in posted.values()] == [("open", True), ("closed", False)]


@pytest.mark.parametrize(("author", "owed"), [("earlier-app[bot]", 3), ("maintainer", 3), ("stranger", 1)])
def test_a_new_store_goes_on_from_the_last_report_of_any_identity(hub, db, posted, author, owed):
    hub.repo(ISSUES).roles["maintainer"] = "write"
    marker = f"{REPORT_MARKER}{week_of(hub.now()).earlier(4).name} -->"
    hub.open_issue(ISSUES, "A report", marker, by=author, at=hub.now() - timedelta(weeks=3))
    weeks = [each.week for each in iter(lambda: post_weekly(LIVE, db, hub.client()), None)]
    assert weeks == [week.name for week in week_of(hub.now()).earlier(1).trend[-owed:]]
