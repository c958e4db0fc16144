"""Stores that releases wrote. Never rewrite one.

Each is that release's `demo`, after `outcome example/samples#4 declined`. A `-full` one also has rows in every other
table, written with that release's own functions; the JSON beside it is what that release read back.
"""

import gzip
import json
from dataclasses import is_dataclass
from datetime import date
from pathlib import Path

import pytest
from sqlite_utils import Database

from rocm_triage.data.store import open_store
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.cursors import load_cursor, source_days
from rocm_triage.data.store.issues import iter_issues, search_issues
from rocm_triage.data.store.pending import all_pending
from rocm_triage.data.store.post_handling import has_opted_out, load_promotion, load_replies, month_spending
from rocm_triage.data.store.posts import load_post
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.store.standing import load_clicks

RELEASED = Path(__file__).parent / "released"
STORES = sorted(path.name.removesuffix(".db.gz") for path in RELEASED.glob("*.db.gz"))
# A migration rewrites these, so they are compared only as they are read back.
REWRITTEN = {("runs", "document")}


def unpacked(name, path):
    path.write_bytes(gzip.decompress((RELEASED / f"{name}.db.gz").read_bytes()))
    return path


def schema(db):
    return {table.name: {column.name for column in table.columns} for table in db.tables}


def rows(db, table, columns):
    return set(db.execute(f"SELECT {', '.join(f'[{column}]' for column in sorted(columns))} FROM {table}"))


@pytest.mark.parametrize("name", STORES)
def test_it_opens_with_todays_schema_and_every_row_as_it_was(name, tmp_path, db):
    before, after = Database(unpacked(name, tmp_path / "before.db")), open_store(unpacked(name, tmp_path / "after.db"))
    assert schema(after) == schema(db)
    for table, columns in schema(before).items():
        kept = {column for column in columns if (table, column) not in REWRITTEN}
        assert before[table].count or not name.endswith("-full"), table
        if table == "cursors":
            assert rows(after, table, kept) >= rows(before, table, kept)
        elif table == "x_cursors":
            for row in before[table].rows:
                assert load_cursor(after, f"x {row.pop('feed')}") == row
        elif table == "x_schedule":
            assert load_cursor(after, "schedule") == dict(before.execute("SELECT task, due_at FROM x_schedule"))
        elif table not in {"_sqlite_migrations", "issue_facts"}:  # the second was a cache
            assert rows(after, table, kept) == rows(before, table, kept), table


def as_far_as(found, expected):
    """Without the fields that were added since."""
    if isinstance(found, dict) and isinstance(expected, dict):
        return {key: as_far_as(found[key], value) for key, value in expected.items()}
    if isinstance(found, list) and isinstance(expected, list):
        return [as_far_as(*pair) for pair in zip(found, expected, strict=True)]
    return found


def under_todays_names(run):
    plan = run["plan"] = run.pop("experiment")
    wanted = plan.pop("wanted")  # its other fields chose the stack, which is compared
    plan |= {name: wanted[name] for name in ("gfx", "rocm", "nightly")}
    run["jobs"] = run.pop("steps")


def fields(value):
    if not is_dataclass(value):
        return str(value)
    return vars(value) | ({"axis": value.axis} if hasattr(value, "axis") else {})


def test_what_0_1_0_stored_reads_back_the_same(tmp_path):
    db = open_store(unpacked("0.1.0-full", tmp_path / "released.db"))
    expected = json.loads(gzip.decompress((RELEASED / "0.1.0-full.json.gz").read_bytes()))
    for run in expected["runs"]:
        under_todays_names(run)
    thread = expected["promotion"]["thread"]
    found = {
        "issues": list(iter_issues(db)),
        "search": search_issues(db, "amdgpu-dkms"),
        "runs": load_runs(db, "example/samples#11"),
        "actions": logged_actions(db),
        "clicks": load_clicks(db, 71),
        "corrections": load_corrections(db),
        "pending": all_pending(db),
        "mode": load_cursor(db, "mode"),
        "sources": source_days(db, date.min, date.max),
        "posts": [load_post(db, each) for each in ("101", "102", "103")],
        "replies": load_replies(db, thread),
        "promotion": load_promotion(db, thread),
        "opted_out": has_opted_out(db, "8"),
        "spending": month_spending(db, date(2025, 11, 26)),
    }
    assert as_far_as(json.loads(json.dumps(found, default=fields)), expected) == expected
