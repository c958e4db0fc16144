"""Sends the bot's replies, each at most once.

X has no idempotency key. So a reply is noted as unsure before it is sent, and none is sent without first reading the
account's own posts: that finds a reply whose answer was lost, one from before a lost store, or a person's.
"""

from dataclasses import replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.config import Config, XSettings
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.publishable import still_public
from rocm_triage.bot.x.client import X
from rocm_triage.bot.x.drafts import Draft, bot_may_send, draft_for
from rocm_triage.bot.x.errors import Refused, Unanswered, XError
from rocm_triage.bot.x.reading import referenced, thread_answered_by
from rocm_triage.bot.x.reply_text import OPT_OUT_NOTE
from rocm_triage.data.errors import TriageError
from rocm_triage.data.files.records import Record
from rocm_triage.data.store import transaction
from rocm_triage.data.store.actions import LoggedAction, log_action
from rocm_triage.data.store.post_handling import Reply, bot_replies_since, save_reply
from rocm_triage.data.store.posts import forget_matches, id_order, mentions_since

MAX_UNANSWERED = 3


def send_replies(config: Config, settings: XSettings, db: Database, x: X, github: GitHub, at: datetime) -> None:
    """Call it only after all mentions are read, or an opt-out could be among the unread."""
    due = _due(config, settings, db, at)
    if not config.live:
        for draft in due:
            _log(db, draft, "x-reply", draft.wording.reason, at, is_draft=True)
        return
    lost: TriageError | None = None
    linked, public = {draft.wording.issue for draft in due if draft.wording.issue}, set[str]()
    try:
        public = still_public(db, github, linked, None)
        forget_matches(db, linked - public)
    except TriageError as error:
        lost = error  # the replies that link no issue need not wait for GitHub
    due = [draft for draft in _due(config, settings, db, at) if draft.wording.issue in {None, *public}]
    counted = {reply.post_id for reply in bot_replies_since(db, at - timedelta(days=1)) if reply.state != "refused"}
    due = [draft for draft in due if draft.post.id in counted] + [
        draft for draft in due if draft.post.id not in counted
    ][: max(0, settings.daily_replies - len(counted))]
    own_posts = _own_posts(x, due) if due else []
    for draft in due:
        try:
            _deliver(config, db, x, draft, own_posts, at)
        except Unanswered as error:
            lost = error  # one post that keeps failing must not hold up the others
    if lost:
        raise lost


def _due(config: Config, settings: XSettings, db: Database, at: datetime) -> list[Draft]:
    mentions = mentions_since(db, at - timedelta(hours=config.manners.max_age_hours))
    drafts = filter(None, (draft_for(config, db, thread) for thread in {post.thread for post in mentions}))
    due = (draft for draft in drafts if bot_may_send(config, draft, at) and _ready_at(settings, draft) <= at)
    return sorted(due, key=lambda draft: (-draft.score(at), draft.post.id))


def _own_posts(x: X, due: list[Draft]) -> list[Record]:
    x.require_own_token()
    # Not from a thread's first post, which may be years old: every post of the account since would be paid for.
    since_id = min((post.id for draft in due for post in draft.posts if post.source == "mention"), key=id_order)
    return [record for page in x.own_posts({"since_id": since_id}) for record in page.records]


def _ready_at(settings: XSettings, draft: Draft) -> datetime:
    if draft.attempt:
        return draft.attempt.at + timedelta(seconds=settings.settle_seconds)
    if draft.promotion and not draft.promotion.error and draft.wording.kind != "result":
        # The one reply is worth more with a result in it.
        return draft.promotion.requested_at + timedelta(hours=settings.wait_for_run_hours)
    if draft.wording.kind == "link" and settings.hold_minutes:
        return draft.post.created_at + timedelta(minutes=settings.hold_minutes)
    return datetime.min.replace(tzinfo=draft.post.created_at.tzinfo)


def _deliver(config: Config, db: Database, x: X, draft: Draft, own_posts: list[Record], at: datetime) -> None:
    unanswered = draft.attempt.attempts if draft.attempt else 0
    reply = Reply(draft.post.id, draft.post.thread, "bot", draft.wording.kind, "unsure", at, unanswered)
    if _is_answered(draft, own_posts):
        with transaction(db):
            save_reply(db, replace(draft.attempt or reply, state="sent"))
            log_action(db, LoggedAction(draft.post.ref, "x-reply-found", "", "the account has replied", False, at))
        return
    if unanswered >= MAX_UNANSWERED:
        _settle(db, draft, replace(reply, state="refused"), f"X gave no answer {unanswered} times")
        return
    with transaction(db):
        if draft_for(config, db, draft.post.thread) != draft:
            return  # a person dealt with it meanwhile
        save_reply(db, replace(reply, attempts=unanswered + 1))
    try:
        x.reply(draft.post.latest_id, draft.wording.text + OPT_OUT_NOTE)
    except Unanswered:
        raise
    except Refused as error:
        _settle(db, draft, replace(reply, state="refused"), str(error))
    except XError:
        save_reply(db, reply)  # nothing happened, so the attempt does not count
        raise
    else:
        _settle(db, draft, replace(reply, state="sent"), draft.wording.reason)


def _is_answered(draft: Draft, own_posts: list[Record]) -> bool:
    """Counting by thread also finds a reply to a version of the post that was edited again since."""
    if any(referenced(record, "replied_to") in {draft.post.id, draft.post.latest_id} for record in own_posts):
        return True
    threads = [thread_answered_by(record) for record in own_posts]
    known = sum(reply.sender == "bot" and reply.state == "sent" for reply in draft.replies)
    return threads.count(draft.post.thread) > known


def _settle(db: Database, draft: Draft, reply: Reply, reason: str) -> None:
    with transaction(db):
        save_reply(db, reply)
        _log(db, draft, "x-reply" if reply.state == "sent" else "x-reply-refused", reason, reply.at)


def _log(db: Database, draft: Draft, kind: str, reason: str, at: datetime, *, is_draft: bool = False) -> None:
    log_action(db, LoggedAction(draft.post.ref, kind, draft.wording.text + OPT_OUT_NOTE, reason, is_draft, at))
