"""`rocm-triage waiting`."""

from datetime import timedelta
from typing import Annotated

import typer
from rich.table import Column, Table
from rich.text import Text

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, err, out, print_json, progress, warn
from rocm_triage.bot.markdown import issue_url, one_line
from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.bot.weekly.read.rows import longest_waiting, read_rows
from rocm_triage.bot.weekly.render.exports import wait_record
from rocm_triage.bot.weekly.render.words import REASONS, counted
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.times import now


def command(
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
        if repo and repo.lower() not in map(str.lower, archive.last_change):
            raise InputError(f"{db} holds no issue of {repo}")
        prefix = f"{repo.lower()}#" if repo else ""
        refs = [
            ref for ref, past in archive.histories.items() if past.open_before(at) and ref.lower().startswith(prefix)
        ]
        rows = read_rows(archive, refs, at, advance)
    if owner:
        rows = [row for row in rows if owner.lower().lstrip("@") in map(str.lower, row.owners or ("none",))]
    if unread := sum(row.expects_reply and not row.turns for row in rows):
        warn(
            f"not listed: {counted(unread, 'open complaint')} whose comments are not in the store; `sync` fetches them"
        )
    records = [wait_record(row, wait, at) for row, wait in longest_waiting(rows)]
    if as_json:
        for record in records[:limit]:
            print_json(record)
        return
    whole = (Column(name, no_wrap=True) for name in ("Issue", "Why"))
    table = Table(Column("Days", justify="right"), *whole, Column("Owner", overflow="fold"), "Title", box=None)
    for record in records[:limit]:
        url = issue_url(record["ref"], backlink=True)
        issue = Text(one_line(record["ref"]), style=f"link {url}" if url else "")
        texts = (REASONS[record["reason"]], ", ".join(record["owners"]) or "-", record["title"])
        table.add_row(str(record["days"]), issue, *(Text(one_line(text, 80)) for text in texts))
    if records:
        out.print(table)
    err.print(f"{counted(len(records), 'complaint is', 'complaints are')} waiting on the maintainers.")
