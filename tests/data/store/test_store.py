import sqlite3
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import parse_issue
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.actions import LoggedAction, log_action, logged_actions
from rocm_triage.data.store.corrections import Correction, load_corrections, save_correction
from rocm_triage.data.store.issues import (
    delete_issue,
    extend_thread,
    load_issue,
    move_issue,
    save_issue,
    search_issues,
    stored_refs,
)
from rocm_triage.data.types.issues import Author, Comment, Event, Issue


def day(number):
    return datetime(2025, 11, number, tzinfo=UTC)


REF = "acme/rocm#1"
ISSUE = Issue(
    REF,
    "rocm-smi hangs",
    "Robert'); DROP TABLE reports;--",
    Author("reporter"),
    day(1),
    day(5),
    day(4),
    "closed",
    "completed",
    labels=("bug",),
    assignees=("lead",),
    comments=(Comment("first", Author("lead", "MEMBER"), day(2), day(2), 11),),
    events=(Event("closed", day(4), Author("lead"), None, 21),),
)


def test_a_report_comes_back_whole_and_saving_it_again_writes_nothing(db):
    assert save_issue(db, ISSUE)
    assert load_issue(db, REF.upper()) == ISSUE
    writes = db.conn.total_changes
    assert not save_issue(db, ISSUE)
    assert db.conn.total_changes == writes
    assert db.journal_mode == "wal"


def test_an_older_or_thinner_copy_loses_nothing(db):
    save_issue(db, ISSUE)
    assert not save_issue(db, replace(ISSUE, title="old", updated_at=day(2)))
    assert not save_issue(db, replace(ISSUE, comments=(), events=(), closed_at=None))
    assert load_issue(db, REF) == ISSUE


def test_an_export_with_few_columns_changes_only_those(db):
    save_issue(db, ISSUE)
    assert not save_issue(db, parse_issue({"title": "of unknown age", "state": "open"}, REF))
    save_issue(db, parse_issue({"title": "new", "labels": [], "updatedAt": day(6).isoformat()}, REF))
    assert load_issue(db, REF) == replace(ISSUE, title="new", labels=(), updated_at=day(6))


def test_an_exported_comment_and_its_synced_copy_are_one(db):
    exported = Comment("first", Author("lead", "MEMBER"), day(2))
    save_issue(db, replace(ISSUE, comments=(exported,)))
    extend_thread(db, REF, ISSUE.comments)
    assert not save_issue(db, replace(ISSUE, comments=(exported,)))
    assert load_issue(db, REF).comments == ISSUE.comments


def test_only_a_whole_thread_deletes_comments(db):
    save_issue(db, ISSUE)
    save_issue(db, replace(ISSUE, comments=()), whole_thread=True)
    assert load_issue(db, REF).comments == ()


def test_search_follows_edits_and_takes_any_words(db):
    save_issue(db, ISSUE)
    assert search_issues(db, 'rocm-smi "hangs') == [REF]
    assert search_issues(db, " ") == search_issues(db, "NEAR( OR *") == []
    save_issue(db, replace(ISSUE, title="amd-smi crashes"))
    assert (search_issues(db, "hangs"), search_issues(db, "crashes")) == ([], [REF])
    delete_issue(db, REF)
    assert search_issues(db, "crashes") == []


def test_a_transfer_takes_everything_along(db):
    new = "acme/next#7"
    save_issue(db, ISSUE)
    save_correction(db, Correction(REF, "area", "tools", "driver", "lead", day(3)))
    log_action(db, LoggedAction(REF, "create-comment", "text", "why", False, day(2)))
    save_issue(db, Issue(new, "retitled", updated_at=day(6)))
    move_issue(db, REF, new)
    moved = load_issue(db, new)
    assert (stored_refs(db, "acme/next"), moved.title, moved.comments) == ([new], "retitled", ISSUE.comments)
    assert [each.ref for each in load_corrections(db) + logged_actions(db)] == [new, new]


def test_a_failed_transaction_leaves_nothing(db):
    with pytest.raises(KeyboardInterrupt), transaction(db):
        save_issue(db, ISSUE)
        raise KeyboardInterrupt
    assert stored_refs(db) == []


def test_a_store_from_a_newer_release_is_refused(db, tmp_path):
    db.execute("INSERT INTO _sqlite_migrations (migration_set, name) VALUES ('reports', 'from_the_future')")
    with pytest.raises(InputError, match="newer rocm-triage"):
        open_store(tmp_path / "store.db")


def test_other_files_are_refused_and_left_alone(tmp_path):
    text, foreign = tmp_path / "notes.txt", tmp_path / "other.db"
    text.write_text("not a database, but long enough to have a header " * 5)
    sqlite3.connect(foreign).execute("CREATE TABLE mine (x)").connection.close()
    for path in (text, foreign):
        before = path.read_bytes()
        with pytest.raises(InputError, match=path.name):
            open_store(path)
        assert path.read_bytes() == before
