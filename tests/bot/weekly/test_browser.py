"""The page in headless Chromium."""

import re

import pytest

from rocm_triage.bot.weekly.render.pages import to_html
from rocm_triage.data.store import open_store
from support.weekly import busy_week

TITLE = "<img src=x onerror=\"document.title='run'\"> " + "W" * 200
CONTRAST = """selector => {
    const light = colour => {
        const [r, g, b] = colour.match(/[0-9.]+/g).map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const page = light(getComputedStyle(document.body).backgroundColor);
    const inks = [...document.querySelectorAll(selector)].map(each => light(getComputedStyle(each).color));
    return [page, Math.min(...inks.map(ink => Math.max(ink / page, page / ink)))];
}"""


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    path.write_text(to_html(busy_week(open_store(None), TITLE)), encoding="utf-8")
    return path.as_uri()


@pytest.fixture
def page(browser, address):
    with browser.new_page(viewport={"width": 1280, "height": 720}, offline=True) as opened:
        requested = []
        opened.on("request", lambda request: requested.append(request.url))
        opened.goto(address)
        yield opened
        assert requested == [address] and opened.title() == "Complaint resolution, 2025-W45"


@pytest.mark.parametrize(("width", "height"), [(360, 640), (768, 1024), (1280, 720)])
def test_the_first_screen_has_the_answer_and_nothing_scrolls_sideways(page, width, height):
    page.set_viewport_size({"width": width, "height": height})
    tiles = page.locator(".tiles").bounding_box()
    assert page.locator(".answer").inner_text().startswith("No: 4 complaints came in, 2 were resolved")
    assert tiles["y"] + tiles["height"] < height
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_number_opens_its_issues_and_closing_returns_to_the_same_place(page):
    number = page.locator("#endings .count a").first
    number.scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    number.click()
    shown = page.locator("aside:visible")
    assert shown.locator("li a").get_attribute("href") == "https://github.com/acme/rocm/issues/10"
    assert "<img src=x" in shown.inner_text()
    shown.get_by_role("link", name="Close").click()
    assert (page.locator("aside:visible").count(), page.evaluate("scrollY")) == (0, position)


def test_the_long_list_is_folded(page):
    assert page.locator("#waiting li:visible").count() == 5
    page.locator("#waiting summary").click()
    assert page.locator("#waiting li:visible").count() == 12


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_is_legible_in_both_schemes(page, scheme):
    page.emulate_media(color_scheme=scheme)
    background, contrast = page.evaluate(CONTRAST, "main :is(p, a, small, strong, b, h2, dd, td)")
    assert (background < 0.2) == (scheme == "dark")
    assert contrast >= 4.5


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints_on_one_sheet(page, paper):
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1
