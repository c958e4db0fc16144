"""The threads that await a reply: which the bot may reply to itself, and which a person should take first."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.x.reply_text import ReplyText, best_reply
from rocm_triage.data.store.post_handling import Promotion, Reply, has_opted_out, load_promotion, load_replies
from rocm_triage.data.store.posts import PostFacts, StoredPost, leading_post, load_thread, threads_with_text

UNKNOWN_KIND = "unknown"  # of a reply that was found on X after the store was lost

_INTENT_POINTS = {"problem": 4, "request": 2, "question": 2, "complaint": 1}
_REPLY_POINTS = {"result": 5, "remedy": 4, "tracked": 3, "issue": 2}
_HALF_LIFE = timedelta(days=3)


@dataclass(frozen=True)
class Draft:
    posts: tuple[StoredPost, ...]  # the thread's, oldest first
    post: StoredPost  # the one to reply to
    facts: PostFacts
    wording: ReplyText
    replies: tuple[Reply, ...]
    promotion: Promotion | None

    @property
    def attempt(self) -> Reply | None:
        """The bot's, on this post."""
        return next((each for each in self.replies if each.sender == "bot" and each.post_id == self.post.id), None)

    def score(self, at: datetime) -> float:
        facts = self.facts
        points = _INTENT_POINTS.get(facts.intent, 0) * facts.confidence + _REPLY_POINTS.get(self.wording.kind, 0)
        points += sum(map(bool, (facts.gfx, facts.rocm, facts.signature, self.post.source == "mention")))
        return float(points * 0.5 ** (max(at - self.post.created_at, timedelta()) / _HALF_LIFE))


def draft_for(config: Config, db: Database, thread: str) -> Draft | None:
    """None if there is nothing new to say, or nobody should say it. A thread gets each kind of reply once."""
    posts = tuple(post for post in load_thread(db, thread) if post.text is not None)
    if not posts or not all(post.facts for post in posts) or any(has_opted_out(db, post.author_id) for post in posts):
        return None
    leading, promotion = leading_post(posts), load_promotion(db, thread)
    if not leading.facts or not (wording := best_reply(config, db, leading.facts, promotion)):
        return None
    post = next((post for post in reversed(posts) if post.source == "mention"), leading)
    replies = tuple(load_replies(db, thread))
    for reply in replies:
        maybe_sent = reply.state == "sent" or (reply.state == "unsure" and reply.post_id != post.id)
        if reply.state == "dismissed" or (maybe_sent and _may_be(reply, wording, promotion)):
            return None
    return Draft(posts, post, leading.facts, wording, replies, promotion)


def _may_be(reply: Reply, wording: ReplyText, promotion: Promotion | None) -> bool:
    """A reply of unknown kind may have said anything, but for news of an issue that was opened after it."""
    if reply.kind == UNKNOWN_KIND:
        return not (promotion and promotion.requested_at > reply.at)
    return reply.kind == wording.kind


def bot_may_send(config: Config, draft: Draft, at: datetime) -> bool:
    """X allows one reply to a post that mentions the account, and none to any other."""
    if not config.x or not config.x.account_id or draft.post.source != "mention":
        return False
    if at - draft.post.created_at > timedelta(hours=config.manners.max_age_hours):
        return False
    if any(reply.post_id == draft.post.id and reply.state != "unsure" for reply in draft.replies):
        return False
    sure = draft.facts.intent in {"problem", "request"} and draft.facts.confident
    return sure or draft.wording.kind in {"result", "tracked", "remedy"}


def review_queue(config: Config, db: Database, at: datetime) -> list[Draft]:
    """Best first. It leaves out what the bot is about to send, or may have sent."""
    drafts = filter(None, (draft_for(config, db, thread) for thread in threads_with_text(db)))
    waiting = [
        draft
        for draft in drafts
        if not (config.live and bot_may_send(config, draft, at))
        and not (draft.attempt and draft.attempt.state == "unsure")
    ]
    return sorted(waiting, key=lambda draft: (-draft.score(at), draft.post.id))
