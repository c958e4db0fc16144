import csv
import io
import json
import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from rocm_triage.bot.weekly.render.exports import to_csv, to_json
from rocm_triage.bot.weekly.render.pages import MARKDOWN_LIMIT, to_html, to_markdown
from rocm_triage.data.store import cursors
from support import rendering
from support.weekly import REPO, add, busy_week, day, ref, report_of

HOSTILE = "<img src=x onerror=alert(1)> | @octocat #12 [a](http://b.example) </details> **b** {{ 7*7 }}"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def values(self, name):
        return {attributes[name] for _, attributes in self.elements if name in attributes}


def test_titles_stay_text_in_markdown_and_nobody_is_pinged(db):
    text = to_markdown(busy_week(db, HOSTILE))
    page = Page(rendering.to_html(text))
    assert "octocat" in text and rendering.live_text(text) == []
    assert "img" not in {tag for tag, _ in page.elements}
    assert all(re.match(r"#user-content-|https://redirect\.github\.com/", link) for link in page.values("href"))


def test_the_page_is_self_contained_and_titles_stay_text(db):
    text = to_html(busy_week(db, HOSTILE))
    page = Page(text)
    assert "&lt;img src=x" in text
    assert not {tag for tag, _ in page.elements} & {"img", "script", "link", "iframe"}
    assert "url(" not in text and "@import" not in text


@pytest.mark.parametrize(
    ("render", "anchor"), [(to_html, "id"), (lambda issue: rendering.to_html(to_markdown(issue)), "name")]
)
def test_every_linked_number_has_its_list(db, render, anchor):
    page = Page(render(busy_week(db)))
    targets = {link[1:] for link in page.values("href") if link.startswith("#")} - {"close"}
    assert len(targets) > 25 and targets <= page.values(anchor)


def test_markdown_tables_are_whole(db):
    text = to_markdown(busy_week(db, HOSTILE))
    assert "|" not in re.sub(
        r"(?s)<table>.*?</table>|&lt;img src=x onerror=alert\(1\)&gt; \|", "", rendering.to_html(text)
    )


@pytest.mark.parametrize("campaigns", [1, 60])
def test_markdown_fits_into_an_issue_however_much_there_is(db, campaigns):
    report = busy_week(db, "很长的标题" * 60)
    row, wait = report.waiting[0]
    rows = {ref(number): replace(row, ref=ref(number)) for number in range(10_000, 16_000)}
    waiting = tuple((each, wait) for each in rows.values())
    text = to_markdown(
        replace(
            report,
            rows=report.rows | rows,
            waiting=waiting,
            overdue=tuple(rows),
            campaigns=report.campaigns * campaigns,
        )
    )
    assert len(text.encode()) <= MARKDOWN_LIMIT
    assert "6,000 have waited" in text
    assert ("How far to trust it" if campaigns == 1 else "does not fit") in text


@pytest.mark.parametrize("title", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1+1", "\u200e=1+1", "＝1+1"])
def test_no_cell_is_a_formula(db, title):
    add(db, 1, title=title, assignees=(title,))
    (row,) = csv.DictReader(io.StringIO(to_csv(report_of(db))))
    assert row["title"] == "'" + title.lstrip("\t\u200e")
    assert row["owner"].startswith("'")


def test_the_rows_sum_to_the_flow_and_show_an_unknown_date_as_unknown(db):
    add(db, 50, -9, state="closed", updated_at=day(2))
    report = busy_week(db)
    rows = list(csv.DictReader(io.StringIO(to_csv(report).removeprefix("\ufeff"))))
    flow = json.loads(to_json(report))["flow"]
    assert flow == {"open_at_start": 12, "opened": 7, "reopened": 0, "closed": 4, "open_at_end": 15}
    assert flow == {name: sum(int(row[name]) for row in rows) for name in flow}
    assert [row["ref"] for row in rows if row["closed_at"] == "unknown"] == [ref(50)]
    assert "closing date unknown" in to_html(report)


@pytest.mark.parametrize("render", [to_html, to_markdown])
def test_an_empty_week_claims_nothing(db, render):
    add(db, 1, -90, -80)
    text = render(report_of(db))
    assert "Nothing to report" in text and "nothing newer than 15 Aug 2025" in text
    assert "Decisions" not in text and "Time to a real reply" not in text


@pytest.mark.parametrize("render", [to_html, to_markdown])
def test_a_source_that_was_not_reached_is_named(db, render, monkeypatch):
    add(db, 1)
    for number, error in ((0, None), (1, "GitHub answered 502"), (2, "GitHub answered 503"), (8, "later")):
        monkeypatch.setattr(cursors, "now", lambda number=number: day(number))
        cursors.note_attempt(db, REPO, error)
    text = render(report_of(db)).replace("\\", "")
    assert f"{REPO}: read on 1 day; not reached on 2 days (GitHub answered 503)" in text
    assert f"Not reached on some days: {REPO}" in text


def test_samples_are_marked_and_link_nowhere(db):
    text = to_html(busy_week(db), samples=True)
    assert "no such issues exist" in text and "https://" not in text
