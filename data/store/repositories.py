"""GitHub's number, present name and visibility for each name that a repository has had, and who works on it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.store.rows import insert, select
from rocm_triage.data.tables.trackers import Naming, Trackers
from rocm_triage.data.times import now, to_text

MIGRATIONS = {
    ("repositories", "create_repositories"): """
        CREATE TABLE repositories (known_as TEXT PRIMARY KEY COLLATE NOCASE, id INTEGER NOT NULL, name TEXT NOT NULL);
    """,
    ("repositories", "add_visibility_and_let_names_pass_on"): """
        ALTER TABLE repositories RENAME TO repositories_before;
        CREATE TABLE repositories (
            known_as TEXT NOT NULL COLLATE NOCASE, id INTEGER, name TEXT NOT NULL, public INTEGER, since TEXT,
            UNIQUE (known_as, id));
        INSERT INTO repositories (known_as, id, name) SELECT known_as, id, name FROM repositories_before;
        DROP TABLE repositories_before;
    """,
    ("staff", "create_staff_checks"): """
        CREATE TABLE staff_checks (
            repo TEXT NOT NULL COLLATE NOCASE, login TEXT NOT NULL COLLATE NOCASE, is_staff INTEGER NOT NULL,
            at TEXT NOT NULL, PRIMARY KEY (repo, login));
    """,
}


def load_trackers(db: Database) -> Trackers:
    return Trackers(select(db, Naming, "SELECT * FROM repositories ORDER BY rowid"))


def find_repository(db: Database, known_as: str) -> tuple[int, str] | None:
    holder = load_trackers(db).holder(known_as)
    return (holder.id, holder.name) if holder and holder.id else None


def may_show(db: Database, ref: str, in_repo: str | None) -> bool:
    return load_trackers(db).may_show(ref, in_repo)


def save_repository(db: Database, known_as: str, github_id: int, name: str, public: bool | None = None) -> None:
    for each in (known_as, name):
        db.execute("DELETE FROM repositories WHERE known_as = ? AND id IS NULL", [each])
        insert(
            db, "repositories", {"known_as": each, "id": github_id, "name": name, "since": now()}, "INSERT OR IGNORE"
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
        insert(db, "repositories", {"known_as": name, "name": name, "public": public})


@dataclass(frozen=True)
class Staff:
    """GitHub shows a private member as an outsider unless the credentials may read members."""

    places: frozenset[tuple[str, str]]  # an organisation or a repository, and a login, in lower case

    def includes(self, login: str, repo: str) -> bool:
        return any((place.lower(), login.lower()) in self.places for place in (repo, repo.partition("/")[0]))


def load_staff(db: Database, refs: Sequence[str] | None = None) -> Staff:
    """Members count in their whole organisation, and others in the repository where they hold a role.

    It takes a role to close or label another's issue. Being assigned takes none: any commenter can be.
    With `refs`, only those threads are looked at.
    """
    chosen = "reports" if refs is None else "json_each(:refs) CROSS JOIN reports ON ref = value"
    sql = f"""
        WITH threads AS NOT MATERIALIZED (SELECT ref, repo, author, association FROM {chosen}),
        writers AS (
            SELECT repo, author, association FROM threads
            UNION SELECT repo, comments.author, comments.association FROM threads JOIN comments USING (ref))
        SELECT substr(repo, 1, instr(repo, '/') - 1), author FROM writers WHERE association IN ('OWNER', 'MEMBER')
        UNION SELECT repo, author FROM writers WHERE association = 'COLLABORATOR'
        UNION SELECT repo, actor FROM threads JOIN events USING (ref)
              WHERE kind IN ('closed', 'labeled') AND actor != author
        UNION SELECT repo, login FROM staff_checks WHERE is_staff"""
    rows = db.execute(sql, {"refs": json.dumps(refs)})
    return Staff(frozenset(((place or "").lower(), login.lower()) for place, login in rows if login != "ghost"))


def seeming_outsiders(db: Database, repo: str, since: datetime) -> list[str]:
    """Those who wrote in its open or recent issues, the one in most issues first, as a maintainer would be."""
    sql = """
        WITH live AS (SELECT * FROM reports WHERE repo = :repo AND (state = 'open' OR updated_at >= :since)),
        writers AS (
            SELECT ref, author, association, is_bot, 0 AS replied FROM live
            UNION SELECT ref, comments.author, comments.association, comments.is_bot, comments.author != live.author
                  FROM comments JOIN live USING (ref))
        SELECT author FROM writers
        WHERE association NOT IN ('OWNER', 'MEMBER', 'COLLABORATOR') AND NOT is_bot AND author != 'ghost'
        GROUP BY author ORDER BY count(*) DESC, sum(replied) DESC, author"""
    return [login for (login,) in db.execute(sql, {"repo": repo, "since": to_text(since)})]


def load_check(db: Database, repo: str, login: str, since: datetime) -> bool | None:
    """Whether GitHub said that they hold a role; None if it has not been asked since then."""
    sql = "SELECT is_staff FROM staff_checks WHERE repo = ? AND login = ? AND at >= ?"
    row = db.execute(sql, [repo, login, to_text(since)]).fetchone()
    return bool(row[0]) if row else None


def save_check(db: Database, repo: str, login: str, *, is_staff: bool) -> None:
    db.execute("REPLACE INTO staff_checks VALUES (?, ?, ?, ?)", [repo, login, is_staff, to_text(now())])
