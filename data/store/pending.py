"""Issues that may have changed. A row says only "look again", so any number of events for one issue make one row."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.data.store import transaction
from rocm_triage.data.store.rows import select, select_one
from rocm_triage.data.times import now, to_text

SET_ASIDE_AFTER = 8  # failed attempts, over four and a half hours
REST = timedelta(seconds=15)  # GitHub ends any request after 10
LONGEST_DEFERRAL = timedelta(minutes=5)
LATE = timedelta(hours=12)  # work that has waited longer is the backlog of an outage

MIGRATIONS = {
    # No foreign key: the event comes before the issue is stored.
    ("pending", "create_pending"): """
        CREATE TABLE pending (
            ref TEXT PRIMARY KEY COLLATE NOCASE, reason TEXT NOT NULL, events INTEGER NOT NULL,
            due_at TEXT NOT NULL, attempts INTEGER NOT NULL, last_error TEXT, resting_until TEXT NOT NULL DEFAULT '');
        CREATE INDEX pending_by_time ON pending (due_at);
    """,
    ("pending", "add_owed_since"): """
        ALTER TABLE pending ADD COLUMN owed_since TEXT NOT NULL DEFAULT '';
        UPDATE pending SET owed_since = min(due_at, strftime('%Y-%m-%dT%H:%M:%SZ'));
    """,
}


@dataclass(frozen=True)
class Pending:
    ref: str
    reason: str
    events: int  # tells whether another came while the issue was being handled
    due_at: datetime
    owed_since: datetime  # the age is judged at this moment, so that no wait makes it too old
    attempts: int
    last_error: str | None

    @property
    def set_aside(self) -> bool:
        """Tried once a day, and on each new event."""
        return self.attempts >= SET_ASIDE_AFTER


def enqueue(db: Database, ref: str, reason: str, owed_since: datetime | None = None) -> None:
    db.execute(
        """INSERT INTO pending (ref, reason, events, due_at, owed_since, attempts)
           VALUES (:ref, :reason, 1, :now, :since, 0)
           ON CONFLICT DO UPDATE SET reason = :reason, events = events + 1, due_at = min(due_at, :now),
                                     owed_since = min(owed_since, :since)""",
        {"ref": ref, "reason": reason, "now": to_text(now()), "since": to_text(owed_since or now())},
    )


def owe_from_now(db: Database) -> None:
    db.execute("UPDATE pending SET owed_since = ?", [to_text(now())])


def claim_next(db: Database, at: datetime) -> Pending | None:
    """The attempt is counted first, so that an issue which kills the process is set aside like any other."""
    sql = "SELECT * FROM pending WHERE due_at <= ? AND resting_until <= ? ORDER BY due_at, rowid LIMIT 1"
    if not (due := select_one(db, Pending, sql, at, at)):
        return None
    work = replace(due, attempts=due.attempts + 1)
    _update(db, work, _retry_time(work, at) if work.set_aside else at, "the process stopped while handling it")
    return work


def finish(db: Database, work: Pending, again_at: datetime | None = None) -> None:
    """Work that the bot chooses to put off grows old meanwhile, unless it is the backlog of an outage."""
    with transaction(db):
        if again_at and now() - work.owed_since < LATE:
            sql = "UPDATE pending SET owed_since = ? WHERE ref = ? AND owed_since = ?"
            db.execute(sql, [to_text(again_at), work.ref, to_text(work.owed_since)])
        sql = "DELETE FROM pending WHERE ref = ? AND events = ?"
        if again_at or not db.execute(sql, [work.ref, work.events]).rowcount:
            _update(db, replace(work, attempts=0), again_at or now(), None)


def fail(db: Database, work: Pending, error: str, at: datetime) -> None:
    _rest(db, work, _retry_time(work, at), error, at)


def defer(db: Database, work: Pending, error: str, at: datetime) -> None:
    """Uncounted, since GitHub's failure may end at any time, but behind the others, since it may be this issue's."""
    wait = min(max((at - work.owed_since) / 4, REST), LONGEST_DEFERRAL)
    _rest(db, replace(work, attempts=work.attempts - 1), at + wait, error, at)


def release(db: Database, work: Pending) -> None:
    """Give it back uncounted and in its old place: the fault was not the issue's."""
    _update(db, replace(work, attempts=work.attempts - 1), work.due_at, work.last_error)


def forget(db: Database, ref: str) -> bool:
    return bool(db.execute("DELETE FROM pending WHERE ref = ?", [ref]).rowcount)


def all_pending(db: Database) -> list[Pending]:
    return select(db, Pending, "SELECT * FROM pending ORDER BY due_at, rowid")


def count_pending(db: Database) -> tuple[int, int]:
    """How many wait, and how many are set aside."""
    sql = "SELECT count(*), count(*) FILTER (WHERE attempts >= ?) FROM pending"
    total, set_aside = db.execute(sql, [SET_ASIDE_AFTER]).fetchone()
    return total - set_aside, set_aside


def _retry_time(work: Pending, at: datetime) -> datetime:
    return at + (timedelta(days=1) if work.set_aside else timedelta(seconds=5 * 3**work.attempts))


def _rest(db: Database, work: Pending, due_at: datetime, error: str, at: datetime) -> None:
    """No new event ends the rest: a write that timed out may still be on its way, and not yet in the thread."""
    with transaction(db):
        _update(db, work, due_at, error)
        db.execute("UPDATE pending SET resting_until = ? WHERE ref = ?", [to_text(at + REST), work.ref])


def _update(db: Database, work: Pending, due_at: datetime, error: str | None) -> None:
    # A newer event keeps its own, earlier time.
    db.execute(
        """UPDATE pending SET attempts = :attempts, last_error = :error,
                              due_at = CASE WHEN events = :events THEN :due_at ELSE due_at END WHERE ref = :ref""",
        vars(work) | {"due_at": to_text(due_at), "error": error},
    )
