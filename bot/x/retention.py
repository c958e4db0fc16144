"""How long a post's text is kept, and X's rule for it meanwhile: follow deletions and edits within a day."""

from dataclasses import replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import XSettings
from rocm_triage.bot.x.client import Page, X
from rocm_triage.bot.x.ids import is_real_id
from rocm_triage.bot.x.reading import readable_posts
from rocm_triage.data.store import posts

BATCH = 50
CHECK_AFTER = timedelta(hours=20)  # leaves a few hourly attempts before the day is over
ERASE_UNCHECKED_AFTER = timedelta(hours=23)


def overdue_posts(db: Database, settings: XSettings | None, at: datetime) -> list[posts.StoredPost]:
    return posts.expired_posts(db, at - timedelta(days=(settings or XSettings()).keep_days))


def expire_posts(db: Database, settings: XSettings | None, at: datetime) -> None:
    for post in overdue_posts(db, settings, at):
        posts.erase_text(db, post)


def erase_unchecked(db: Database, at: datetime) -> None:
    """X wants a deletion followed within a day, so text goes when X cannot be asked about it."""
    for post in posts.unchecked_posts(db, at - ERASE_UNCHECKED_AFTER):
        posts.erase_text(db, post)


def check_posts(db: Database, x: X, at: datetime) -> None:
    due = [post for post in posts.unchecked_posts(db, at - CHECK_AFTER) if is_real_id(post.latest_id)]
    due.sort(key=lambda post: post.source != "mention")
    for start in range(0, len(due), BATCH):
        batch = {post.latest_id: post for post in due[start : start + BATCH]}
        page = x.look_up(list(batch))
        edits = {}
        for record in page.records:
            if not (post := batch.get(str(record.get("id")))):
                continue
            newest = str((record.get("edit_history_tweet_ids") or record.get("edit_history_post_ids") or [""])[-1])
            if posts.id_order(newest) > posts.id_order(post.latest_id):
                edits[newest] = post
            else:
                posts.note_checked(db, post.id, at)
                for same in readable_posts([record]):  # with its reach of today
                    posts.save_post(db, replace(same, first_id=post.id), post.source, at)
        _delete(db, batch, page)
        if edits:
            page = x.look_up(list(edits))
            for version in readable_posts(page.records):
                if version.id in edits:
                    posts.save_post(db, version, edits[version.id].source, at)
            _delete(db, edits, page)


def _delete(db: Database, asked: dict[str, posts.StoredPost], page: Page) -> None:
    for post_id in page.gone & asked.keys():
        posts.delete_post(db, asked[post_id])
