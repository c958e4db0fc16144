"""Which threads on X still wait for someone, and in what order."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from sqlite_utils import Database

Standing = Literal["waiting", "replied", "promoted", "dismissed"]

_UNWEIGHED = "iif(json_extract(facts, '$.intent') IN ('praise', 'other'), 0, 12)"  # unread, or read by version 0.1.0
_IS_COVERED = """(
    EXISTS (SELECT 1 FROM post_replies AS done WHERE done.thread = posts.thread AND state IN ('sent', 'dismissed')
            AND (length(post_id), post_id) >= (length(id), id))
    OR EXISTS (SELECT 1 FROM post_promotions AS done WHERE done.thread = posts.thread AND (created OR due_at NOT NULL)
               AND requested_at >= stored_at))"""
# Most posts are old finds of a search, or were dealt with. These pass over them without reading their facts.
_MAY_WAIT = f"""SELECT thread FROM posts WHERE (source != 'search' OR text NOT NULL) AND NOT {_IS_COVERED}
                UNION SELECT value FROM json_each(:with_news)"""
_WERE_HANDLED = "SELECT thread FROM post_replies UNION SELECT thread FROM post_promotions"
# A mention is a post that called the account, or one that a person imported. A reply or a dismissal covers the post
# that it was for and the thread's earlier ones, so a later mention brings the thread back. What a search found is
# listed only while its text is held, and if it asks for something.
# A thread has the points of its harm, and four for each tenfold of its reach, as an issue does. Age takes none away.
_THREADS = f"""
    WITH read AS (
        SELECT id, thread, created_at, reach, source != 'search' AS calls, text NOT NULL AS has_text,
            coalesce(json_extract(facts, '$.intent'), '') NOT IN ('praise', 'other') AS asks,
            coalesce(json_extract(facts, '$.harm'), {_UNWEIGHED})
                + 2 * (json_extract(facts, '$.signature') NOT NULL) AS harm,
            EXISTS (SELECT 1 FROM post_links WHERE post_id = id) AS links,
            {_IS_COVERED} AS is_covered
        FROM posts WHERE thread IN ({{among}})),
    threads AS (
        SELECT thread, min(created_at) AS first_at, max(reach) AS reach, max(calls) AS calls,
            max(harm) + 8 * max(links) + 8 * max(calls) + 4 * (length(max(reach)) - 1) AS score,
            max(has_text AND (asks OR links)) AS is_of_note,
            CASE
                WHEN max(calls AND NOT is_covered) OR NOT max(is_covered)
                    OR thread IN (SELECT value FROM json_each(:with_news)) THEN 'waiting'
                WHEN thread IN (SELECT thread FROM post_replies WHERE state = 'dismissed') THEN 'dismissed'
                WHEN thread IN (SELECT thread FROM post_replies WHERE state = 'sent') THEN 'replied'
                ELSE 'promoted'
            END AS standing
        FROM read GROUP BY thread),
    listed AS (
        SELECT * FROM threads WHERE :thread NOT NULL
            OR (calls OR is_of_note OR standing != 'waiting') AND (:standing IS NULL OR standing = :standing))
"""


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
    values = {"standing": standing, "with_news": json.dumps(list(with_news)), "thread": None}
    order = "score DESC, reach DESC, first_at" if standing == "waiting" else "first_at DESC"
    among = {"waiting": _MAY_WAIT, None: f"{_MAY_WAIT} UNION {_WERE_HANDLED}"}.get(standing, _WERE_HANDLED)
    threads = _THREADS.format(among=among)
    sql = f"""{threads} SELECT thread, standing, score, reach, count(*) OVER () FROM listed
              ORDER BY {order}, thread LIMIT :limit OFFSET :offset"""
    rows = db.execute(sql, values | {"limit": limit, "offset": offset}).fetchall()
    total = rows[0][-1] if rows else db.execute(f"{threads} SELECT count(*) FROM listed", values).fetchone()[0]
    return [RankedThread(*row[:-1]) for row in rows], total


def ranked_thread(db: Database, thread: str, with_news: Collection[str] = ()) -> RankedThread:
    """The thread must have a stored post."""
    values = {"standing": None, "with_news": json.dumps(list(with_news)), "thread": thread}
    sql = f"{_THREADS.format(among=':thread')} SELECT thread, standing, score, reach FROM listed"
    return RankedThread(*db.execute(sql, values).fetchone())


def promoted_threads_with_text(db: Database) -> list[str]:
    sql = "SELECT DISTINCT thread FROM post_promotions JOIN posts USING (thread) WHERE created AND text NOT NULL"
    return [thread for (thread,) in db.execute(sql)]
