"""Keeps a copy of a repository's CODEOWNERS, from which `today` suggests owners."""

from base64 import b64decode

from sqlite_utils import Database

from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Refused
from rocm_triage.data.store.owners import save_codeowners
from rocm_triage.data.store.repositories import find_repository

_PLACES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS")  # GitHub takes the first that it finds


def fetch_codeowners(db: Database, github: GitHub, repo: str) -> None:
    if known := find_repository(db, repo):
        texts = (_read(github, known[1], path) for path in _PLACES)
        save_codeowners(db, known[0], next((text for text in texts if text is not None), ""))


def _read(github: GitHub, repo: str, path: str) -> str | None:
    """None also where the credentials may not read a private repository's files, which the bot does not need."""
    try:
        found = github.request("GET", f"/repos/{repo}/contents/{path}").data
    except Refused:
        return None
    is_file = isinstance(found, dict) and found.get("type") == "file"
    return b64decode(found.get("content") or "").decode("utf-8-sig", errors="replace") if is_file else None
