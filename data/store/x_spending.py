"""What the requests to X have cost."""

from dataclasses import dataclass
from datetime import date

from sqlite_utils import Database, Migrations

migrations = Migrations("x_reading")


@migrations()
def create_x_reading(db: Database) -> None:
    db.executescript("""
        CREATE TABLE x_cursors (
            feed TEXT PRIMARY KEY, start_at TEXT NOT NULL, since_id TEXT, newest_id TEXT, until_id TEXT);
        CREATE TABLE x_schedule (task TEXT PRIMARY KEY, due_at TEXT NOT NULL);
        CREATE TABLE x_spending (
            month TEXT NOT NULL, purpose TEXT NOT NULL, posts INTEGER NOT NULL, microdollars INTEGER NOT NULL,
            PRIMARY KEY (month, purpose));
    """)


@migrations()
def move_to_cursors(db: Database) -> None:
    db.executescript("""
        INSERT INTO cursors SELECT 'x ' || feed, json_object(
            'start_at', start_at, 'since_id', since_id, 'newest_id', newest_id, 'until_id', until_id) FROM x_cursors;
        INSERT INTO cursors SELECT 'schedule', json_group_object(task, due_at) FROM x_schedule;
        DROP TABLE x_cursors;
        DROP TABLE x_schedule;
    """)


@dataclass(frozen=True)
class Spending:
    posts: int = 0
    microdollars: int = 0


def add_spending(db: Database, day: date, purpose: str, posts: int, microdollars: int) -> None:
    sql = """INSERT INTO x_spending VALUES (?, ?, ?, ?) ON CONFLICT
             DO UPDATE SET posts = posts + excluded.posts, microdollars = microdollars + excluded.microdollars"""
    db.execute(sql, [f"{day:%Y-%m}", purpose, posts, microdollars])


def month_spending(db: Database, day: date) -> dict[str, Spending]:
    sql = "SELECT purpose, posts, microdollars FROM x_spending WHERE month = ?"
    return {purpose: Spending(*amounts) for purpose, *amounts in db.execute(sql, [f"{day:%Y-%m}"])}
