import re

import pytest

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.desk.pages.x import PAGE_SIZE
from rocm_triage.data.store.posts import save_post
from rocm_triage.data.types.issues import Post
from support.browser import check_looks
from support.x_bench import CRASH, FLEET, KNOWN, RANT, REPO, Bench, filed


@pytest.fixture
def bench(x, hub, db):
    bench = Bench(x, hub, db)
    bench.configure("review")
    return bench


def code_of(person, post):
    return re.search(r'name="code" value="(\w+)"', person.get("/x/post", params={"id": post}).text)[1]


def test_a_morning_on_x_in_chromium(bench, x, open_desk, browser):
    issue = bench.add_issue(title="RCCL hangs in all-reduce on 8 nodes")
    fleet, plea = x.mention(FLEET, views=48_200), x.mention(filed(issue), views=3100)
    known, found = x.mention(KNOWN, views=52), x.post(CRASH, views=1)
    x.mention("<img src=//example.invalid/a onerror=alert(1)> thank you, it works great now, love it")
    bench.poll()
    page = open_desk(bench.db, bench.config).browse(browser)
    page.goto("/x")
    check_looks(page, "x")
    rows = page.locator("[data-row]")
    assert "48,200" in rows.first.inner_text() and "in production" in rows.first.inner_text()
    assert rows.nth(1).get_by_role("link", name="rocm#1").is_visible()
    assert "<img src" in rows.last.inner_text()

    with page.expect_navigation():
        for key in "jjjjjd":
            page.keyboard.press(key)
    assert set(bench.listed()) == {fleet, plea, known, found}

    page.goto(f"/x/post?id={plea}")
    page.get_by_text("The issue that it would become").click()
    check_looks(page, "x-post")
    page.keyboard.press("e")
    page.get_by_label("What the account will say").fill("Sorry. An engineer has it now.")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    assert x.replies() == []

    page.goto(f"/x/post?id={found}")
    assert page.get_by_role("button", name="Approve and send").count() == 0
    page.get_by_role("button", name="Reply in X's composer").click()
    assert f"in_reply_to={found}&text=Sorry" in page.get_by_role("link", name="Open X's composer").get_attribute("href")
    check_looks(page, "x-composing")
    page.get_by_role("button", name="It is sent").click()
    page.wait_for_url("**/x")

    page.goto(f"/x/post?id={fleet}")
    page.get_by_role("button", name="Promote to an issue").click()
    page.get_by_text("The bot will open an issue for it.").wait_for()
    bench.poll(minutes=1)
    bench.poll(minutes=1)
    assert (x.replies(), len(bench.issues(fleet))) == (["Sorry. An engineer has it now."], 1)
    page.goto(f"/x/post?id={plea}")
    assert "The bot replied: “Sorry. An engineer has it now.”" in page.inner_text("main")


def test_two_people_without_scripts_make_one_reply(bench, x, hub, open_desk, browser):
    post = x.mention(KNOWN)
    bench.poll()
    desk = open_desk(bench.db, bench.config, hub=hub)
    pages = [desk.browse(browser, login, java_script_enabled=False) for login in ("triager", "maintainer")]
    for page, text in zip(pages, ("The first reply.", "The second reply."), strict=True):
        page.goto(f"/x/post?id={post}")
        page.get_by_label("What the account will say").fill(text)
    for page in pages:
        page.get_by_role("button", name="Approve and send").click()
    told = pages[1].get_by_role("alert").text_content()
    assert "triager has already approved" in told and "The second reply." in told
    bench.poll()
    assert x.replies() == ["The first reply."]


def test_every_action_can_be_tried_with_no_configuration(bench, x, hub, open_desk):
    post = "2138663242036150001"
    save_post(bench.db, Post(post, KNOWN))
    person = open_desk(bench.db).enter()
    while "being read" in person.get("/x").text:
        pass
    assert "HSA_OVERRIDE_GFX_VERSION" in person.get(f"/x/post?id={post}").text
    for path, step, says in (
        ("/x/reply", "save", "Saved."),
        ("/x/reply", "send", "never sent"),
        ("/x/reply", "compose", "x.com/intent"),
        ("/x/promote", "", "no issue is opened"),
        ("/x/replied", "", "Marked as replied"),
        ("/x/dismiss", "", "Dismissed."),
    ):
        assert says in person.submit(path, post=post, code=code_of(person, post), step=step, text="A trial.").text
        person.submit("/x/reopen", post=post)
    bench.configure("live")
    bench.poll()
    assert (x.replies(), hub.writes, bench.listed()) == ([], [], [post])


def test_a_refused_text_comes_back_in_its_form(bench, x, open_desk):
    post = x.mention(KNOWN)
    bench.poll()
    person = open_desk(bench.db, bench.config).enter()
    page = person.submit("/x/reply", post=post, code=code_of(person, post), step="send", text="word " * 60).text
    assert "299 characters" in page and f"{'word ' * 60}</textarea>" in page


def test_the_list_is_paged_and_odd_addresses_are_answered(bench, open_desk):
    for number in range(PAGE_SIZE + 1):
        save_post(bench.db, Post(f"a/../{number}?", RANT, reach=number))
    bench.poll()
    person = open_desk(bench.db).enter()
    first, second = person.get("/x").text, person.get("/x?page=2").text
    assert (first.count("<li data-row"), second.count("<li data-row")) == (PAGE_SIZE, 1)
    assert RANT in person.get(re.search(r'href="(/x/post[^"]+)"', second)[1]).text
    assert "past the end" in person.get("/x?page=9").text
    assert [person.get(path).status_code for path in ("/x?show=no", "/x/post", "/x/post?id=5")] == [404] * 3


def test_roles_decide_what_is_seen_and_done(bench, x, hub, open_desk):
    secret = bench.add_issue("acme/secret", private=True, title="Moonshot hangs")
    hub.repo("acme/secret").roles.update(triager="read", insider="admin")
    post = x.mention(filed(secret))
    bench.poll()
    repositories = [Repository(name=REPO), Repository(name="acme/secret")]
    desk = open_desk(bench.db, Config(mode="review", repositories=repositories), hub=hub)
    triager, insider = desk.enter("triager"), desk.enter("insider")
    assert not [path for path in ("/x", f"/x/post?id={post}") if "Moonshot" in triager.get(path).text]
    code = code_of(triager, post)
    assert [insider.get(path).status_code for path in ("/x", f"/x/post?id={post}")] == [404, 404]
    insider.get("/health")
    assert insider.submit("/x/dismiss", post=post, code=code).status_code == 404
    hub.repo(REPO).roles["triager"] = "read"
    assert triager.submit("/x/dismiss", post=post, code=code).status_code == 403
    assert bench.listed() == [post]
