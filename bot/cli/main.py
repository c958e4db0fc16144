"""The entry point. Only the chosen command's module is imported, so `--help` loads no model and no client."""

import importlib
import io
import logging
import os
import sqlite3
import sys
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from rocm_triage.bot.cli.common import command_scope, print_error
from rocm_triage.data.errors import TriageError

COMMANDS = {
    "Get started": {
        "demo": "Try everything on sample issues, with no credentials or GPU.",
        "init": "Write the configuration and workflows, and check the set-up.",
        "sync": "Copy issues and comments from GitHub into the store.",
        "import": "Copy issues and posts from files into the store.",
    },
    "Triage": {
        "desk": "Open the web pages where triagers work.",
        "triage": "Show the labels and the comment for an issue. Posts nothing.",
        "search": "Find stored issues by their words.",
        "today": "List what needs a person, most urgent first, with the reason and an owner.",
        "snooze": "Take an issue off that list until there is news, or for a while.",
        "digest": "Send the top of that list to Slack or Teams, once a day.",
        "incidents": "List the groups of issues that share one fault, and merge or split them.",
        "waiting": "List who is waiting on the maintainers, oldest first.",
        "drafts": "Read, approve, edit or reject the comments that wait, and trust a kind of comment.",
        "label": "Correct an issue's label.",
        "teach": "Draft a known failure from a solved issue, and switch it on.",
        "x": "Read posts on X, review draft replies, and turn a post into an issue.",
    },
    "Reproduce an issue": {
        "plan": "Show the environment that would reproduce an issue.",
        "repro": "Build that environment and run the kernel suite in it.",
        "run": "Ask the bot to do that on its runners, or cancel its runs.",
        "check": "Run the kernel suite on this machine.",
        "images": "List or refresh the container images that a plan chooses from.",
    },
    "The weekly report": {
        "report": "Write the report on how complaints were resolved.",
        "outcome": "Show or correct how a complaint ended.",
    },
    "Run the bot": {
        "serve": "Watch GitHub and X, unattended.",
        "reconcile": "Bring an issue's labels, comment and runs up to date, once.",
        "action": "Handle one GitHub Actions event.",
        "status": "Show what the bot did, what it will do, and why it left an issue alone.",
        "backup": "Copy the store into one file, even while the server runs.",
        "restore": "Put a backup in the store's place.",
    },
    "Improve the labels": {
        "reader": "Check the language model, or export and import its batches.",
        "train": "Train a labelling model.",
        "evaluate": "Measure a labelling model.",
    },
}
# A command is `command` in the module of its name, or the function of its name in the module given here.
_MODULES = {
    **dict.fromkeys(("report", "waiting", "outcome"), "weekly"),
    **dict.fromkeys(("backup", "restore"), "backups"),
    **dict.fromkeys(("train", "evaluate"), "learning"),
    **dict.fromkeys(("label", "run"), "handing_over"),
    "import": "import_",
    "snooze": "today",
}


def load_command(name: str, summary: str | None) -> Any:
    module = importlib.import_module(f"{__package__}.{_MODULES.get(name, name)}")
    command, app = getattr(module, "command", None) or getattr(module, name), typer.Typer()
    if isinstance(command, typer.Typer):
        app.add_typer(command, name=name, help=summary, no_args_is_help=not command.registered_callback)
    else:
        app.command(name, context_settings=getattr(module, "CONTEXT", None))(command)
    return typer.main.get_group(app).commands[name]


class _LoadsOnDemand(TyperGroup):
    """It holds only the summaries, until a command is run or its options are completed."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in self.commands:
            self.commands[name] = load_command(name, self.commands[name].help)
        return super().resolve_command(ctx, args)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rocm-triage {version('rocm-triage')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Triage, reproduce and report on complaints about ROCm. New here? Start with `rocm-triage demo`."""


def main(arguments: list[str] | None = None) -> None:
    logging.basicConfig(format="warning: %(message)s")
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each read that it tries again
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # an issue may hold what the terminal's encoding cannot
    app = typer.Typer(cls=_LoadsOnDemand, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback(context_settings={"help_option_names": ["-h", "--help"]})(_options)
    for job, commands in COMMANDS.items():
        for name, summary in commands.items():
            app.command(name, help=summary, rich_help_panel=job)(lambda: None)
    try:
        with command_scope:
            app(arguments, "rocm-triage")
    except TriageError as error:
        _fail(error, error.exit_code)
    except sqlite3.DatabaseError as error:
        _fail(f"the store failed: {error}")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error)


def _fail(error: Exception | str, exit_code: int = 1) -> NoReturn:
    print_error(error)
    sys.exit(exit_code)
