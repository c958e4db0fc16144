"""Posts last week's report as one issue."""

from dataclasses import dataclass

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.weekly.rows import Progress
from rocm_triage.bot.weekly.weeks import week_of
from rocm_triage.data import times
from rocm_triage.data.reports import REPORT_MARKER
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions


@dataclass(frozen=True)
class PostedReport:
    week: str
    body: str
    ref: str | None  # None in draft mode


def post_weekly(config: Config, db: Database, github: GitHub, progress: Progress | None = None) -> PostedReport | None:
    """None, after one query, unless `weekly.repository` is set and the last full week's report is still to be written.

    GitHub is asked before each attempt, so neither a lost store nor a lost answer leads to a second issue.
    The caller syncs the store first.
    """
    repo, week = config.weekly.repository, week_of(times.now()).earlier(1)
    log_ref, marker = f"weekly:{week.name}", f"{REPORT_MARKER}{week.name} -->"
    if not repo or any(not (each.draft and config.live) for each in logged_actions(db, log_ref)):
        return None

    def log(kind: str, detail: str, reason: str) -> None:
        log_action(db, LoggedAction(log_ref, kind, detail, reason, not config.live, times.now()))

    if config.live and (existing := github.find_own_issue(repo, marker, week.end)):
        log("found-report", existing, "it was not in the log")
        return None

    from rocm_triage.bot.weekly.public import body_to_post

    body = f"{marker}\n{body_to_post(config, db, github, repo, week, progress)}"
    title = f"Complaint-resolution report, {week.name}"
    ref = None
    if config.live:
        # Reads follow a rename, but a write to the old name does nothing.
        present_name = github.request("GET", f"/repos/{repo}").data["full_name"]
        ref = github.create_issue(present_name, title, body, config.weekly.labels)
    log("post-report", ref or body, f"{week.name} has ended")
    return PostedReport(week.name, body, ref)
