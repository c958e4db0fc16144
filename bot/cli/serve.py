"""`rocm-triage serve`"""

import os
from contextlib import ExitStack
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
    desk_port: Annotated[int | None, typer.Option(min=0, max=65535, help="Serve the desk too, on this port.")] = None,
    desk_host: Annotated[str, typer.Option(help="The desk's address. Any but loopback needs sign-in.")] = "127.0.0.1",
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Watch GitHub and X, unattended. It polls, and also takes webhooks if GITHUB_WEBHOOK_SECRET is set."""
    config = configure(config_path)
    if not config.repositories and not config.x:
        raise InputError("there is nothing to watch; `rocm-triage init` writes rocm-triage.toml")
    if desk_port is not None and once:
        raise InputError("--desk-port does not go with --once; `rocm-triage desk` serves the desk by itself")
    if desk_port and desk_port == port:
        raise InputError("--desk-port must differ from --port, which is open to GitHub's webhooks")

    from rocm_triage.bot.server.app import SECRET_VARIABLE
    from rocm_triage.bot.server.logs import log_as_json
    from rocm_triage.bot.server.service import serve, serve_once

    with exclusive(db), ExitStack() as beside:
        log_as_json()
        if once:
            raise typer.Exit(0 if serve_once(config, db) else 1)
        if desk_port is not None:
            from rocm_triage.bot.cli.desk import announce
            from rocm_triage.bot.desk.running import desk_beside

            beside.enter_context(desk_beside(config, db, desk_host, desk_port, announce, log_as_json))
        serve(config, db, host, port, os.environ.get(SECRET_VARIABLE, "").strip())
