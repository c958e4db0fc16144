"""Which threads on X still wait for someone, and in what order. Triggers keep it, so a page reads only its own rows."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlite_utils import Database

Standing = Literal["waiting", "replied", "promoted", "dismissed"]

# A mention is a post that called the account, or one that a person imported. A reply or a dismissal covers the post
# that it was for and the thread's earlier ones, so a later mention brings the thread back. What a search found is
# listed only while its text is held, and if it asks for something.
# A thread has the points of its harm, and four for each tenfold of its reach, as an issue does. Age takes none away.
_RANK = """
    INSERT INTO ranked_threads SELECT thread, min(created_at), max(reach),
        max(coalesce(json_extract(facts, '$.harm'), 12 * asks) + 2 * (json_extract(facts, '$.signature') NOT NULL))
            + 8 * max(links) + 8 * max(calls) + 4 * (length(max(reach)) - 1),
        CASE
            WHEN max(calls AND NOT is_covered) THEN 'waiting'
            WHEN NOT max(is_covered) THEN iif(max(text NOT NULL AND (asks OR links)), 'waiting', NULL)
            WHEN max(is_dismissed) THEN 'dismissed'
            WHEN max(is_replied) THEN 'replied'
            ELSE 'promoted'
        END
    FROM (
        SELECT *, is_dismissed OR is_replied OR is_promoted AS is_covered FROM (
            SELECT *, source != 'search' AS calls,
                coalesce(json_extract(facts, '$.intent'), '') NOT IN ('praise', 'other') AS asks,
                EXISTS (SELECT 1 FROM post_links WHERE post_id = id) AS links,
                EXISTS (SELECT 1 FROM post_replies AS done WHERE done.thread = posts.thread AND state = 'dismissed'
                        AND (length(post_id), post_id) >= (length(id), id)) AS is_dismissed,
                EXISTS (SELECT 1 FROM post_replies AS done WHERE done.thread = posts.thread AND state = 'sent'
                        AND (length(post_id), post_id) >= (length(id), id)) AS is_replied,
                EXISTS (SELECT 1 FROM post_promotions AS done WHERE done.thread = posts.thread
                        AND (created OR due_at NOT NULL) AND requested_at >= stored_at) AS is_promoted
            FROM posts WHERE {0}))
    GROUP BY thread;"""


def _triggers(table: str, thread: str) -> str:
    return "".join(
        f"""CREATE TRIGGER rank_after_{table}_{change.lower()} AFTER {change} ON {table} BEGIN
                DELETE FROM ranked_threads WHERE thread = {thread.format(row)};
                {_RANK.format(f"thread = {thread.format(row)}")}
            END;"""
        for change, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"))
    )


# Modules are migrated in the order of their names, so the tables of posts are there by now.
MIGRATIONS = {
    ("ranked_posts", "create_ranked_threads"): f"""
        CREATE TABLE ranked_threads (
            thread TEXT PRIMARY KEY, first_at TEXT NOT NULL, reach INTEGER NOT NULL, score INTEGER NOT NULL,
            standing TEXT);
        CREATE INDEX ranked_threads_by_score ON ranked_threads (standing, score DESC, reach DESC, first_at, thread);
        CREATE INDEX ranked_threads_by_time ON ranked_threads (first_at DESC, thread, standing) WHERE standing NOT NULL;
        {_RANK.format("TRUE")}
        {_triggers("posts", "{}.thread")}
        {_triggers("post_replies", "{}.thread")}
        {_triggers("post_promotions", "{}.thread")}
        {_triggers("post_links", "(SELECT thread FROM posts WHERE id = {}.post_id)")}
    """,
}

_HAS_NEWS = "thread IN (SELECT value FROM json_each(:with_news))"
_COLUMNS = f"thread, iif({_HAS_NEWS}, 'waiting', coalesce(standing, 'waiting')), score, reach"


@dataclass(frozen=True)
class RankedThread:
    thread: str
    standing: Standing
    score: int
    reach: int


def ranked_threads(
    db: Database, standing: Standing | None, with_news: Collection[str], limit: int = -1, offset: int = 0
) -> tuple[list[RankedThread], int]:
    """One page, and how many there are in all. The threads `with_news` for their authors wait, whatever was done."""
    values = {"standing": standing, "with_news": json.dumps(list(with_news)), "limit": limit, "offset": offset}
    among = {
        None: "standing NOT NULL",
        "waiting": f"standing = 'waiting' OR {_HAS_NEWS}" if with_news else "standing = 'waiting'",
    }.get(standing, f"standing = :standing AND NOT {_HAS_NEWS}")
    order = "score DESC, reach DESC, first_at" if standing == "waiting" else "first_at DESC"
    sql = f"SELECT {_COLUMNS} FROM ranked_threads WHERE {among} ORDER BY {order}, thread LIMIT :limit OFFSET :offset"
    total = db.execute(f"SELECT count(*) FROM ranked_threads WHERE {among}", values).fetchone()[0]
    return [RankedThread(*row) for row in db.execute(sql, values)], total


def ranked_thread(db: Database, thread: str, with_news: Collection[str] = ()) -> RankedThread:
    """The thread must have a stored post. One that is in no list can still be dealt with, so it waits."""
    sql = f"SELECT {_COLUMNS} FROM ranked_threads WHERE thread = :thread"
    return RankedThread(*db.execute(sql, {"with_news": json.dumps(list(with_news)), "thread": thread}).fetchone())


def promoted_threads_with_text(db: Database) -> list[str]:
    sql = """SELECT thread FROM post_promotions AS done
             WHERE created AND EXISTS (SELECT 1 FROM posts WHERE thread = done.thread AND text NOT NULL)"""
    return [thread for (thread,) in db.execute(sql)]
