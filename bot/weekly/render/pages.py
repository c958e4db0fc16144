"""The report as Markdown for GitHub and as one HTML page. In both, a number links to the list of its issues."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rocm_triage.bot import markdown
from rocm_triage.bot.weekly.measure.build import WeeklyReport
from rocm_triage.bot.weekly.read.rows import Refs
from rocm_triage.bot.weekly.read.weeks import TREND_WEEKS
from rocm_triage.bot.weekly.render import words
from rocm_triage.bot.weekly.render.exports import days_between
from rocm_triage.bot.weekly.render.summary import cautions, decisions, judge_promise, trust_notes

MARKDOWN_LIMIT = 65_000  # GitHub takes 65,536 characters; the rest is for the marker
# How many issues of each list are linked, and how many are named at all. The first pair that fits is used.
_LIST_SIZES = ((200, 2000), (60, 1000), (30, 500), (20, 500), (12, 500), (12, 100), (5, 20), (0, 0))
_CUT = "\n\n*The rest does not fit into an issue. `rocm-triage report --format html` writes all of it.*\n"


@dataclass(frozen=True)
class Scale:
    """A chart's x in per cent, to fit any width, and its y in pixels from zero, so that a small change looks small."""

    largest: int
    top: int
    bottom: int

    def x(self, week: int, offset: float = 0.0) -> str:
        """The middle of a week's slot, moved by a share of the slot."""
        return self.width(week + 0.5 + offset)

    def width(self, slots: float) -> str:
        return f"{100 * slots / TREND_WEEKS:.2f}%"

    def y(self, value: int) -> float:
        return round(self.bottom - self.height(value), 1)

    def height(self, value: int) -> float:
        return round(value / max(self.largest, 1) * (self.bottom - self.top), 1)


@dataclass(frozen=True)
class IssueList:
    id: str
    title: str  # may hold untrusted text
    refs: Refs
    detailed: bool  # otherwise only the issues' numbers are printed


class IssueLists:
    """Gathers the lists that a page's numbers point to, for the page to print at its end."""

    def __init__(self) -> None:
        self.all: dict[tuple[str, Refs], IssueList] = {}

    def add(self, title: str, refs: Refs, detailed: bool = True) -> str:
        new = IssueList(f"list-{len(self.all) + 1}", title, tuple(dict.fromkeys(refs)), detailed)
        return self.all.setdefault((title, new.refs), new).id


def to_html(report: WeeklyReport, *, samples: bool = False) -> str:
    """Samples are marked as such, and link to nothing outside the page."""
    url = (lambda _: None) if samples else partial(_url, backlink=True)
    template = _environment(autoescape=True).get_template("page.html")
    return template.render(_context(report), lists=IssueLists(), url=url, samples=samples, Scale=Scale)


def to_markdown(report: WeeklyReport) -> str:
    template, context = _environment(autoescape=False).get_template("issue.md"), _context(report)
    for linked, named in _LIST_SIZES:
        text = template.render(context, lists=IssueLists(), url=_url, linked=linked, named=named)
        if len(text.encode()) <= MARKDOWN_LIMIT:  # in bytes, which is safe however GitHub counts characters
            return text
    lines = text.encode()[: MARKDOWN_LIMIT - len(_CUT)].decode(errors="ignore")
    return lines.rpartition("\n")[0] + _CUT


def _environment(*, autoescape: bool) -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"plain": markdown.plain, "line": markdown.one_line, "day": words.day}
    environment.filters |= {"figure": "{:,}".format, "short": _short, "by_source": _by_source}
    return environment


def _context(report: WeeklyReport) -> dict[str, Any]:
    endings: dict[str, dict[str, list[str]]] = {standing: defaultdict(list) for standing in words.STANDINGS}
    for ref, ending in report.complaints.endings.items():
        endings[ending.standing][words.ending_words(ending)].append(ref)
    return {
        "report": report,
        "week": report.complaints,
        "promise": judge_promise(report),
        "decisions": decisions(report),
        "cautions": list(cautions(report)),
        "trust_notes": list(trust_notes(report)),
        "endings": endings,
        # The oldest waits are mostly wishes, which would push every bug off the page.
        "waiting": sorted(report.waiting, key=lambda pair: pair[0].facts.kind != "bug"),
        "words": words,
        "days_since": lambda moment: days_between(moment, report.as_of),
    }


def _url(ref: str, *, backlink: bool = False) -> str | None:
    source, _, post_id = ref.partition(":")
    if source == "x" and post_id.isascii() and post_id.isdigit():
        return f"https://x.com/i/status/{post_id}"
    return markdown.issue_url(ref, backlink=backlink)


def _short(ref: str) -> str:
    return ref.rpartition("/")[2]


def _by_source(refs: Refs) -> dict[str, list[tuple[str, str]]]:
    """For each repository, and for X, the refs with their numbers."""
    sources = defaultdict(list)
    for ref in refs:
        source, _, number = ref.rpartition(":" if ref.startswith("x:") else "#")
        sources["X" if source == "x" else source or "Files"].append((ref, number))
    return dict(sources)
