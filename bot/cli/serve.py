"""`rocm-triage serve`"""

import os
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.data.errors import InputError


def command(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one, which the log names.")] = 8080,
    once: Annotated[bool, typer.Option("--once", help="Poll once, do what is due, and exit; for cron.")] = False,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Watch GitHub and X, unattended. It polls, and also takes webhooks if GITHUB_WEBHOOK_SECRET is set."""
    config = configure(config_path)
    if not config.repositories and not config.x:
        raise InputError("there is nothing to watch; `rocm-triage init` writes rocm-triage.toml")

    from rocm_triage.bot.server.app import SECRET_VARIABLE
    from rocm_triage.bot.server.logs import log_as_json
    from rocm_triage.bot.server.service import serve, serve_once

    with exclusive(db):
        log_as_json()
        if once:
            raise typer.Exit(0 if serve_once(config, db) else 1)
        serve(config, db, host, port, os.environ.get(SECRET_VARIABLE, "").strip())
