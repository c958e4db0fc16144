"""Reads each stored post once, and keeps what can outlive its text."""

import logging
import re
import sqlite3
from collections.abc import Callable
from dataclasses import replace

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.incident_posts import tie_posts
from rocm_triage.classifiers.intent import PostTriage, read_intent, triage_posts
from rocm_triage.classifiers.intent.model import readable
from rocm_triage.classifiers.intent.stakes import read_stakes
from rocm_triage.classifiers.intent.support import read_support_question
from rocm_triage.data.errors import TriageError
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.store import transaction
from rocm_triage.data.store.incident_upkeep import untie_thread
from rocm_triage.data.store.post_links import attach_links, linked_issues
from rocm_triage.data.store.posts import (
    PostFacts,
    StoredPost,
    erase_text,
    is_unread,
    load_thread,
    save_facts,
    unread_threads,
)
from rocm_triage.data.types.environment import Fact
from rocm_triage.data.types.issues import Issue, Post, parse_ref
from rocm_triage.data.types.triage import Prediction, Triage

THREADS_AT_ONCE = 50  # in the server, whose worker has other things to do

_QUOTED = re.compile(r"[\"“「`]([^\"“”「」`\n]{8,200})[\"”」`]")
_CLAUSE_END = re.compile(r"(?=[.!?;…](?:\s|$))|$", re.MULTILINE)
_PLAIN_ERROR = re.compile(r"[ -?A-~]{1,120}")  # ASCII without @
_PLAIN_VALUE = re.compile(r"[\w.,:;+-]{1,40}", re.ASCII)

log = logging.getLogger(__name__)


def classify_posts(
    db: Database, classifier: Classifier, limit: int = -1, progress: Callable[[int, int], None] = lambda *_: None
) -> int:
    """Read the threads that have a new or edited post, imported ones included. Gives how many there were."""
    attach_links(db)
    threads = unread_threads(db, limit)
    for done, thread in enumerate(threads, 1):
        classify_thread(db, classifier, thread)
        progress(done, len(threads))
    tie_posts(db)
    return len(threads)


def classify_thread(db: Database, classifier: Classifier, thread: str) -> None:
    posts = [post for post in load_thread(db, thread) if post.text is not None]
    if not posts or not is_unread(db, thread):
        return
    try:
        facts = _read_thread(classifier, posts)
    except (TriageError, sqlite3.Error):
        raise  # not this thread's fault
    except Exception:
        log.exception("cannot read %s; it is set aside", posts[0].ref)
        facts = [PostFacts("other", 0, confident=False)] * len(posts)
    with transaction(db):
        for post, own in zip(posts, facts, strict=True):
            save_facts(db, post, own)
        untie_thread(db, thread)
        # Stock talk is most of what a search finds, and every text that is held costs a look-up a day.
        is_noise = all(each.intent == "other" and each.confident for each in facts) and not linked_issues(db, thread)
        if is_noise and all(post.source == "search" for post in posts):
            for post in posts:
                erase_text(db, post)


def error_message(text: str) -> str | None:
    """The post's error, if it is sure to hold none of the author's own words.

    In a log, a message ends with its line; in a post, the sentence goes on. So a signature counts only if it is in
    quotation marks, or stays the same when words are added after it.
    """
    closed = {each.text for each in find_signatures(_CLAUSE_END.sub(" and more", text))}
    found = [each.text for each in find_signatures(text) if each.text in closed]
    found += [each.text for each in find_signatures("\n".join(_QUOTED.findall(text)))]
    return next(filter(_PLAIN_ERROR.fullmatch, found), None)


def _read_thread(classifier: Classifier, posts: list[StoredPost]) -> list[PostFacts]:
    texts = [post.text or "" for post in posts]
    whole = "\n\n".join(texts)
    triage = next(triage_posts([Post(posts[0].id, whole, created_at=posts[0].created_at)]))
    intents = list(map(read_intent, texts)) if len(texts) > 1 else [triage.intent]
    facts, as_issue = _facts(triage, whole), None
    if any(intent.label in {"problem", "request"} for intent in intents):
        as_issue = next(classifier.triage([Issue(triage.ref, title=readable(whole)[:280], body=whole)]))
        facts = _with_matches(facts, as_issue)
    if len(texts) == 1 and (asked := read_support_question(whole, triage.environment)):
        facts = replace(facts, asked_gfx=asked.gfx, asked_name=asked.name, asks_plainly=asked.is_plain)
    return [_with_intent(facts, text, intent, as_issue) for text, intent in zip(texts, intents, strict=True)]


def _with_intent(facts: PostFacts, text: str, intent: Prediction, as_issue: Triage | None) -> PostFacts:
    harms, points = read_stakes(text, intent, as_issue)
    facts = replace(facts, intent=intent.label, confidence=intent.confidence, confident=intent.applied)
    return replace(facts, harms=harms, harm=points)


def _facts(triage: PostTriage, text: str) -> PostFacts:
    environment = triage.environment
    variables = environment.variables.items()
    solved = next((finding for finding in triage.findings if finding.remedy), None)
    return PostFacts(
        triage.intent.label,
        gfx=environment.gfx,
        gpus=tuple(dict.fromkeys(gpu.name for gpu in environment.gpus if gpu.failing and gpu.name)),
        rocm=_stated(environment.rocm),
        os=_stated(environment.os),
        os_version=_stated(environment.os_version),
        framework=_stated(environment.framework),
        framework_version=_stated(environment.framework_version),
        variables=tuple(f"{name}={fact.value}" for name, fact in variables if _PLAIN_VALUE.fullmatch(fact.value)),
        known_failures=tuple(finding.id for finding in triage.findings),
        signature=error_message(text),
        diagnosis=solved.title if solved else None,
        remedy=solved.remedy if solved else None,
        remedy_issue=next(iter(solved.evidence), None) if solved else None,
    )


def _stated(fact: Fact | None) -> str | None:
    """A promoted issue would pass a guess off as the author's word."""
    return fact.value if fact and not fact.inferred else None


def _with_matches(facts: PostFacts, triage: Triage) -> PostFacts:
    facts = replace(facts, matching_issue=next((r.ref for r in triage.related if r.shown and parse_ref(r.ref)), None))
    if (answer := triage.answer) and answer.resolution.by == "maintainer" and parse_ref(answer.resolution.ref):
        is_sure = answer.is_sure and "error" in answer.shared
        return replace(facts, answer_issue=answer.resolution.ref, answer_is_sure=is_sure)
    return facts
