"""Why the bot's last look at an issue gave no comment."""

from sqlite_utils import Database, Migrations

migrations = Migrations("silences")


@migrations()
def create_silences(db: Database) -> None:
    # No foreign key: an issue that was skipped is often not stored.
    db.execute("CREATE TABLE silences (ref TEXT PRIMARY KEY COLLATE NOCASE, reason TEXT)")


def save_silence(db: Database, ref: str, reason: str | None) -> None:
    """None says that the bot looked, and has a comment."""
    db.execute("REPLACE INTO silences VALUES (?, ?)", [ref, reason])


def load_silence(db: Database, ref: str) -> tuple[bool, str | None]:
    """Whether the bot has looked, and the reason."""
    row = db.execute("SELECT reason FROM silences WHERE ref = ?", [ref]).fetchone()
    return (True, row[0]) if row else (False, None)
