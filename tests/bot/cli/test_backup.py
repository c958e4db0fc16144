import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from rocm_triage.bot.core.lock import exclusive
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import save_issue, stored_refs
from rocm_triage.data.types.issues import Issue


def add(db, *numbers):
    for number in numbers:
        save_issue(db, Issue(f"acme/rocm#{number}", "A title", "A body"))


def issues_in(path):
    with open_store(path, create=False) as db:
        return len(stored_refs(db))


@pytest.fixture
def backed_up(cli, tmp_path):
    """A store that had two issues at its backup, and has five now. It is still open."""
    with open_store(tmp_path / "rocm-triage.db") as db:
        add(db, 1, 2)
        assert cli("backup", "copy.db")[0] == 0
        add(db, 3, 4, 5)
        yield db


def test_a_backup_is_one_private_file_with_all_that_was_committed(backed_up, cli, tmp_path):
    backed_up.execute("BEGIN IMMEDIATE")
    add(backed_up, 6)
    code, out, _ = cli("backup", "copy.db", "--force", "--json")
    assert (code, json.loads(out)) == (0, {"file": "copy.db", "issues": 5})
    [copy] = tmp_path.glob("copy*")
    assert copy.stat().st_mode & 0o077 == 0 and issues_in(copy) == 5


@pytest.mark.parametrize("damage", ["none", "gone", "garbage"])
def test_a_leftover_log_does_not_undo_a_restore(backed_up, cli, tmp_path, damage):
    (crashed := tmp_path / "crashed").mkdir()
    for each in tmp_path.glob("rocm-triage.db*"):
        shutil.copy(each, crashed)
    store = crashed / "rocm-triage.db"
    assert (crashed / "rocm-triage.db-wal").stat().st_size
    if damage == "gone":
        store.unlink()
    if damage == "garbage":
        store.write_bytes(b"not a database" * 1000)
    code, out, _ = cli("restore", "copy.db", "--db", store, "--json")
    assert code == 0 and issues_in(store) == 2
    if damage == "none":
        assert issues_in(crashed / json.loads(out)["replaced"]) == 5


def test_a_process_that_has_the_store_open_sees_the_restore(backed_up, cli):
    assert cli("restore", "copy.db")[0] == 0
    assert len(stored_refs(backed_up)) == 2 and backed_up.journal_mode == "wal"


def test_a_restore_is_refused_while_the_server_runs(backed_up, cli, tmp_path):
    with exclusive(tmp_path / "rocm-triage.db"):
        code, _, err = cli("restore", "copy.db")
    assert code == 1 and "another rocm-triage process" in err and len(stored_refs(backed_up)) == 5


@pytest.mark.parametrize("name", ["missing.db", "empty.db", "text.db", "cut.db", "other.db", "newer.db"])
def test_a_bad_backup_is_named_and_replaces_nothing(backed_up, cli, tmp_path, name):
    whole = (tmp_path / "copy.db").read_bytes()
    for file, content in {
        "empty": b"",
        "text": b"notes" * 200,
        "cut": whole[: len(whole) // 2],
        "newer": whole,
    }.items():
        (tmp_path / f"{file}.db").write_bytes(content)
    for file, sql in {
        "other": "CREATE TABLE t (a)",
        "newer": "UPDATE _sqlite_migrations SET name = name || '2'",
    }.items():
        with closing(sqlite3.connect(tmp_path / f"{file}.db")) as connection:
            connection.executescript(sql)
    code, _, err = cli("restore", name)
    assert code == 2 and name in err and len(stored_refs(backed_up)) == 5


def test_a_backup_overwrites_nothing_by_mistake(backed_up, db, cli, tmp_path):
    add(db, 1)
    assert "--force" in cli("backup", "copy.db")[2] and issues_in(tmp_path / "copy.db") == 2
    for target in ("rocm-triage.db", "rocm-triage.db-wal", "store.db", ".", "no/folder.db"):
        assert cli("backup", target, "--force")[0] == 2
    assert cli("backup", "new.db", "--db", "typo.db")[0] == 2 and not (tmp_path / "typo.db").exists()
    assert (len(stored_refs(backed_up)), len(stored_refs(db))) == (5, 1)
