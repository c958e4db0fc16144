"""What the Action's scheduled run does for the workflow itself. It needs the permission `actions: write`."""

from collections import defaultdict
from datetime import timedelta

from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.payloads import ISSUE_EVENTS
from rocm_triage.data.times import now

RERUN_WITHIN = timedelta(days=29)  # GitHub allows 30
MOST_ATTEMPTS = 8


def delete_old_stores(github: GitHub, repo: str) -> None:
    """A cache entry cannot be changed, so each run saves a new one. They would push out the repository's own."""
    path, kinds = f"/repos/{repo}/actions/caches", defaultdict(list)
    for page in github.pages(path, {"key": "rocm-triage-"}):
        for entry in page.data["actions_caches"]:
            prefix, is_store, _ = entry["key"].partition("-store-")
            if is_store and prefix.startswith("rocm-triage-"):
                kinds[prefix, entry["ref"]].append(entry)
    for entries in kinds.values():
        for entry in sorted(entries, key=lambda each: each["created_at"])[:-1]:
            github.request("DELETE", f"{path}/{entry['id']}")


def rerun_failed(github: GitHub, repo: str, workflow: str) -> int:
    """Gives how many. An issue's event comes once; run again, its job keeps the event and the issue's place in line."""
    params = {"status": "failure", "created": f">={now() - RERUN_WITHIN:%Y-%m-%d}"}
    pages = github.pages(f"/repos/{repo}/actions/workflows/{workflow}/runs", params)
    runs = [run for page in pages for run in page.data["workflow_runs"]]
    due = [run for run in runs if run["event"] in ISSUE_EVENTS and run.get("run_attempt", 1) < MOST_ATTEMPTS]
    for run in reversed(due):
        github.request("POST", f"/repos/{repo}/actions/runs/{run['id']}/rerun", body={})
    return len(due)
