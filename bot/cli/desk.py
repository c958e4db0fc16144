"""`rocm-triage desk`"""

from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure


def command(
    host: Annotated[str, typer.Option(help="The address to listen on. Any but loopback needs sign-in.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8090,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Serve the web pages where triagers work, and print the link that opens them. Ctrl-C stops it."""
    config = configure(config_path)

    from rocm_triage.bot.desk.running import run_desk

    run_desk(config, db, host, port, announce)


def announce(link: str) -> None:
    """On standard output, apart from the log."""
    print(f"Open the desk: {link}", flush=True)
