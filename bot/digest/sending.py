"""Sends each day's digest at most once. The day is claimed in the store before the request leaves."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.digest import webhook
from rocm_triage.bot.digest.content import Digest, write_digest
from rocm_triage.bot.digest.formats import FORMATS
from rocm_triage.bot.today.refresh import Progress
from rocm_triage.data import times
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.actions import LoggedAction, log_action
from rocm_triage.data.store.cursors import load_cursor, save_cursor

_CURSOR = "digest"  # `day` is the last that was claimed, and `sent_at` when one last arrived


@dataclass(frozen=True)
class Sending:
    status: Literal["sent", "already-sent", "unconfirmed", "empty", "not-live", "dry-run"]
    digest: Digest | None = None


def is_due(config: Config, db: Database, at: datetime) -> bool:
    """For the server, which keeps to the hour."""
    return bool(config.digest and config.live and at.hour >= config.digest.hour and not _taken(_state(db), at))


def send_digest(config: Config, db: Database, progress: Progress | None = None, *, dry_run: bool = False) -> Sending:
    at, before = times.now(), _state(db)
    last_sent = times.optional_time(before.get("sent_at"))
    if dry_run or not config.live:
        return Sending("dry-run" if dry_run else "not-live", write_digest(config, db, last_sent, progress))
    if not config.digest:
        raise InputError('the configuration has no [digest] table; add one with format = "slack" or "teams"')
    if taken := _taken(before, at):
        return taken
    address, digest = webhook.webhook_address(), write_digest(config, db, last_sent, progress)
    payload, claim = FORMATS[config.digest.format](digest), {"day": at.date().isoformat()}
    with transaction(db):
        if taken := _taken(before := _state(db), at):  # by another process, while this one was writing
            return taken
        save_cursor(db, _CURSOR, before | claim | {"status": "unconfirmed" if digest.sections else "empty"})
    if not digest.sections:
        return Sending("empty", digest)
    try:
        webhook.post(address, payload)
    except webhook.NotSent:
        save_cursor(db, _CURSOR, before)
        raise
    with transaction(db):
        save_cursor(db, _CURSOR, claim | {"status": "already-sent", "sent_at": times.to_text(at)})
        log_action(db, LoggedAction(f"digest:{claim['day']}", "send-digest", digest.headline, "it was due", False, at))
    return Sending("sent", digest)


def _state(db: Database) -> dict[str, Any]:
    return load_cursor(db, _CURSOR)


def _taken(state: dict[str, Any], at: datetime) -> Sending | None:
    return Sending(state["status"]) if state.get("day", "") >= at.date().isoformat() else None
