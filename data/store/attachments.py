"""What was read of the files, screenshots and job logs that an issue links. They are saved and loaded with it."""

from collections.abc import Iterable

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select
from rocm_triage.data.types.issues import Attachment

MIGRATIONS = {
    ("attachments", "create_attachments"): """
        CREATE TABLE attachments (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            url TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL, comment_id INTEGER, is_whole INTEGER NOT NULL,
            problem TEXT, tries INTEGER NOT NULL, retry_at TEXT, text TEXT NOT NULL);
        CREATE INDEX attachments_by_ref ON attachments (ref);
    """,
}


def load_attachments(db: Database, ref: str) -> tuple[Attachment, ...]:
    return tuple(select(db, Attachment, "SELECT * FROM attachments WHERE ref = ? ORDER BY rowid", ref))


def replace_attachments(db: Database, ref: str, attachments: Iterable[Attachment]) -> None:
    db.execute("DELETE FROM attachments WHERE ref = ?", [ref])
    for each in attachments:
        insert(db, "attachments", {"ref": ref, **vars(each)})
