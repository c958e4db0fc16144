"""The store: one SQLite file. Each module here owns some tables, their migrations and all their SQL.

A module lists its SQL scripts in `MIGRATIONS`, each under its set and its name. A set with a step that needs Python
is a `migrations` object of sqlite-utils.

A module's tables refer to an issue as `ref TEXT REFERENCES reports (ref) ON UPDATE CASCADE ON DELETE CASCADE`,
so that a rename, a transfer or a deletion reaches every one of them.
"""

import importlib
import pkgutil
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlite_utils import Database, Migrations

from rocm_triage.data.errors import InputError, TriageError

BUSY_TIMEOUT_S = 30
LEAST_FREE_BYTES = 2**20

_MACHINE_FAULTS = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL}


class StoreFailed(TriageError):
    """The disk is full or broken, or another process holds the store. The same command may work later."""


def open_store(path: Path | None, *, create: bool = True) -> Database:
    """Open and migrate the store; None gives one in memory. Use it from one thread only."""
    if path and not create and not path.exists():
        raise InputError(f"{path}: no such store; `rocm-triage import` or `sync` creates it")
    try:
        db = Database(sqlite3.connect(path or ":memory:", timeout=BUSY_TIMEOUT_S))
        db.execute("PRAGMA foreign_keys = ON")
        _migrate(db, path)
        if path and db.journal_mode != "wal":
            db.enable_wal()
    except sqlite3.Error as error:
        is_full = path and _disk_is_full(path)
        kind = StoreFailed if is_full or error_code(error) in _MACHINE_FAULTS else InputError
        raise kind(f"{path}: cannot open the store ({'the disk is full' if is_full else error})") from error
    return db


def store_path(db: Database) -> Path | None:
    """None for a store in memory."""
    name = db.execute("PRAGMA database_list").fetchone()[2]
    return Path(name) if name else None


def error_code(error: BaseException) -> int:
    """SQLite's primary result code, or 0 for an error that is not SQLite's."""
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def is_store_fault(error: BaseException) -> bool:
    """True if the store would fail other work in the same way."""
    lasting = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN}
    return isinstance(error, StoreFailed) or error_code(error) in _MACHINE_FAULTS | lasting


def check_writable(db: Database) -> None:
    """Commit a write that changes nothing. It can still fit into SQLite's log on a full disk, so look at that too."""
    if path := store_path(db):
        if not path.exists():
            raise StoreFailed(f"{path} was removed while it was open")
        if _disk_is_full(path):
            raise StoreFailed(f"the disk that holds {path} is full")
    with transaction(db):
        db.execute("PRAGMA user_version = 0")


@contextmanager
def transaction(db: Database) -> Iterator[None]:
    """All or nothing. Takes the write lock first: `db.atomic()` alone fails at once if another writer intervenes."""
    if db.conn.in_transaction:
        with db.atomic():
            yield
        return
    db.execute("BEGIN IMMEDIATE")
    try:
        yield
        db.commit()
    except BaseException:
        db.rollback()
        raise


def _disk_is_full(path: Path) -> bool:
    return path.parent.is_dir() and shutil.disk_usage(path.parent).free < LEAST_FREE_BYTES


def _migration_sets() -> list[Migrations]:
    sets: dict[str, Migrations] = {}
    for found in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{found.name}")
        if hasattr(module, "migrations"):
            sets[module.migrations.name] = module.migrations
        for (set_name, name), script in getattr(module, "MIGRATIONS", {}).items():
            _add_script(sets.setdefault(set_name, Migrations(set_name)), name, script)
    return list(sets.values())


def _add_script(migrations: Migrations, name: str, script: str) -> None:
    migrations(name=name)(lambda db: _run_script(db, script))


def _run_script(db: Database, script: str) -> None:
    """sqlite3's `executescript` would commit, and that of sqlite-utils parses a statement again at every character."""
    statement = ""
    for part in script.split(";"):
        statement += f"{part};"
        if sqlite3.complete_statement(statement):
            db.execute(statement)
            statement = ""
    db.execute(statement)  # one that was left unfinished is an error


def _migrate(db: Database, path: Path | None) -> None:
    tables = db.table_names()
    if tables and "_sqlite_migrations" not in tables:
        raise InputError(f"{path}: this database belongs to another program")
    applied = set(db.execute("SELECT migration_set, name FROM _sqlite_migrations")) if tables else set()
    sets = _migration_sets()
    known = {(each.name, step.name) for each in sets for step in each._migrations}
    if applied - known:
        raise InputError(f"{path}: written by a newer rocm-triage or another program; upgrade to open it")
    if known - applied:
        with transaction(db):
            for each in sets:
                each.apply(db)
