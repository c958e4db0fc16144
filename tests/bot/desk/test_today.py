import re
import threading

from rocm_triage.bot.config import Config
from rocm_triage.bot.desk.pages import today
from rocm_triage.data.store.deeds import load_deeds
from support.browser import check_looks
from support.testbed import wait_for
from support.today import ADVICE, CRASH, NAN, STAFF, add, listed, say


def refs_in(text):
    return re.findall(r'class="title" href="/issues/([^"]+)"', text)


def test_nothing_shows_of_a_repository_without_a_role(db, hub, team, open_desk):
    add(db, 2, NAN, repo="acme/secret", assignees=("moonshot-lead",))
    listed(db, team)
    desk = open_desk(db, team, hub=hub)
    lead, triager = desk.enter("lead"), desk.enter("triager")
    assert "3 issues need" in lead.get("/today").text
    text = triager.get("/today").text
    assert refs_in(text) == ["acme/rocm/1"] and "1 issue needs" in text
    assert not re.search("secret|moonshot|gfx1201", text, re.I)
    assert refs_in(triager.get("/today", params={"q": "acme/secret#2"}).text) == []
    assert "holds no issue of acme/secret" in triager.get("/today?repo=acme/secret").text
    assert triager.submit("/issues/acme/secret/2/snooze", length="1d").status_code == 404


def test_the_list_is_paged_and_keeps_its_filters(db, open_desk):
    for number in range(1, 29):
        add(db, number, (f"{CRASH[0]} {number}", CRASH[1]))
    listed(db)
    person = open_desk(db).enter()
    first, second = (person.get("/today", params={"owner": "none", "page": page}).text for page in (1, 2))
    assert (len(refs_in(first)), len({*refs_in(first), *refs_in(second)})) == (25, 28)
    assert "/today?owner=none&amp;page=2" in first
    assert "ends before this page" in person.get("/today?page=9").text


def test_each_empty_list_says_why(db, open_desk):
    listed(db)
    person = open_desk(db).enter()
    assert "There are no issues yet" in person.get("/today").text
    add(db, 1, state="closed")
    listed(db)
    assert "Nothing needs a person" in person.get("/today").text
    assert "Nothing is snoozed" in person.get("/today?snoozed=1").text
    assert "Nothing on this list matches" in person.get("/today", params={"q": '" OR \0*'}).text
    refused = person.get("/today", params={"gpu": "<b>9"})
    assert (refused.status_code, "is no known GPU" in refused.text, "<b>9" in refused.text) == (400, True, False)


def test_a_page_does_not_wait_for_the_reading(db, open_desk, monkeypatch):
    add(db, 1)
    may_read, refresh = threading.Event(), today.refresh
    monkeypatch.setattr(today, "refresh", lambda *given: may_read.wait(60) and refresh(*given))
    person = open_desk(db).enter()
    assert "Reading the issues" in person.get("/today").text
    may_read.set()
    wait_for(lambda: refs_in(person.get("/today").text), "the first row", 60)
    add(db, 2, NAN)
    wait_for(lambda: refs_in(person.get("/today").text) == ["acme/rocm/2", "acme/rocm/1"], "the second", 60)


def test_a_list_that_could_not_be_read_is_not_called_empty(db, open_desk):
    add(db, 1)
    person = open_desk(db, Config(owners=[{"logins": ["cy"], "gpu": "nonsense"}])).enter()
    wait_for(lambda: "could not be brought up to date" in person.get("/today").text, "the failure", 60)
    assert "Nothing needs a person" not in person.get("/today").text


def test_a_morning_by_keyboard(db, open_desk, browser):
    add(db, 1, (f"{NAN[0]} <img src=x onerror=alert(1)> {'w' * 120}", NAN[1]))
    crash = add(db, 2, assignees=("ana",))
    say(db, crash, ADVICE, 2, STAFF)
    say(db, crash, "It still crashes, <script>alert(1)</script> with the math backend.", 1)
    listed(db)
    page = open_desk(db).browse(browser)
    page.goto("/today")
    assert "<img src=x" in page.inner_text(".title") and "<script>" in page.inner_text("q")
    for key in "jjs":
        page.keyboard.press(key)
    check_looks(page, "today")
    with page.expect_navigation():
        page.keyboard.press("3")
    assert f"{crash} is snoozed" in page.inner_text("#notice")
    assert "1 issue needs a person, and 1 more is snoozed." in page.inner_text(".tally")
    with page.expect_navigation():
        page.get_by_role("link", name="Snoozed").click()
    with page.expect_navigation():
        page.get_by_label("Owner").select_option("ana")
    assert "owner=ana" in page.url and "snoozed=1" in page.url
    page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("w")
    assert [each.did.split()[0] for each in load_deeds(db, crash)] == ["ended", "snoozed"]
    check_looks(page, "today-empty")


def test_it_works_without_scripts(db, open_desk, browser):
    add(db, 1)
    nan = add(db, 2, NAN)
    listed(db)
    page = open_desk(db).browse(browser, java_script_enabled=False)
    page.goto("/today")
    page.get_by_label("Search").fill("nan")
    page.get_by_role("button", name="Apply").click()
    page.locator(".snooze summary").click()
    page.get_by_role("button", name="For a day").click()
    page.get_by_text("1 snoozed issue does.").wait_for()
    assert list(listed(db, snoozed=True)) == [nan]
