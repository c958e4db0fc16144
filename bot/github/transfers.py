"""Issues that left for a repository that is not watched. No list shows how they end, so each sync asks for them."""

from sqlite_utils import Database

from rocm_triage.bot.config import Repository
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.repositories import expect_issues_of
from rocm_triage.data.store import transaction
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.store.issues import load_issue, move_issue
from rocm_triage.data.store.repositories import find_repository
from rocm_triage.data.types.issues import Issue

_CURSOR = "transfers"  # each one's present ref, with the number of the watched repository that it came from


def follow_transfer(db: Database, github: GitHub, old_ref: str, issue: Issue) -> None:
    """Call before storing an issue that was fetched as `old_ref`."""
    if issue.ref == old_ref:
        return
    expect_issues_of(db, github, issue.repo or "")
    source, target = (find_repository(db, Issue(ref).repo or "") for ref in (old_ref, issue.ref))
    is_watched = target and load_cursor(db, f"sweep:{target[0]}")
    with transaction(db):
        if (stored := load_issue(db, old_ref)) and stored.may_be(issue):
            move_issue(db, old_ref, issue.ref)
        origins = load_cursor(db, _CURSOR)
        origin = origins.pop(old_ref, source[0] if source and source != target else None)
        save_cursor(db, _CURSOR, origins | ({issue.ref: origin} if origin and not is_watched else {}))


def open_elsewhere(db: Database, repository: Repository) -> list[str]:
    left = (load_issue(db, ref) for ref, origin in load_cursor(db, _CURSOR).items() if origin == repository.id)
    return [issue.ref for issue in left if issue and issue.state == "open"]
