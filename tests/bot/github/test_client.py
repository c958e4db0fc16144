import socket
from datetime import timedelta

import pytest

from rocm_triage.bot.config import GitHubSettings
from rocm_triage.bot.github import errors
from rocm_triage.bot.github.client import connect
from rocm_triage.data.errors import InputError
from rocm_triage.data.times import now
from support import github_schema
from support.fake_github import APP_BOT, BOT, FakeGitHub
from support.github_routes import Reply

REPO = "acme/rocm"


@pytest.fixture
def ref(hub):
    hub.add_repo(REPO, labels=["bug", "status: triage/new"])
    return hub.open_issue(REPO, "hipMalloc fails", "On gfx1100 — 显存")


def test_a_report_has_its_whole_thread_and_history(hub, ref):
    hub.page_size = 2
    ids = [hub.comment(ref, f"comment {n}") for n in range(6)]
    hub.label(ref, "bug")
    hub.unlabel(ref, "bug", by="triager")
    hub.delete_comment(ids.pop())
    hub.close_issue(ref)
    hub.lock_issue(ref)
    hub.reopen_issue(ref)
    issue = hub.client().fetch_thread(ref)
    assert (issue.ref, issue.body, issue.locked) == (ref, "On gfx1100 — 显存", True)
    assert [comment.id for comment in issue.comments] == ids
    assert [event.kind for event in issue.events] == ["labeled", "unlabeled", "comment_deleted", "closed", "reopened"]
    assert (issue.events[1].label, issue.events[1].actor.login) == ("bug", "triager")


@pytest.mark.parametrize("app", [False, True])
def test_a_report_follows_renames_and_transfers(hub, ref, app):
    hub.comment(ref, "still here")
    hub.rename(REPO, "acme/legacy")
    assert hub.client(app).fetch_thread(ref).ref == "acme/legacy#1"
    hub.open_issue("acme/rock", "another")
    hub.transfer(ref, "acme/rock")
    issue = hub.client(app).fetch_thread(ref)
    assert (issue.ref, issue.comments[0].body) == ("acme/rock#2", "still here")


def test_what_is_not_an_issue_is_named(hub, ref):
    pull = hub.open_issue(REPO, "a patch", pull_request=True)
    hub.delete_issue(ref)
    for asked, error, words in [
        (ref, errors.Gone, "was deleted"),
        (f"{REPO}#99", errors.NotFound, "not on GitHub"),
        (pull, InputError, "pull request"),
        ("notes.md", InputError, "not an issue"),
    ]:
        with pytest.raises(error, match=f"{asked}.* {words}"):
            hub.client().fetch_thread(asked)


@pytest.mark.parametrize(("app", "login"), [(False, BOT), (True, APP_BOT)])
def test_writes_appear_under_the_clients_login(hub, ref, app, login):
    github = hub.client(app)
    hub.label(ref, "by a person")
    github.add_labels(ref, ["bug", "status: triage/new"])
    for _ in range(2):
        github.remove_label(ref, "status: triage/new")
    comment_id = github.create_comment(ref, "first")
    github.edit_comment(REPO, comment_id, "second")
    assert github.login == github.last_editor(REPO, comment_id) == login
    assert hub.labels(ref) == ["by a person", "bug"]
    assert [(comment.author, comment.body) for comment in hub.comments(ref)] == [(login, "second")]


@pytest.mark.parametrize(
    ("login", "graphql"), [("github-actions[bot]", True), ("github-actions[bot]", False), ("their-app[bot]", True)]
)
def test_a_workflows_token_knows_its_author(hub, monkeypatch, login, graphql):
    hub.has_graphql = graphql
    monkeypatch.setenv("GITHUB_TOKEN", hub.token_for(login))
    assert connect(hub.settings()).login == login


def test_a_rate_limit_is_not_taken_for_a_workflows_token(hub):
    hub.fail("GET", "/user", "primary-limit")
    with pytest.raises(errors.RateLimited):
        _ = hub.client().login


def test_anonymous_clients_read_and_never_try_to_write(hub, ref, monkeypatch):
    monkeypatch.delenv("GITHUB_TOKEN")
    github = connect(hub.settings())
    assert (github.fetch_thread(ref).title, github.login) == ("hipMalloc fails", "")
    with pytest.raises(errors.BadCredentials, match="GITHUB_TOKEN"):
        github.create_comment(ref, "hello")
    assert {request.method for request in hub.requests} == {"GET"}


@pytest.mark.parametrize("fault", [502, "drop", "timeout"])
def test_a_write_that_seems_to_fail_is_sent_once(hub, ref, fault):
    hub.fail("POST", "/comments$", fault, after=True)
    with pytest.raises(errors.Unavailable):
        hub.client(timeout_seconds=1).create_comment(ref, "hello")
    assert len(hub.comments(ref)) == len(hub.requests) == 1


def test_a_read_is_tried_again(hub, ref):
    hub.fail("GET", "/issues/1$", 503)
    hub.fail("GET", "/comments$", "drop")
    assert hub.client().fetch_thread(ref).ref == ref


def test_a_write_to_a_renamed_repository_is_not_success(hub, ref):
    hub.rename(REPO, "acme/legacy")
    with pytest.raises(errors.Moved):
        hub.client().create_comment(ref, "hello")


@pytest.mark.parametrize("fault", ["primary-limit", "secondary-limit"])
def test_a_rate_limit_says_when_to_retry_even_if_the_clocks_differ(hub, ref, fault):
    hub.retry_after = 600
    hub.advance(hours=-3)
    hub.fail("GET", "", fault)
    with pytest.raises(errors.RateLimited) as raised:
        hub.client().fetch_thread(ref)
    assert 595 < (raised.value.retry_at - now()).total_seconds() < 605


def test_a_rate_limit_without_a_time_doubles_the_wait(hub, ref):
    hub.fail("GET", "", 429, times=3)
    github, minutes = hub.client(), []
    for _ in range(3):
        with pytest.raises(errors.RateLimited) as raised:
            github.fetch_thread(ref)
        minutes.append(round((raised.value.retry_at - now()) / timedelta(minutes=1)))
    assert minutes == [1, 2, 4]


@pytest.mark.parametrize(("limit", "minutes"), [("writes_per_minute", 1), ("writes_per_hour", 60)])
def test_writes_stop_at_the_content_limits_and_reads_go_on(hub, ref, limit, minutes):
    github = hub.client(**{limit: 3})
    with pytest.raises(errors.RateLimited) as raised:
        for n in range(4):
            github.create_comment(ref, f"comment {n}")
    assert len(github.fetch_thread(ref).comments) == 3
    assert round((raised.value.retry_at - now()) / timedelta(minutes=1)) == minutes


def test_writes_keep_their_distance(hub, ref):
    github = hub.client(seconds_between_writes=0.3)
    github.add_labels(ref, ["bug"])
    github.create_comment(ref, "hello")
    assert hub.writes[1].at - hub.writes[0].at >= 0.3


def test_an_expired_token_is_renewed(hub, ref):
    github = hub.client(app=True)
    github.fetch_thread(ref)
    hub.expire_tokens()
    github.create_comment(ref, "hello")
    assert len(hub.comments(ref)) == 1
    assert sum(request.path.endswith("/access_tokens") for request in hub.requests) == 2


def test_an_app_uses_each_owners_installation_and_reads_elsewhere(hub, ref):
    other, foreign = hub.open_issue("other/torch", "title"), hub.open_issue("foreign/llm", "title")
    hub.repo("foreign/llm").installed = False
    github = hub.client(app=True)
    assert github.fetch_thread(foreign).ref == foreign
    assert github.create_comment(ref, "one") != github.create_comment(other, "two")
    with pytest.raises(errors.Refused, match="not accessible"):
        github.create_comment(foreign, "three")


def test_roles_keep_triage_and_maintain_apart_and_fold_custom_ones(hub):
    roles = {"a": "admin", "m": "maintain", "c": ("gpu-oncall", "triage"), "d": ("admin-in-name", "write")}
    hub.add_repo(REPO, roles=roles)
    found = [hub.client().role(REPO, login) for login in ("a", "m", "maintainer", "triager", "c", "d", "stranger")]
    assert found == ["admin", "maintain", "write", "triage", "triage", "write", "read"]
    hub.fail("GET", "/permission", 404)
    assert hub.client().role(REPO, "a") == "none"
    hub.fail("GET", "/permission", 403)
    assert hub.client().role(REPO, "a") is None


def test_the_last_editor_is_whoever_ticked(hub, ref):
    github = hub.client()
    comment_id = github.create_comment(ref, "- [ ] Run")
    assert github.last_editor(REPO, comment_id) is None
    hub.tick(comment_id)
    assert github.last_editor(REPO, comment_id) == "maintainer"
    hub.has_graphql = False
    assert github.last_editor(REPO, comment_id) is None


def test_an_own_issue_is_found_by_marker_and_author(hub, ref):
    github, since = hub.client(), now() - timedelta(days=1)
    hub.open_issue(REPO, "an imitation", "<!-- week 1 -->")
    assert github.find_own_issue(REPO, "<!-- week 1 -->", since) is None
    created = github.create_issue(REPO, "Week 1", "<!-- week 1 -->", ["bug"])
    hub.close_issue(created)
    assert github.find_own_issue(REPO, "<!-- week 1 -->", since) == created == f"{REPO}#3"


def test_labels_are_listed_once(hub, ref):
    github = hub.client()
    assert github.repository_labels(REPO) == github.repository_labels(REPO) == ("bug", "status: triage/new")
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("variable", "value", "settings", "words"),
    [
        ("GITHUB_TOKEN", "ghp_wrong", {}, "rejected the credentials"),
        ("GITHUB_TOKEN", "ghp_two\nlines", {}, "GITHUB_TOKEN is not a token"),
        ("GITHUB_APP_PRIVATE_KEY", "", {"app_id": 1}, "no key in GITHUB_APP_PRIVATE_KEY"),
        ("GITHUB_APP_PRIVATE_KEY", "ghp_not-a-key", {"app_id": 1}, "PEM"),
        ("GITHUB_TOKEN", "", {"api_url": "localhost"}, "github.api_url"),
    ],
)
def test_bad_settings_get_one_line_without_the_secret(hub, ref, monkeypatch, variable, value, settings, words):
    monkeypatch.setenv(variable, value)
    with pytest.raises(InputError, match=words) as raised:
        connect(hub.settings(**settings)).fetch_thread(ref)
    assert "ghp_" not in str(raised.value) and "\n" not in str(raised.value)


def test_a_key_file_serves_and_a_wrong_app_id_is_named(hub, ref, tmp_path):
    (tmp_path / "key.pem").write_text(hub.environment(app=True)["GITHUB_APP_PRIVATE_KEY"])
    assert connect(hub.settings(app=True, private_key_file=tmp_path / "key.pem")).login == APP_BOT
    with pytest.raises(errors.BadCredentials, match="app_id"):
        hub.client(app=True, app_id=7).fetch_thread(ref)


def test_an_unreachable_host_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(errors.Unreachable, match=f"^cannot reach {host}: Connection refused$"):
            connect(GitHubSettings(api_url=f"http://{host}")).fetch_thread(f"{REPO}#1")


def test_a_web_page_in_place_of_the_api_is_named(hub, ref):
    hub.route("GET", ".*", lambda request: Reply(200, b"<html>Sign in</html>"), checked=False)
    with pytest.raises(errors.Unavailable, match="JSON"):
        hub.client().fetch_thread(ref)


def test_the_fake_rejects_bodies_that_the_openapi_description_forbids():
    github_schema.require(github_schema.DESCRIPTION)
    with pytest.raises(AssertionError) as raised, FakeGitHub() as hub:
        hub.add_repo(REPO)
        hub.route("POST", ".*/comments", lambda request: Reply(201, {"id": "one"}))
        hub.client().request("POST", f"/repos/{REPO}/issues/1/comments", body={"text": "hello"})
    assert "the request POST" in str(raised.value) and "the answer to POST" in str(raised.value)
