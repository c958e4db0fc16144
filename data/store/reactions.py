"""How many people backed an issue with a reaction. Apart from the issue, since a new one is no change to that."""

from sqlite_utils import Database

MIGRATIONS = {
    ("reactions", "create_reactions"): """
        CREATE TABLE reactions (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            count INTEGER NOT NULL);
    """,
}


def save_reactions(db: Database, ref: str, count: int | None) -> None:
    """An issue that is not stored, or whose source gave no count, is passed over."""
    if count is not None and count != load_reactions(db, ref):
        db.execute("REPLACE INTO reactions SELECT ref, ? FROM reports WHERE ref = ?", [count, ref])


def load_reactions(db: Database, ref: str) -> int:
    row = db.execute("SELECT count FROM reactions WHERE ref = ?", [ref]).fetchone()
    return int(row[0]) if row else 0
