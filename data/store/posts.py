"""Posts on X. A post's text and author are kept for days; the facts read from it stay until the post is deleted."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from itertools import groupby
from typing import Literal
from urllib.parse import quote

from pydantic import Json
from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.store.post_links import save_links
from rocm_triage.data.store.rows import select
from rocm_triage.data.times import now, to_text
from rocm_triage.data.types.issues import Post

Source = Literal["mention", "search", "import"]

# Most actionable first. A thread has the intent of its most actionable post.
INTENTS = ("problem", "request", "question", "complaint", "praise", "other")

_UNREAD = "json_type(facts, '$.harm') IS NULL AND text NOT NULL"  # version 0.1.0 read no harm

MIGRATIONS = {
    # `id` is that of the first version, since every edit gets a new one.
    ("posts", "create_posts"): """
        CREATE TABLE posts (
            id TEXT PRIMARY KEY, latest_id TEXT NOT NULL, thread TEXT NOT NULL, source TEXT NOT NULL,
            created_at TEXT NOT NULL, stored_at TEXT NOT NULL, checked_at TEXT NOT NULL,
            text TEXT, author_id TEXT, facts TEXT);
        CREATE INDEX posts_by_thread ON posts (thread);
        CREATE INDEX posts_by_time ON posts (created_at);
        CREATE INDEX posts_with_text ON posts (stored_at) WHERE text NOT NULL;
        CREATE INDEX posts_unread ON posts (thread) WHERE facts IS NULL AND text NOT NULL;
        CREATE TABLE deleted_posts (id TEXT PRIMARY KEY);
    """,
    # `cited` is the ref as the post wrote it, and `issue` the stored issue that it turned out to mean.
    ("posts", "add_reach_and_links"): """
        ALTER TABLE posts ADD COLUMN reach INTEGER NOT NULL DEFAULT 0;
        CREATE TABLE post_links (
            post_id TEXT NOT NULL REFERENCES posts (id) ON DELETE CASCADE, cited TEXT NOT NULL COLLATE NOCASE,
            issue TEXT COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE SET NULL,
            PRIMARY KEY (post_id, cited));
        CREATE INDEX post_links_by_issue ON post_links (issue);
    """,
    ("posts", "index_the_list"): """
        DROP INDEX posts_unread;
        CREATE INDEX posts_unread ON posts (thread) WHERE json_type(facts, '$.harm') IS NULL AND text NOT NULL;
    """,
}


@dataclass(frozen=True)
class PostFacts:
    """The intent is the post's own. The rest is read from all that its author wrote in the conversation."""

    intent: str
    confidence: float = 1.0
    confident: bool = True
    gfx: tuple[str, ...] = ()
    gpus: tuple[str, ...] = ()  # product names, as the GPU table spells them
    rocm: str | None = None
    os: str | None = None
    os_version: str | None = None
    framework: str | None = None
    framework_version: str | None = None
    variables: tuple[str, ...] = ()  # each as NAME=value
    known_failures: tuple[str, ...] = ()
    signature: str | None = None
    diagnosis: str | None = None  # the title of the known failure that has a remedy
    remedy: str | None = None
    remedy_issue: str | None = None  # the thread that established the remedy
    matching_issue: str | None = None
    answer_issue: str | None = None  # a maintainer answered the same problem there
    answer_is_sure: bool = False
    harms: tuple[str, ...] = ()  # see classifiers/intent/stakes.py
    harm: int = 0  # their points
    asked_gfx: str | None = None  # the GPU of a question about support
    asked_name: str | None = None
    asks_plainly: bool = False


@dataclass(frozen=True)
class StoredPost:
    id: str
    latest_id: str
    thread: str  # shared by one author's posts in one conversation
    source: Source
    created_at: datetime
    text: str | None  # None once it has expired, like the author
    author_id: str | None
    facts: Json[PostFacts] | None
    reach: int = 0

    @property
    def ref(self) -> str:
        return f"x:{self.id}"

    @property
    def url(self) -> str:
        """Names no handle."""
        return f"https://x.com/i/status/{quote(self.id, safe='')}"


@dataclass(frozen=True)
class PostRecord:
    id: str
    created_at: datetime
    source: Source
    intent: str | None  # None until `bot.x.facts.classify_posts` has read it
    gfx: tuple[str, ...]
    rocm: str | None
    known_failures: tuple[str, ...]
    signature: str | None
    replied: bool  # by the bot or by a person
    promoted: str | None  # the issue's ref


def save_post(db: Database, post: Post, source: Source = "import", at: datetime | None = None) -> bool:
    """True if the post is new or edited. An older version, or a deleted or expired post, is not brought back."""
    at = at or now()
    first_id = post.first_id or post.id
    with transaction(db):
        if db.execute("SELECT 1 FROM deleted_posts WHERE id IN (?, ?)", [first_id, post.id]).fetchone():
            return False
        old = load_post(db, first_id)
        if not old:
            times = map(to_text, (post.created_at or at, at, at))
            values = [first_id, post.id, thread_of(post), source, *times, post.text, post.author_id]
            db.execute("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)", [*values, post.reach or 0])
            save_links(db, first_id, post)
            return True
        summons = source == "mention" and old.source != "mention"
        if summons:
            db.execute("UPDATE posts SET source = 'mention' WHERE id = ?", [old.id])
        edited = id_order(post.id) > id_order(old.latest_id)
        if edited or (summons and post.id == old.latest_id):
            sql = "UPDATE posts SET latest_id = ?, text = ?, author_id = ?, checked_at = ?, facts = NULL WHERE id = ?"
            db.execute(sql, [post.id, post.text, post.author_id or old.author_id, to_text(at), old.id])
        if edited:
            db.execute("DELETE FROM post_links WHERE post_id = ?", [old.id])
        if edited or post.id == old.latest_id:
            save_links(db, old.id, post)
        # Views only grow, so an old file does not lower them.
        db.execute("UPDATE posts SET reach = ?1 WHERE id = ?2 AND reach < ?1", [post.reach or 0, old.id])
        return edited


def id_order(post_id: str) -> tuple[int, str]:
    """Ids grow with time, and are too long for some numbers."""
    return len(post_id), post_id


def thread_of(post: Post) -> str:
    """A digest, because it outlives the author's id."""
    if not post.author_id or not post.conversation_id:
        return post.first_id or post.id
    return hashlib.sha256(f"{post.conversation_id} {post.author_id}".encode()).hexdigest()[:20]


def load_post(db: Database, post_id: str) -> StoredPost | None:
    return next(iter(_select(db, "id = ?", post_id)), None)


def find_post(db: Database, post_id: str) -> StoredPost | None:
    """By its first or its newest id."""
    return load_post(db, post_id) or next(iter(_select(db, "latest_id = ?", post_id)), None)


def load_thread(db: Database, thread: str) -> list[StoredPost]:
    return _select(db, "thread = ?", thread)


def leading_post(thread: Iterable[StoredPost]) -> StoredPost:
    """The post that stands for its thread: the earliest of those with the most actionable intent."""
    return min(thread, key=lambda post: INTENTS.index(post.facts.intent) if post.facts else len(INTENTS))


def unread_threads(db: Database, limit: int) -> list[str]:
    """Mentions first: someone is waiting for those."""
    sql = f"""SELECT thread FROM posts WHERE {_UNREAD}
             GROUP BY thread ORDER BY max(source = 'mention') DESC LIMIT ?"""
    return [thread for (thread,) in db.execute(sql, [limit])]


def is_unread(db: Database, thread: str) -> bool:
    return bool(db.execute(f"SELECT 1 FROM posts WHERE thread = ? AND {_UNREAD}", [thread]).fetchone())


def count_posts(db: Database, stored_since: datetime) -> int:
    return int(db.execute("SELECT count(*) FROM posts WHERE stored_at >= ?", [to_text(stored_since)]).fetchone()[0])


def mentions_since(db: Database, start: datetime) -> list[StoredPost]:
    return _select(db, "source = 'mention' AND text NOT NULL AND created_at >= ?", start)


def save_facts(db: Database, post: StoredPost, facts: PostFacts) -> None:
    """Does nothing if the post was edited since it was loaded."""
    sql = "UPDATE posts SET facts = ? WHERE id = ? AND latest_id = ?"
    db.execute(sql, [json.dumps(asdict(facts)), post.id, post.latest_id])


def forget_matches(db: Database, refs: Iterable[str]) -> None:
    sql = "UPDATE posts SET facts = json_remove(facts, :key) WHERE json_extract(facts, :key) = :ref"
    for ref in refs:
        for key in ("matching_issue", "answer_issue"):
            db.execute(sql, {"key": f"$.{key}", "ref": ref})


def unchecked_posts(db: Database, since: datetime) -> list[StoredPost]:
    """Those whose text is held, and that X has not shown to exist since then."""
    return _select(db, "text NOT NULL AND checked_at < ?", since)


def expired_posts(db: Database, stored_before: datetime) -> list[StoredPost]:
    return _select(db, "text NOT NULL AND stored_at < ?", stored_before)


def note_checked(db: Database, post_id: str, at: datetime) -> None:
    db.execute("UPDATE posts SET checked_at = ? WHERE id = ?", [to_text(at), post_id])


def erase_text(db: Database, post: StoredPost) -> None:
    db.execute("PRAGMA secure_delete = ON")
    with transaction(db):
        db.execute("UPDATE posts SET text = NULL, author_id = NULL WHERE id = ?", [post.id])
        db.execute("UPDATE actions SET detail = '' WHERE ref = ?", [post.ref])
        db.execute("DELETE FROM post_edits WHERE post_id = ?", [post.id])


def delete_post(db: Database, post: StoredPost) -> None:
    """Only its id stays, so that an old file cannot bring it back to be answered again."""
    db.execute("PRAGMA secure_delete = ON")
    with transaction(db):
        db.execute("DELETE FROM posts WHERE id = ?", [post.id])
        db.execute("DELETE FROM actions WHERE ref = ?", [post.ref])
        db.execute("DELETE FROM post_edits WHERE thread = ?", [post.thread])
        db.execute("INSERT OR IGNORE INTO deleted_posts VALUES (?), (?)", [post.id, post.latest_id])
        # The rest of the thread holds facts from this post. Where its text is gone, they cannot be read again.
        for other in load_thread(db, post.thread):
            if other.text is not None:
                db.execute("UPDATE posts SET facts = NULL WHERE id = ?", [other.id])
            elif other.facts:
                save_facts(db, other, PostFacts(other.facts.intent, other.facts.confidence, other.facts.confident))


def post_records(db: Database, start: datetime, end: datetime) -> list[PostRecord]:
    """From `start` until just before `end`, oldest first. One author's posts in one conversation count once."""
    inside = "thread IN (SELECT thread FROM posts WHERE created_at >= ? AND created_at < ?)"
    posts = sorted(_select(db, inside, start, end), key=lambda post: post.thread)
    replied = {thread for (thread,) in db.execute("SELECT thread FROM post_replies WHERE state = 'sent'")}
    promoted = dict(db.execute("SELECT thread, issue FROM post_promotions").fetchall())
    records = []
    for key, group in groupby(posts, lambda post: post.thread):
        thread = list(group)
        post = leading_post(thread)
        source = "mention" if any(each.source == "mention" for each in thread) else post.source
        facts = post.facts or PostFacts("")
        read = (facts.intent or None, facts.gfx, facts.rocm, facts.known_failures, facts.signature)
        if start <= post.created_at < end:
            records.append(PostRecord(post.id, post.created_at, source, *read, key in replied, promoted.get(key)))
    return sorted(records, key=lambda record: (record.created_at, id_order(record.id)))


def _select(db: Database, condition: str, *values: object) -> list[StoredPost]:
    sql = f"SELECT * FROM posts WHERE {condition} ORDER BY created_at, length(id), id"
    return select(db, StoredPost, sql, *values)
