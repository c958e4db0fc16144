"""`rocm-triage action`, which action.yml runs."""

import json
import os
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer

from rocm_triage.bot.action import events
from rocm_triage.bot.action.events import Patience
from rocm_triage.bot.action.upkeep import delete_old_stores, rerun_failed
from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.encoders import load_encoder
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, warn
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.clicks import note_click
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.bot.core.reconcile import Reconciled
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.github.client import GitHub, connect
from rocm_triage.bot.github.errors import RateLimited, Refused
from rocm_triage.bot.github.payloads import ISSUE_EVENTS, check_payload
from rocm_triage.bot.markdown import code
from rocm_triage.bot.weekly.posting import post_weekly
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.files.records import Record, is_pull_request
from rocm_triage.data.store import open_store
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import make_ref
from rocm_triage.repro.runners.fleet import Fleet

Mode = Literal["label", "repro", "report"]
IN_REVIEW_MODE = (
    "the Action keeps no store, so nobody can approve its drafts: in review mode it applies labels, shows each draft "
    "in the job's summary, and starts no run. `rocm-triage serve` can post approved drafts"
)


def command(
    mode: Annotated[Mode, typer.Option(help="label handles issues; repro also runs them; report is weekly.")] = "label",
    live: Annotated[bool, typer.Option("--live", help="Write to GitHub, whatever the configured mode.")] = False,
    issue: Annotated[int | None, typer.Option(min=1, help="An issue to handle, however old, on a manual run.")] = None,
    wait_minutes: Annotated[float, typer.Option(min=0, max=7200, help="The longest wait for runs and limits.")] = 120,
    app_id: Annotated[int | None, typer.Option(min=1, help="As github.app_id in the configuration.")] = None,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Handle the event of a GitHub Actions run. An event with no issue refreshes the store."""
    repo, event = _variable("GITHUB_REPOSITORY"), _variable("GITHUB_EVENT_NAME")
    payload = _payload(event)
    if event in ISSUE_EVENTS and is_pull_request(payload["issue"]):
        out.print("This is a pull request, so there is nothing to do.")
        return
    config = configure(config_path)
    config = config.model_copy(update={"mode": "live"}) if live else config
    if config.mode == "review":
        warn(IN_REVIEW_MODE)
    if app_id:
        config = config.model_copy(update={"github": config.github.model_copy(update={"app_id": app_id})})
    if config.reader:
        warn("[reader] is not used here: without a lasting store there is no daily budget, and no approval")
    patience = Patience(now() + timedelta(minutes=wait_minutes), config.github.poll_seconds / 4)
    with exclusive(db), open_store(db) as store, closing(connect(config.github)) as github:
        patience = _shortened(patience, github, warn_of_it=mode != "label")
        config = patience.retrying(lambda: events.config_for(config, store, github, repo))
        fleet = fleet_for(config, db) if mode == "repro" else Fleet({})
        bot = Bot(config, store, github, fleet, Classifier(config, store), keeps_store=False)
        if mode == "report":
            _report(bot, patience)
        elif event in ISSUE_EVENTS or issue:
            if event == "issue_comment":
                note_click(store, payload)
            ref = make_ref(repo, issue or payload["issue"]["number"])
            for result in events.handle_issue(
                bot, ref, patience, asked=bool(issue), due_since=events.event_time(payload)
            ):
                _show(result, config.writes)
        else:
            _keep_up(bot, repo)
            _refresh(bot, patience)
    # A cache entry cannot be changed, so one that was saved without the encoder would lack it for good.
    if "issue" not in payload and load_encoder(config.encoder):
        _append("GITHUB_OUTPUT", "encoder=true\n")


def _variable(name: str) -> str:
    if not os.environ.get(name):
        raise InputError(f"{name} is not set; this command is for GitHub Actions, and `reconcile` for a terminal")
    return os.environ[name]


def _payload(event: str) -> Record:
    path = Path(_variable("GITHUB_EVENT_PATH"))
    try:
        return check_payload(event, json.loads(read_text(path)))
    except ValueError:
        raise InputError(f"{path}: the event is not JSON") from None


def _shortened(patience: Patience, github: GitHub, *, warn_of_it: bool) -> Patience:
    shortened = events.within_token(patience, github)
    if warn_of_it and shortened != patience:
        warn("an App's token lasts an hour, so the job waits 50 minutes at most; `app-id` and `private-key` lift that")
    return shortened


def _keep_up(bot: Bot, repo: str) -> None:
    """It touches only the workflow's own caches and runs, so draft mode does it too."""
    workflow = os.environ.get("GITHUB_WORKFLOW_REF", "").partition("@")[0].rpartition("/")[2]
    if not workflow:
        return
    try:
        out.print(f"Failed runs started again: {rerun_failed(bot.github, repo, workflow)}.")
        delete_old_stores(bot.github, repo)
    except (Refused, RateLimited) as error:
        warn(f"{error}; the scheduled job needs `actions: write` to repeat failed runs and to delete old caches")


def _refresh(bot: Bot, patience: Patience) -> None:
    # Waiting for the limit would use up the next hour's requests too, which the runs for issues need.
    try:
        events.refresh_store(bot, Patience(min(patience.deadline, now() + timedelta(minutes=5)), patience.step_seconds))
    except RateLimited as error:
        warn(f"{error}; the next run goes on from here")
        return
    for problem in (problems := list(events.refresh_read_only(bot))):
        warn(problem)
    if not problems:
        out.print("The store is up to date.")


def _report(bot: Bot, patience: Patience) -> None:
    events.refresh_store(bot, patience)
    events.recall_corrections(bot, patience)
    written = 0
    while posted := patience.retrying(lambda: post_weekly(bot.config, bot.db, bot.github)):
        written += 1
        where = posted.ref or "a draft, in the summary of this job"
        out.print(f"The report for {posted.week} is {where}.", soft_wrap=True)
        _summarise(posted.body)
    if not written:
        out.print("Last week's report is written already.")


def _show(result: Reconciled, live: bool) -> None:
    """A log line can be a workflow command, so what comes from an issue goes only into the job's summary."""
    prefix = result.ref if live else f"{result.ref} (draft, nothing written)"
    for action in result.writes:
        out.print(f"{prefix}: {action.kind}", soft_wrap=True)
        is_text = action.kind.endswith("-comment")
        details = action.detail if is_text else "\n".join(f"- {code(line)}" for line in action.reason.splitlines())
        _summarise(f"### {prefix}: {action.kind}\n\n{details}")
    if live and result.waiting:
        _summarise(f"### {prefix}: a draft, which the Action cannot post\n\n{result.waiting.text}")
    if result.silence:
        out.print(f"{result.ref}: no comment, because: {result.silence}", soft_wrap=True)


def _summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n\n")


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)
