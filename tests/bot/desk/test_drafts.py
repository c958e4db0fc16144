"""The Drafts pages, from the browser to the loopback GitHub."""

from dataclasses import replace

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.core import review
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.data.store.drafts import StoredDraft, load_draft, load_trusts, save_draft
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from support.bot_setup import LABELS, REPO, HeldRunner, make_bot
from support.browser import check_looks
from support.fake_github import APP_BOT
from support.reviewing import known_issue
from support.serving import Service


@pytest.fixture
def bot(hub, db):
    hub.add_repo(REPO, labels=LABELS)
    return make_bot(hub, db, HeldRunner(), mode="review")


def drafted(hub, bot, count=1):
    gpus = ("Instinct MI210", "Instinct MI300X", "Radeon RX 7900 XTX")
    refs = [hub.open_issue(REPO, *known_issue(gpu)) for gpu in gpus[:count]]
    for ref in refs:
        assert reconcile(bot, ref).waiting
    return refs


def path_of(ref):
    return f"/drafts/{ref.replace('#', '/')}"


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)
    return page.inner_text("main")


def test_a_triager_works_through_the_queue_by_keyboard(hub, db, bot, open_desk, browser):
    approved, edited, rejected = drafted(hub, bot, 3)
    page = open_desk(db, bot.config, hub=hub).browse(browser, "triager")
    page.goto("/drafts")
    assert "Waiting · 3" in page.inner_text("main") and "<!--" not in page.inner_text("#draft .body")
    assert page.inner_text("#draft .body strong").startswith("Automated triage")
    check_looks(page, "drafts")
    assert edited in press(page, "n") and approved in press(page, "p")
    assert f"{approved}: Approved." in press(page, "a")

    page.keyboard.press("e")
    page.keyboard.press("Control+a")
    page.keyboard.type("Please try **ROCm 7.2**, and report back.")
    page.keyboard.press("Escape")
    page.keyboard.press("a")  # the old text is not approved over what was typed
    check_looks(page, "drafts-editing")
    page.focus("textarea")
    assert "Your text is kept" in press(page, "Control+Enter")
    assert page.inner_text("#draft .body strong") == "ROCm 7.2"
    assert page.input_value(".original [name=text]") == load_draft(db, edited).bot_text
    press(page, "a")

    assert "No draft is waiting" in press(page, "r")
    check_looks(page, "drafts-none")
    assert "Rejected by triager" in press(page, "b")
    assert "waits for approval again" in press(page, "u")
    press(page, "r")

    assert [hub.comments(ref) for ref in (approved, edited, rejected)] == [[], [], []]
    Service(bot).drain()
    assert [each.body for each in hub.comments(approved, by=APP_BOT)] == [load_draft(db, approved).body]
    assert "\nPlease try **ROCm 7.2**, and report back." in hub.comments(edited)[0].body
    assert hub.comments(rejected) == []
    page.goto("/drafts/reviewed")
    assert "posted: approved with changes by triager" in page.inner_text("main").lower()
    check_looks(page, "drafts-reviewed")


def test_a_maintainer_edits_and_trusts_without_scripts(hub, db, bot, open_desk, browser):
    first, second = drafted(hub, bot, 2)
    desk = open_desk(db, bot.config, hub=hub)
    page = desk.browse(browser, "maintainer", java_script_enabled=False)
    page.goto("/drafts")
    page.click(".editor summary")
    page.click("text=Approve this text")  # untouched, though a browser sends other line ends
    assert load_draft(db, first).verdict == "unchanged"
    page.goto("/drafts/kinds")
    assert "1 of 1 approved unchanged" in page.inner_text("main")
    for each in review.records(db):
        if each.kind in load_draft(db, second).kinds:
            page.get_by_label(f"Trust {each.title}", exact=True).click()
    Service(bot).drain()
    assert len(hub.comments(second)) == 1
    page = desk.browse(browser, "maintainer")
    page.goto("/drafts/kinds")
    check_looks(page, "drafts-kinds")


def test_the_second_of_two_people_is_told_and_keeps_their_words(hub, db, bot, open_desk):
    ref, _ = drafted(hub, bot, 2)
    desk, code = open_desk(db, bot.config, hub=hub), load_draft(db, ref).code
    first, second = desk.enter("triager"), desk.enter("maintainer")
    for person in (first, second):
        person.get("/drafts")
    first.submit(f"{path_of(ref)}/approve", code=code, in_queue="1")
    told = second.submit(f"{path_of(ref)}/edit", code=code, text="My own long words", approve="1").text
    assert f"triager already approved the draft of {ref}" in told
    assert "My own long words" in told
    assert "<textarea" in told and "My own long words</textarea>" not in told  # not in the next issue's editor
    Service(bot).drain()
    assert len(hub.comments(ref)) == 1 and "My own" not in hub.comments(ref)[0].body


def test_an_approval_is_taken_back_from_its_page(hub, db, bot, open_desk):
    [ref], person = drafted(hub, bot), open_desk(db, bot.config).enter()
    person.get(path_of(ref))
    assert "Take the approval back" in person.submit(f"{path_of(ref)}/approve", code=load_draft(db, ref).code).text
    assert "waits for approval again" in person.submit(f"{path_of(ref)}/reopen").text
    Service(bot).drain()
    assert not hub.comments(ref)


def test_roles_decide_what_is_seen_and_done(hub, db, team, open_desk):
    for ref in ("acme/rocm#1", "acme/secret#1"):
        draft = save_draft(db, StoredDraft(ref, "waiting", f"Words for {ref}", "request", "basis", now()))
    db.execute("INSERT INTO silences VALUES ('acme/rocm#1', 'the draft waits for approval')")
    desk = open_desk(db, team, hub=hub)
    triager, lead = desk.enter("triager"), desk.enter("lead")
    assert "Moonshot" in lead.get("/drafts").text
    assert triager.submit("/drafts/acme/secret/1/approve", code=draft.code).status_code == 404
    save_draft(db, replace(draft, state="rejected", verdict="rejected", who="lead", at=now()))
    for path in ("/drafts", "/drafts/reviewed", "/drafts/kinds", "/drafts/acme/secret/1"):
        shown = triager.get(path).text
        assert "Moonshot" not in shown and "acme/secret#" not in shown and "of 1 approved" not in shown
    triager.submit("/drafts/kinds", kind="request", on="1")
    assert not load_trusts(db)

    triager.get("/drafts")
    hub.repo("acme/rocm").roles["triager"] = "read"
    triager.submit("/drafts/acme/rocm/1/approve", code=load_draft(db, "acme/rocm#1").code)
    assert load_draft(db, "acme/rocm#1").state == "waiting"


def test_an_imported_store_has_drafts_without_a_step_or_a_network(db, open_desk, browser):
    title, body = known_issue()
    save_issue(db, Issue("acme/rocm#1", f"{title} <script>alert(1)</script>", body, created_at=now()))
    page = open_desk(db, Config()).browse(browser)
    page.goto("/drafts")
    page.wait_for_selector("#draft")
    assert "<script>alert(1)</script>" in page.inner_text(".subject")
    assert "nothing will be posted" in press(page, "a")
    page.goto("/drafts/kinds")
    with page.expect_navigation():
        page.get_by_label("Trust a learned answer").click()
    assert list(load_trusts(db)) == ["answer"]
