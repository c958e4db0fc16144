"""One headless Chromium for all the tests, axe, and screenshots."""

import importlib.util
import os
from pathlib import Path

import pytest

from support.testbed import program, require

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
SCREENSHOTS_VARIABLE = "ROCM_TRIAGE_SCREENSHOTS"


@pytest.fixture(scope="session")
def browser():
    chromium = program("chromium")
    require(importlib.util.find_spec("playwright"), "the Python package playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as launched:
        yield launched


def serious_findings(page):
    from axe_playwright_python.sync_playwright import Axe

    # Its preloading fetches the style sheets, which the page's policy would report.
    found = Axe().run(page, options={"resultTypes": ["violations"], "preload": False, "iframes": False})
    return [
        (each["id"], node["html"][:200], node["failureSummary"])
        for each in found.response["violations"]
        for node in each["nodes"]
        if each["impact"] in {"serious", "critical"}
    ]


def check_looks(page, name):
    """At two widths and in both schemes: no serious finding from axe, and no sideways scrolling.

    With ROCM_TRIAGE_SCREENSHOTS=FOLDER it leaves NAME-wide-light.png and the three others there.
    """
    folder = os.environ.get(SCREENSHOTS_VARIABLE)
    for width, scheme in (("narrow", "light"), ("narrow", "dark"), ("wide", "dark"), ("wide", "light")):
        page.set_viewport_size(WIDE if width == "wide" else NARROW)
        page.emulate_media(color_scheme=scheme)
        if folder:
            page.screenshot(path=Path(folder) / f"{name}-{width}-{scheme}.png", full_page=True, caret="initial")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{name} is too wide when {width}"
        if (width == "wide") == (scheme == "light"):  # axe is slow, and these two cover each width and each scheme
            assert serious_findings(page) == []
