"""Which issues the posts on X link to. A link is a fact, so it outlives the post's text. The table is in posts.py."""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.times import from_text
from rocm_triage.data.types.issues import Post, make_ref

MOST_LINKS = 5  # a post with more is a list, and no plea

_ISSUE = re.compile(
    r"(?:(?<![\w.-])(?:www\.|redirect\.)?github\.com/(?=[\w-]+/[\w.-]+/issues/)|(?<![\w./-])(?=[\w-]+/[\w.-]+#))"
    r"([\w-]{1,100}/[\w.-]{1,100})(?:/issues/|#)([0-9]{1,10})(?![0-9])",
    re.ASCII | re.IGNORECASE,
)


@dataclass(frozen=True)
class Attention:
    """What X makes of an issue."""

    posts: tuple[str, ...]  # refs, the widest reach first; one author's posts in one conversation count once
    reach: int  # their views together
    last_at: datetime


def named_issues(text: str) -> list[str]:
    """The refs of the issues that a text names, by address or as owner/repo#123."""
    return list(dict.fromkeys(make_ref(repo, int(number)) for repo, number in _ISSUE.findall(text)))


def save_links(db: Database, first_id: str, post: Post) -> None:
    for ref in named_issues(" ".join((*post.links, post.text)))[:MOST_LINKS]:
        db.execute("INSERT OR IGNORE INTO post_links VALUES (?, ?, NULL)", [first_id, ref])


def attach_links(db: Database) -> None:
    """Tie each link to its issue once that is stored. From then on it follows a transfer."""
    for (post_id, cited), issue in _unattached(db).items():
        db.execute("UPDATE post_links SET issue = ? WHERE post_id = ? AND cited = ?", [issue, post_id, cited])


def linked_issues(db: Database, thread: str) -> list[str]:
    """The stored ones first. One that is not stored has the name that the post gave it."""
    sql = """SELECT coalesce(issue, cited) FROM posts JOIN post_links ON post_id = id WHERE thread = ?
             ORDER BY issue IS NULL, post_links.rowid"""
    return list(dict.fromkeys(ref for (ref,) in db.execute(sql, [thread])))


def attention_on_x(db: Database) -> dict[str, Attention]:
    """For each stored issue that a post links to, or was promoted to. A dismissed thread does not count."""
    sql = """SELECT id, cited, issue, thread, reach, created_at FROM posts JOIN (
                 SELECT post_id, cited, issue FROM post_links UNION SELECT post_id, '', issue FROM post_promotions)
             ON post_id = id WHERE thread NOT IN (SELECT thread FROM post_replies WHERE state = 'dismissed')
             ORDER BY reach DESC, id"""
    unattached = _unattached(db)
    threads: dict[str, dict[str, tuple[str, int]]] = defaultdict(dict)
    latest: dict[str, str] = {}
    for post_id, cited, issue, thread, reach, created_at in db.execute(sql):
        if ref := issue or unattached.get((post_id, cited)):
            threads[ref].setdefault(thread, (f"x:{post_id}", reach))
            latest[ref] = max(latest.get(ref, ""), created_at)
    return {
        ref: Attention(
            tuple(post for post, _ in posts.values()), sum(reach for _, reach in posts.values()), from_text(latest[ref])
        )
        for ref, posts in threads.items()
    }


def _unattached(db: Database) -> dict[tuple[str, str], str]:
    """A post may give a repository's former name, and may come before its issue is stored."""
    sql = "SELECT post_id, cited, created_at FROM post_links JOIN posts ON id = post_id WHERE issue IS NULL"
    links = db.execute(sql).fetchall()
    if not links:
        return {}
    trackers, found = load_trackers(db), {}
    repos = [repo for (repo,) in db.execute("SELECT DISTINCT repo FROM reports WHERE repo NOT NULL")]
    for post_id, cited, written_at in links:
        key = trackers.key(cited, from_text(written_at))
        for ref in (f"{repo}#{cited.partition('#')[2]}" for repo in repos):
            if trackers.key(ref) == key:
                for (stored,) in db.execute("SELECT ref FROM reports WHERE ref = ?", [ref]):
                    found[post_id, cited] = stored
    return found
