"""`rocm-triage status`"""

import sqlite3
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Annotated

import typer
from rich.table import Table
from sqlite_utils import Database

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, print_error, print_json, printable
from rocm_triage.bot.cli.objections_view import objection_json, read_objections, show_objections
from rocm_triage.bot.config import Config
from rocm_triage.bot.core import health
from rocm_triage.bot.scope import passes_filter
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import StoreFailed, check_writable, error_code, open_store
from rocm_triage.data.store.actions import LoggedAction, logged_actions
from rocm_triage.data.store.cursors import SourceDay, polled_until, source_days
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.drafts import count_drafts
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.pending import Pending, all_pending, forget
from rocm_triage.data.store.runs import active_refs
from rocm_triage.data.store.standing import load_silence
from rocm_triage.data.times import now, to_text
from rocm_triage.data.types.issues import Issue, make_ref, parse_ref

LOCK_PATIENCE_MS = 3000


def command(
    issue: Annotated[str | None, typer.Argument(help="A URL or owner/repo#123: show only that issue, in full.")] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Queue that issue, or all that failed, now.")] = False,
    drop: Annotated[bool, typer.Option("--forget", help="Take that issue off the queue.")] = False,
    limit: Annotated[int, typer.Option(min=1, help="How many of the latest actions to show.")] = 20,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Show what the bot did, what it will do, and why it left an issue alone. Works while the server runs.

    Exits 1 if the store cannot be written, since then nothing new is queued.
    """
    found = parse_ref(issue or "")
    if (issue or drop) and not found:
        raise InputError(f"{issue or '--forget'}: name an issue by its URL, or as owner/repo#123")
    ref = make_ref(*found) if found else None
    with open_store(db, create=False) as store:
        if ref and drop and not forget(store, ref):
            raise InputError(f"{ref} is not in the queue")
        if retry:
            _retry(store, ref)
        work = [each for each in all_pending(store) if not ref or each.ref.lower() == ref.lower()]
        running = [each for each in active_refs(store) if not ref or each.lower() == ref.lower()]
        actions = logged_actions(store, ref, limit)
        looked, silence = load_silence(store, ref or "")
        if ref and not (looked or work or actions):
            silence = _why_never_queued(store, configure(config_path), ref)
        sources = source_days(store, now().date() - timedelta(days=1), now().date())
        drafts = count_drafts(store)
        objections, held_back = read_objections(store, ref, limit)
        reader_error = health.reader_error(store)
        polled, store_error = polled_until(store), _store_error(store)
    if as_json:
        print_json(
            {
                "pending": [_pending_json(each) for each in work if not each.set_aside],
                "set_aside": [_pending_json(each) for each in work if each.set_aside],
                "running": running,
                "silence": silence,
                "sources": [asdict(each) | {"day": each.day.isoformat()} for each in sources],
                "actions": [asdict(each) | {"at": to_text(each.at)} for each in actions],
                "objections": list(map(objection_json, objections)),
                "held_back": held_back,
                "polled_until": {name: to_text(at) for name, at in polled.items()},
                "reader_error": reader_error,
                "store_error": store_error,
            }
        )
    else:
        _show_behind(polled)
        _show_queue(work, running, limit)
        if drafts and not ref:
            out.print(f"\nDrafts that wait for approval: {drafts:,}. `rocm-triage drafts list` shows them.")
        if not ref:
            _show_sources(sources)
        if reader_error and not ref:
            out.print(printable(f"\nThe reader's last error: {reader_error}"), style="yellow", soft_wrap=True)
        if silence:
            out.print(printable(f"\n{ref}: no comment, because: {silence}"), soft_wrap=True)
        show_objections(objections, [] if ref else held_back)
        if actions or not ref:
            _show_actions(actions, in_full=bool(ref))
    if store_error:
        print_error(f"the store cannot be written, so nothing new is queued or handled: {store_error}")
        raise typer.Exit(1)


def _why_never_queued(db: Database, config: Config, ref: str) -> str:
    """Webhooks and polling pass over most issues without a trace, so this asks what they would."""
    from rocm_triage.bot.github.repositories import with_current_names

    repo, issue = Issue(ref).repo, load_issue(db, ref)
    repository, hours = with_current_names(config, db).repository(repo), config.manners.max_age_hours
    if not repository:
        return f"{repo} is not one of the configured repositories"
    if repository.read_only:
        return f"{repo} is only read"
    if not issue:
        cause = "does not pass the repository's filter, or " * repository.is_filtered
        reason = f"the bot has no record of it, so it {cause}has not changed while the bot was watching"
    elif not passes_filter(repository, issue):
        reason = "it does not pass the repository's filter"
    elif issue.state != "open":
        reason = "the issue is closed"
    elif issue.created_at and now() - issue.created_at > timedelta(hours=hours):
        reason = f"the issue is more than {hours:g} hours old"
    else:
        reason = "it is stored, but is not in the queue of `serve`"
    return f"{reason}; `rocm-triage reconcile {ref}` makes the bot look at it"


def _store_error(db: Database) -> str | None:
    db.execute(f"PRAGMA busy_timeout = {LOCK_PATIENCE_MS}")
    try:
        check_writable(db)
    except (StoreFailed, sqlite3.Error) as error:
        # Someone who may only read the store learns nothing from failing to write it.
        return None if error_code(error) == sqlite3.SQLITE_READONLY else str(error)
    return None


def _show_behind(polled: dict[str, datetime]) -> None:
    """An empty queue means nothing while nobody fills it."""
    for name, at in polled.items():
        if now() - at > health.BEHIND_AFTER:
            out.print(f"{name} has not been polled since {at:%Y-%m-%d %H:%M} UTC.", style="yellow", soft_wrap=True)


def _retry(db: Database, ref: str | None) -> None:
    for each in [ref] if ref else [work.ref for work in all_pending(db) if work.last_error]:
        health.retry(db, each, operator_name())


def _pending_json(work: Pending) -> dict[str, object]:
    times = {"due_at": to_text(work.due_at)}
    return {"ref": work.ref, "reason": work.reason, "attempts": work.attempts, "last_error": work.last_error, **times}


def _table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    if not rows:
        return
    table = Table(title=title, title_justify="left", title_style="bold", box=None, pad_edge=False)
    for column in columns:
        table.add_column(column, overflow="fold")
    for row in rows:
        table.add_row(*(printable(str(cell)) for cell in row))
    out.print()
    out.print(table)


def _show_queue(work: Sequence[Pending], running: Sequence[str], limit: int) -> None:
    aside = [each for each in work if each.set_aside]
    waiting = [each for each in work if not each.set_aside]
    out.print(f"{len(waiting):,} pending, {len(aside):,} set aside, {len(running):,} with a run under way")
    for title, shown in (("Set aside", aside), ("Next in the queue", waiting[:limit])):
        rows = [
            (each.ref, f"{each.due_at:%m-%d %H:%M}", each.attempts, each.last_error or each.reason) for each in shown
        ]
        _table(title, ("issue", "next try (UTC)", "tries", "why"), rows)


def _show_sources(days: Sequence[SourceDay]) -> None:
    rows = [(each.source, each.day, each.reached, each.failed, each.last_error or "") for each in days]
    _table("Sources", ("source", "day", "read", "failed", "last error"), rows)


def _show_actions(actions: Sequence[LoggedAction], in_full: bool) -> None:
    out.print("\nLatest actions (UTC)" if actions else "\nNo actions yet.", style="bold")
    for action in actions:
        what = f"would {action.kind} (draft)" if action.draft else action.kind
        is_text = action.kind.endswith("-comment")
        detail = "" if is_text else f" {', '.join(action.detail.splitlines())[:200]}"
        out.print(printable(f"{action.at:%m-%d %H:%M} {action.ref}: {what}{detail}"), soft_wrap=True)
        text = [f"| {line}" for line in action.detail.splitlines()] if is_text and in_full else []
        for line in action.reason.splitlines() + text:
            out.print(printable(f"    {line}"), style="dim", soft_wrap=True)
