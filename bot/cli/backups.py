"""`rocm-triage backup` and `restore`."""

from pathlib import Path
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import print_result
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.data.store import backups


def backup(
    file: Annotated[Path, typer.Argument(help="Where to write the copy.")],
    force: Annotated[bool, typer.Option("--force", help="Replace that file, once the new copy is whole.")] = False,
    db: options.Db = options.DEFAULT_DB,
    _: options.UnreadConfig = None,
    as_json: options.Json = False,
) -> None:
    """Copy the store into one checked file. Works while the server runs."""
    issues = backups.back_up(db, file, replace=force)
    print_result(as_json, {"file": str(file), "issues": issues}, f"{file} holds the store, with {issues:,} issues.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    db: options.Db = options.DEFAULT_DB,
    _: options.UnreadConfig = None,
    as_json: options.Json = False,
) -> None:
    """Put a backup in the store's place, and keep the store that it replaces. Stop the server first."""
    with exclusive(db):
        issues, kept = backups.restore(file, db)
    record = {"file": str(file), "issues": issues, "replaced": kept and str(kept)}
    note = f"\nThe store that it replaced is kept as {kept}." if kept else ""
    print_result(as_json, record, f"{db} is restored, with {issues:,} issues.{note}")
