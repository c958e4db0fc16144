"""A repository's issues or comments that changed since the last reading, a page at a time."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import parse_qs, urlsplit

from sqlite_utils import Database

from rocm_triage.bot.config import Repository
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Unavailable
from rocm_triage.bot.github.repositories import expect_issues_of
from rocm_triage.bot.github.transport import Response
from rocm_triage.data.files.records import Record, issue_ref
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.times import optional_text, optional_time, to_text

# A change can show in the list a while after the time that it bears, so the last minutes are read again.
OVERLAP = timedelta(minutes=2)
_SECOND = timedelta(seconds=1)


@dataclass(frozen=True)
class Page:
    records: list[Record]  # without those that an overlapping reading gave already
    cursor: dict[str, Any]


class Feed:
    """`reader` names the cursor: a sync must not hide a change from the poll that would have queued it."""

    def __init__(self, db: Database, github: GitHub, repository: Repository, path: str, reader: str) -> None:
        self._db, self._github, self._repo = db, github, repository.name
        self._path = f"/repos/{repository.name}/{path}"
        self._name = f"{reader}:{repository.id}:{path}"
        self._params = {"sort": "updated", "direction": "asc"} | ({"state": "all"} if path == "issues" else {})
        self.settled_at: datetime | None = None  # all before this time is in the pages that were read

    @property
    def since(self) -> datetime | None:
        return optional_time(load_cursor(self._db, self._name).get("since"))

    def start_at(self, since: datetime) -> None:
        save_cursor(self._db, self._name, {"since": to_text(since)})

    def pages(self, settled_at: datetime | None = None) -> Iterator[Page]:
        """Pass the `settled_at` of the issues for their comments, since a comment on an unknown issue is dropped."""
        cursor = load_cursor(self._db, self._name)
        since, seen = cursor.get("since"), cursor.get("seen", {})
        page = self._first_page(since, cursor.get("etag"))
        self.settled_at = settled_at = settled_at or page.sent_at - OVERLAP
        if page.status == 304:
            return
        is_first = True
        while True:
            if not isinstance(page.data, list):
                raise Unavailable(f"the answer to GET {self._path} is not a list; check github.api_url")
            records = {_digest(record): record for record in page.data if isinstance(record, dict)}
            for name in {ref.partition("#")[0] for ref in map(issue_ref, records.values()) if ref} - {self._repo}:
                expect_issues_of(self._db, self._github, name)
            fresh: list[Record] = [record for digest, record in records.items() if digest not in seen]
            times = {digest: _updated_at(record) for digest, record in records.items()}
            before = since
            if last := next(filter(None, reversed(times.values())), None):
                # The next page may hold more from the same second.
                reached = last - _SECOND if page.next_url else last + _SECOND
                since = max(since or "", to_text(min(reached, settled_at)))
            seen = seen | {digest: optional_text(at) for digest, at in times.items()}
            seen = {digest: at for digest, at in seen.items() if at and at >= (since or "")}
            # An ETag covers one page of one URL.
            etag = page.headers.get("etag") if since == before and is_first and not page.next_url else None
            yield Page(fresh, {"since": since, "seen": seen, "etag": etag})
            if not page.next_url:
                return
            # Numbered pages end at 30,000 items, and skip one whenever an earlier one is edited or deleted.
            is_first = since != before and "after" not in parse_qs(urlsplit(page.next_url).query)
            page = self._first_page(since) if is_first else self._github.request("GET", page.next_url, repo=self._repo)

    def mark_read(self, page: Page) -> None:
        """Call in the transaction that stores the page."""
        save_cursor(self._db, self._name, page.cursor)

    def _first_page(self, since: str | None, etag: str | None = None) -> Response:
        params = self._params | ({"since": since} if since else {})
        return next(self._github.pages(self._path, params, etag))


def _digest(record: Record) -> str:
    return hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]


def _updated_at(record: Record) -> datetime | None:
    try:
        return optional_time(record.get("updated_at"))
    except (ValueError, TypeError):
        return None
