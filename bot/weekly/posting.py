"""Posts each week's report as one issue, late if need be."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.github.client import GitHub, may_have_run_the_bot
from rocm_triage.bot.weekly.public import body_to_post
from rocm_triage.bot.weekly.read.rows import Progress
from rocm_triage.bot.weekly.read.weeks import Week, parse_week, week_of
from rocm_triage.data import times
from rocm_triage.data.files.records import is_pull_request, parse_author
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.types.issues import REPORT_MARKER

_CURSOR = "weekly reports"
_OWED_FOR = timedelta(weeks=52)  # a new store looks no further back for the last report
_MARKED_WEEK = re.compile(rf"{re.escape(REPORT_MARKER)}([0-9]{{4}}-W[0-9]{{2}}) -->")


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
    terms, cursor = {"repository": repo, "mode": config.mode}, load_cursor(db, _CURSOR)
    if cursor.get("terms") == terms:
        week = parse_week(cursor["next"])
    else:
        latest = _latest_posted(github, repo) if repo and config.live and not cursor else None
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
    if any(not (each.draft and config.live) for each in logged_actions(db, log_ref)):
        return None

    def log(kind: str, detail: str, reason: str) -> None:
        log_action(db, LoggedAction(log_ref, kind, detail, reason, not config.live, times.now()))

    def is_on_github() -> bool:
        if existing := config.live and github.find_own_issue(repo, marker, week.end):
            log("found-report", existing, "it was not in the log")
        return bool(existing)

    if is_on_github():
        return None

    body = f"{marker}\n{body_to_post(config, db, github, repo, week, progress)}"
    title = f"Complaint-resolution report, {week.name}"
    ref = None
    if config.live:
        # Reads follow a rename, but a write to the old name does nothing.
        present_name = github.request("GET", f"/repos/{repo}").data["full_name"]
        if is_on_github():  # building takes minutes, in which another instance may have posted
            return None
        ref = github.create_issue(present_name, title, body, config.weekly.labels)
    log("post-report", ref or body, f"{week.name} has ended")
    return PostedReport(week.name, body, ref)
