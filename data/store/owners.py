"""What suggesting an owner needs of the store: each repository's CODEOWNERS, and its latest issues."""

from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.similarity import Entry
from rocm_triage.data.times import to_text

MIGRATIONS = {
    # By GitHub's number for the repository, which a rename leaves as it is.
    ("owners", "create_codeowners"): "CREATE TABLE codeowners (repository INTEGER PRIMARY KEY, text TEXT NOT NULL);",
}


def save_codeowners(db: Database, repository_id: int, text: str) -> None:
    db.execute("REPLACE INTO codeowners VALUES (?, ?)", [repository_id, text])


def load_codeowners(db: Database) -> dict[int, str]:
    return dict(db.execute("SELECT repository, text FROM codeowners ORDER BY repository").fetchall())


def latest_refs(db: Database, repo: str, until: datetime, limit: int) -> list[str]:
    sql = "SELECT ref FROM reports WHERE repo = ? AND created_at <= ? ORDER BY created_at DESC, id DESC LIMIT ?"
    return [ref for (ref,) in db.execute(sql, [repo, to_text(until), limit])]


def load_entry(db: Database, ref: str) -> Entry | None:
    """Even if the issue has changed since: its subject hardly does."""
    row = db.execute("SELECT * FROM similarity WHERE ref = ?", [ref]).fetchone()
    return Entry._make(row) if row else None
