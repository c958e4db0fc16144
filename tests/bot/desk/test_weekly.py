from rocm_triage.bot.desk.pages import weekly
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from support.browser import check_looks
from support.testbed import wait_for
from support.weekly import HANG, WEEK, busy_week, day, form

PAGE = f"/weekly/{WEEK.name}"


def report_for(person):
    wait_for(lambda: "<iframe" in person.get(PAGE).text, "the report")
    return person.get(f"{PAGE}/report").text


def test_each_person_gets_the_report_of_their_own_repositories(db, hub, team, open_desk):
    for repo, title in (("acme/rocm", "Training hangs"), ("acme/secret", "Moonshot hangs")):
        save_issue(db, Issue(f"{repo}#2", title=title, body=form(HANG), created_at=day(1), state="open"))
    desk = open_desk(db, team, hub=hub)
    whole, part = report_for(desk.enter("lead")), report_for(desk.enter("triager"))
    assert "Moonshot" in whole and "acme/secret" in whole
    assert "Training hangs" in part and "Moonshot" not in part and "acme/secret" not in part


def test_an_empty_store_and_a_wrong_week_are_explained(db, open_desk):
    person = open_desk(db).enter()
    assert "nothing to report on yet" in person.get("/weekly").text
    assert "has not begun" in person.get(f"/weekly/{now().year + 2}-W01").text
    for week in ("soon", "2025-W99", "0000-W01", "9999-W53"):
        assert person.get("/weekly", params={"week": week}).status_code == 400


def test_a_report_that_failed_is_built_again(db, open_desk, monkeypatch):
    busy_week(db)
    with monkeypatch.context() as broken:
        broken.setattr(weekly, "build_report", None)
        person = open_desk(db).enter()
        wait_for(lambda: "could not be built" in person.get(PAGE).text, "the failure")
    assert "Training hangs" in report_for(person)


def test_it_shows_styled_and_the_keys_turn_the_weeks(db, open_desk, browser):
    busy_week(db, 'Hangs <style>*{display:none}</style> " style="color:red"')
    page = open_desk(db).browse(browser)
    page.goto("/weekly")
    assert page.url.endswith(PAGE)
    report = page.frame_locator("iframe")
    report.locator("h1").click()
    assert report.locator("h1").evaluate("heading => getComputedStyle(heading).fontWeight") == "600"
    assert '<style>*{display:none}</style> " style="color:red"' in report.locator("body").text_content()
    check_looks(page, "weekly")
    page.keyboard.press("[")
    page.wait_for_url(f"**/{WEEK.earlier(1).name}")
