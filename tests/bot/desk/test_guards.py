"""What the frame does for every page, shown on pages that take no care themselves."""

import pytest
from starlette.responses import PlainTextResponse

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.desk.routes import all_pages, get, issue_path, post
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.deeds import Deed, load_deeds, save_deed
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue

REF, NOTE = "acme/rocm#1", "/note/acme/rocm/1"


def note(visit):
    save_deed(visit.db, Deed(now(), visit.viewer.login, visit.field("text"), REF))
    return visit.done("Noted.", to="/health")


def refuse(visit):
    raise InputError("someone else was first")


def crash(visit):
    raise KeyError("acme/secret")


PAGES = (
    get("/show/{ref:ref}")(lambda visit: PlainTextResponse(visit.ref)),
    get("/crash")(crash),
    post("/note/{ref:ref}", needs="triage")(note),
    post("/run/{ref:ref}", needs="repro")(note),
    post("/careless", needs="triage")(note),
    post("/refuse", needs="triage")(refuse),
    *all_pages(),
)


@pytest.fixture
def desk(db, hub, team, open_desk):
    return open_desk(db, team, hub=hub, pages=PAGES)


def noted(db):
    return [(each.who, each.did) for each in load_deeds(db, REF)]


def test_a_form_is_taken_as_it_was_typed(db, desk):
    person = desk.enter("triager")
    assert "Noted." in person.submit(NOTE, text="两\r\nlines").text
    assert "Noted." not in person.get("/health").text
    assert noted(db) == [("triager", "两\nlines")]


def test_a_form_needs_its_own_token_and_its_own_site(db, hub, desk):
    person, other = desk.enter("triager"), desk.enter("lead")
    for token, headers in [
        (None, {}),
        (other.token, {}),
        (person.token, {"Origin": hub.url}),
        (person.token, {"Origin": "null"}),
        (person.token, {"Sec-Fetch-Site": "same-site"}),
    ]:
        assert person.post(NOTE, data={"_token": token, "text": "x"}, headers=headers).status_code == 403
    assert person.get(NOTE, params={"_token": person.token, "text": "x"}).status_code == 405
    assert person.post(NOTE, data=b"\xff\xfe").status_code == 400
    assert noted(db) == []


def test_a_foreign_host_header_is_refused(db, open_desk):
    desk = open_desk(db)
    person = desk.enter()
    cookie = "; ".join(f"{name}={value}" for name, value in person.cookies.items())
    hosts = {"localhost:9000": 200, "[::1]": 200, "rebound.example": 400, "127.0.0.1.example": 400, "a@localhost": 400}
    assert {
        host: person.get("/health", headers={"Host": host, "Cookie": cookie}).status_code for host in hosts
    } == hosts


def test_every_answer_carries_the_policy(desk):
    person = desk.enter("lead")
    answers = [desk.stranger().get("/"), *map(person.get, ("/health", "/static/desk.js", "/nothing", "/crash"))]
    assert [each.status_code for each in answers] == [401, 200, 200, 404, 500]
    for each in answers:
        policy = each.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert "secret" not in answers[-1].text


def test_a_hidden_issue_looks_like_one_that_does_not_exist(desk):
    lead, triager = desk.enter("lead"), desk.enter("triager")
    assert lead.get("/show/ACME/secret/1").text == "acme/secret#1"
    hidden, missing = triager.get("/show/acme/secret/1"), triager.get("/show/acme/rocm/2")
    assert hidden.status_code == 404 and hidden.text == missing.text
    assert triager.submit("/note/acme/secret/1", text="x").status_code == 404


def test_an_issue_from_a_file_has_an_address(db, open_desk):
    save_issue(db, Issue(ref := "my notes/../ü?.md", title="A crash", body=""))
    assert open_desk(db, pages=PAGES).enter().get(issue_path(ref).replace("issues", "show")).text == ref


def test_a_run_takes_the_role_for_runs(db, desk):
    assert "takes the write role" in desk.enter("triager").submit("/run/acme/rocm/1", text="run").text
    desk.enter("maintainer").submit("/run/acme/rocm/1", text="run")
    assert noted(db) == [("maintainer", "run")]


def test_a_role_that_is_taken_away_stops_writes_at_once_and_reading_soon(db, hub, desk, later):
    writes, reads = desk.enter("triager"), desk.enter("triager")
    hub.repo("acme/rocm").roles["triager"] = "read"
    assert writes.submit(NOTE, text="x").status_code == 403 and noted(db) == []
    later(minutes=6)
    assert reads.get("/health").status_code == 403


def test_while_github_is_down_people_read_for_a_while_and_write_nothing(db, hub, desk, later):
    person = desk.enter("triager")
    hub.fail("GET", "/permission$", "primary-limit", times=1000)
    later(minutes=6)
    assert person.get("/health").ok
    assert "my careful words" in person.submit(NOTE, text="my careful words").text and noted(db) == []
    later(minutes=30)
    assert person.get("/health").status_code == 503


def test_a_handler_that_asks_for_no_role_cannot_write(db, desk):
    assert "Noted." not in desk.enter("lead").submit("/careless", text="x").text
    assert noted(db) == []


def test_the_operator_cannot_act_on_a_repository_that_is_only_read(db, team, open_desk):
    config = Config(repositories=[Repository(name="acme/rocm", read_only=True)])
    assert "is only read" in open_desk(db, config, pages=PAGES).enter().submit(NOTE, text="x").text
    assert noted(db) == []


def test_a_refusal_keeps_what_was_typed(desk):
    person = desk.enter("lead")
    person.get("/health/people")
    answer = person.submit("/refuse", text="<b>my careful</b> words")
    assert answer.url.endswith("/health/people")
    assert "Someone else was first." in answer.text and "&lt;b&gt;my careful&lt;/b&gt; words" in answer.text
