"""`rocm-triage backup`"""

from pathlib import Path
from typing import Annotated

import typer

from rocm_triage.bot.cli.common import DEFAULT_DB, DbOption, JsonOption, UnreadConfigOption, print_json
from rocm_triage.data.store.backups import back_up


def command(
    file: Annotated[Path, typer.Argument(help="Where to write the copy.")],
    force: Annotated[bool, typer.Option("--force", help="Replace that file, once the new copy is whole.")] = False,
    db: DbOption = DEFAULT_DB,
    _: UnreadConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy the store into one checked file. Works while the server runs."""
    issues = back_up(db, file, replace=force)
    if as_json:
        print_json({"file": str(file), "issues": issues})
    else:
        print(f"{file} holds the store, with {issues:,} issues.")
