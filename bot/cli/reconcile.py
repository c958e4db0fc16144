"""`rocm-triage reconcile`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated

import typer

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, print_json, printable, progress
from rocm_triage.bot.cli.drafts import draft_json, show_draft
from rocm_triage.bot.cli.handing_over import ref_of
from rocm_triage.bot.cli.triage_view import show_comment
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.handling import OPERATOR
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.bot.core.reconcile import Reconciled, reconcile
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.github.client import connect
from rocm_triage.bot.reader import reader_for
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.times import now, to_text
from rocm_triage.data.types.runs import Run, RunRequest
from rocm_triage.repro.runs.follow import follow_runs


def command(
    issues: Annotated[list[str], typer.Argument(metavar="ISSUE", help="An issue's URL, or owner/repo#123.")],
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    repro: Annotated[bool, typer.Option("--repro", help="Also run the suite, unless a run has a result.")] = False,
    wait: Annotated[bool, typer.Option(help="Follow runs to their end, and post the result.")] = True,
    as_json: options.Json = False,
) -> None:
    """Bring issues' labels, comment and runs up to date, once. In draft mode it only shows what it would do.

    Naming an issue here is like commenting /triage on it: it is handled even if it is old or closed.
    """
    refs = [ref_of(issue) for issue in issues]
    config = configure(config_path)
    if not config.repositories:
        raise InputError("no repository is configured; `rocm-triage init` writes rocm-triage.toml")
    with exclusive(db):
        store, github = open_store(db), connect(config.github)
        bot = Bot(
            config, store, github, fleet_for(config, db), Classifier(config, store), reader=reader_for(config, store)
        )
        for ref in refs:
            results = _follow(bot, ref, [_next_run(bot, ref)] if repro else [])
            for result in results if wait else [next(results)]:
                _show(result, config.writes, as_json)


def _next_run(bot: Bot, ref: str) -> RunRequest | None:
    """A run that is under way is followed, and one that showed something on a GPU stands. Any other is tried again."""
    earlier = [run for run in load_runs(bot.db, ref) if run.request.requested_by == OPERATOR]
    if earlier and (earlier[-1].active or _has_result(earlier[-1])):
        return None
    return RunRequest(f"operator:{ref.lower()}:{len(earlier)}:{to_text(now())}", OPERATOR)


def _has_result(run: Run) -> bool:
    on_gpu = (job.result for job in run.jobs if job.on_gpu and job.result)
    return run.state == "finished" and any(result.passed or result.failed for result in on_gpu)


def _follow(bot: Bot, ref: str, requests: list[RunRequest | None]) -> Iterator[Reconciled]:
    def look(ref: str) -> Reconciled:
        # Asked for only once, or it would outlast a later `/repro cancel`.
        return reconcile(bot, ref, asked=True, run=requests.pop() if requests else None)

    return follow_runs(
        bot.db, bot.fleet, bot.config.plan, ref, look, waiting=lambda ref: progress(f"Waiting for the run of {ref}")
    )


def _show(result: Reconciled, live: bool, as_json: bool) -> None:
    waiting = result.waiting if live else None  # draft mode shows its comment among the actions
    if as_json:
        actions = [asdict(action) for action in result.writes]
        record = {"ref": result.ref, "draft": not live, "actions": actions, "silence": result.silence}
        print_json(record | ({"waiting": draft_json(waiting)} if waiting else {}))
        return
    prefix = result.ref if live else f"{result.ref} (draft, nothing written)"
    for action in result.writes:
        if action.kind.endswith("-comment"):
            show_comment(action.detail, f"{prefix}: {action.kind}")
        else:
            out.print(printable(f"{prefix}: {action.kind} {', '.join(action.detail.splitlines())}"))
    if waiting:
        show_draft(waiting)
    elif result.silence:
        out.print(f"{result.ref}: no comment, because: {result.silence}")
    elif not result.writes:
        out.print(f"{result.ref}: up to date")
