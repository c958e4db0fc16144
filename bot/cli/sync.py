"""`rocm-triage sync`"""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import typer
from rich.progress import Progress, TaskID

from rocm_triage.bot.cli.common import DEFAULT_DB, ConfigOption, DbOption, out, print_error, progress_bar
from rocm_triage.bot.config import load_config, repository_named
from rocm_triage.bot.github.client import connect
from rocm_triage.bot.github.errors import Refused
from rocm_triage.bot.github.staff import look_up_staff
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.times import now

NamesArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[OWNER/REPO]...", help="By default, the configured repositories.")
]
SinceOption = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Read what changed since this day, not since last time.")
]


def command(
    names: NamesArgument = None, since: SinceOption = None, db: DbOption = DEFAULT_DB, config: ConfigOption = None
) -> None:
    """Store the issues and comments of the configured repositories. Writes nothing to GitHub."""
    from rocm_triage.classifiers.triage import index_issues

    since = since and since.replace(tzinfo=UTC)
    if since and since > now():
        raise InputError(f"--since {since:%Y-%m-%d} is in the future; every later sync would skip all before it")
    settings = load_config(config)
    repositories = [
        settings.repository(each) or repository_named(each) for each in names or ()
    ] or settings.repositories
    if not repositories:
        raise InputError("no repositories: name one as OWNER/REPO, or add [[repositories]] to rocm-triage.toml")
    github = connect(settings.github)
    exit_code = 0
    with open_store(db) as store:
        for repository in repositories:
            try:
                with progress_bar() as bar:
                    progress = partial(_advance, bar, {}, repository.name)
                    name, changed = sync_repository(store, github, repository, since, progress)
                    look_up_staff(store, github, name)
            except Refused as error:  # the others may still be readable
                print_error(str(error))
                exit_code = max(exit_code, error.exit_code)
                continue
            renamed = f" (now {name})" if name.lower() != repository.name.lower() else ""
            counts = ", ".join(f"{changed[what]:,} {what}" for what in ("issues", "comments", "events"))
            out.print(f"{repository.name}{renamed}: {counts} new or changed", soft_wrap=True)
        with progress_bar() as bar:
            task = bar.add_task("Indexing", total=None)
            index_issues(store, lambda done, total: bar.update(task, completed=done, total=total))
    raise typer.Exit(exit_code)


def _advance(bar: Progress, tasks: dict[str, TaskID], repo: str, what: str, count: int) -> None:
    # GitHub's cursors do not tell how long a list is.
    if what not in tasks:
        tasks[what] = bar.add_task(f"{repo}: {what}", total=None)
    bar.advance(tasks[what], count)
