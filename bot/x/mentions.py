"""The list of mentions, for `x queue` and the desk. It reads the store alone."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from urllib.parse import quote, urlencode

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.x.drafts import Draft, Thread, bot_may_send, draft_for, read_thread
from rocm_triage.bot.x.ids import parse_id
from rocm_triage.bot.x.reply_text import incident_of_posts
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.post_links import linked_issues
from rocm_triage.data.store.posts import PostFacts, StoredPost, find_post, leading_post
from rocm_triage.data.store.ranked_posts import (
    RankedThread,
    Standing,
    promoted_threads_with_text,
    ranked_thread,
    ranked_threads,
)
from rocm_triage.data.types.incidents import Incident

# Until it is sent, a reply has dealt with nothing: the first four are all listed as waiting.
State = Literal["waiting", "composing", "approved", "sending", "replied", "promoted", "dismissed"]


@dataclass(frozen=True)
class Mention:
    thread: Thread
    state: State
    score: int
    reach: int
    issues: tuple[str, ...]  # that it links to; any may be private, or not stored
    incident: Incident | None  # its issues may be private too
    draft: Draft | None

    @property
    def post(self) -> StoredPost:
        return self.thread.post

    @property
    def facts(self) -> PostFacts:
        return self.thread.facts or PostFacts("unread", 0, confident=False)

    @property
    def harms(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(harm for post in self.thread.posts if post.facts for harm in post.facts.harms))

    @property
    def gist(self) -> str:
        """The text that stands for the thread, which is seldom its last "any news?". Empty once none is kept."""
        held = [post for post in self.thread.posts if post.text is not None]
        return (leading_post(held).text or "") if held else ""

    @property
    def code(self) -> str:
        """Changes with all that a person must have seen before they act."""
        reply = self.thread.edit or self.draft
        return hashlib.sha256(f"{self.thread.version} {reply.text if reply else ''}".encode()).hexdigest()[:12]

    @property
    def may_have_reply(self) -> bool:
        """The bot sent one, and X never said whether it arrived."""
        attempt = self.thread.attempt
        return bool(attempt and attempt.attempts and attempt.state != "sent")

    @property
    def composer_url(self) -> str | None:
        """X's own form for a reply, with the draft filled in. Only once the bot is sure to leave the post alone."""
        if self.state != "composing" or self.thread.opted_out:
            return None
        query = {"in_reply_to": self.post.latest_id} | ({"text": self.draft.wording.text} if self.draft else {})
        return f"https://x.com/intent/tweet?{urlencode(query, quote_via=quote)}"


@dataclass(frozen=True)
class MentionPage:
    mentions: tuple[Mention, ...]
    total: int


def list_mentions(
    config: Config, db: Database, at: datetime, standing: Standing | None = "waiting", limit: int = -1, offset: int = 0
) -> MentionPage:
    """Those that wait come by harm and reach, and other lists newest first."""
    with_news = [key for key in promoted_threads_with_text(db) if _has_news(config, db, read_thread(db, key), at)]
    page, total = ranked_threads(db, standing, with_news, limit, offset)
    threads = ((read_thread(db, each.thread), each) for each in page)
    return MentionPage(tuple(_mention(config, db, thread, each, at) for thread, each in threads if thread), total)


def find_mention(config: Config, db: Database, name: str, at: datetime) -> Mention:
    """By the id, ref or URL of any post in its thread."""
    post = named_post(db, name)
    if not (thread := read_thread(db, post.thread)):
        raise InputError(f"{post.ref}: it has just been deleted")
    with_news = [post.thread] if _has_news(config, db, thread, at) else []
    return _mention(config, db, thread, ranked_thread(db, post.thread, with_news), at)


def named_post(db: Database, name: str) -> StoredPost:
    if not (post := find_post(db, parse_id(name))):
        raise InputError(f"{name[:100]}: no such post in the store; `x poll` or `import` adds posts")
    return post


def _has_news(config: Config, db: Database, thread: Thread | None, at: datetime) -> bool:
    """Its author has not been told of the issue that was opened, or of its run."""
    return bool(thread and thread.promotion and thread.promotion.created and draft_for(config, db, thread, at))


def _mention(config: Config, db: Database, thread: Thread, ranked: RankedThread, at: datetime) -> Mention:
    state: State = ranked.standing
    draft = draft_for(config, db, thread, at) if state == "waiting" else None
    is_approved = bool(draft and thread.is_approved(config, at) and not thread.why_not_approvable(config))
    is_unsure = bool(thread.attempt and thread.attempt.state == "unsure" and thread.attempt.attempts)
    if draft and is_unsure and config.writes and (is_approved or (config.live and bot_may_send(config, draft, at))):
        state = "sending"
    elif is_approved:
        state = "approved"
    elif state == "waiting" and thread.edit and thread.edit.stage == "composing":
        state = "composing"
    issues = tuple(linked_issues(db, ranked.thread))
    return Mention(thread, state, ranked.score, ranked.reach, issues, incident_of_posts(db, thread.posts), draft)
