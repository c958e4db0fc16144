"""The options and arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DB = Path("rocm-triage.db")

_STORE = typer.Option("--db", help="The store: the SQLite file of issues and the bot's log.")
Db = Annotated[Path, _STORE]
OptionalDb = Annotated[Path | None, _STORE]
Config = Annotated[
    Path | None, typer.Option("--config", help="The configuration; by default rocm-triage.toml, if it is there.")
]
# A script can pass --db and --config to every command, and a mistake in that file never stops a backup.
UnreadConfig = Annotated[Path | None, typer.Option("--config", help="Accepted; this command needs none of it.")]
Repo = Annotated[
    str | None, typer.Option("--repo", help="owner/repo, for files whose issues have a number and no URL.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Inputs = Annotated[
    list[str], typer.Argument(metavar="INPUT", help="An issue URL, owner/repo#123, a file, or - for standard input.")
]
Gpu = Annotated[str | None, typer.Option("--gpu", help="A target or a product, in place of the reported GPU.")]
Rocm = Annotated[
    str | None, typer.Option("--rocm", help="A release, a nightly or `latest`, in place of the reported one.")
]
