from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.bot.desk.gfm import MOST_CHARACTERS, to_html

PIECES = [
    "<script>run()</script>",
    "<img src=https://pictures.example/a.png onerror=run()>",
    "<img alt='\"><svg onload=run()>' src='javascript:run()'>",
    "![a](https://pictures.example/a.png)",
    "[a](javascript:run())",
    "[a](/sign-out)",
    "<a href=//pictures.example>",
    "<a href='data:text/html,x' data-key=a data-open>",
    "<div data-live=/health id=help class='notice good' style='position:fixed'>",
    "<form action=/health/retry><button>",
    "<input type=image src=https://pictures.example/a.png form=approve name=text>",
    "<video poster=https://pictures.example/a.png>",
    "<style>",
    "<svg><math><noscript>",
    "<iframe srcdoc=x>",
    "</div></main>",
    "<!--",
    "`",
    "\n\n",
    "\ud800",
]
HARMLESS = {"href", "rel", "title", "class", "tabindex", "type", "disabled", "aria-label", "checked"}


class Inspector(HTMLParser):
    depth = 0

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        assert tag in {"a", "br", "code", "div", "input", "p", "pre", "span"} and set(found) <= HARMLESS
        assert found.get("href", "https://").startswith("https://") and "notice" not in found.get("class", "")
        assert tag != "input" or (found["type"] == "checkbox" and "disabled" in found)
        self.depth += tag == "div"

    def handle_endtag(self, tag):
        self.depth -= tag == "div"
        assert self.depth >= 0


@given(st.lists(st.sampled_from(PIECES), max_size=6))
def test_nothing_runs_loads_or_passes_for_the_desk(pieces):
    inspector = Inspector()
    inspector.feed(to_html("".join(pieces)))
    assert inspector.depth == 0


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a\nb", "a<br>\nb"),
        ("| a |\n| --: |\n| 1 |", '<td align="right">1</td>'),
        ("- [x] done", 'checked=""'),
        ("> [!WARNING]\n> Take care", "markdown-alert-warning"),
        ("<details><summary>Log</summary>\n\n```\n<img src=x>\n```\n</details>", "&lt;img src=x&gt;"),
        ("See https://docs.example/a.", '<a href="https://docs.example/a"'),
        ("Run setup.py", "<p>Run setup.py</p>"),
        ("![Image](https://pictures.example/a.png)", 'href="https://pictures.example/a.png"'),
        ('<img width=5 alt="The crash" src="https://pictures.example/a.png">', ">Picture: The crash<"),
        ("export HF_TOKEN=hf_" + "aB3dE6gH9jK2mN5pQ8sT", "HF_TOKEN=[redacted]"),
        ("word " * MOST_CHARACTERS, "too long to show"),
    ],
    ids=lambda text: text[:20],
)
def test_it_is_set_as_on_github(text, expected):
    assert expected in to_html(text)


@pytest.mark.parametrize(
    "text",
    [
        f"[a]: https://docs.example/{'a' * 8000}\n\n" + "[a] " * 5000,
        f"<a href='https://docs.example/{'a' * 8000}'>x\n\n" + "x\n\n" * 5000,
    ],
    ids=["definitions", "unclosed"],
)
def test_a_text_cannot_grow_out_of_proportion(text):
    assert len(to_html(text)) < 2 * len(text)
