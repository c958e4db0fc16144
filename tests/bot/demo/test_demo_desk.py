"""The command that `demo` prints, as a real process, and every action of its desk in Chromium."""

import os
import re
import shlex
import subprocess

import pytest

from rocm_triage.bot.desk.demo_links import kept_inside
from support.browser import WIDE

ISSUE = "/issues/example/samples/"
# Notes each address that the process looks up or connects to, and stops the attempt.
WATCH = """import sys
def watch(event, arguments):
    place = {"socket.connect": 1, "socket.getaddrinfo": 0}.get(event)
    if place is not None and "127.0.0.1" not in repr(arguments[place]):
        with open("left.txt", "a") as noted:
            print(event, arguments, file=noted)
        raise OSError("not in this test")
sys.addaudithook(watch)
open("watched.txt", "w").close()
"""


@pytest.fixture
def page(cli, browser, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setattr("rocm_triage.bot.cli.demo.find_spec", lambda name: None)  # the desk runs the suite below
    command = shlex.split(cli("demo", "--out", "my demo")[1].strip().splitlines()[-1])
    (tmp_path / "sitecustomize.py").write_text(WATCH)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    secrets = dict.fromkeys(("GITHUB_TOKEN", "X_BEARER_TOKEN", "X_ACCESS_TOKEN"), "must-not-be-used")
    variables = {**os.environ, **secrets, "PYTHONPATH": paths}
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line.split()[-1] for line in process.stdout if line.startswith("Open the desk"))
            with browser.new_context(base_url=link.partition("/enter")[0], viewport=WIDE) as context:
                context.set_default_timeout(120_000)
                opened = context.new_page()
                opened.goto(link)
                yield opened
        finally:
            process.terminate()
    assert (tmp_path / "watched.txt").exists()
    assert not (tmp_path / "left.txt").exists()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()
    assert page.locator("#notice.bad").all_inner_texts() == []


def sees(page, words, where="main"):
    """Without a reload, so the page must refresh itself."""
    page.locator(where).filter(has_text=words).wait_for()
    assert page.locator("a[href^='http']").count() == 0


def comes_to_see(page, path, words, where="main"):
    for _ in range(100):
        page.goto(path)
        if words in page.inner_text(where):
            return
        page.wait_for_timeout(300)
    raise AssertionError(f"{path} never showed {words!r}: {page.inner_text(where)}")


def test_every_action_of_the_demos_desk_does_something_and_nothing_leaves(page, cli):
    sees(page, "System freezes while serving a model")
    assert "no GPU is used" in page.inner_text(".rail")
    assert "already open" in cli("demo", "--desk", "--out", "my demo")[2]
    page.goto(f"{ISSUE}11")
    press(page, "Reproduce")
    sees(page, "This runner has no GPU", ".runs")
    for step in (review_drafts, label_and_snooze, remember, split_and_merge, answer_on_x, cancel_a_run):
        step(page)
    page.goto(f"{ISSUE}11")
    sees(page, "This is not a result from the hardware", ".runs")
    sees(page, "No-GPU checks passed", ".runs")
    comes_to_see(page, f"{ISSUE}11", "this runner has no sandbox to run it in")

    page.goto("/weekly")
    report = page.frame_locator("iframe")
    report.get_by_text("Samples: no such issues exist").wait_for()
    assert report.locator("a[href^='http']").count() == 0
    page.goto("/health")
    for words in ("Running", "None is on record", "cancelled the runs", "$0.01 of"):
        sees(page, words)


def review_drafts(page):
    page.goto("/drafts")
    for kind in ("a learned answer", "a bundled known failure", "a request for details", "an earlier CI failure"):
        assert kind in page.inner_text("main")
    page.goto(f"{ISSUE}17")
    press(page, "Approve")
    sees(page, "Posted: approved unchanged", "#draft")
    comes_to_see(page, f"{ISSUE}17", "rocm-triage[bot]")
    page.goto(f"{ISSUE}10")
    page.keyboard.press("e")
    page.locator("#draft textarea").fill("Please unset the override.")
    press(page, "Approve this text")
    sees(page, "Posted: approved with changes", "#draft")
    sees(page, "Please unset the override.", "#draft")
    page.goto(f"{ISSUE}23")
    press(page, "Reject")
    sees(page, "Take the rejection back", "#draft")


def label_and_snooze(page):
    page.goto(f"{ISSUE}20")
    page.select_option("#pick-area", "math-libs")
    press(page, "Save labels")
    press(page, "Remove gfx942")
    comes_to_see(page, "/health/bot", "area: math-libs")
    page.goto(f"{ISSUE}20")
    assert "gfx942" not in page.inner_text(".tagged")
    with page.expect_navigation():
        page.keyboard.type("s1")
    comes_to_see(page, "/today?snoozed=1", "throughput halved")


def remember(page):
    page.goto(f"{ISSUE}16")
    press(page, "Remember this answer")
    sees(page, "Empty trace from rocprofv3 on our cluster")
    press(page, "Switch it on")
    sees(page, "The bot offers this answer", "#remember")


def split_and_merge(page):
    page.goto("/incidents")
    sees(page, "GroupedGemm.OddInnerSize")
    page.get_by_role("link", name="gfx1151").first.click()
    member = page.get_by_label("Does not belong: example/samples#9")
    member.check()
    press(page, "Split off")
    assert member.count() == 0
    page.fill("[name=other]", "#9")
    press(page, "Merge into")
    assert member.count() == 1


def answer_on_x(page):
    page.goto("/x/post?id=102")
    page.locator("textarea").fill("Please join the render group.")
    press(page, "Approve and send")
    comes_to_see(page, "/x/post?id=102", "The bot replied: “Please join the render group.”")
    page.goto("/x/post?id=104")
    press(page, "Promote to an issue")
    sees(page, "It was promoted to samples#24")
    comes_to_see(page, f"{ISSUE}24", "ROCm 7.1", ".tagged")
    page.goto("/x/post?id=105")
    press(page, "Reply in X's composer")
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Open X's composer").click()
    sees(popup.value, re.compile("stays on this machine.*x.com/intent", re.DOTALL))
    popup.value.close()
    press(page, "It is sent")
    page.goto("/x/post?id=106")
    press(page, "Dismiss")
    comes_to_see(page, "/x?show=dismissed", "Great work")
    comes_to_see(page, "/x?show=replied", "my whole weekend")


def cancel_a_run(page):
    page.goto(f"{ISSUE}9")
    press(page, "Reproduce")
    sees(page, "compiled for gfx1151", ".runs")
    press(page, "Cancel")
    sees(page, "a maintainer cancelled it", ".runs")


def test_only_links_are_turned_inward():
    page = '<a class="ref" href="https://x.example/?a=1&amp;b=2">x</a> <code>href="https://x.example/"</code>'
    inside = "/outside?to=https%3A%2F%2Fx.example%2F%3Fa%3D1%26b%3D2"
    assert kept_inside(page) == page.replace("https://x.example/?a=1&amp;b=2", inside)


def test_a_real_desk_has_no_page_for_them(db, open_desk):
    assert open_desk(db).enter().get("/outside?to=x").status_code == 404
