"""`rocm-triage label` and `run`. Like the desk, they store what a person wants, and leave the rest to the core."""

from typing import Annotated

import typer
from sqlite_utils import Database

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, printable
from rocm_triage.bot.config import Config
from rocm_triage.bot.core import desk_orders
from rocm_triage.bot.core.health import server_state
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.health import load_pulse
from rocm_triage.data.types.issues import make_ref, parse_ref

Ref = Annotated[str, typer.Argument(metavar="ISSUE", help="A stored issue's URL, or owner/repo#123.")]


def label(
    issue: Ref,
    family: Annotated[str, typer.Argument(metavar="FAMILY", help=f"One of {', '.join(desk_orders.FAMILIES)}.")],
    value: Annotated[str, typer.Argument(metavar="VALUE", help="Such as question, driver or gfx942.")],
    remove: Annotated[bool, typer.Option("--remove", help="This label is wrong.")] = False,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Correct an issue's label. The bot applies it, and the next `train` learns a kind, an area or a symptom."""
    config = configure(config_path)
    with open_store(db, create=False) as store:
        said = desk_orders.correct_label(store, config, ref_of(issue), family, value, operator_name(), remove=remove)
        say_done(store, config, issue, said)


def run(
    issue: Ref,
    gpu: options.Gpu = None,
    rocm: options.Rocm = None,
    approve: Annotated[
        str | None, typer.Option(metavar="HASH", help="Also run the reproducer with this hash, which `plan` shows.")
    ] = None,
    bisect: Annotated[bool, typer.Option("--bisect", help="Find the first build that fails.")] = False,
    workarounds: Annotated[bool, typer.Option("--workarounds", help="Look for a switch that avoids it.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop the issue's runs.")] = False,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Ask the bot to reproduce an issue on its runners, as a /repro comment does. `repro` runs it here and now."""
    if cancel and (gpu or rocm or approve or bisect or workarounds):
        raise InputError("--cancel goes alone, and stops all the issue's runs")
    config, ref = configure(config_path), ref_of(issue)
    with open_store(db, create=False) as store:
        if cancel:
            said = desk_orders.cancel(store, config, ref, operator_name())
        else:
            said = desk_orders.ask_for_run(
                store,
                config,
                ref,
                operator_name(),
                gpu=gpu,
                rocm=rocm,
                approve=approve,
                bisect=bisect,
                workarounds=workarounds,
            )
        say_done(store, config, issue, said)


def ref_of(issue: str) -> str:
    if found := parse_ref(issue):
        return make_ref(*found)
    raise InputError(f"{issue}: not an issue; give its URL, or owner/repo#123")


def say_done(db: Database, config: Config, issue: str, said: str) -> None:
    out.print(printable(said), soft_wrap=True)
    if config.writes and server_state(load_pulse(db)) in {"never", "stopped", "silent"}:
        out.print(f"No server is running. To make that pass now: rocm-triage reconcile {ref_of(issue)}", soft_wrap=True)
