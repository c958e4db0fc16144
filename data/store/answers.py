"""Which issues' comments show an answer, and the workarounds that runs found. Answers from threads are read afresh."""

from datetime import datetime, timedelta

from sqlite_utils import Database, Migrations

from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.times import from_text, now, to_text
from rocm_triage.data.types.answers import Piece, Resolution, fingerprint, fingerprints

# No list shows that a comment was deleted, so the source is fetched again this often.
_LOOK_AGAIN = {"open": timedelta(days=1), "closed": timedelta(weeks=1)}

migrations = Migrations("answers")


@migrations()
def create_answers(db: Database) -> None:
    # `source` has no foreign key: its deletion is what must be noticed.
    db.executescript("""
        CREATE TABLE quotations (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            source TEXT NOT NULL, fingerprint TEXT NOT NULL, looked_at TEXT NOT NULL);
        CREATE TABLE found_answers (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            text TEXT NOT NULL, at TEXT NOT NULL);
    """)


def save_quotation(db: Database, ref: str, source: str, fingerprint: str) -> None:
    db.execute("REPLACE INTO quotations VALUES (?, ?, ?, ?)", [ref, source, fingerprint, to_text(now())])


def forget_quotation(db: Database, ref: str) -> None:
    db.execute("DELETE FROM quotations WHERE ref = ?", [ref])


def refs_with_doubtful_quotations(db: Database) -> list[str]:
    """Those whose source was edited, deleted or made private, or has not been looked at for a while."""
    trackers = load_trackers(db)
    rows = db.execute("SELECT ref, state, source, fingerprint, looked_at FROM quotations JOIN reports USING (ref)")
    return [
        ref
        for ref, state, source, quoted, looked_at in rows.fetchall()
        if now() - from_text(looked_at) > _LOOK_AGAIN.get(state, _LOOK_AGAIN["closed"])
        or not trackers.may_show(source, ref.partition("#")[0])
        or not (issue := load_issue(db, source))
        or quoted not in fingerprints(issue)
    ]


def save_found_answer(db: Database, ref: str, text: str, at: datetime) -> None:
    """A workaround that a run found for this stored issue, in a sentence or two of ours. Put commands in backticks."""
    db.execute("REPLACE INTO found_answers VALUES (?, ?, ?)", [ref, text, to_text(at)])


def forget_found_answer(db: Database, ref: str) -> None:
    db.execute("DELETE FROM found_answers WHERE ref = ?", [ref])


def load_found_answer(db: Database, ref: str) -> Resolution | None:
    sql = "SELECT ref, title, text, at FROM found_answers JOIN reports USING (ref) WHERE ref = ?"
    for stored_ref, title, text, at in db.execute(sql, [ref]).fetchall():
        return Resolution(
            stored_ref, (Piece(text),), "workaround", 1.0, fingerprint(title), by="run", said_at=from_text(at)
        )
    return None
