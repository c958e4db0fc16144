"""The entry point. Only the chosen command's module is imported, so `--help` loads no model and no client."""

import importlib
import io
import logging
import os
import sqlite3
import sys

import typer

from rocm_triage.bot.cli.common import print_error
from rocm_triage.data.errors import TriageError

# Each is the function `command` of the module with that name (`import` is in `import_`).
COMMANDS = {
    "demo": "Take sample reports through the whole pipeline, with no credentials or GPU.",
    "init": "Write the configuration and workflows, and check the set-up.",
    "import": "Store reports from files.",
    "sync": "Store the issues and comments of the configured repositories.",
    "search": "Find stored issues by their words.",
    "triage": "Read reports, and show their labels and the comment. Posts nothing.",
    "plan": "Show the environment that would reproduce a report.",
    "repro": "Build a report's environment and run the suite in it.",
    "check": "Run the reference kernel suite on this machine.",
    "reconcile": "Bring issues' labels, comment and runs up to date, once.",
    "serve": "Watch GitHub and X, unattended.",
    "action": "Handle one GitHub Actions event.",
    "status": "Show pending work, reports set aside, and what the bot did and why.",
    "backup": "Copy the store into one file, even while the server runs.",
    "restore": "Put a backup in the store's place.",
    "x": "Read posts on X, review draft replies, and promote a post to an issue.",
    "report": "Write the weekly complaint-resolution report.",
    "waiting": "List who is waiting on the maintainers, oldest first.",
    "outcome": "Show or correct how a complaint ended.",
    "train": "Train a labelling model.",
    "evaluate": "Measure a labelling model.",
    "images": "List or refresh the table of container images.",
}


def build_app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(help="Triage, reproduce and report on complaints about ROCm.")(lambda: None)
    for name, summary in COMMANDS.items():
        if name != chosen:
            app.command(name, help=summary)(lambda: None)
            continue
        module = importlib.import_module(f"{__package__}.{'import_' if name == 'import' else name}")
        if isinstance(module.command, typer.Typer):
            app.add_typer(module.command, name=name, help=summary, no_args_is_help=True)
        else:
            app.command(name, context_settings=getattr(module, "CONTEXT", None))(module.command)
    return app


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    logging.basicConfig(format="warning: %(message)s")
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each read that it tries again
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a report may hold what the terminal's encoding cannot
    try:
        build_app(next((word for word in arguments if not word.startswith("-")), None))(arguments, "rocm-triage")
    except TriageError as error:
        _fail(str(error), error.exit_code)
    except sqlite3.DatabaseError as error:
        _fail(f"the store failed: {error}", 1)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def _fail(message: str, exit_code: int) -> None:
    print_error(message)
    sys.exit(exit_code)
