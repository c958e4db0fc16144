"""`rocm-triage search`."""

from typing import Annotated

import typer

from rocm_triage.bot.cli.common import DEFAULT_DB, DbOption, JsonOption, print_json, printable
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_report, search_reports


def command(
    words: Annotated[list[str], typer.Argument(metavar="WORD...", help="All must occur in the title or the body.")],
    db: DbOption = DEFAULT_DB,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Find stored issues by their words, best match first."""
    store = open_store(db, create=False)
    for report in filter(None, (load_report(store, ref) for ref in search_reports(store, " ".join(words), limit))):
        if as_json:
            print_json({"ref": report.ref, "state": report.state, "title": report.title})
        else:
            print(printable(f"{report.ref:<22} {report.state:<6} {report.title}"))
