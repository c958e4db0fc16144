"""What a person does about a mention, at the desk or on the command line. Each is a stored fact; none needs a network.

`name` is the id, ref or URL of a post. `code` is that of the mention as the person saw it, where that is known.
"""

from dataclasses import replace
from datetime import datetime
from typing import Literal

from sqlite_utils import Database

from rocm_triage.bot.config import Config
from rocm_triage.bot.x.ids import is_real_id
from rocm_triage.bot.x.mentions import Mention, find_mention
from rocm_triage.bot.x.promotion import request_promotion
from rocm_triage.bot.x.reply_text import (
    DEFAULT_REPOSITORY,
    LIMIT,
    OPT_OUT_NOTE,
    our_issues_in,
    repository_for_posts,
    weighted_length,
)
from rocm_triage.data.errors import InputError
from rocm_triage.data.redaction import redact
from rocm_triage.data.store import transaction
from rocm_triage.data.store.actions import LoggedAction, log_action
from rocm_triage.data.store.deeds import Deed, save_deed
from rocm_triage.data.store.ledger import keep_ledger
from rocm_triage.data.store.post_edits import Edit, Stage, back_to_edited, delete_edit, save_edit
from rocm_triage.data.store.post_handling import Promotion, Reply, save_reply
from rocm_triage.data.store.repositories import may_show
from rocm_triage.data.types.issues import parse_ref

OWN_KIND = "own"  # of a reply where the bot had no draft
_TAKEN = {
    "waiting": "it is waiting",
    "composing": "{who} is answering it in X's composer",
    "approved": "{who} has already approved a reply",
    "sending": "a reply to it is being sent",
    "replied": "it has already been replied to",
    "promoted": "it has already been promoted to an issue",
    "dismissed": "it has already been dismissed",
}


class AlreadyHandled(InputError):
    """Someone else, the bot or the post's author came first. Nothing was changed."""


def edit_reply(
    config: Config, db: Database, name: str, text: str, who: str, at: datetime, code: str | None = None
) -> Mention:
    """Keep a person's wording. The bot then sends nothing to the thread until it is approved."""
    with transaction(db):
        mention = _free(config, db, name, at, code)
        if mention.thread.opted_out or mention.post.text is None:
            raise InputError(f"{mention.post.ref}: no reply is kept for it, since {mention.thread.why_not_sendable}")
        _keep(db, mention, _checked(db, text), "edited", who, at)
        return _noted(config, db, mention, who, "edited the reply to", at)


def approve_reply(
    config: Config, db: Database, name: str, text: str | None, who: str, at: datetime, code: str | None = None
) -> Mention:
    """The service sends exactly this text, or the draft as it stands, once. Never if it was approved in draft mode."""
    with transaction(db):
        mention = _free(config, db, name, at, code)
        if why := mention.thread.why_not_approvable(config):
            advice = "" if mention.thread.opted_out else "; use X's own composer"
            raise InputError(f"{mention.post.ref}: the bot cannot reply, since {why}{advice}")
        text = _checked(db, _draft_text(mention) if text is None else text)
        _keep(db, mention, text, "approved" if config.writes else "tried", who, at)
        return _noted(config, db, mention, who, "approved a reply to", at)


def take_to_composer(
    config: Config, db: Database, name: str, text: str | None, who: str, at: datetime, code: str | None = None
) -> Mention:
    """The bot and other people then leave the post alone, so that it gets one reply. It stays listed."""
    with transaction(db):
        mention = find_mention(config, db, name, at)
        if not (mention.state == "composing" and mention.thread.edit and mention.thread.edit.who == who):
            mention = _free(config, db, name, at, code)
        if mention.thread.opted_out:
            raise InputError(f"{mention.post.ref}: its author asked for no replies")
        if not is_real_id(mention.post.latest_id):
            raise InputError(f"{mention.post.ref[:50]}: not the id of a post on X")
        text = (_draft_text(mention) if text is None else text).replace("\r\n", "\n").strip()
        text = text.removesuffix(OPT_OUT_NOTE).strip() if mention.post.text is not None else ""
        _keep(db, mention, text and _checked(db, text), "composing", who, at)
        return _noted(config, db, mention, who, "opened X's composer for", at)


def mark_replied(config: Config, db: Database, name: str, who: str, at: datetime, code: str | None = None) -> Mention:
    """A person has answered it, in X's composer or elsewhere."""
    return _close(config, db, name, "sent", who, at, code)


def dismiss(config: Config, db: Database, name: str, who: str, at: datetime, code: str | None = None) -> Mention:
    """The bot never replies to the thread by itself again. A new mention in it is listed."""
    return _close(config, db, name, "dismissed", who, at, code)


def marks_to_take_back(mention: Mention) -> list[Reply]:
    marks = [each for each in mention.thread.replies if each.sender == "person"]
    dismissals = [each for each in marks if each.state == "dismissed"]
    return dismissals or [each for each in marks if each.state == "sent" and each.post_id == mention.post.id]


def reopen(config: Config, db: Database, name: str, who: str, at: datetime) -> Mention:
    """Take back an approval that has not been sent, the composer, a dismissal, or a person's word that they replied."""
    with transaction(db):
        mention = find_mention(config, db, name, at)
        if mention.state in {"approved", "composing"}:
            back_to_edited(db, mention.post.thread)
        elif mention.state != "sending" and (marks := marks_to_take_back(mention)):
            for mark in marks:
                save_reply(db, replace(mark, state="reopened", at=at))
        else:
            raise AlreadyHandled(f"{mention.post.ref}: there is nothing to take back, since {_TAKEN[mention.state]}")
        done = _noted(config, db, mention, who, "reopened", at)
    keep_ledger(db)
    return done


def promote(
    config: Config, db: Database, name: str, who: str, at: datetime, repo: str | None = None
) -> Promotion | None:
    """Ask the service to open an issue. Asking again gives the first request. In draft mode it gives None."""
    repo = promotion_repository(config, repo)
    mention = find_mention(config, db, name, at)
    promotion = request_promotion(config, db, mention.post, repo, at)
    if not promotion or promotion != mention.thread.promotion:
        save_deed(db, Deed(at, who, f"{'promoted' if promotion else 'tried promoting'} {mention.post.ref}"))
    return promotion


def promotion_repository(config: Config, repo: str | None = None) -> str:
    repo = repo or repository_for_posts(config) or (None if config.writes else DEFAULT_REPOSITORY)
    if not repo or not parse_ref(f"{repo}#1") or "://" in repo:
        raise InputError("name the repository as owner/repo, with --repo or x.repository")
    if (named := config.repository(repo)) and named.read_only:
        raise InputError(f"{repo} is read_only, so no issue is opened there")
    return repo


def _close(
    config: Config, db: Database, name: str, how: Literal["sent", "dismissed"], who: str, at: datetime, code: str | None
) -> Mention:
    with transaction(db):
        mention = _free(config, db, name, at, code, or_state="composing")
        post, kind = mention.post, _kind(mention) if how == "sent" else "dismissal"
        save_reply(db, Reply(post.id, post.thread, "person", kind, how, at))
        delete_edit(db, post.thread)
        log_action(db, LoggedAction(post.ref, f"x-{how}", "", f"{who} said so", False, at))
        done = _noted(config, db, mention, who, "replied to" if how == "sent" else how, at)
    keep_ledger(db)
    return done


def _free(config: Config, db: Database, name: str, at: datetime, code: str | None, or_state: str = "") -> Mention:
    mention = find_mention(config, db, name, at)
    ref, edit = mention.post.ref, mention.thread.edit
    if mention.state not in {"waiting", or_state}:
        raise AlreadyHandled(f"{ref}: {_TAKEN[mention.state].format(who=edit and edit.who)}")
    if code is not None and code != mention.code:
        raise AlreadyHandled(f"{ref}: the thread or its reply has changed meanwhile; read it again")
    return mention


def _checked(db: Database, text: str) -> str:
    text = text.replace("\r\n", "\n").strip()  # a browser's form sends each line break as two characters
    if not text:
        raise InputError("the reply is empty; write one first")
    if any((char < " " and char != "\n") or "\ud800" <= char <= "\udfff" for char in text):
        raise InputError("the reply holds a character that is not text")
    if (length := weighted_length(text)) > LIMIT:
        raise InputError(f"the reply counts as {length} characters on X, which allows {LIMIT}")
    if redact(text) != text:
        raise InputError("the reply holds what looks like a credential")
    if not all(may_show(db, ref, None) for ref in our_issues_in(db, text)):
        raise InputError("the reply names an issue that is not known to be public")
    return text


def _draft_text(mention: Mention) -> str:
    return mention.draft.text if mention.draft else ""


def _kind(mention: Mention) -> str:
    return mention.draft.wording.kind if mention.draft else OWN_KIND


def _keep(db: Database, mention: Mention, text: str, stage: Stage, who: str, at: datetime) -> None:
    post = mention.post
    save_edit(db, Edit(post.thread, post.id, text, _kind(mention), who, at, stage, mention.thread.version))


def _noted(config: Config, db: Database, mention: Mention, who: str, did: str, at: datetime) -> Mention:
    save_deed(db, Deed(at, who, f"{did} {mention.post.ref}"))
    return find_mention(config, db, mention.post.ref, at)
