"""Turns a post into a GitHub issue, at most once for a thread."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config, Repository, XSettings
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import RateLimited, Refused
from rocm_triage.bot.github.repositories import look_up
from rocm_triage.bot.x.facts import classify_thread
from rocm_triage.bot.x.issue_text import marker, promoted_issue
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.actions import LoggedAction, log_action
from rocm_triage.data.store.issues import load_issue, save_issue
from rocm_triage.data.store.post_handling import Promotion, due_promotions, load_promotion, save_promotion
from rocm_triage.data.store.posts import PostFacts, StoredPost, leading_post, load_thread
from rocm_triage.data.types.issues import Author, Issue

REASON = "a maintainer promoted the post"


def issue_for(config: Config, db: Database, post: StoredPost) -> tuple[str, str]:
    """The title and the body."""
    if not re.fullmatch(r"\w{1,40}", post.id, re.ASCII):
        raise InputError(f"{post.ref[:50]}: not the id of a post on X")
    classify_thread(db, Classifier(config, db), post.thread)  # it may have been edited just now
    return promoted_issue(post, leading_post(load_thread(db, post.thread)).facts or PostFacts("problem"))


def request_promotion(config: Config, db: Database, post: StoredPost, repo: str, at: datetime) -> Promotion | None:
    """Asking again changes nothing, unless GitHub refused. In draft mode it is only logged, and gives None."""
    title, _ = issue_for(config, db, post)
    with transaction(db):
        earlier = load_promotion(db, post.thread)
        if earlier and (earlier.created or earlier.due_at):
            return earlier
        if not config.writes:
            log_action(db, LoggedAction(post.ref, "x-promote", f"{repo}: {title}", REASON, True, at))
            return None
        promotion = Promotion(post.thread, earlier.post_id if earlier else post.id, repo, at, due_at=at)
        save_promotion(db, promotion)
        return promotion


def deliver_promotions(config: Config, db: Database, github: GitHub, at: datetime) -> list[TriageError]:
    """The caller must hold the store's lock. Gives what went wrong; all but a refusal is tried again."""
    settle = timedelta(seconds=(config.x or XSettings()).settle_seconds)
    errors: list[TriageError] = []
    for due in due_promotions(db, at) if config.writes else ():
        # Postponed first: after a crash, GitHub must have had time to list an issue that it was still creating.
        promotion = replace(due, due_at=at + settle, error=None)
        save_promotion(db, promotion)
        try:
            _create(config, db, github, promotion, at)
        except TriageError as error:
            retry_at = error.retry_at if isinstance(error, RateLimited) else promotion.due_at
            due_at = None if isinstance(error, Refused) else retry_at
            save_promotion(db, replace(promotion, due_at=due_at, error=str(error)))
            errors.append(error)
    return errors


def _create(config: Config, db: Database, github: GitHub, promotion: Promotion, at: datetime) -> None:
    thread = load_thread(db, promotion.thread)
    post = next((post for post in thread if post.id == promotion.post_id), None)
    if not post:
        raise Refused(f"x:{promotion.post_id} was deleted before it could be promoted", 410)
    title, body = issue_for(config, db, post)
    # GitHub follows a rename for reads, but not for writes. The reply must also know whether it is public.
    repo = look_up(db, github, Repository(name=promotion.repo)).name
    since = min(thread[0].created_at, promotion.requested_at) - timedelta(days=1)
    ref = github.find_own_issue(repo, marker(post.id), since) or github.create_issue(repo, title, body)
    with transaction(db):
        # Stored at once, so that the promotion follows the issue through a rename or a transfer.
        if not load_issue(db, ref):
            save_issue(db, Issue(ref, title, body, Author(github.login), created_at=at))
        save_promotion(db, replace(promotion, due_at=None, created=True, issue=ref))
        log_action(db, LoggedAction(post.ref, "x-promote", ref, REASON, False, at))
