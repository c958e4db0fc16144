"""`rocm-triage report`, `waiting` and `outcome`: three views of how complaints stand."""

import sys
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.table import Column, Table
from rich.text import Text

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, err, out, print_json, print_result, progress, warn
from rocm_triage.bot.cli.objections_view import objection_json
from rocm_triage.bot.markdown import issue_url, one_line
from rocm_triage.bot.threads.turns import Wait
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.archive import Archive, Endings
from rocm_triage.bot.weekly.read.rows import Row, longest_waiting, read_rows
from rocm_triage.bot.weekly.read.weeks import parse_week, week_of
from rocm_triage.bot.weekly.render.exports import ending_record, to_csv, to_json, wait_record
from rocm_triage.bot.weekly.render.pages import to_html, to_markdown
from rocm_triage.bot.weekly.render.words import REASONS, counted, describe_ending
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.objections import unanswered_objections
from rocm_triage.data.times import now
from rocm_triage.data.types.endings import ENDINGS
from rocm_triage.data.types.issues import make_ref, parse_ref
from rocm_triage.data.types.objections import Objection

Format = Literal["md", "html", "json", "csv"]
_RENDERERS = {"md": to_markdown, "html": to_html, "json": to_json, "csv": to_csv}


def report(
    db: options.Db = options.DEFAULT_DB,
    week: Annotated[
        str | None, typer.Option(help="An ISO week such as 2025-W45; by default the last full one.")
    ] = None,
    form: Annotated[Format | None, typer.Option("--format", help="By default that of --out, else md.")] = None,
    path: Annotated[Path | None, typer.Option("--out", help="Write to this file, not to standard output.")] = None,
    config_path: options.Config = None,
) -> None:
    """Write the complaint-resolution report for a week in UTC, as things stood at its end. Posts nothing."""
    chosen = week_of(now()).earlier(1) if week is None else parse_week(week)
    config = configure(config_path)
    with open_store(db, create=False) as store, progress("Reading issues") as advance:
        built = build_report(store, chosen, config, advance)
    by_suffix = next((each for each in _RENDERERS if path and path.suffix.lower() == f".{each}"), "md")
    # Bytes, because a terminal's or a pipe's own encoding may lack the characters of a title.
    content = _RENDERERS[form or by_suffix](built).encode()
    if path:
        path.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()


def waiting(
    db: options.Db = options.DEFAULT_DB,
    owner: Annotated[str | None, typer.Option(help='Only this login\'s; "none" for those with no owner.')] = None,
    repo: Annotated[str | None, typer.Option(help="Only this repository's.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the oldest so many.")] = None,
    as_json: options.Json = False,
    config_path: options.Config = None,
) -> None:
    """List the open complaints where it is the maintainers' turn, longest wait first."""
    config, at = configure(config_path), now() + timedelta(seconds=1)
    with open_store(db, create=False) as store, progress("Reading issues") as advance:
        archive = Archive(store, config)
        if repo and archive.is_only_read(repo):
            raise InputError(f"{repo} is read_only, so nobody there waits on you")
        if repo and repo.lower() not in map(str.lower, archive.last_change):
            raise InputError(f"{db} holds no issue of {repo}")
        prefix = f"{repo.lower()}#" if repo else ""
        refs = [
            ref for ref, past in archive.histories.items() if past.open_before(at) and ref.lower().startswith(prefix)
        ]
        objections = unanswered_objections(store)
        rows = [_objected(row, objections.get(row.ref.lower())) for row in read_rows(archive, refs, at, advance)]
    if owner:
        rows = [row for row in rows if owner.lower().lstrip("@") in map(str.lower, row.owners or ("none",))]
    if unread := sum(row.expects_reply and not row.turns for row in rows):
        warn(
            f"not listed: {counted(unread, 'open complaint')} whose comments are not in the store; `sync` fetches them"
        )
    records = [wait_record(row, wait, at) for row, wait in longest_waiting(rows)]
    for record in records:
        record["objection"] = objection_json(found) if (found := objections.get(record["ref"].lower())) else None
    if as_json:
        for record in records[:limit]:
            print_json(record)
        return
    whole = (Column(name, no_wrap=True) for name in ("Issue", "Why"))
    table = Table(Column("Days", justify="right"), *whole, Column("Owner", overflow="fold"), "Title", box=None)
    for record in records[:limit]:
        url = issue_url(record["ref"], backlink=True)
        issue = Text(one_line(record["ref"]), style=f"link {url}" if url else "")
        texts = (
            REASONS["objection" if record["objection"] else record["reason"]],
            ", ".join(record["owners"]) or "-",
            record["title"],
        )
        table.add_row(str(record["days"]), issue, *(Text(one_line(text, 80)) for text in texts))
    if records:
        out.print(table)
    err.print(f"{counted(len(records), 'complaint is', 'complaints are')} waiting on the maintainers.")


def _objected(row: Row, objection: Objection | None) -> Row:
    """An objection makes it the maintainers' turn."""
    return replace(row, wait=Wait("objection", objection.at)) if objection and not row.wait else row


def outcome(
    issue: Annotated[str, typer.Argument(metavar="ISSUE", help="An issue's URL, or owner/repo#123.")],
    outcome: Annotated[str | None, typer.Argument(help=f"The right one: {', '.join(ENDINGS)}.")] = None,
    parent: Annotated[str | None, typer.Option("--of", help="The issue that a duplicate repeats.")] = None,
    author: Annotated[str | None, typer.Option("--by", help="Who corrects it; by default your account.")] = None,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.Json = False,
    config_path: options.Config = None,
) -> None:
    """Show how a complaint ended or, given an outcome, correct it in the store. Writes nothing to GitHub."""
    if outcome is not None and outcome not in ENDINGS:
        raise InputError(f"{outcome!r} is not an outcome; use one of: {', '.join(ENDINGS)}")
    if parent and outcome != "duplicate":
        raise InputError("--of goes only with the outcome duplicate")
    config, at = configure(config_path), now() + timedelta(seconds=1)
    with open_store(db, create=False) as store:
        archive = Archive(store, config)
        if not (ref := archive.find(_ref(issue))):
            raise InputError(f"{issue} is not in {db}; `rocm-triage sync` or `import` stores it")
        ending = Endings(archive).before(ref, at)
        if outcome:
            if not ending:
                raise InputError(f"{ref} is open, so it has no outcome to correct")
            if parent and archive.find(_ref(parent)) == ref:
                raise InputError(f"{ref} cannot be a duplicate of itself")
            right = f"{outcome} {_ref(parent)}" if parent else outcome
            save_correction(store, Correction(ref, "outcome", ending.label, right, author or operator_name(), now()))
            ending = Endings(archive).before(ref, at)
    record = {"ref": ref, **(ending_record(ending) if ending else {"outcome": None})}
    print_result(as_json, record, f"{ref}: {describe_ending(ending) if ending else 'open'}")


def _ref(text: str) -> str:
    if not (found := parse_ref(text)):
        raise InputError(f"{text} is not an issue such as owner/repo#123")
    return make_ref(*found)
