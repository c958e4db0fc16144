"""Weekly reports. One takes a while to build, so that happens in the background, for each sight apart."""

import logging
import re
from concurrent.futures import Future, wait
from dataclasses import dataclass
from datetime import timedelta

from starlette.responses import HTMLResponse, RedirectResponse, Response

from rocm_triage.bot.desk.errors import NotHere
from rocm_triage.bot.desk.guards import POLICY
from rocm_triage.bot.desk.lanes import Tools
from rocm_triage.bot.desk.routes import get
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.archive import Audience
from rocm_triage.bot.weekly.read.weeks import Week, parse_week, week_of
from rocm_triage.bot.weekly.render.pages import to_html
from rocm_triage.bot.weekly.render.words import days_of
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.health import opening_span
from rocm_triage.data.store.sight import EVERYTHING, Sight
from rocm_triage.data.times import now

KEPT = timedelta(minutes=10)
PATIENCE_S = 0.3

# Whatever came from an issue is escaped, so these match only the template's own markup.
_STYLE_BLOCK = re.compile(r"<style>(.*?)</style>", re.DOTALL)
_STYLE_ATTRIBUTE = re.compile(r' style="([^"<>{}]*)"')
_OWN_POLICY = re.compile(r'<meta http-equiv="Content-Security-Policy"[^>]*>')

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Report:
    html: str
    css: str


@dataclass(frozen=True)
class _Reader(Audience):
    sight: Sight = EVERYTHING

    def may_see(self, ref: str) -> bool:
        return ref in self.sight


@get("/weekly")
def latest(visit: Visit) -> Response:
    """The last full week; in a store that is no longer filled, its last one."""
    if name := visit.query.get("week"):
        return RedirectResponse(f"/weekly/{parse_week(name).name}", 303)
    if not (span := opening_span(visit.db, visit.viewer.sight)):
        return visit.render("weekly.html", week=None)
    week = max(week_of(span[0]), min(week_of(span[1]), week_of(now()).earlier(1)))
    return RedirectResponse(f"/weekly/{week.name}", 303)


@get("/weekly/{week}")
def one_week(visit: Visit) -> Response:
    week, this_week = parse_week(visit.path["week"]), week_of(now())
    if week > this_week:
        raise InputError(f"{week.name} has not begun")
    report = _report(visit, week)
    wait([report], PATIENCE_S)
    state = "building" if not report.done() else "failed" if report.exception() else "ready"
    if state == "failed":
        log.error("the weekly report failed", exc_info=report.exception())
        visit.desk.forget((week, visit.viewer.sight))
    span = opening_span(visit.db, visit.viewer.sight)
    earlier = week.earlier(1) if span and week > week_of(span[0]) else None
    later = week.earlier(-1) if week < this_week else None
    return visit.render(
        "weekly.html", state=state, week=week, days=days_of(week), earlier=earlier, later=later, this_week=this_week
    )


@get("/weekly/{week}/report")
def report_page(visit: Visit) -> Response:
    if not (report := _finished(visit)):
        return RedirectResponse(f"/weekly/{parse_week(visit.path['week']).name}", 303)
    policy = POLICY.replace("frame-ancestors 'none'", "frame-ancestors 'self'")
    return HTMLResponse(report.html, headers={"Content-Security-Policy": policy})


@get("/weekly/{week}/report.css")
def report_style(visit: Visit) -> Response:
    if not (report := _finished(visit)):
        raise NotHere
    return Response(report.css, media_type="text/css")


def _finished(visit: Visit) -> _Report | None:
    report = _report(visit, parse_week(visit.path["week"]))
    return report.result() if report.done() and not report.exception() else None


def _report(visit: Visit, week: Week) -> Future[_Report]:
    sight = visit.viewer.sight
    audience = None if sight == EVERYTHING else _Reader("", visit.viewer.trackers, sight=sight)

    def build(tools: Tools) -> _Report:
        report = build_report(tools.db, week, tools.config, audience=audience)
        return _without_inline_style(to_html(report, samples=tools.config.is_demo))

    return visit.desk.in_background((week, sight), build, KEPT)


def _without_inline_style(page: str) -> _Report:
    """The report is made to be one file. Here its style goes into a second, which the desk's policy allows."""
    css, numbers = _STYLE_BLOCK.findall(page), dict[str, int]()
    page = _STYLE_BLOCK.sub('<link rel="stylesheet" href="report.css">', _OWN_POLICY.sub("", page))
    page = _STYLE_ATTRIBUTE.sub(lambda found: f' data-style="{numbers.setdefault(found[1], len(numbers))}"', page)
    # The id outranks the other rules, as the attribute did.
    css += [f'[data-style="{number}"]:not(#none) {{ {style} }}' for style, number in numbers.items()]
    page = page.replace(' href="https://', ' target="_blank" href="https://')  # GitHub does not show in a frame
    return _Report(page, "\n".join(css))
