"""What the bot owes to people on X, kept a second time beside the store: opt-outs, answers, deletions, spending.

Two copies are joined by keeping all that either has, and of a person's decisions on a post the later one. A store that
was lost, or put back from an older copy, learns it again from the ledger.
"""

from pathlib import Path

from sqlite_utils import Database

from rocm_triage.data.store import open_store, store_path, transaction
from rocm_triage.data.store.posts import delete_post, find_post

_SETTLED_REPLIES = "SELECT * FROM post_replies WHERE state != 'unsure'"
_JOINS = {
    "SELECT * FROM opt_outs": "INSERT OR IGNORE INTO opt_outs VALUES (?)",
    "SELECT * FROM deleted_posts": "INSERT OR IGNORE INTO deleted_posts VALUES (?)",
    _SETTLED_REPLIES: """
        INSERT OR REPLACE INTO post_replies SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7 WHERE ?3 = 'bot' OR NOT EXISTS (
            SELECT 1 FROM post_replies WHERE (post_id, sender, kind) = (?1, ?3, ?4) AND at > ?6)""",
    "SELECT * FROM x_spending": """
        INSERT INTO x_spending VALUES (?, ?, ?, ?) ON CONFLICT
        DO UPDATE SET posts = max(posts, excluded.posts), microdollars = max(microdollars, excluded.microdollars)""",
}


def ledger_path(db_path: Path) -> Path:
    return Path(f"{db_path.resolve()}-ledger")


def keep_ledger(db: Database) -> None:
    if path := store_path(db):
        with open_store(ledger_path(path)) as ledger:
            carry_over(db, ledger)
            carry_over(ledger, db)


def carry_over(source: Database, target: Database) -> None:
    with transaction(target):
        for select, insert in _JOINS.items():
            target.conn.executemany(insert, set(source.execute(select)) - set(target.execute(select)))
        for (post_id,) in target.execute("SELECT id FROM posts JOIN deleted_posts USING (id)").fetchall():
            if post := find_post(target, post_id):
                delete_post(target, post)
