"""Who works on a repository. GitHub shows a private member as an outsider unless the credentials may read members."""

from dataclasses import dataclass
from datetime import datetime

from sqlite_utils import Database, Migrations

from rocm_triage.data.times import now, to_text

migrations = Migrations("staff")


@migrations()
def create_staff_checks(db: Database) -> None:
    db.executescript("""
        CREATE TABLE staff_checks (
            repo TEXT NOT NULL COLLATE NOCASE, login TEXT NOT NULL COLLATE NOCASE, is_staff INTEGER NOT NULL,
            at TEXT NOT NULL, PRIMARY KEY (repo, login));
    """)


@dataclass(frozen=True)
class Staff:
    places: frozenset[tuple[str, str]]  # an organisation or a repository, and a login, in lower case

    def includes(self, login: str, repo: str) -> bool:
        return any((place.lower(), login.lower()) in self.places for place in (repo, repo.partition("/")[0]))


def load_staff(db: Database) -> Staff:
    """Members count in their whole organisation, and others in the repository where they hold a role.

    It takes a role to close or label another's issue. Being assigned takes none: any commenter can be.
    """
    sql = """
        WITH writers AS (
            SELECT repo, author, association FROM reports
            UNION SELECT repo, comments.author, comments.association FROM comments JOIN reports USING (ref))
        SELECT substr(repo, 1, instr(repo, '/') - 1), author FROM writers WHERE association IN ('OWNER', 'MEMBER')
        UNION SELECT repo, author FROM writers WHERE association = 'COLLABORATOR'
        UNION SELECT repo, actor FROM events JOIN reports USING (ref)
              WHERE kind IN ('closed', 'labeled') AND actor != author
        UNION SELECT repo, login FROM staff_checks WHERE is_staff"""
    rows = db.execute(sql)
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
