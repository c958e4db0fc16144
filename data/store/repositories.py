"""GitHub's number, present name and visibility for each name that a repository has been known by."""

from sqlite_utils import Database, Migrations

from rocm_triage.data.tables.trackers import Naming, Trackers
from rocm_triage.data.times import now, optional_time, to_text

migrations = Migrations("repositories")


@migrations()
def create_repositories(db: Database) -> None:
    db.executescript("""
        CREATE TABLE repositories (known_as TEXT PRIMARY KEY COLLATE NOCASE, id INTEGER NOT NULL, name TEXT NOT NULL);
    """)


@migrations()
def add_visibility_and_let_names_pass_on(db: Database) -> None:
    db.executescript("""
        ALTER TABLE repositories RENAME TO repositories_before;
        CREATE TABLE repositories (
            known_as TEXT NOT NULL COLLATE NOCASE, id INTEGER, name TEXT NOT NULL, public INTEGER, since TEXT,
            UNIQUE (known_as, id));
        INSERT INTO repositories (known_as, id, name) SELECT known_as, id, name FROM repositories_before;
        DROP TABLE repositories_before;
    """)


def load_trackers(db: Database) -> Trackers:
    rows = db.execute("SELECT known_as, id, name, public, since FROM repositories ORDER BY rowid")
    return Trackers(
        [
            Naming(known_as, github_id, name, None if public is None else bool(public), optional_time(since))
            for known_as, github_id, name, public, since in rows
        ]
    )


def find_repository(db: Database, known_as: str) -> tuple[int, str] | None:
    holder = load_trackers(db).holder(known_as)
    return (holder.id, holder.name) if holder and holder.id else None


def may_show(db: Database, ref: str, in_repo: str | None) -> bool:
    return load_trackers(db).may_show(ref, in_repo)


def save_repository(db: Database, known_as: str, github_id: int, name: str, public: bool | None = None) -> None:
    for each in (known_as, name):
        db.execute("DELETE FROM repositories WHERE known_as = ? AND id IS NULL", [each])
        db.execute(
            "INSERT OR IGNORE INTO repositories VALUES (?, ?, ?, NULL, ?)", [each, github_id, name, to_text(now())]
        )
    db.execute("UPDATE repositories SET name = ?, public = ? WHERE id = ?", [name, public, github_id])


def mark_hidden(db: Database, name: str) -> None:
    """GitHub does not show it, so whatever it was, it is not public."""
    _set_visibility(db, name, public=False)


def declare_public(db: Database, name: str) -> bool:
    """The operator's word for an imported repository. False if GitHub has said otherwise, which stands."""
    holder = load_trackers(db).holder(name)
    if holder and holder.id and holder.public is False:
        return False
    _set_visibility(db, name, public=True)
    return True


def _set_visibility(db: Database, name: str, *, public: bool) -> None:
    if holder := load_trackers(db).holder(name):
        sql = "UPDATE repositories SET public = ? WHERE name = ? AND id IS ?"
        db.execute(sql, [public, holder.name, holder.id])
    else:
        db.execute("INSERT INTO repositories VALUES (?, NULL, ?, ?, NULL)", [name, name, public])
