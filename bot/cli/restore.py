"""`rocm-triage restore`"""

from pathlib import Path
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import print_json
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.data.store.backups import restore


def command(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    db: options.Db = options.DEFAULT_DB,
    _: options.UnreadConfig = None,
    as_json: options.Json = False,
) -> None:
    """Put a backup in the store's place, and keep the store that it replaces. Stop the server first."""
    with exclusive(db):
        issues, kept = restore(file, db)
    if as_json:
        print_json({"file": str(file), "issues": issues, "replaced": kept and str(kept)})
        return
    print(f"{db} is restored, with {issues:,} issues.")
    if kept:
        print(f"The store that it replaced is kept as {kept}.")
