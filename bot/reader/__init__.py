"""An optional language model as a second reader. It has no tools, and its claims count only with evidence."""

from typing import TYPE_CHECKING

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.data.store import open_store
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage

if TYPE_CHECKING:
    from rocm_triage.bot.reader.second import Reader


def reader_for(config: Config, db: Database | None, *, in_background: bool = False) -> "Reader | None":
    """None without a `[reader]`, and then nothing more is imported."""
    if not config.reader:
        return None
    from rocm_triage.bot.reader.second import Reader

    return Reader(config, db or open_store(None), in_background=in_background)


def with_stored_reading(config: Config, db: Database | None, issue: Issue, triage: Triage) -> Triage:
    """Calls no endpoint. A triage that has its reading stays as it is."""
    reader = reader_for(config, db) if db and not triage.reading else None
    return reader.consult(issue, triage, ask=False).triage if reader else triage
