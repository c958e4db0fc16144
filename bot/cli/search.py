"""`rocm-triage search`."""

from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import print_result
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import load_issue, search_issues


def command(
    words: Annotated[list[str], typer.Argument(metavar="WORD", help="All must occur in the title or the body.")],
    db: options.Db = options.DEFAULT_DB,
    _: options.UnreadConfig = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to show.")] = 20,
    as_json: options.Json = False,
) -> None:
    """Find stored issues by their words, best match first."""
    store = open_store(db, create=False)
    for issue in filter(None, (load_issue(store, ref) for ref in search_issues(store, " ".join(words), limit))):
        record = {"ref": issue.ref, "state": issue.state, "title": issue.title}
        print_result(as_json, record, f"{issue.ref:<22} {issue.state:<6} {issue.title}")
