"""Copies of the store, through SQLite's own backup call: the file alone lacks whatever is still in its log."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlite_utils import Database

from rocm_triage.data.errors import InputError
from rocm_triage.data.store import BUSY_TIMEOUT_S, StoreFailed, error_code, open_store, transaction
from rocm_triage.data.store.drafts import list_drafts, save_draft
from rocm_triage.data.store.ledger import carry_over, ledger_path
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.post_edits import approved_edits, back_to_edited
from rocm_triage.data.times import now

_LOGS = ("-wal", "-shm", "-journal")


class NotAStore(InputError):
    """The file is damaged, or is something else."""


def back_up(db_path: Path, target: Path, *, replace: bool = False) -> int:
    """Gives the number of issues. The target is one file, which appears whole or not at all; the store is only read."""
    if not db_path.is_file():
        raise InputError(f"{db_path}: no such store")
    if target.is_dir() or not target.parent.is_dir():
        raise InputError(f"{target}: name a file in a folder that exists")
    if target.resolve() in {db_path.resolve(), ledger_path(db_path), *_logs(db_path)}:
        raise InputError(f"{target} is the store itself; name another file")
    if target.exists() and not replace:
        raise InputError(f"{target} exists; --force replaces it")
    if left := [each for each in _logs(target) if each.exists()]:
        raise InputError(f"{left[0]} exists, so {target} is in use or its log would be mixed in; name another file")
    with _snapshot(db_path, target.parent) as (copy, issues):
        _put_in_place(copy, target)
    return issues


def restore(source: Path, db_path: Path) -> tuple[int, Path | None]:
    """Gives the number of issues, and where the replaced store is kept. The caller holds the store's lock."""
    if not source.is_file():
        raise InputError(f"{source}: no such backup")
    db_path = db_path.resolve()
    if source.resolve() == db_path:
        raise InputError(f"{source} is the store itself; name a backup")
    with _snapshot(source, db_path.parent) as (copy, issues):
        try:
            restored = open_store(copy)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(source))) from None
        with restored:
            _void_approvals(restored)
            kept = _set_aside(db_path)
            if db_path.exists():
                # A newer version's store does not open. Its ledger has the same rows.
                with suppress(InputError), open_store(db_path) as replaced:
                    carry_over(replaced, restored)
            # Through SQLite, which keeps the log in step, and lets a process that has the store open see the change.
            with closing(sqlite3.connect(db_path, timeout=BUSY_TIMEOUT_S)) as store:
                restored.conn.backup(store, progress=_give_up_if_held)
    open_store(db_path).close()
    return issues, kept


def _void_approvals(db: Database) -> None:
    """Someone may have taken one back since the backup was made."""
    with transaction(db):
        for draft in list_drafts(db, "approved"):
            if draft.who:
                save_draft(db, draft.returned(f"the store was restored after {draft.who} approved it"))
                enqueue(db, draft.ref, "the store was restored")
        for edit in approved_edits(db):
            back_to_edited(db, edit.thread)


def _set_aside(db_path: Path) -> Path | None:
    """Keep what is there. A sound store also stays in place; anything else leaves together with its logs."""
    names = (Path(f"{db_path}-replaced-{now():%Y%m%d-%H%M%S}-{n}") for n in count(1))
    kept = next(name for name in names if not any(each.exists() for each in (name, *_logs(name))))
    if db_path.exists():
        with suppress(NotAStore):
            back_up(db_path, kept)
            return kept
    for old, new in zip((*_logs(db_path), db_path), (*_logs(kept), kept), strict=True):
        if old.exists():
            old.rename(new)
    return kept if kept.exists() else None


@contextmanager
def _snapshot(source: Path, folder: Path) -> Iterator[tuple[Path, int]]:
    """A checked copy in the folder, and its number of issues."""
    with TemporaryDirectory(prefix=".rocm-triage-", dir=folder) as scratch:
        copy = Path(scratch) / "store.db"
        copy.touch(0o600)  # it may hold private issues
        try:
            with (
                closing(sqlite3.connect(source, timeout=BUSY_TIMEOUT_S)) as original,
                closing(sqlite3.connect(copy)) as copied,
            ):
                original.backup(copied, progress=_give_up_if_held)
                copied.execute("PRAGMA journal_mode = DELETE")
                if copied.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                    raise NotAStore(f"{source} is damaged")
                copied.execute("SELECT 1 FROM _sqlite_migrations")
                [issues] = copied.execute("SELECT count(*) FROM reports").fetchone()
        except sqlite3.Error as error:
            if error_code(error) in {sqlite3.SQLITE_ERROR, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT}:
                raise NotAStore(f"{source} is not a whole store of rocm-triage ({error})") from None
            raise StoreFailed(f"cannot copy {source} into {folder}: {error}") from None
        yield copy, issues


def _give_up_if_held(status: int, *_: int) -> None:
    """After the time-out, Python's backup would go on trying for ever."""
    if status in {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED}:
        raise StoreFailed("another process holds the store; nothing was changed")


def _put_in_place(copy: Path, target: Path) -> None:
    copy.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def _logs(db_path: Path) -> list[Path]:
    return [Path(f"{db_path.resolve()}{suffix}") for suffix in _LOGS]
