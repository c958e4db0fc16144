"""Reproduction runs. Each is one JSON document, beside the few columns that queries need."""

import functools
import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlite_utils import Database, Migrations

from rocm_triage.data.times import optional_text, to_text
from rocm_triage.data.types.runs import Run

if TYPE_CHECKING:
    from pydantic import TypeAdapter

migrations = Migrations("runs")


@migrations()
def create_runs(db: Database) -> None:
    db.executescript("""
        CREATE TABLE runs (
            key TEXT PRIMARY KEY,
            ref TEXT NOT NULL COLLATE NOCASE REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE,
            revision INTEGER NOT NULL, state TEXT NOT NULL, outcome TEXT, automatic INTEGER NOT NULL,
            has_work INTEGER NOT NULL, requested_at TEXT NOT NULL, finished_at TEXT, fixed_in TEXT,
            document TEXT NOT NULL);
        CREATE INDEX runs_by_ref ON runs (ref);
        CREATE INDEX runs_with_work ON runs (has_work) WHERE has_work;
    """)


@migrations()
def keep_errors_apart(db: Database) -> None:
    """`detail` is published. Any but these sentences is the text of an error, which may name paths and hosts."""
    ours = [
        *("", "no runner has a % GPU", "no runner can build the environment", "there was no bisection, %"),
        *("the bisection stopped at %", "the approved reproducer is not %", "the same run was already under way"),
        *("this is not a report of a failure", "it is % that fails, which running kernels cannot show"),
        *("the report does not give %", "no image or wheel that the suite can run in %"),
        *("the GPU is not in the table; %", "the ROCm release is not in the table; %"),
    ]
    sql = """
        UPDATE runs SET document = json_set(document, '$.error', json_extract(document, '$.detail'),
            '$.detail', CASE state WHEN 'refused' THEN 'the bot cannot read its own tables' ELSE '' END)
        WHERE state IN ('finished', 'refused') AND json_extract(document, '$.stop_reason') IS NULL
          AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE json_extract(document, '$.detail') LIKE value)"""
    db.execute(sql, [json.dumps(ours)])


@migrations()
def name_plan_and_jobs(db: Database) -> None:
    """The plan takes in the three things that a run needs of what was wanted; the rest follows from its stack."""
    for key, text in db.execute("SELECT key, document FROM runs").fetchall():
        run = json.loads(text)
        run["jobs"], run["plan"] = run.pop("steps"), run.pop("experiment")
        if plan := run["plan"]:
            wanted, _ = plan.pop("wanted"), plan.pop("axis")
            plan |= {name: wanted[name] for name in ("gfx", "rocm", "nightly")}
        db.execute("UPDATE runs SET document = ? WHERE key = ?", [json.dumps(run), key])


def add_run(db: Database, run: Run) -> None:
    row = _row(run)
    db.execute(f"INSERT INTO runs (ref, {', '.join(row)}) VALUES (?{', ?' * len(row)})", [run.ref, *row.values()])


def update_run(db: Database, run: Run) -> Run | None:
    """Store a changed run, unless another writer changed it since it was loaded: then None."""
    saved = replace(run, revision=run.revision + 1)
    row = _row(saved)
    sql = f"UPDATE runs SET {', '.join(f'{name} = :{name}' for name in row)} WHERE key = :key AND revision = :loaded"
    return saved if db.execute(sql, row | {"loaded": run.revision}).rowcount else None


def forget_active_runs(db: Database, ref: str, keys: Iterable[str]) -> None:
    for key in keys:
        db.execute("DELETE FROM runs WHERE ref = ? AND key = ? AND state IN ('queued', 'running')", [ref, key])


def load_run(db: Database, key: str) -> Run | None:
    return next(iter(_select(db, "key = ?", key)), None)


def load_runs(db: Database, ref: str) -> list[Run]:
    """Oldest first."""
    return _select(db, "ref = ?", ref)


def runs_between(db: Database, start: datetime, end: datetime) -> list[Run]:
    """Those that finished from `start` until just before `end`; each has an outcome."""
    return _select(db, "state = 'finished' AND finished_at >= ? AND finished_at < ?", to_text(start), to_text(end))


def keys_with_work(db: Database, ref: str | None = None) -> list[str]:
    sql = "SELECT key FROM runs WHERE has_work AND (:ref IS NULL OR ref = :ref) ORDER BY rowid"
    return [key for (key,) in db.execute(sql, {"ref": ref})]


def active_refs(db: Database) -> list[str]:
    """Issues with a run to advance, or a job to remove."""
    return [ref for (ref,) in db.execute("SELECT ref FROM runs WHERE has_work GROUP BY ref ORDER BY min(rowid)")]


def count_automatic(db: Database, since: datetime) -> int:
    sql = "SELECT count(*) FROM runs WHERE automatic AND state != 'refused' AND requested_at >= ?"
    return int(db.execute(sql, [to_text(since)]).fetchone()[0])


def refs_awaiting_verification(db: Database, ref: str | None = None) -> list[str]:
    """Closed issues that were reproduced, and that no later run has shown to be fixed or to be still broken."""
    sql = """
        SELECT DISTINCT runs.ref, reports.closed_at FROM runs JOIN reports USING (ref)
        WHERE reports.state = 'closed' AND runs.outcome = 'reproduced' AND (:ref IS NULL OR runs.ref = :ref)
        ORDER BY runs.ref"""
    closed = db.execute(sql, {"ref": ref}).fetchall()
    return [found for found, closed_at in closed if _awaits(load_runs(db, found), closed_at or "")]


def _awaits(runs: list[Run], closed_at: str) -> bool:
    for run in reversed(runs):
        if run.is_baseline:
            return True
        failed = run.verification and run.verification.final and run.jobs and run.jobs[0].comparison == "fails"
        if run.fixed_in or run.flaky_on or (failed and to_text(run.requested_at) >= closed_at):
            return False
    return False


def verified_fixes(db: Database) -> dict[str, tuple[str, datetime]]:
    """For each ref, the release that passed (such as "ROCm 7.2.0") and when that was seen."""
    runs = _select(db, "fixed_in NOT NULL")  # the column also holds what an earlier release took for a fix
    return {run.ref: (run.fixed_in, run.finished_at) for run in runs if run.fixed_in and run.finished_at}


@functools.cache
def _adapter() -> "TypeAdapter[Run]":
    from pydantic import TypeAdapter

    return TypeAdapter(Run)


def _row(run: Run) -> dict[str, Any]:
    return {
        "key": run.key,
        "revision": run.revision,
        "state": run.state,
        "outcome": run.outcome,
        "automatic": run.request.automatic,
        "has_work": run.has_work,
        "requested_at": to_text(run.requested_at),
        "finished_at": optional_text(run.finished_at),
        "fixed_in": run.fixed_in,
        # The ref stays out of the document, because a rename changes only the column.
        "document": json.dumps(_adapter().dump_python(run, mode="json", exclude={"ref"})),
    }


def _select(db: Database, condition: str, *values: str) -> list[Run]:
    rows = db.execute(f"SELECT ref, document FROM runs WHERE {condition} ORDER BY rowid", values)
    return [_adapter().validate_python(json.loads(document) | {"ref": ref}) for ref, document in rows]
