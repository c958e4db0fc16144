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
from rocm_triage.bot.x.drafts import Draft, Thread, bot_may_send, draft_for, read_thread
from rocm_triage.bot.x.errors import Refused, Unanswered, XError
from rocm_triage.bot.x.reading import referenced, thread_answered_by
from rocm_triage.data.errors import TriageError
from rocm_triage.data.files.records import Record
from rocm_triage.data.store import transaction
from rocm_triage.data.store.actions import LoggedAction, log_action
from rocm_triage.data.store.post_edits import approved_edits, back_to_edited, delete_edit
from rocm_triage.data.store.post_handling import Reply, bot_replies_since, save_reply
from rocm_triage.data.store.posts import forget_matches, id_order, mentions_since
from rocm_triage.data.store.ranked_posts import ranked_thread

MAX_UNANSWERED = 3


def send_replies(config: Config, settings: XSettings, db: Database, x: X, github: GitHub, at: datetime) -> None:
    """Call it only after all mentions are read, or an opt-out could be among the unread."""
    due = _due(config, settings, db, at)
    for draft in due:
        if not _may_leave(config, draft, at):
            _log(db, draft, "x-reply", draft.wording.reason, at, is_draft=True)
    if not (due := [draft for draft in due if _may_leave(config, draft, at)]):
        return
    lost: TriageError | None = None
    linked, public = {ref for draft in due for ref in draft.wording.issues}, set[str]()
    try:
        public = still_public(db, github, linked, None)
        forget_matches(db, linked - public)
        for draft in due:
            if draft.thread.edit and not public.issuperset(draft.wording.issues):
                back_to_edited(db, draft.thread.post.thread)
                _log(db, draft, "x-reply-refused", "it links an issue that is private or gone", at)
    except TriageError as error:
        lost = error  # the replies that link no issue need not wait for GitHub
    due = [draft for draft in _due(config, settings, db, at) if _may_leave(config, draft, at)]
    due = [draft for draft in due if public.issuperset(draft.wording.issues)]
    counted = {reply.post_id for reply in bot_replies_since(db, at - timedelta(days=1)) if reply.state != "refused"}
    due = [draft for draft in due if draft.thread.post.id in counted] + [
        draft for draft in due if draft.thread.post.id not in counted
    ][: max(0, settings.daily_replies - len(counted))]
    own_posts = _own_posts(x, due) if due else []
    for draft in due:
        try:
            _deliver(db, x, draft, own_posts, at)
        except Unanswered as error:
            lost = error  # one post that keeps failing must not hold up the others
    if lost:
        raise lost


def _may_leave(config: Config, draft: Draft, at: datetime) -> bool:
    return config.live or (config.writes and draft.thread.is_approved(config, at))


def _due(config: Config, settings: XSettings, db: Database, at: datetime) -> list[Draft]:
    """What people approved, and then what the bot would send by itself, each by harm and reach."""
    recent = mentions_since(db, at - timedelta(hours=config.manners.max_age_hours))
    keys = {post.thread for post in recent} | {edit.thread for edit in approved_edits(db)}
    due = {}
    for key in sorted(keys):
        thread = read_thread(db, key)
        if thread and not thread.why_not_sendable and (draft := draft_for(config, db, thread, at)):
            is_approved = thread.is_approved(config, at)
            if (is_approved or bot_may_send(config, draft, at)) and _ready_at(settings, draft) <= at:
                due[not is_approved, -ranked_thread(db, key).score, thread.post.id] = draft
    return [due[place] for place in sorted(due)]


def _own_posts(x: X, due: list[Draft]) -> list[Record]:
    x.require_own_token()
    # Not from a thread's first post, which may be years old: every post of the account since would be paid for.
    held = (post for draft in due for post in draft.thread.posts if post.source == "mention" and post.text is not None)
    since_id = min((post.id for post in held), key=id_order)
    return [record for page in x.own_posts({"since_id": since_id}) for record in page.records]


def _ready_at(settings: XSettings, draft: Draft) -> datetime:
    thread = draft.thread
    if thread.attempt:
        return thread.attempt.at + timedelta(seconds=settings.settle_seconds)
    if not thread.edit and thread.promotion and not thread.promotion.error and draft.wording.kind != "result":
        # The one reply is worth more with a result in it.
        return thread.promotion.requested_at + timedelta(hours=settings.wait_for_run_hours)
    if not thread.edit and draft.wording.kind == "link" and settings.hold_minutes:
        return thread.post.created_at + timedelta(minutes=settings.hold_minutes)
    return datetime.min.replace(tzinfo=thread.post.created_at.tzinfo)


def _deliver(db: Database, x: X, draft: Draft, own_posts: list[Record], at: datetime) -> None:
    thread, post = draft.thread, draft.thread.post
    unanswered = thread.attempt.attempts if thread.attempt else 0
    reply = Reply(post.id, post.thread, "bot", draft.wording.kind, "unsure", at, unanswered)
    in_thread = [record for record in own_posts if thread_answered_by(record) == post.thread]
    if _is_answered(thread, own_posts, in_thread):
        with transaction(db):
            save_reply(db, replace(thread.attempt or reply, state="sent"))
            delete_edit(db, post.thread)
            log_action(db, LoggedAction(post.ref, "x-reply-found", "", "the account has replied", False, at))
        return
    if not thread.edit and len(in_thread) > _sent_by_bot(thread):
        # Someone else at the account is talking to the author, so the rest is theirs too.
        with transaction(db):
            if read_thread(db, post.thread) == thread:
                save_reply(db, Reply(post.id, post.thread, "person", "handover", "reopened", at))
                log_action(db, LoggedAction(post.ref, "x-left", "", "a person has replied in this thread", False, at))
        return
    if unanswered >= MAX_UNANSWERED:
        _settle(db, draft, replace(reply, state="refused"), f"X gave no answer {unanswered} times")
        return
    with transaction(db):
        if read_thread(db, post.thread) != thread:
            return  # a person dealt with it meanwhile
        save_reply(db, replace(reply, attempts=unanswered + 1))
    try:
        x.reply(post.latest_id, draft.text)
    except Unanswered:
        raise
    except Refused as error:
        _settle(db, draft, replace(reply, state="refused"), str(error))
    except XError:
        save_reply(db, reply)  # nothing happened, so the attempt does not count
        raise
    else:
        _settle(db, draft, replace(reply, state="sent"), draft.wording.reason)


def _is_answered(thread: Thread, own_posts: list[Record], in_thread: list[Record]) -> bool:
    """Looking at the whole thread also finds a reply to a version of the post that was edited again since."""
    post = thread.post
    if any(referenced(record, "replied_to") in {post.id, post.latest_id} for record in own_posts):
        return True
    return any(id_order(referenced(record, "replied_to") or "") > id_order(post.id) for record in in_thread)


def _sent_by_bot(thread: Thread) -> int:
    return sum(reply.sender == "bot" and reply.state == "sent" for reply in thread.replies)


def _settle(db: Database, draft: Draft, reply: Reply, reason: str) -> None:
    with transaction(db):
        save_reply(db, reply)
        (delete_edit if reply.state == "sent" else back_to_edited)(db, reply.thread)
        _log(db, draft, "x-reply" if reply.state == "sent" else "x-reply-refused", reason, reply.at)


def _log(db: Database, draft: Draft, kind: str, reason: str, at: datetime, *, is_draft: bool = False) -> None:
    log_action(db, LoggedAction(draft.thread.post.ref, kind, draft.text, reason, is_draft, at))
