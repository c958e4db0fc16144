"""Issues, their comments and their history."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlite_utils import Database, Migrations

from rocm_triage.data.store import transaction
from rocm_triage.data.store.attachments import load_attachments, replace_attachments
from rocm_triage.data.store.erasure import erase_from_drafts
from rocm_triage.data.store.reactions import save_reactions
from rocm_triage.data.store.rows import insert
from rocm_triage.data.times import from_text, optional_text, optional_time
from rocm_triage.data.types.issues import Attachment, Author, Comment, Event, Issue

migrations = Migrations("reports")


@migrations()
def create_reports(db: Database) -> None:
    db.executescript("""
        CREATE TABLE reports (
            id INTEGER PRIMARY KEY, ref TEXT NOT NULL UNIQUE COLLATE NOCASE, repo TEXT COLLATE NOCASE,
            title TEXT NOT NULL, author TEXT NOT NULL, association TEXT NOT NULL, is_bot INTEGER NOT NULL,
            created_at TEXT, updated_at TEXT, closed_at TEXT, state TEXT NOT NULL, state_reason TEXT,
            locked INTEGER NOT NULL, labels TEXT NOT NULL, assignees TEXT NOT NULL, body TEXT NOT NULL);
        CREATE INDEX reports_by_repo ON reports (repo, created_at);
        CREATE TABLE comments (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            id INTEGER, author TEXT NOT NULL, association TEXT NOT NULL, is_bot INTEGER NOT NULL,
            created_at TEXT, updated_at TEXT, body TEXT NOT NULL);
        CREATE INDEX comments_by_ref ON comments (ref);
        CREATE TABLE events (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            id INTEGER, kind TEXT NOT NULL, at TEXT NOT NULL, actor TEXT NOT NULL, is_bot INTEGER NOT NULL,
            label TEXT);
        CREATE INDEX events_by_ref ON events (ref);
    """)
    db.table("reports").enable_fts(["title", "body"], create_triggers=True)


def save_issue(db: Database, issue: Issue, *, whole_thread: bool = False) -> bool:
    """Store an issue unless a newer copy is there. True if anything changed.

    Most sources give an issue without its comments or history, so those are merged with the stored ones.
    `whole_thread` says that the issue was just fetched in full: it wins, and a comment that it lacks was deleted.
    """
    with transaction(db):
        old = load_issue(db, issue.ref)
        new = _merged(old, issue, whole_thread) if old else issue
        if new == old:
            save_reactions(db, new.ref, new.reactions)
            return False
        has_other_attachments = new.attachments != (old.attachments if old else ())
        if not old or _issue_row(new) != _issue_row(old) or has_other_attachments:  # the indexes follow this row
            _write_issue(db, new)
        if has_other_attachments:
            replace_attachments(db, new.ref, new.attachments)
        if new.comments != (old.comments if old else ()):
            _replace_rows(db, "comments", new.ref, map(_written_row, new.comments))
        if new.events != (old.events if old else ()):
            _replace_rows(db, "events", new.ref, map(_event_row, new.events))
        save_reactions(db, new.ref, new.reactions)
        return True


def extend_thread(db: Database, ref: str, comments: Iterable[Comment] = (), events: Iterable[Event] = ()) -> bool:
    """Add to a stored issue, or update what it has. True if anything changed; an unknown ref changes nothing."""
    with transaction(db):
        old = load_issue(db, ref)
        return old is not None and save_issue(db, replace(old, comments=tuple(comments), events=tuple(events)))


def load_issue(db: Database, ref: str) -> Issue | None:
    rows = list(db.query("SELECT * FROM reports WHERE ref = ?", [ref]))
    return _issue(db, rows[0]) if rows else None


def load_title(db: Database, ref: str) -> str | None:
    row = db.execute("SELECT title FROM reports WHERE ref = ?", [ref]).fetchone()
    return row[0] if row else None


def iter_issues(db: Database, repo: str | None = None) -> Iterator[Issue]:
    """Oldest first, one thread in memory at a time."""
    for ref in stored_refs(db, repo):
        if issue := load_issue(db, ref):
            yield issue


def stored_refs(db: Database, repo: str | None = None) -> list[str]:
    sql = "SELECT ref FROM reports WHERE :repo IS NULL OR repo = :repo ORDER BY created_at, id"
    return [ref for (ref,) in db.execute(sql, {"repo": repo})]


def open_refs(db: Database, repo: str, opened_since: datetime | None = None) -> list[str]:
    sql = """SELECT ref FROM reports WHERE repo = :repo AND state = 'open' AND (:since IS NULL OR created_at >= :since)
             ORDER BY created_at, id"""
    return [ref for (ref,) in db.execute(sql, {"repo": repo, "since": optional_text(opened_since)})]


def labels_in_use(db: Database, repo: str) -> list[str]:
    query = "SELECT DISTINCT each.value FROM reports, json_each(labels) AS each WHERE repo = ?"
    return [name for (name,) in db.execute(query, [repo])]


def is_stored(db: Database, ref: str) -> bool:
    return db.execute("SELECT 1 FROM reports WHERE ref = ?", [ref]).fetchone() is not None


def search_issues(db: Database, words: str, limit: int = 20) -> list[str]:
    """Refs of the issues that hold all the words, best match first."""
    if not (query := all_words(words)):
        return []
    sql = """SELECT ref FROM reports_fts JOIN reports ON reports.id = reports_fts.rowid
             WHERE reports_fts MATCH ? ORDER BY rank LIMIT ?"""
    return [ref for (ref,) in db.execute(sql, [query, limit])]


def all_words(words: str) -> str:
    """As a query of `reports_fts`, in which no word is an operator."""
    return " ".join('"' + word.replace('"', '""') + '"' for word in words.replace("\0", " ").split())


def delete_issue(db: Database, ref: str) -> None:
    with transaction(db):
        db.execute("DELETE FROM reports WHERE ref = ?", [ref])
        erase_from_drafts(db, ref)


def move_issue(db: Database, old_ref: str, new_ref: str) -> None:
    """Follow a transfer or a rename. The old row wins over a fresh copy, since runs and the bot's log hang on it."""
    with transaction(db):
        if not is_stored(db, old_ref):
            return
        copy = load_issue(db, new_ref) if old_ref.lower() != new_ref.lower() else None
        if copy:
            db.execute("DELETE FROM reports WHERE ref = ?", [new_ref])
        db.execute("UPDATE reports SET ref = ?, repo = ? WHERE ref = ?", [new_ref, Issue(new_ref).repo, old_ref])
        db.execute("UPDATE actions SET ref = ? WHERE ref = ?", [new_ref, old_ref])
        if copy:
            save_issue(db, copy)


def _merged(old: Issue, new: Issue, whole_thread: bool) -> Issue:
    changed_at = new.updated_at or new.closed_at
    stale = not whole_thread and old.updated_at and not (changed_at and changed_at >= old.updated_at)
    issue = old if stale else _completed(new, old)
    closed_at = issue.closed_at or (old.closed_at if issue.state == old.state == "closed" else None)
    merged = replace(
        issue,
        ref=old.ref,
        created_at=issue.created_at or old.created_at,
        updated_at=issue.updated_at or old.updated_at,
        closed_at=closed_at,
        comments=new.comments if whole_thread else _merged_comments(old.comments, new.comments),
        events=_merged_events(old.events, new.events),
    )
    return replace(merged, attachments=_still_linked(merged, new.attachments or old.attachments))


def _still_linked(issue: Issue, attachments: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
    """Someone who takes a link out takes its text back."""
    bodies = {comment.id: comment.body for comment in issue.comments} | {None: issue.body}
    return tuple(each for each in attachments if each.url in bodies.get(each.comment_id, ""))


def _completed(new: Issue, old: Issue) -> Issue:
    """What an export leaves out stays as it is stored."""
    kept = {name: getattr(old, name) for name in new.omitted}
    if old.author == Author():
        kept.pop("author", None)
    if "state" not in kept and new.state != old.state:
        kept.pop("state_reason", None)
    return replace(new, **kept)


def _merged_comments(old: tuple[Comment, ...], new: tuple[Comment, ...]) -> tuple[Comment, ...]:
    merged = list(old)
    unmatched = dict(enumerate(old))
    for comment in new:
        position = next((at for at, known in unmatched.items() if _same_comment(known, comment)), None)
        if position is None:
            merged.append(comment)
            continue
        known = unmatched.pop(position)
        if not known.updated_at or (comment.updated_at and comment.updated_at >= known.updated_at):
            merged[position] = comment
    if len(merged) > len(old):
        merged.sort(key=lambda comment: optional_text(comment.created_at) or "")
    return tuple(merged)


def _same_comment(one: Comment, other: Comment) -> bool:
    if one.id and other.id:
        return one.id == other.id
    same_post = one.author.login == other.author.login and one.created_at == other.created_at
    return same_post and (one.created_at is not None or one.body == other.body)


def _merged_events(old: tuple[Event, ...], new: tuple[Event, ...]) -> tuple[Event, ...]:
    events = {event.id or (event.kind, event.at, event.label): event for event in old + new}
    return tuple(sorted(events.values(), key=lambda event: (event.at, event.id or 0)))


def _write_issue(db: Database, issue: Issue) -> None:
    row = _issue_row(issue)
    # An upsert, because REPLACE would delete the row and everything that refers to it.
    updates = ", ".join(f"{column} = excluded.{column}" for column in row if column != "ref")
    insert(db, "reports", row, upsert=f"ON CONFLICT (ref) DO UPDATE SET {updates}")


def _replace_rows(db: Database, table: str, ref: str, rows: Iterable[dict[str, Any]]) -> None:
    db.execute(f"DELETE FROM {table} WHERE ref = ?", [ref])
    for row in rows:
        insert(db, table, {"ref": ref, **row})


def _written_row(written: Issue | Comment) -> dict[str, Any]:
    author = written.author
    return vars(written) | {"author": author.login, "association": author.association, "is_bot": author.is_bot}


def _issue_row(issue: Issue) -> dict[str, Any]:
    row = _written_row(issue) | {"labels": json.dumps(issue.labels), "assignees": json.dumps(issue.assignees)}
    del row["comments"], row["events"], row["attachments"], row["omitted"], row["reactions"]
    return row | {"repo": issue.repo}


def _event_row(event: Event) -> dict[str, Any]:
    return vars(event) | {"actor": event.actor.login, "is_bot": event.actor.is_bot}


def _written_fields(row: dict[str, Any]) -> dict[str, Any]:
    return {
        "author": Author(row["author"], row["association"], bool(row["is_bot"])),
        "created_at": optional_time(row["created_at"]),
        "updated_at": optional_time(row["updated_at"]),
        "body": row["body"],
    }


def _issue(db: Database, row: dict[str, Any]) -> Issue:
    comments = db.query("SELECT * FROM comments WHERE ref = ? ORDER BY rowid", [row["ref"]])
    events = db.query("SELECT * FROM events WHERE ref = ? ORDER BY rowid", [row["ref"]])
    return Issue(
        ref=row["ref"],
        title=row["title"],
        closed_at=optional_time(row["closed_at"]),
        state=row["state"],
        state_reason=row["state_reason"],
        locked=bool(row["locked"]),
        labels=tuple(json.loads(row["labels"])),
        assignees=tuple(json.loads(row["assignees"])),
        comments=tuple(Comment(id=each["id"], **_written_fields(each)) for each in comments),
        events=tuple(
            Event(e["kind"], from_text(e["at"]), Author(e["actor"], is_bot=bool(e["is_bot"])), e["label"], e["id"])
            for e in events
        ),
        attachments=load_attachments(db, row["ref"]),
        **_written_fields(row),
    )
