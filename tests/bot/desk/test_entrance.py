"""Who gets in: by the secret link, and by signing in."""

from urllib.parse import urlsplit

import pytest

from rocm_triage.bot.config import Config, DeskSettings, Repository
from rocm_triage.bot.desk.desk import SECRET_VARIABLE, check_safe
from rocm_triage.bot.desk.routes import all_pages
from rocm_triage.data.errors import InputError


def test_no_page_and_no_form_answers_without_a_session(db, open_desk):
    stranger = open_desk(db).stranger()
    for page in all_pages():
        parts = ["a/b/1" if ":ref}" in part else "1" if "{" in part else part for part in page.path.split("/")]
        assert stranger.request(page.method, "/".join(parts)).status_code == 401, page.path


def test_only_the_printed_link_lets_in(db, open_desk):
    desk, other = open_desk(db), open_desk(db)
    person = desk.stranger()
    for wrong in ("/enter", "/enter?key=", "/enter?key=é", f"/enter?key={other.desk.key}"):
        assert "not the present one" in person.get(wrong).text
    assert person.get("/health").status_code == 401
    entered = person.get(desk.link)
    assert entered.ok and desk.desk.key not in entered.url + entered.text
    cookie = entered.history[0].headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and desk.desk.key not in cookie


def test_signing_out_and_time_end_a_session(db, open_desk, later):
    desk = open_desk(db)
    leaves, stays, copy = desk.enter(), desk.enter(), desk.stranger()
    copy.cookies.update(leaves.cookies)
    leaves.submit("/sign-out")
    assert [each.get("/health").status_code for each in (leaves, copy, stays)] == [401, 401, 200]
    later(hours=13)
    answer = stays.submit("/health/retry", ref="a text that took long")
    assert answer.status_code == 401 and "a text that took long" in answer.text


def test_signing_in_leads_to_the_page_that_was_asked_for(db, hub, team, open_desk):
    desk = open_desk(db, team, hub=hub)
    person, desk.oauth.login = desk.stranger(), "triager"
    assert "/sign-in?next=%2Fhealth%2Fqueue%3Fpage%3D2" in person.get("/health/queue?page=2").text
    answer = person.get("/sign-in", params={"next": "/health/queue?page=2"})
    assert answer.url == f"{desk.url}/health/queue?page=2" and ">triager<" in answer.text


@pytest.mark.parametrize("form", ["http://{}/", "//{}/", "/\\{}/", "/\t/{}/"])
def test_signing_in_never_leads_out_of_the_desk(db, hub, team, open_desk, form):
    desk = open_desk(db, team, hub=hub)
    desk.oauth.login = "triager"
    answer = desk.stranger().get("/sign-in", params={"next": form.format(urlsplit(hub.url).netloc)})
    [back] = [each for each in answer.history if "/signed-in" in each.url]
    assert back.headers["Location"] == "/"


def test_where_people_sign_in_the_link_opens_nothing(db, hub, team, open_desk):
    desk = open_desk(db, team, hub=hub)
    assert desk.link == desk.url
    person = desk.stranger()
    person.get(f"/enter?key={desk.desk.key}")
    assert person.get("/health").status_code == 401


@pytest.mark.parametrize(("login", "why"), [("reporter", "not have the triage role"), (None, "did not sign you in")])
def test_without_a_role_or_consent_nobody_gets_in(db, hub, team, open_desk, login, why):
    desk = open_desk(db, team, hub=hub)
    person, desk.oauth.login = desk.stranger(), login
    assert why in person.get("/sign-in").text
    assert person.get("/health").status_code == 401


def test_a_command_that_is_open_to_all_does_not_open_the_desk(db, hub, team, open_desk):
    manners = team.manners.model_copy(update={"command_role": "read"})
    desk = open_desk(db, team.model_copy(update={"manners": manners}), hub=hub)
    desk.oauth.login = "reporter"
    assert desk.stranger().get("/sign-in").status_code == 403


def test_a_code_works_only_in_the_browser_that_asked_for_it(db, hub, team, open_desk):
    desk = open_desk(db, team, hub=hub)
    desk.oauth.login = "lead"

    def way_back(person):
        to_github = person.get("/sign-in", allow_redirects=False).headers["Location"]
        return person.get(to_github, allow_redirects=False).headers["Location"]

    first, second = desk.stranger(), desk.stranger()
    theirs, own = way_back(first), way_back(second)
    assert "did not begin in this browser" in second.get(theirs).text
    mixed = f"{theirs.partition('&')[0]}&{own.partition('&')[2]}"  # their code, with its own state
    assert "bad_verification_code" in second.get(mixed).text
    assert second.get("/health").status_code == 401


def test_an_outage_during_sign_in_is_told(db, hub, team, open_desk):
    desk = open_desk(db, team, hub=hub)
    desk.oauth.login = "lead"
    hub.fail("POST", "/access_token$", 502)
    answer = desk.stranger().get("/sign-in")
    assert answer.status_code == 503 and "GitHub did not answer" in answer.text


def test_behind_a_proxy_it_answers_only_as_its_address_and_its_cookie_needs_tls(db, hub, team, open_desk, monkeypatch):
    monkeypatch.setenv(SECRET_VARIABLE, "secret")
    settings = {"desk": DeskSettings(client_id="id", url="https://desk.example"), "github": hub.settings()}
    proxy = open_desk(db, team.model_copy(update=settings)).stranger()
    assert proxy.get("/health").status_code == 400
    answer = proxy.get("/sign-in", headers={"Host": "desk.example"}, allow_redirects=False)
    assert "redirect_uri=https%3A%2F%2Fdesk.example%2Fsigned-in" in answer.headers["Location"]
    assert answer.headers["Set-Cookie"].startswith("__Host-") and "Secure" in answer.headers["Set-Cookie"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "desk.example"])
def test_any_address_but_loopback_needs_sign_in(host):
    with pytest.raises(InputError, match="only with sign-in"):
        check_safe(Config(), host)


def test_sign_in_that_is_half_set_up_is_refused(hub, monkeypatch):
    def check(url="https://desk.example", repos=("acme/rocm",)):
        desk = DeskSettings(client_id="id", url=url)
        check_safe(Config(desk=desk, repositories=[Repository(name=each) for each in repos]), "0.0.0.0")

    monkeypatch.delenv(SECRET_VARIABLE, raising=False)
    with pytest.raises(InputError, match=SECRET_VARIABLE):
        check()
    monkeypatch.setenv(SECRET_VARIABLE, "secret")
    check()
    with pytest.raises(InputError, match="https"):
        check("http://desk.example")
    with pytest.raises(InputError, match="repositories"):
        check(repos=())
    monkeypatch.delenv("GITHUB_TOKEN")
    monkeypatch.delenv("GH_TOKEN", raising=False)
    with pytest.raises(InputError, match="credentials"):
        check()


def test_the_address_is_spelled_as_a_browser_sends_it():
    assert DeskSettings(client_id="id", url="HTTPS://Desk.Example:443/").url == "https://desk.example"
    with pytest.raises(ValueError, match="without a path"):
        DeskSettings(client_id="id", url="https://example.com/desk")
