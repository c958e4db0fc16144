"""The last look before an issue is named on GitHub. No list shows that one was deleted or became private."""

from collections.abc import Iterable
from contextlib import suppress

from sqlite_utils import Database

from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Deleted, Refused
from rocm_triage.bot.github.repositories import identify
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.issues import delete_issue, load_issue, save_issue
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.runs import keys_with_work


def still_public(db: Database, github: GitHub, refs: Iterable[str], in_repo: str | None) -> set[str]:
    """The stored issues among `refs` that may be named in that repository. Their titles are brought up to date."""
    visible = {(in_repo or "").lower(): True}

    def is_visible(repo: str) -> bool:
        if repo.lower() not in visible:
            visible[repo.lower()] = False
            with suppress(Refused):
                identify(db, github, repo)
                visible[repo.lower()] = load_trackers(db).may_show(f"{repo}#", None)
        return visible[repo.lower()]

    def may_name(ref: str) -> bool:
        stored = load_issue(db, ref)
        if not stored or not stored.repo or not is_visible(stored.repo):
            return False
        try:
            fresh = github.fetch_issue(ref)
        except Deleted:
            _forget(db, ref)
            return False
        except (Refused, InputError):
            return False
        if not fresh.may_be(stored) or not is_visible(fresh.repo or ""):
            return False
        if fresh.ref.lower() == ref.lower():
            save_issue(db, fresh)
        return True

    return set(filter(may_name, set(refs)))


def _forget(db: Database, ref: str) -> None:
    if keys_with_work(db, ref):  # its jobs must be stopped first
        enqueue(db, ref, "it was deleted")
    else:
        delete_issue(db, ref)
