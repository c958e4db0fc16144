"""From a webhook's payload to the issues that must be looked at again. Nothing else in a payload is believed."""

from sqlite_utils import Database

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.clicks import note_click
from rocm_triage.bot.core.commands import parse_commands
from rocm_triage.bot.github.payloads import ISSUE_EVENTS, issues_in, part
from rocm_triage.bot.github.repositories import with_current_names
from rocm_triage.bot.github.sync import is_watched
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import Record, is_pull_request, parse_issue
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.types.issues import make_ref


def accept_event(db: Database, config: Config, event: str, payload: Record) -> list[str]:
    """Queue the issues that a checked payload concerns, and give their refs. Call it in a transaction."""
    if event not in ISSUE_EVENTS:
        return []
    refs = []
    for repository, issue in issues_in(payload):
        watched = _watched_repository(db, config, repository)
        if watched and not is_pull_request(issue) and _passes_filter(db, watched, issue, payload):
            refs.append(make_ref(repository["full_name"], issue["number"]))
            enqueue(db, refs[-1], f"{event}.{str(payload.get('action'))[:40]}")
    if refs and event == "issue_comment" and payload.get("action") == "edited":
        note_click(db, payload)
    return refs


def _watched_repository(db: Database, config: Config, record: Record) -> Repository | None:
    """By number too, since an event can bear a name from before or after a rename."""
    if named := config.repository(record["full_name"]):
        return named
    current = with_current_names(config, db)
    return next((each for each in current.repositories if each.id and each.id == record.get("id")), None)


def _passes_filter(db: Database, repository: Repository, issue: Record, payload: Record) -> bool:
    if not repository.is_filtered or parse_commands(str(part(payload, "comment").get("body"))):
        return True
    try:
        return is_watched(db, repository, parse_issue(issue))
    except InputError:
        return True  # the fetched issue will decide
