"""The reply that a thread could get, and whether the bot may send it without a person."""

import hashlib
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.x.reply_text import OPT_OUT_NOTE, ReplyText, best_reply, our_issues_in
from rocm_triage.classifiers.intent.stakes import is_escalation
from rocm_triage.data.store.post_edits import Edit, load_edit
from rocm_triage.data.store.post_handling import Promotion, Reply, has_opted_out, load_promotion, load_replies
from rocm_triage.data.store.posts import PostFacts, StoredPost, leading_post, load_thread

UNKNOWN_KIND = "unknown"  # of a reply that was found on X after the store was lost
APPROVAL_LASTS = timedelta(days=2)  # after an outage, a person should read the thread again


@dataclass(frozen=True)
class Thread:
    """One author's posts in one conversation, and what was done about them."""

    posts: tuple[StoredPost, ...]  # oldest first; never empty
    replies: tuple[Reply, ...]
    promotion: Promotion | None
    edit: Edit | None
    opted_out: bool

    @property
    def post(self) -> StoredPost:
        """The one to reply to."""
        return next((post for post in reversed(self.posts) if post.source != "search"), leading_post(self.posts))

    @property
    def facts(self) -> PostFacts | None:
        """Those that were read last cover the most."""
        return leading_post([post for post in self.posts if post.text is not None] or self.posts).facts

    @property
    def attempt(self) -> Reply | None:
        """The bot's, on this post."""
        return next((each for each in self.replies if each.sender == "bot" and each.post_id == self.post.id), None)

    @property
    def version(self) -> str:
        """Changes when the author adds, edits or deletes a post."""
        return hashlib.sha256(" ".join(post.latest_id for post in self.posts).encode()).hexdigest()[:12]

    @property
    def why_not_sendable(self) -> str | None:
        """X allows one reply through its API to a post that mentions the account, and none to any other."""
        if self.opted_out:
            return "its author asked for no replies"
        if self.post.source != "mention":
            return "X lets the bot reply only to a mention that it has read from X"
        if self.post.text is None:
            return "its text is no longer kept, so the bot cannot tell whether its author has opted out"
        done = {each.state for each in self.replies if each.post_id == self.post.id}
        if "sent" in done:
            return "it has had its one reply"
        return "an earlier reply to it could not be sent" if "refused" in done else None

    def is_approved(self, config: Config, at: datetime) -> bool:
        if not self.edit or self.edit.version != self.version or at - self.edit.at >= APPROVAL_LASTS:
            return False
        return self.edit.stage == "approved" or (self.edit.stage == "tried" and not config.writes)

    def why_not_approvable(self, config: Config) -> str | None:
        """Draft mode sends nothing, so there an approval can be tried on imported posts too."""
        is_trial = not config.writes and self.post.source == "import" and self.post.text is not None
        return None if is_trial and not self.opted_out else self.why_not_sendable


@dataclass(frozen=True)
class Draft:
    thread: Thread
    wording: ReplyText

    @property
    def text(self) -> str:
        """As it would be sent. Nothing is added to what a person wrote or approved."""
        is_automated = not self.thread.edit and not self.thread.why_not_sendable
        return self.wording.text + (OPT_OUT_NOTE if is_automated else "")


def read_thread(db: Database, key: str) -> Thread | None:
    if not (posts := tuple(load_thread(db, key))):
        return None
    replies, edit = tuple(load_replies(db, key)), load_edit(db, key)
    opted_out = any(has_opted_out(db, post.author_id) for post in posts)
    thread = Thread(posts, replies, load_promotion(db, key), None, opted_out)
    if edit and not any(each.post_id == edit.post_id and _may_be_sent(each, thread) for each in replies):
        return replace(thread, edit=edit)
    return thread


def draft_for(config: Config, db: Database, thread: Thread, at: datetime) -> Draft | None:
    """None if there is nothing new to say, or nobody should say it. A thread gets each kind of reply once."""
    if thread.opted_out or thread.post.text is None:
        return None
    if edit := thread.edit:
        reason = f"{'approved' if thread.is_approved(config, at) else 'written'} by {edit.who}"
        own = ReplyText(edit.kind, edit.text, reason, our_issues_in(db, edit.text))
        return Draft(thread, own) if edit.text else None
    if not thread.facts or any(post.text is not None and not post.facts for post in thread.posts):
        return None
    if not (wording := best_reply(config, db, thread.facts, thread.promotion, thread.posts, at)):
        return None
    for reply in thread.replies:
        if reply.state == "dismissed" or (_may_be_sent(reply, thread) and _may_be(reply, wording, thread.promotion)):
            return None
    return Draft(thread, wording)


def bot_may_send(config: Config, draft: Draft, at: datetime) -> bool:
    """Whether it would go in live mode, with nobody's approval."""
    thread = draft.thread
    if not config.x or not config.x.account_id or thread.why_not_sendable or not draft.wording.is_sure:
        return False
    if at - thread.post.created_at > timedelta(hours=config.manners.max_age_hours):
        return False
    if any(reply.state == "reopened" for reply in thread.replies):
        return False  # a person has taken it over
    return bool(thread.promotion) or not any(post.facts and is_escalation(post.facts.harms) for post in thread.posts)


def _may_be_sent(reply: Reply, thread: Thread) -> bool:
    """An unsure reply to the present post is settled by trying again."""
    return reply.state == "sent" or (reply.state == "unsure" and reply.post_id != thread.post.id)


def _may_be(reply: Reply, wording: ReplyText, promotion: Promotion | None) -> bool:
    """A reply of unknown kind may have said anything, but for news of an issue that was opened after it."""
    if reply.kind == UNKNOWN_KIND:
        return not (promotion and promotion.requested_at > reply.at)
    return reply.kind == wording.kind
