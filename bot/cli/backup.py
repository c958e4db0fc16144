"""`rocm-triage backup`"""

from pathlib import Path
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import print_json
from rocm_triage.data.store.backups import back_up


def command(
    file: Annotated[Path, typer.Argument(help="Where to write the copy.")],
    force: Annotated[bool, typer.Option("--force", help="Replace that file, once the new copy is whole.")] = False,
    db: options.Db = options.DEFAULT_DB,
    _: options.UnreadConfig = None,
    as_json: options.Json = False,
) -> None:
    """Copy the store into one checked file. Works while the server runs."""
    issues = back_up(db, file, replace=force)
    if as_json:
        print_json({"file": str(file), "issues": issues})
    else:
        print(f"{file} holds the store, with {issues:,} issues.")
