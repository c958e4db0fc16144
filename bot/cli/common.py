"""The configuration and the terminal output that the commands share."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from rocm_triage.data.errors import Mistakes

if TYPE_CHECKING:
    from rocm_triage.bot.config import Config

QUIET_SECONDS = 3.0  # work that ends sooner shows no progress
SECONDS_BETWEEN_LINES = 10.0  # of progress in a log

# Issues are full of [brackets] and :colons:, so nothing is read as markup. Style with rich.text.Text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)

command_scope = ExitStack()  # `main` closes it when the command ends

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def configure(path: Path | None) -> "Config":
    """Read the configuration, and use its tables folder until the command ends."""
    from rocm_triage.bot.config import load_config
    from rocm_triage.data.tables import using_tables

    config = load_config(path)
    command_scope.enter_context(using_tables(config.tables))
    return config


def printable(text: str) -> str:
    """Untrusted text must not drive the terminal."""
    return _CONTROL.sub("", text)


def warn(message: str) -> None:
    err.print(f"warning: {printable(message)}", style="yellow", soft_wrap=True)


def print_error(error: Exception | str) -> None:
    """One line for each mistake, whatever line breaks the text that it quotes may have."""
    for line in error.args if isinstance(error, Mistakes) else [str(error)]:
        print(f"error: {printable(' '.join(line.split()))}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def print_result(as_json: bool, record: Any, text: str) -> None:
    print(json.dumps(record) if as_json else printable(text), flush=True)


@contextmanager
def progress(what: str) -> Iterator[Callable[..., None]]:
    """Say on standard error that long work goes on. Call the result with how much is done, and the total if known.

    A terminal gets one line that is redrawn and then removed; a log gets a line now and then, if it has changed.
    """
    line, ended = f"{what}...", threading.Event()

    def advance(done: int, total: int | None = None, unit: str = "") -> None:
        nonlocal line
        line = f"{what}: {done:,}{f' of {total:,}' if total else ''} {unit}".rstrip()

    def show() -> None:
        if ended.wait(QUIET_SECONDS):
            return
        if err.is_interactive:
            from rich.live import Live

            with Live(get_renderable=lambda: line, console=err, transient=True, redirect_stdout=False):
                ended.wait()
        shown = None
        while not ended.is_set():
            if line != shown:
                err.print(shown := line, soft_wrap=True)
            ended.wait(SECONDS_BETWEEN_LINES)

    # A thread, since loading a model or waiting for an answer can take long with nothing to count.
    shower = threading.Thread(target=show, daemon=True)
    shower.start()
    try:
        yield advance
    finally:
        ended.set()
        shower.join()
