"""Posts each week's report as one issue, late if need be, counted from only the issues that may be named there."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import chain, islice

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.github.client import GitHub, may_have_run_the_bot
from rocm_triage.bot.github.errors import Refused
from rocm_triage.bot.github.publishable import still_public
from rocm_triage.bot.github.repositories import identify, with_current_names
from rocm_triage.bot.github.staff import look_up_staff
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.archive import Audience
from rocm_triage.bot.weekly.read.rows import Progress
from rocm_triage.bot.weekly.read.weeks import Week, parse_week, week_of
from rocm_triage.bot.weekly.render.pages import to_markdown
from rocm_triage.data import times
from rocm_triage.data.files.records import is_pull_request, issue_ref, parse_author
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.store.repositories import find_repository, load_trackers, mark_hidden
from rocm_triage.data.store.weekly import stored_repositories
from rocm_triage.data.times import to_text
from rocm_triage.data.types.issues import REPORT_MARKER

_CURSOR = "weekly reports"
_OWED_FOR = timedelta(weeks=52)  # a new store looks no further back for the last report
_MARKED_WEEK = re.compile(rf"{re.escape(REPORT_MARKER)}([0-9]{{4}}-W[0-9]{{2}}) -->")
_WITHDRAWN = f"{REPORT_MARKER}withdrawn -->"  # still no complaint, but no week's report either

_LISTED_FOR_EACH = 50  # beyond that, listing a large repository costs more than asking about each issue


@dataclass(frozen=True)
class PostedReport:
    week: str
    body: str
    ref: str | None  # None in draft mode


def post_weekly(config: Config, db: Database, github: GitHub, progress: Progress | None = None) -> PostedReport | None:
    """Write the oldest report that is owed; call it until it gives None. The caller syncs the store first.

    GitHub is asked before each attempt, so neither a lost store nor a lost answer leads to a second issue.
    """
    repo, last = config.weekly.repository, week_of(times.now()).earlier(1)
    # Weeks in which the report was off, a draft, or went elsewhere are not owed.
    terms, cursor = {"repository": repo, "mode": "live" if config.writes else "draft"}, load_cursor(db, _CURSOR)
    if cursor.get("terms") == terms:
        week = parse_week(cursor["next"])
    else:
        latest = _latest_posted(github, repo) if repo and config.writes and not cursor else None
        week = min(latest.earlier(-1), last) if latest else last
        save_cursor(db, _CURSOR, {"terms": terms, "next": week.name})
    while repo and week <= last:
        posted = _post(config, db, github, repo, week, progress)
        week = week.earlier(-1)
        save_cursor(db, _CURSOR, {"terms": terms, "next": week.name})
        if posted:
            return posted
    return None


def _latest_posted(github: GitHub, repo: str) -> Week | None:
    """For a store that does not know how far the reports have come, under this identity or an earlier one."""
    params = {"state": "all", "sort": "created", "direction": "desc", "since": times.to_text(times.now() - _OWED_FOR)}
    for record in github.items(f"/repos/{repo}/issues", params):
        if (marked := _MARKED_WEEK.match(record.get("body") or "")) and not is_pull_request(record):
            author = parse_author(record)
            if author.login == github.login or may_have_run_the_bot(author, partial(github.role, repo)):
                return parse_week(marked[1])
    return None


def _post(
    config: Config, db: Database, github: GitHub, repo: str, week: Week, progress: Progress | None
) -> PostedReport | None:
    log_ref, marker = f"weekly:{week.name}", f"{REPORT_MARKER}{week.name} -->"
    if any(not (each.draft and config.writes) for each in logged_actions(db, log_ref)):
        return None

    def log(kind: str, detail: str, reason: str) -> None:
        log_action(db, LoggedAction(log_ref, kind, detail, reason, not config.writes, times.now()))

    def is_on_github() -> bool:
        if existing := config.writes and github.find_own_issue(repo, marker, week.end):
            log("found-report", existing, "it was not in the log")
        return bool(existing)

    if is_on_github():
        return None

    body = f"{marker}\n{body_to_post(config, db, github, repo, week, progress)}"
    title = f"Complaint-resolution report, {week.name}"
    ref = None
    if config.writes:
        # Reads follow a rename, but a write to the old name does nothing.
        present_name = github.request("GET", f"/repos/{repo}").data["full_name"]
        if is_on_github():  # building takes minutes, in which another instance may have posted
            return None
        ref = github.create_issue(present_name, title, body, config.weekly.labels)
        # GitHub cannot create an issue only if there is none, so of two written in one instant the later gives way.
        first = github.find_own_issue(repo, marker, week.end)
        if first and int(first.rpartition("#")[2]) < int(ref.rpartition("#")[2]):
            withdrawal = {"body": f"{_WITHDRAWN}\nDuplicate of {first}", "state": "closed", "state_reason": "duplicate"}
            github.request("PATCH", f"/repos/{ref.replace('#', '/issues/')}", body=withdrawal)
            log("found-report", first, f"another instance posted at the same moment, so {ref} was closed")
            return None
    log("post-report", ref or body, f"{week.name} has ended")
    return PostedReport(week.name, body, ref)


def body_to_post(
    config: Config, db: Database, github: GitHub, repo: str, week: Week, progress: Progress | None = None
) -> str:
    """Markdown for an issue in `repo`. A draft goes by what the store knows, and asks GitHub nothing."""
    if config.writes:
        _look_again(config, db, github, repo)
    _, repo = find_repository(db, repo) or (None, repo)
    audience, confirmed = Audience(repo, load_trackers(db)), set[str]()
    while True:
        report = build_report(db, week, config, progress, audience)
        named = report.issues_named - confirmed if config.writes else set()
        confirmed |= _listed(github, named, week)
        confirmed |= still_public(db, github, named - confirmed, repo)
        if not (gone := named - confirmed):
            return to_markdown(report)
        audience = Audience(repo, load_trackers(db), audience.withheld | gone)


def _look_again(config: Config, db: Database, github: GitHub, repo: str) -> None:
    """A repository may have become private since it was read, and a file does not say whether it is."""
    for name in sorted({repo, *stored_repositories(db), *(each.name for each in config.repositories)}):
        try:
            identify(db, github, name)
        except Refused:
            mark_hidden(db, name)
    for each in with_current_names(config, db).handled:
        look_up_staff(db, github, each.name)


def _listed(github: GitHub, refs: set[str], week: Week) -> set[str]:
    """Those that GitHub still lists. A report names a thousand issues, and a list vouches for 100 in one request."""
    by_repo = defaultdict(set)
    for ref in refs:
        by_repo[ref.partition("#")[0]].add(ref)
    listed: set[str] = set()
    for repo, own in by_repo.items():
        with suppress(Refused):
            listed |= own.intersection(islice(_open_since(github, repo, week.trend[0]), _LISTED_FOR_EACH * len(own)))
    return listed


def _open_since(github: GitHub, repo: str, week: Week) -> Iterator[str | None]:
    queries = ({"state": "open"}, {"state": "closed", "since": to_text(week.start)})
    return map(issue_ref, chain.from_iterable(github.items(f"/repos/{repo}/issues", query) for query in queries))
