from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.pending import all_pending, enqueue, fail
from rocm_triage.data.times import now
from support.browser import check_looks, serious_findings


def fail_both(db):
    for ref in ("acme/rocm#1", "acme/secret#1"):
        enqueue(db, ref, "a comment was written")
    for each in all_pending(db):
        fail(db, each, "GitHub gave 502", now())


def test_signing_in_and_a_form_work_without_scripts(db, hub, team, open_desk, browser):
    fail_both(db)
    page = open_desk(db, team, hub=hub).browse(browser, "triager", java_script_enabled=False)
    page.get_by_role("link", name="Health").click()
    page.get_by_role("button", name="Try now").click()
    assert "tried again now" in page.get_by_role("status").inner_text()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in with GitHub").click()
    assert page.locator(".person").inner_text().startswith("triager")


def test_the_keyboard_alone_acts_on_the_chosen_row(db, team, open_desk, browser):
    fail_both(db)
    page = open_desk(db, team).browse(browser)

    def press(keys):
        for key in keys[:-1]:
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press(keys[-1])

    press("gh")
    press("rjjr")  # the first r has no row to act on
    assert [len(load_deeds(db, ref)) for ref in ("acme/rocm#1", "acme/secret#1")] == [0, 1]
    assert page.locator("[data-row]:focus-within").count() == 1
    page.keyboard.press("?")
    assert "Try now" in page.get_by_role("dialog").inner_text() and serious_findings(page) == []


def test_a_live_region_follows_the_store_and_says_when_it_cannot(db, team, open_desk, browser):
    page = open_desk(db, team).browse(browser)
    page.clock.install()
    page.goto("/health")
    fail_both(db)
    page.clock.run_for(16_000)
    page.get_by_text("GitHub gave 502").first.wait_for()
    page.context.clear_cookies()
    page.clock.run_for(16_000)
    page.locator("[data-stale]").wait_for()


def test_the_door_and_an_error_look_right(db, hub, team, open_desk, browser):
    page = open_desk(db, team, hub=hub).browse(browser, "triager")
    page.goto("/nothing")
    check_looks(page, "missing")
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in with GitHub").wait_for()
    check_looks(page, "door")
