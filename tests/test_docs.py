"""The manual must agree with the code."""

import re
import runpy
import shlex
import subprocess
import tomllib
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from rocm_triage.bot.config import Config

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.glob("*.md"), *DOCS.glob("reference/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def fenced(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def anchors(page):
    """As GitHub makes them from headings."""
    parsed = tokens(page)
    headings = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in inline(page))
    return [unquote(target) for target in targets if target and "://" not in target]


def is_broken(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return not target.exists() or bool(anchor and anchor not in anchors(target))


def test_the_generated_pages_are_fresh():
    pages = runpy.run_path(DOCS / "generate.py")["pages"]()
    assert {page.name for page in pages} == {"commands.md", "configuration.md"}
    assert [page.name for page, text in pages.items() if page.read_text() != text] == [], "run `make docs`"


@each_page
def test_links_and_anchors_lead_somewhere(page):
    assert [link for link in links(page) if is_broken(link, page)] == []


def test_the_readme_links_to_every_page():
    linked = {(ROOT / link.partition("#")[0]).resolve() for link in links(ROOT / "README.md")}
    assert [page.name for page in PAGES if page.resolve() not in linked] == ["README.md"]


def test_the_code_names_only_pages_that_exist():
    search = ["git", "grep", "-ohE", r"(^|[ (`])docs/[a-z/-]+\.md(#[a-z-]+)?", "--", ":!*.md", ":!*.csv", ":!*.json*"]
    named = [link.lstrip(" (`") for link in subprocess.check_output(search, cwd=ROOT, text=True).splitlines()]
    assert [link for link in named if is_broken(link, ROOT / "README.md")] == []


@each_page
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(
        r"(?<![\w/.])(?:bot|classifiers|repro|data|kernels|tests|benchmarks)/[\w/.-]*[\w/]", page.read_text()
    )
    assert [path for path in named if "NAME" not in path and not (ROOT / path).exists()] == []


@each_page
def test_examples_use_only_commands_and_options_that_exist(page):
    sections = re.findall(r"(?ms)^### ([a-z -]+)\n(.*?)(?=^##)", (DOCS / "reference/commands.md").read_text())
    options = {name: set(re.findall(r"--[a-z-]+", text)) for name, text in sections}
    for line in re.findall(r"(?m)(?:^|\| )rocm-triage (.*)", "".join(fenced(page, "sh"))):
        words = shlex.split(re.sub(r"\s+# .*", "", line))
        name = words[0] if words[0] in options else " ".join(words[:2])
        assert {word for word in words if word.startswith("--")} <= options[name], line


@each_page
def test_examples_of_the_configuration_load(page):
    for example in fenced(page, "toml"):
        if "failures" not in (table := tomllib.loads(example)):
            assert Config.model_validate(table).model_fields_set == table.keys()


def test_the_first_example_shows_what_the_page_says(cli):
    page = DOCS / "try.md"
    Path("no-gpu.md").write_text(re.search(r"(?s)<<'END'\n(.*)\nEND", page.read_text())[1])
    code, out, _ = cli("triage", "no-gpu.md")
    shown = " ".join(out.replace("│", " ").split())
    assert (code, [line for line in fenced(page, "text")[0].splitlines() if line not in shown]) == (0, [])


def test_the_example_of_a_known_failure_matches_as_the_page_says(cli):
    settings, failures = fenced(DOCS / "teach.md", "toml")
    Path("rocm-triage.toml").write_text(settings)
    Path("tables").mkdir()
    Path("tables/known-failures.toml").write_text(failures)
    for system, matches in (("Ubuntu", True), ("Windows", False)):
        Path("issue.md").write_text(f"# It fails\nOn {system} with ROCm 7.2, it says that the plugin is outdated.")
        assert ('"old-plugin"' in cli("triage", "issue.md", "--json")[1]) == matches
