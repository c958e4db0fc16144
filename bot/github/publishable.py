"""The last look before an issue is named on GitHub. No list shows that one was deleted or became private."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from sqlite_utils import Database

from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Deleted, Refused
from rocm_triage.bot.github.repositories import identify
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.issues import delete_issue, is_stored, load_issue, save_issue
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.repositories import may_show
from rocm_triage.data.store.runs import keys_with_work
from rocm_triage.data.types.issues import Issue


def still_public(db: Database, github: GitHub, refs: Iterable[str], in_repo: str | None) -> set[str]:
    title_of = title_reader(db, github, in_repo)
    return {ref for ref in refs if title_of(ref) is not None}


def title_reader(db: Database, github: GitHub, in_repo: str | None) -> Callable[[str], str | None]:
    """It gives an issue's present title, and stores that; or None if the issue may not be named in that repository."""

    @cache
    def is_visible(repo: str) -> bool:
        if repo.lower() == (in_repo or "").lower():
            return True
        try:
            identify(db, github, repo)
        except Refused:
            return False
        return may_show(db, f"{repo}#", None)

    def title_of(ref: str) -> str | None:
        stored, repo = load_issue(db, ref), Issue(ref).repo
        try:
            fresh = github.fetch_issue(ref) if repo and is_visible(repo) else None
        except Deleted:
            if keys_with_work(db, ref):  # its jobs must be stopped first
                enqueue(db, ref, "it was deleted")
            else:
                delete_issue(db, ref)
            return None
        except (Refused, InputError):
            return None
        if not fresh or not is_visible(fresh.repo or "") or (stored and not fresh.may_be(stored)):
            return None
        if stored and is_stored(db, ref):  # a rename may just have moved it
            save_issue(db, fresh if fresh.ref.lower() == ref.lower() else replace(stored, title=fresh.title))
        return fresh.title

    return title_of
