"""What the report says of the repositories that it read, and of those that it did not."""

import pytest

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.github.errors import RateLimited
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.render.summary import cautions
from rocm_triage.data.store import cursors
from rocm_triage.data.store.repositories import save_repository
from support.weekly import ANSWER, REPO, WEEK, add, day, refs


def read_on(db, monkeypatch, name, *days):
    for number in days:
        monkeypatch.setattr(cursors, "now", lambda number=number: day(number))
        cursors.note_attempt(db, name)


def report_on(db, *names):
    return build_report(db, WEEK, Config(repositories=[{"name": name} for name in names]))


def warnings(report):
    return [note.text for note in cautions(report)]


def test_a_repository_that_is_configured_under_its_old_name_is_one_source(db, monkeypatch):
    add(db, 1, -9, updated_at=day(1))
    save_repository(db, "acme/old", 7, REPO)
    read_on(db, monkeypatch, "acme/old", 0, 1, 7)
    read_on(db, monkeypatch, REPO, 1)
    report = report_on(db, "acme/old")
    assert [(each.name, each.days_reached) for each in report.trust.sources] == [(REPO, 2)]
    assert report.overdue == refs(1) and not warnings(report)


def test_a_store_that_stops_in_the_middle_of_the_week_or_lacks_a_repository_says_so_at_the_top(db, monkeypatch):
    add(db, 1, 1)
    read_on(db, monkeypatch, REPO, 2)
    assert warnings(report_on(db, REPO, "acme/typo")) == [
        f"{REPO} was last read on 5 Nov 2025, so later news is missing.",
        "acme/typo was never read, so it is left out.",
    ]
    read_on(db, monkeypatch, REPO, 7)
    assert not warnings(report_on(db, REPO))


def test_after_a_whole_sync_a_long_run_of_issues_without_comments_is_unanswered(hub, db):
    for _ in range(20):
        hub.label(hub.open_issue(REPO, "My script crashes", "How can I fix it?", at=day(-9)), "bug", at=day(-8))
    hub.fail("GET", "/issues/comments$", "primary-limit")
    with pytest.raises(RateLimited):
        sync_repository(db, hub.client(), Repository(name=REPO))
    assert len(report_on(db, REPO).trust.thread_missing) == 20
    sync_repository(db, hub.client(), Repository(name=REPO))
    assert len(report_on(db, REPO).overdue) == 20


def test_a_bounded_sync_gets_the_older_comments_of_an_imported_issue(hub, db):
    add(db, 1, -30)
    ref = hub.open_issue(REPO, "My script crashes", "How can I fix it?", at=day(-30))
    hub.comment(ref, ANSWER, by="maintainer", at=day(-29))
    hub.label(ref, "bug", at=day(1))
    sync_repository(db, hub.client(), Repository(name=REPO), since=day(0))
    assert report_on(db, REPO).rows[ref].turns.first_reply_at == day(-29)
