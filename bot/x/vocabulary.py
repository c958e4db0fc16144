"""How to ask for a post's fields. X's guides say `tweet.fields`; its API description and its SDK say `post.fields`."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlite_utils import Database

from rocm_triage.data.store.cursors import load_cursor, save_cursor

_CURSOR = "x vocabulary"
_FIELDS = "conversation_id,created_at,display_text_range,entities,lang"


@dataclass(frozen=True)
class Vocabulary:
    name: str
    parameters: Mapping[str, str]
    most_included: int = 0  # what may come with one post and be charged for, in reads of a post


TWEET = Vocabulary("tweet", {"tweet.fields": f"{_FIELDS},author_id,in_reply_to_user_id,note_tweet,referenced_tweets"})
# Here the ids are expansions, which bring two users and two posts at most. So it is the dearer, and the second choice.
POST = Vocabulary(
    "post",
    {"post.fields": f"{_FIELDS},note_post", "expansions": "author_id,in_reply_to_user_id,referenced_posts"},
    most_included=6,
)


def vocabularies(db: Database) -> tuple[Vocabulary, Vocabulary]:
    """The one that X last understood comes first."""
    return (POST, TWEET) if load_cursor(db, _CURSOR).get("name") == POST.name else (TWEET, POST)


def note_understood(db: Database, vocabulary: Vocabulary) -> None:
    save_cursor(db, _CURSOR, {"name": vocabulary.name})
