"""`rocm-triage digest`"""

from dataclasses import asdict
from typing import Annotated

import typer
from rich.text import Text

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, err, out, print_json, progress
from rocm_triage.bot.digest.formats import as_text
from rocm_triage.bot.digest.sending import send_digest
from rocm_triage.data.store import open_store

_SAID = {
    "sent": "Sent.",
    "already-sent": "Today's digest was sent already.",
    "unconfirmed": "Today's digest may have been sent already, so it is not sent again.",
    "empty": "Nothing needed a person, so there is no digest today.",
    "not-live": 'Not sent: that needs mode = "live".',
    "dry-run": "Not sent, as you asked.",
}


def command(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show it, in live mode too.")] = False,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.Json = False,
    config_path: options.Config = None,
) -> None:
    """Send the top of `today` to Slack or Teams, once a day. Unless the mode is live, it is only shown."""
    config = configure(config_path)
    with open_store(db, create=False) as store, progress("Reading issues") as advance:
        result = send_digest(config, store, advance, dry_run=dry_run)
    if as_json:
        print_json(asdict(result))
        return
    if result.digest:
        out.print(Text(as_text(result.digest)), soft_wrap=True)
    err.print(_SAID[result.status], soft_wrap=True)
