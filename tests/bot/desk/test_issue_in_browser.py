"""A triager's jobs on an issue's page, in Chromium, with the bot at work on the loopback GitHub."""

import pytest

from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.desk.routes import issue_path
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.tables.releases import version_key
from support.bot_setup import LABELS, REPO, SNIPPET, make_bot
from support.browser import WIDE, check_looks, serious_findings
from support.lessons import FAILING, solved_issue
from support.reviewing import known_issue
from support.scripted_runs import ERROR, ScriptedRunner, result
from support.serving import Service

LAB = {"name": "lab", "kind": "kubernetes", "namespace": "lab", "gpus": {"gfx90a": {}, "gfx942": {}}}


@pytest.fixture
def runner():
    return ScriptedRunner(gpus=tuple(LAB["gpus"]), state="running")


@pytest.fixture
def bot(hub, db, runner):
    hub.add_repo(REPO, labels=LABELS)
    return make_bot(hub, db, runner, mode="review", runners=[LAB], repro={"automatic_per_day": 0})


@pytest.fixture
def ref(hub, bot):
    title, body = known_issue(rocm="7.1.1")
    return reconcile(bot, hub.open_issue(REPO, title, body + "\n\n```\n" + "a line of the log\n" * 900 + "```")).ref


def open_issue(open_desk, browser, hub, bot, ref, **options):
    page = open_desk(bot.db, bot.config, hub=hub).browse(browser, "maintainer", **options)
    page.goto(issue_path(ref))
    return page


def test_by_keyboard_a_label_is_corrected_and_the_draft_approved(hub, bot, ref, open_desk, browser):
    page = open_issue(open_desk, browser, hub, bot, ref)
    for name in ("Approve", "Reproduce"):
        box = page.get_by_role("button", name=name, exact=True).bounding_box()
        assert box["y"] + box["height"] <= WIDE["height"], f"{name} is out of sight"
    check_looks(page, "issue")
    assert page.locator(".tag", has_text="gfx90a").get_attribute("title") == "On GitHub"
    page.keyboard.press("l")
    page.keyboard.press("Tab")
    page.keyboard.type("driver")
    with page.expect_navigation():
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
    assert page.inner_text("#whose-area") == "set by maintainer"
    with page.expect_navigation():
        page.get_by_role("button", name="Remove gfx90a").click()
    Service(bot).drain()
    assert {"area: driver", "gfx90a"} & set(hub.labels(ref)) == {"area: driver"} and not hub.comments(ref)
    page.reload()
    assert "gfx90a" not in page.inner_text("#labels") and page.input_value("#pick-area") == "driver"
    with page.expect_navigation():
        page.keyboard.press("a")
    Service(bot).drain()
    assert len(hub.comments(ref)) == 1


def test_a_run_is_followed_to_the_end_of_its_bisection(hub, db, bot, ref, runner, open_desk, browser):
    runner.answer = lambda job: result(job, ERROR if version_key(stack_of(job).rocm) >= (7, 0, 0) else None)

    def stack_of(spec):
        return next(job.stack for job in load_runs(db, ref)[0].jobs if job.key == spec.key)

    page, service = open_issue(open_desk, browser, hub, bot, ref), Service(bot)
    page.locator(".exact").select_text()
    assert page.evaluate("getSelection().toString()").strip() == SNIPPET
    page.get_by_label("GPU to reproduce on").select_option("gfx942")
    page.get_by_role("combobox", name="ROCm release").fill("7.1.0")
    page.get_by_label("Bisect").check()
    page.get_by_role("button", name="Reproduce").click()
    page.get_by_text("It starts on the server’s next pass").wait_for()
    runner.detail = "pulling the image"
    for _ in range(3):
        service.step()
    page.get_by_text("pulling the image").wait_for()
    [job] = runner.submitted
    assert (job.gfx, job.language, stack_of(job).rocm) == ("gfx942", "python", "7.1.0")
    runner.state = "done"
    while load_runs(db, ref)[0].active:
        service.step()
    page.get_by_text("Reload for the bot’s comment").wait_for()
    builds = [each.split() for each in page.locator(".builds li").all_inner_texts()]
    edge = next(at for at, each in enumerate(builds) if each[1:] == ["passes", "last", "good"])
    assert builds[edge][0].startswith("6.4") and builds[edge + 1] == ["7.0.0", "fails", "first", "bad"]
    page.locator(".jobs summary").first.click()
    assert ERROR in page.locator(".jobs pre").first.inner_text() and "Reproduced" in page.inner_text("#runs")
    check_looks(page, "issue-run")


def test_without_scripts_a_run_is_started_and_cancelled(hub, db, bot, ref, runner, open_desk, browser):
    page, service = open_issue(open_desk, browser, hub, bot, ref, java_script_enabled=False), Service(bot)
    page.get_by_label("Run only the reference suite").check()
    page.get_by_role("button", name="Reproduce").click()
    page.get_by_text("It starts on the server’s next pass").wait_for()
    service.step()
    assert [(job.gfx, job.language) for job in runner.jobs.values()] == [("gfx90a", None)]
    page.get_by_role("link", name="Refresh").click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_text("Stopping").wait_for()
    service.step()
    page.reload()
    assert not runner.jobs and "Cancelled" in page.inner_text("#runs")


def test_an_answer_is_remembered_and_then_offered(hub, bot, open_desk, browser):
    solved = reconcile(bot, solved_issue(hub)).ref
    other = reconcile(bot, hub.open_issue(REPO, *FAILING)).ref
    page = open_issue(open_desk, browser, hub, bot, solved)
    page.keyboard.press("m")
    page.get_by_text("It would match 1 other stored issue").wait_for()
    assert "/home/bo/.cache" in page.inner_text("#matches")
    check_looks(page, "issue-remember")
    page.get_by_role("button", name="Switch it on").click()
    page.get_by_role("button", name="Forget it").wait_for()
    assert serious_findings(page) == [] and "A triager taught the bot" in reconcile(bot, other).waiting.text
    with page.expect_navigation():
        page.locator("#remember").get_by_role("button", name="Forget it").click()
    waiting = reconcile(bot, other).waiting
    assert not waiting or "A triager taught the bot" not in waiting.text
