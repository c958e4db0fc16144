"""Issues that left for a repository that is not watched. No list shows how they end, so each sync asks for them."""

from sqlite_utils import Database

from rocm_triage.bot.config import Repository
from rocm_triage.data.store import transaction
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.repositories import find_repository
from rocm_triage.data.types.issues import Issue

_CURSOR = "transfers"  # each one's present ref, with the number of the watched repository that it came from


def note_transfer(db: Database, old_ref: str, new_ref: str) -> None:
    if old_ref == new_ref:
        return
    source, target = (find_repository(db, Issue(ref).repo or "") for ref in (old_ref, new_ref))
    is_watched = target and load_cursor(db, f"sweep:{target[0]}")
    with transaction(db):
        origins = load_cursor(db, _CURSOR)
        origin = origins.pop(old_ref, source[0] if source else None)
        save_cursor(db, _CURSOR, origins | ({new_ref: origin} if origin and not is_watched else {}))


def open_elsewhere(db: Database, repository: Repository) -> list[str]:
    left = (load_issue(db, ref) for ref, origin in load_cursor(db, _CURSOR).items() if origin == repository.id)
    return [issue.ref for issue in left if issue and issue.state == "open"]
