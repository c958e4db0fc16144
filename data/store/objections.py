"""Objections to the bot's comments, and when each comment was last looked at for them."""

from collections.abc import Sequence
from datetime import timedelta

from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.store.rows import insert, select
from rocm_triage.data.times import now, to_text
from rocm_triage.data.types.issues import COMMENT_MARKER
from rocm_triage.data.types.objections import COUNTED_FOR, FAILURE, TOO_MUCH, Objection, weigh

LISTENED_FOR = timedelta(days=60)  # after a comment last changed

MIGRATIONS = {
    ("objections", "create_objections"): """
        CREATE TABLE objections (
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            login TEXT NOT NULL, role TEXT NOT NULL, at TEXT NOT NULL, reply_id INTEGER, said TEXT NOT NULL,
            against TEXT NOT NULL, is_answered INTEGER NOT NULL);
        CREATE INDEX objections_by_ref ON objections (ref);
        CREATE TABLE listened (
            ref TEXT PRIMARY KEY COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            at TEXT NOT NULL);
    """,
}


def save_objections(db: Database, ref: str, objections: Sequence[Objection]) -> None:
    """All that stand on this issue, so that one which was taken back goes."""
    with transaction(db):
        db.execute("DELETE FROM objections WHERE ref = ?", [ref])
        for each in objections:
            insert(db, "objections", vars(each))
        note_listened(db, ref)


def note_listened(db: Database, ref: str) -> None:
    insert(db, "listened", {"ref": ref, "at": now()}, "REPLACE")


def load_objections(db: Database, ref: str) -> list[Objection]:
    return select(db, Objection, "SELECT * FROM objections WHERE ref = ? ORDER BY rowid", ref)


def recent_objections(db: Database) -> list[Objection]:
    """Those that still count, oldest first."""
    return select(db, Objection, "SELECT * FROM objections WHERE at >= ? ORDER BY at, rowid", now() - COUNTED_FOR)


def unanswered_objections(db: Database) -> dict[str, Objection]:
    """The oldest on each issue."""
    sql = "SELECT * FROM objections WHERE NOT is_answered AND role != 'maintainer' ORDER BY at DESC, rowid DESC"
    return {each.ref.lower(): each for each in select(db, Objection, sql)}


def load_weights(db: Database, kind: str) -> dict[str, float]:
    """By id. `kind` is ANSWER or FAILURE."""
    weights = weigh(recent_objections(db))
    return {subject.removeprefix(kind): weight for subject, weight in weights.items() if subject.startswith(kind)}


def load_held_back(db: Database) -> set[str]:
    """The ids of the known failures that are shown nowhere."""
    return {key for key, weight in load_weights(db, FAILURE).items() if weight >= TOO_MUCH}


def refs_to_listen_to(db: Database, repo: str, *, only_due: bool) -> list[str]:
    """The longest unheard first. A comment is due after an eighth of its age, since most reactions come early."""
    sql = """SELECT reports.ref FROM reports JOIN comments USING (ref) LEFT JOIN listened USING (ref)
             WHERE repo = :repo AND comments.updated_at >= :since AND comments.body GLOB :marker AND (
                 NOT :only_due OR at IS NULL
                 OR julianday(:now) - julianday(at) >= (julianday(:now) - julianday(comments.updated_at)) / 8)
             GROUP BY reports.ref ORDER BY at"""
    times = {"now": to_text(now()), "since": to_text(now() - LISTENED_FOR)}
    values = {"repo": repo, "marker": f"{COMMENT_MARKER}*", "only_due": only_due, **times}
    return [ref for (ref,) in db.execute(sql, values)]
