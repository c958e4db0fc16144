from datetime import timedelta
from urllib.parse import urlencode

import pytest

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.github import sync as syncing
from rocm_triage.bot.github.errors import RateLimited
from rocm_triage.bot.github.repositories import with_current_names
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.cursors import source_days
from rocm_triage.data.store.issues import iter_issues, load_issue, save_issue, stored_refs
from rocm_triage.data.store.pending import all_pending
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from support import github_json
from support.github_routes import Reply

REPO = "acme/rocm"


def days_ago(days):
    return now() - timedelta(days=days)


@pytest.fixture
def refs(hub):
    """Seven issues on pages of three, several from the same second, among pull requests."""
    hub.page_size = 3
    refs = []
    for n in range(7):
        at = days_ago(30 - n // 4)
        refs.append(hub.open_issue(REPO, f"Issue {n}", "text", at=at))
        hub.comment(refs[-1], f"comment {n}", at=at)
        hub.close_issue(refs[-1], at=at)
        hub.comment(hub.open_issue(REPO, "A patch", at=at, pull_request=True), "a review", at=at)
    hub.reopen_issue(refs[0], at=days_ago(10))
    return refs


def sync(hub, db, since=None, **repository):
    return sync_repository(db, hub.client(), Repository(name=REPO, **repository), since)[1]


def assert_same_as_github(hub, db, refs):
    github = hub.client()
    assert sorted(iter_issues(db), key=str) == sorted(map(github.fetch_thread, refs), key=str)


def test_sync_stores_threads_and_history_without_pull_requests(hub, db, refs):
    assert sync(hub, db) == {"issues": 7, "comments": 7, "events": 8}
    assert_same_as_github(hub, db, refs)
    assert not hub.writes and not all_pending(db)


def test_a_second_sync_reads_only_what_changed(hub, db, refs):
    sync(hub, db)
    hub.requests.clear()
    assert sync(hub, db).total() == 0
    assert len(hub.requests) == 4
    hub.edit_comment(hub.comments(refs[1])[0].id, "edited")
    hub.comment(refs[2], "more")
    hub.reopen_issue(refs[3])
    hub.delete_comment(hub.comments(refs[4])[0].id)
    sync(hub, db)
    assert_same_as_github(hub, db, refs)


@pytest.mark.parametrize("path", ["/issues$", "/issues/comments$", "/issues/events$"])
@pytest.mark.parametrize("pages", [1, 2])
def test_an_interrupted_sync_goes_on_where_it_stopped(hub, db, refs, path, pages):
    hub.fail("GET", path, "primary-limit", skip=pages)
    with pytest.raises(RateLimited):
        sync(hub, db)
    assert stored_refs(db)
    hub.reopen_issue(refs[5])
    hub.requests.clear()
    sync(hub, db)
    resumed = next(request for request in hub.requests if request.path.endswith(path[:-1]))
    assert resumed.query.keys() & {"since", "after"}
    assert_same_as_github(hub, db, refs)
    [day] = source_days(db, now().date(), now().date())
    assert (day.reached, day.failed) == (1, 1) and "rate limit" in day.last_error


def test_a_change_that_shows_late_is_not_missed(hub, db):
    first = hub.open_issue(REPO, "First")
    sync(hub, db)
    late = hub.open_issue(REPO, "Late", at=now() - timedelta(seconds=60))
    sync(hub, db)
    assert_same_as_github(hub, db, [first, late])


def test_a_filter_leaves_issues_out_until_they_pass_it_and_then_gets_their_old_comments(hub, db, refs):
    wanted = hub.open_issue(REPO, "Slow on ROCm 6.4")
    hub.comment(wanted, "recent")
    sync(hub, db, only_words=["rocm"], only_labels=["module: rocm"])
    assert stored_refs(db) == [wanted]
    hub.label(refs[2], "module: rocm")
    hub.edit_issue(wanted, title="Slow")
    sync(hub, db, only_words=["rocm"], only_labels=["module: rocm"])
    assert_same_as_github(hub, db, [wanted, refs[2]])


def test_since_bounds_a_backfill_and_still_gives_whole_threads(hub, db, refs):
    sync(hub, db, since=days_ago(15))
    assert_same_as_github(hub, db, refs[:1])


def test_a_rename_moves_what_is_stored_even_if_the_old_name_is_taken(hub, db, refs):
    sync(hub, db)
    save_issue(db, Issue(f"{REPO}#900", "Imported"))
    hub.rename(REPO, "acme/legacy")
    hub.add_repo(REPO)
    hub.open_issue(REPO, "In another repository")
    sync(hub, db)
    assert {issue.repo for issue in iter_issues(db)} == {"acme/legacy"} and len(stored_refs(db)) == 8
    assert with_current_names(Config(repositories=[{"name": REPO}]), db).repository("acme/legacy")


def test_a_repository_that_was_replaced_is_followed_only_when_the_configuration_says_so(hub, db):
    hub.add_repo(REPO)
    sync(hub, db)
    new = hub.add_repo(REPO)
    hub.open_issue(REPO, "In the new one")
    with pytest.raises(InputError, match=f"set `id = {new.id}`"):
        sync(hub, db)
    assert sync(hub, db, id=new.id)["issues"] == 1


def test_the_daily_sweep_finds_deletions_and_transfers(hub, db, monkeypatch):
    kept, deleted, moved = (hub.open_issue(REPO, title, at=days_ago(3)) for title in "abc")
    sync(hub, db)
    hub.delete_issue(deleted)
    new_ref = hub.transfer(moved, "acme/rock")
    monkeypatch.setattr(syncing, "SWEEP_EVERY", timedelta())
    sync(hub, db)
    assert stored_refs(db) == [kept, new_ref]
    last_ref = hub.transfer(new_ref, "acme/third")
    sync(hub, db)
    hub.close_issue(last_ref)
    sync(hub, db)
    assert load_issue(db, last_ref).state == "closed"


def test_one_bad_record_does_not_lose_its_page(hub, db, caplog):
    good, bad = (github_json.issue(hub.url, hub.issue(hub.open_issue(REPO, title))) for title in "ab")
    hub.route("GET", ".*/issues", lambda request: [bad | {"updated_at": "soon"}, good], checked=False)
    sync(hub, db)
    assert stored_refs(db) == [f"{REPO}#1"] and "issues/2 is skipped: updated_at" in caplog.text


def test_the_command_goes_on_after_a_missing_repository(hub, cli, refs, tmp_path):
    code, out, err = cli("sync", "acme/nothing", REPO)
    assert (code, out) == (2, f"{REPO}: 7 issues, 7 comments, 8 events new or changed\n")
    assert "error: acme/nothing is not on GitHub" in err
    with open_store(tmp_path / "rocm-triage.db") as db:
        assert load_issue(db, refs[0]).state == "open"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no repositories"),
        (["rocm"], "not a repository"),
        ([REPO], "Bad credentials"),
        ([REPO, "--since=2925-01-01"], "in the future"),
    ],
)
def test_the_command_names_what_is_wrong(hub, cli, refs, monkeypatch, arguments, words):
    monkeypatch.setenv("GITHUB_TOKEN", "wrong")
    code, _, err = cli("sync", *arguments)
    assert code == 2 and words in err and err.count("\n") == 1


def test_a_comment_on_an_issue_opened_during_a_sync_comes_with_the_next(hub, db, refs):
    def open_one(what, count):
        if what == "comments" and len(refs) == 7:
            refs.append(hub.open_issue(REPO, "Meanwhile"))
            hub.comment(refs[-1], "An answer", by="maintainer")

    sync_repository(db, hub.client(), Repository(name=REPO), progress=open_one)
    sync(hub, db)
    assert_same_as_github(hub, db, refs)


def test_numbered_pages_of_comments_are_read_past_their_cap_and_while_they_shift(hub, db):
    ref = hub.open_issue(REPO, "A long thread", at=days_ago(40))
    ids = [hub.comment(ref, f"comment {n}", at=days_ago(30 - n)) for n in range(15)]

    def three_pages_at_most(request):
        listed = sorted((github_json.comment(hub.url, c) for c in hub.comments(ref)), key=lambda c: c["updated_at"])
        listed = [each for each in listed if each["updated_at"] >= request.query.get("since", "")][:9]
        number = int(request.query.get("page", 1))
        link = f'<{hub.url}{request.path}?{urlencode(request.query | {"page": number + 1})}>; rel="next"'
        return Reply(200, listed[3 * number - 3 : 3 * number], {"Link": link} if listed[3 * number :] else {})

    def edit_the_first(what, count):
        if what == "comments":
            hub.edit_comment(ids[0], "edited")

    hub.route("GET", ".*/issues/comments", three_pages_at_most)
    sync_repository(db, hub.client(), Repository(name=REPO), progress=edit_the_first)
    assert [each.id for each in load_issue(db, ref).comments] == ids
