"""Comments that wait for a person, what people made of them, and the kinds of comment that need not wait."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select, select_one
from rocm_triage.data.store.sight import EVERYTHING, Sight

MIGRATIONS = {
    ("drafts", "create_drafts"): """
        CREATE TABLE drafts (
            id INTEGER PRIMARY KEY,
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            state TEXT NOT NULL, body TEXT NOT NULL, kind_names TEXT NOT NULL, basis TEXT NOT NULL,
            drafted_at TEXT NOT NULL, is_update INTEGER NOT NULL, edited TEXT, edited_by TEXT, verdict TEXT, who TEXT,
            at TEXT, is_practice INTEGER NOT NULL, note TEXT);
        CREATE INDEX drafts_by_ref ON drafts (ref, id);
        CREATE INDEX drafts_by_state ON drafts (state, id);
        CREATE INDEX drafts_by_verdict ON drafts (verdict, kind_names);
        CREATE INDEX drafts_by_time ON drafts (at);
        CREATE TABLE trusted_kinds (kind TEXT PRIMARY KEY, who TEXT NOT NULL, at TEXT NOT NULL);
    """,
    ("drafts", "note_sending"): "ALTER TABLE drafts ADD COLUMN is_sending INTEGER NOT NULL DEFAULT 0;",
}

# A preview was made for someone who looked at a stored issue. It can be acted on, but is not in the queue.
State = Literal["preview", "waiting", "approved", "rejected", "posted", "dropped"]
Verdict = Literal["unchanged", "edited", "rejected"]

_OPENING = re.compile(r"(?:<!-- (?:rocm-triage|(?:runs|written|answer|drafted) [^\n]*) -->\n)*")
_CLOSING = re.compile(r"\n\n<!-- shows[^\n]* -->\Z|\Z")
_LINK = re.compile(r"\]\(https://redirect\.github\.com/([\w.-]+/[\w.-]+)/issues/")
_ROUND = re.compile(r"<!-- box [0-9]+ ")


@dataclass(frozen=True)
class StoredDraft:
    """An issue's newest one is the only one that changes."""

    ref: str
    state: State
    body: str  # the whole comment as the bot would write it; empty once it has nothing to say
    kind_names: str
    basis: str  # a hash of the thread that it answers
    drafted_at: datetime
    is_update: bool = False  # it changes a comment that is there
    edited: str | None = None  # the whole comment as a person rewrote it
    edited_by: str | None = None
    verdict: Verdict | None = None
    who: str | None = None  # approved or rejected it
    at: datetime | None = None
    is_practice: bool = False  # approved in draft mode, so that approval never posts it
    note: str | None = None  # why it is back in the queue, or was dropped
    id: int | None = None
    is_sending: bool = False  # set before the post, so that nobody takes back what may be on GitHub

    @property
    def kinds(self) -> list[str]:
        """Of what it would say that the issue has not been told."""
        return self.kind_names.split()

    @property
    def text(self) -> str:
        """The Markdown that a person reads, edits and approves."""
        return text_of(self.edited or self.body)

    @property
    def bot_text(self) -> str:
        return text_of(self.body)

    @property
    def code(self) -> str:
        """Names this exact text, for the thread as it was."""
        return hashlib.sha256(f"{self.basis}\n{_ROUND.sub('', self.text)}".encode()).hexdigest()[:12]

    @property
    def is_open(self) -> bool:
        return self.state in {"waiting", "approved"}

    @property
    def may_act(self) -> bool:
        return self.state in {"waiting", "preview"}

    @property
    def may_take_back(self) -> bool:
        return self.state == "rejected" or (self.state == "approved" and bool(self.who) and not self.is_sending)

    @property
    def linked_repos(self) -> set[str]:
        """Those whose issues it names or quotes."""
        return set(_LINK.findall(f"{self.body}\n{self.edited}"))

    def returned(self, note: str | None) -> "StoredDraft":
        """Back in the queue, with any edit and without its verdict."""
        undone = replace(self, verdict=None, who=None, at=None, is_practice=False, is_sending=False)
        return replace(undone, state="waiting", note=note)

    @property
    def standing(self) -> str:
        """Its state, for a person."""
        how = "with changes" if self.edited else "unchanged"
        match self.state:
            case "approved" if self.is_practice:
                return f"approved {how} by {self.who} in draft mode, which posts nothing"
            case "approved" | "posted":
                why = f"approved {how} by {self.who}" if self.who else "it needed no approval"
                return f"{'posted' if self.state == 'posted' else 'about to be posted'}: {why}"
            case "rejected":
                return f"rejected by {self.who}"
            case "dropped":
                return f"no longer needed: {self.note}"
        return f"back in the queue: {self.note}" if self.note else "waits for approval"


@dataclass(frozen=True)
class Trust:
    kind: str
    who: str
    at: datetime


def split_body(body: str) -> tuple[str, str, str]:
    """The hidden lines that open a comment, its text, and the hidden line that closes it."""
    body = body.replace("\r\n", "\n").rstrip()
    opening, closing = _OPENING.match(body), _CLOSING.search(body)
    assert opening and closing  # either may be empty
    return opening[0], body[opening.end() : closing.start()].strip(), closing[0]


def text_of(body: str) -> str:
    return split_body(body)[1]


def load_draft(db: Database, ref: str) -> StoredDraft | None:
    return select_one(db, StoredDraft, "SELECT * FROM drafts WHERE ref = ? ORDER BY id DESC LIMIT 1", ref)


def load_drafts(db: Database, ref: str) -> list[StoredDraft]:
    """Oldest first."""
    return select(db, StoredDraft, "SELECT * FROM drafts WHERE ref = ? ORDER BY id", ref)


def save_draft(db: Database, draft: StoredDraft) -> StoredDraft:
    insert(db, "drafts", vars(draft), "REPLACE")
    return replace(draft, id=draft.id or db.execute("SELECT last_insert_rowid()").fetchone()[0])


def forget_draft(db: Database, draft: StoredDraft) -> None:
    db.execute("DELETE FROM drafts WHERE id = ?", [draft.id])


def newest_open_refs(db: Database, span: timedelta) -> list[str]:
    """Newest first, back from the newest open issue, since an imported store may be old."""
    sql = """SELECT ref FROM reports WHERE state = 'open' AND julianday(created_at) >=
             (SELECT julianday(max(created_at)) FROM reports WHERE state = 'open') - ? ORDER BY created_at DESC"""
    return [ref for (ref,) in db.execute(sql, [span / timedelta(days=1)])]


def is_only_imported(db: Database) -> bool:
    """The core has never looked at an issue, so nothing fills the queue."""
    return not db.execute("SELECT 1 FROM silences LIMIT 1").fetchone()


def list_drafts(
    db: Database,
    state: State = "waiting",
    sight: Sight = EVERYTHING,
    limit: int = -1,
    offset: int = 0,
    *,
    after: int = 0,
) -> list[StoredDraft]:
    """Oldest first, from beyond the id `after`."""
    sql = f"SELECT * FROM drafts WHERE state = ? AND id > ? AND {sight.sql()} ORDER BY id LIMIT ? OFFSET ?"
    return select(db, StoredDraft, sql, state, after, limit, offset)


def waiting_before(db: Database, draft: StoredDraft, sight: Sight, limit: int) -> list[StoredDraft]:
    """The nearest ones, oldest first."""
    sql = f"SELECT * FROM drafts WHERE state = 'waiting' AND id < ? AND {sight.sql()} ORDER BY id DESC LIMIT ?"
    return select(db, StoredDraft, sql, draft.id, limit)[::-1]


def count_drafts(db: Database, state: State = "waiting", sight: Sight = EVERYTHING) -> int:
    return int(db.execute(f"SELECT count(*) FROM drafts WHERE state = ? AND {sight.sql()}", [state]).fetchone()[0])


def latest_reviewed(db: Database, sight: Sight, limit: int, offset: int = 0) -> list[StoredDraft]:
    """Those that a person approved or rejected, newest first."""
    sql = f"SELECT * FROM drafts WHERE at IS NOT NULL AND {sight.sql()} ORDER BY at DESC, id DESC LIMIT ? OFFSET ?"
    return select(db, StoredDraft, sql, limit, offset)


def count_verdicts(db: Database) -> Counter[tuple[str, Verdict]]:
    """By kind. A draft counts for each of its kinds."""
    counts: Counter[tuple[str, Verdict]] = Counter()
    sql = "SELECT kind_names, verdict, count(*) FROM drafts WHERE verdict IS NOT NULL GROUP BY verdict, kind_names"
    for kinds, verdict, count in db.execute(sql):
        counts.update({(kind, verdict): count for kind in kinds.split()})
    return counts


def load_trusts(db: Database) -> dict[str, Trust]:
    return {each.kind: each for each in select(db, Trust, "SELECT * FROM trusted_kinds")}


def save_trust(db: Database, trust: Trust) -> None:
    insert(db, "trusted_kinds", vars(trust), "REPLACE")


def forget_trust(db: Database, kind: str) -> None:
    db.execute("DELETE FROM trusted_kinds WHERE kind = ?", [kind])
