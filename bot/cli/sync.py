"""`rocm-triage sync`"""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import typer

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, print_error, progress
from rocm_triage.bot.config import repository_named
from rocm_triage.bot.core.objections import listen
from rocm_triage.bot.github.client import connect
from rocm_triage.bot.github.codeowners import fetch_codeowners
from rocm_triage.bot.github.errors import Refused
from rocm_triage.bot.github.staff import look_up_staff
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.times import now


def command(
    names: Annotated[list[str] | None, typer.Argument(metavar="OWNER/REPO", help="By default, all configured.")] = None,
    since: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Read from this day, not from the last sync.")
    ] = None,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Store the issues and comments of the configured repositories. Writes nothing to GitHub."""
    since = since and since.replace(tzinfo=UTC)
    if since and since > now():
        raise InputError(f"--since {since:%Y-%m-%d} is in the future; every later sync would skip all before it")
    config = configure(config_path)
    repositories = [config.repository(each) or repository_named(each) for each in names or ()] or config.repositories
    if not repositories:
        raise InputError("no repositories: name one as OWNER/REPO, or add [[repositories]] to rocm-triage.toml")
    github = connect(config.github)
    exit_code = 0
    with open_store(db) as store:
        for repository in sorted(repositories, key=lambda each: each.read_only):
            try:
                with progress(f"Reading {repository.name}") as advance:
                    count = partial(_count, advance, Counter())
                    name, changed = sync_repository(store, github, repository, since, count)
                    if not repository.read_only:
                        look_up_staff(store, github, name)
                        fetch_codeowners(store, github, name)
                        listen(store, github, name)
            except Refused as error:  # the others may still be readable
                print_error(error)
                exit_code = max(exit_code, error.exit_code)
                continue
            renamed = f" (now {name})" if name.lower() != repository.name.lower() else ""
            counts = ", ".join(f"{changed[what]:,} {what}" for what in ("issues", "comments", "events"))
            out.print(f"{repository.name}{renamed}: {counts} new or changed", soft_wrap=True)
        with progress("Indexing") as advance:
            Classifier(config, store).index(advance)
    raise typer.Exit(exit_code)


def _count(advance: Callable[..., None], read: Counter[str], what: str, more: int) -> None:
    read[what] += more
    advance(read[what], unit=what)  # GitHub's cursors do not tell how long a list is
