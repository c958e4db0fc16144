"""`rocm-triage outcome`."""

import getpass
from datetime import timedelta
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, print_json, printable
from rocm_triage.bot.weekly.read.archive import Archive
from rocm_triage.bot.weekly.read.endings import Endings
from rocm_triage.bot.weekly.render.exports import ending_record
from rocm_triage.bot.weekly.render.words import describe_ending
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.times import now
from rocm_triage.data.types.endings import ENDINGS
from rocm_triage.data.types.issues import make_ref, parse_ref


def command(
    issue: Annotated[str, typer.Argument(metavar="ISSUE", help="An issue's URL, or owner/repo#123.")],
    outcome: Annotated[str | None, typer.Argument(help=f"The right one: {', '.join(ENDINGS)}.")] = None,
    parent: Annotated[str | None, typer.Option("--of", help="The issue that a duplicate repeats.")] = None,
    author: Annotated[str | None, typer.Option("--by", help="Who corrects it; by default your account.")] = None,
    db: options.Db = options.DEFAULT_DB,
    as_json: options.Json = False,
    config_path: options.Config = None,
) -> None:
    """Show how a complaint ended or, given an outcome, correct it in the store. Writes nothing to GitHub."""
    if outcome is not None and outcome not in ENDINGS:
        raise InputError(f"{outcome!r} is not an outcome; use one of: {', '.join(ENDINGS)}")
    if parent and outcome != "duplicate":
        raise InputError("--of goes only with the outcome duplicate")
    config, at = configure(config_path), now() + timedelta(seconds=1)
    with open_store(db, create=False) as store:
        archive = Archive(store, config)
        if not (ref := archive.find(_ref(issue))):
            raise InputError(f"{issue} is not in {db}; `rocm-triage sync` or `import` stores it")
        ending = Endings(archive).before(ref, at)
        if outcome:
            if not ending:
                raise InputError(f"{ref} is open, so it has no outcome to correct")
            if parent and archive.find(_ref(parent)) == ref:
                raise InputError(f"{ref} cannot be a duplicate of itself")
            right = f"{outcome} {_ref(parent)}" if parent else outcome
            save_correction(store, Correction(ref, "outcome", ending.label, right, author or getpass.getuser(), now()))
            ending = Endings(archive).before(ref, at)
    if as_json:
        print_json({"ref": ref, **(ending_record(ending) if ending else {"outcome": None})})
    else:
        print(printable(f"{ref}: {describe_ending(ending) if ending else 'open'}"))


def _ref(text: str) -> str:
    if not (found := parse_ref(text)):
        raise InputError(f"{text} is not an issue such as owner/repo#123")
    return make_ref(*found)
