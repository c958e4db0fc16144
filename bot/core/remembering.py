"""Lessons in a pass over an issue: `/triage remember` and `forget`, and the last look at one before it is quoted."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sqlite_utils import Database

from rocm_triage.bot.classify.failures import lessons_in_force
from rocm_triage.bot.comment import lessons as words
from rocm_triage.bot.comment.subjects import lessons_in
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.commands import Forget, Remember
from rocm_triage.bot.core.lessons import draft_lesson, switched, would_match
from rocm_triage.bot.core.orders import LessonOrder
from rocm_triage.bot.core.thread import Thread
from rocm_triage.bot.github.errors import Refused, Unavailable
from rocm_triage.bot.github.publishable import still_public
from rocm_triage.classifiers.failures.drafting import Unteachable
from rocm_triage.data.store import transaction
from rocm_triage.data.store.cursors import load_cursor, save_cursor
from rocm_triage.data.store.issues import is_stored, save_issue
from rocm_triage.data.store.lessons import (
    ID_PREFIX,
    Lesson,
    load_lesson,
    refs_holding,
    save_lesson,
    source_stands,
    taught_lessons,
)
from rocm_triage.data.store.pending import enqueue
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.objections import FAILURE
from rocm_triage.data.types.triage import Triage


def obey_lesson_orders(bot: Bot, issue: Issue, orders: list[LessonOrder], triage: Triage) -> str | None:
    """Gives what the comment says of it. The issue has its staff marked."""
    if not orders:
        return None

    def draft_for(order: LessonOrder) -> Lesson:
        """With the comment that the last request for a draft chose."""
        asked = [each.command for each in orders[: orders.index(order) + 1] if _asks_for_draft(each)]
        chosen = asked[-1].comment_id if asked and isinstance(asked[-1], Remember) else None
        return draft_lesson(bot.db, issue, triage, order.login, order.at, comment_id=chosen)

    decisive = [each for each in orders if not _asks_for_draft(each)]
    try:
        is_obeyed = not decisive or _switch(bot.db, issue, decisive[-1], partial(draft_for, decisive[-1]))
        wants_draft = _asks_for_draft(orders[-1])
        present = load_lesson(bot.db, issue.ref)
        if is_obeyed and not wants_draft:
            return words.state_notice(present if present and source_stands(bot.db, present) else None)
        draft = draft_for(orders[-1])
    except Unteachable as reason:
        return words.refusal_notice(str(reason))
    if present and present.state == "on" and (present.code, present.source) == (draft.code, draft.source):
        return words.state_notice(present)
    return words.draft_notice(draft, _public_matches(bot, draft), has_changed=not wants_draft)


def only_teaching(thread: Thread) -> bool:
    """The bot came only to be taught, and a solved issue needs none of its guesses."""
    orders, posted_at = thread.orders, thread.own.comment.created_at if thread.own else None
    came_for_it = orders.lessons and not (posted_at and posted_at < orders.lessons[0].at)
    return bool(came_for_it and not orders.triage_at and not orders.requests)


def lapsed_lessons(bot: Bot, thread: Thread, triage: Triage) -> frozenset[str]:
    """Of those that match or are in the comment, the ones whose source was edited, deleted or hidden."""
    shown = {key for body in thread.bodies for key in lessons_in(body)}
    wanted = shown | {each.id for each in triage.findings if each.id.startswith(ID_PREFIX)}
    lapsed = wanted - load_catalogue().failures.keys()  # an exported one is its owner's to keep true
    for lesson in [each for each in taught_lessons(bot.db) if each.id in lapsed] if lapsed else ():
        try:
            stands = _stands_on_github(bot, lesson, thread.issue.repo)
        except Unavailable:  # another repository's outage changes nothing
            stands = lesson.id in shown
        if stands:
            lapsed.remove(lesson.id)
    return frozenset(lapsed)


def queue_lapsed_lessons(db: Database) -> None:
    """Has the comments looked at again that quote a lesson which has changed or is no longer in force."""
    trackers = load_trackers(db)
    present = {each.id: [each.code, trackers.may_show(each.ref, None)] for each in lessons_in_force(db)}
    with transaction(db):
        for key, earlier in load_cursor(db, "lessons").items():
            for ref in refs_holding(db, FAILURE + key) if present.get(key) != earlier else ():
                enqueue(db, ref, "the lesson that it quotes has changed")
        save_cursor(db, "lessons", present)


def _asks_for_draft(order: LessonOrder) -> bool:
    return isinstance(order.command, Remember) and not order.command.code


def _switch(db: Database, issue: Issue, order: LessonOrder, make_draft: Callable[[], Lesson]) -> bool:
    """False if the order names another draft than the thread gives now."""
    present = load_lesson(db, issue.ref)
    if present and (order.comment_id <= present.command_id or order.at < present.at):
        return True
    lesson = present
    if isinstance(order.command, Remember):
        lesson = make_draft()
        if lesson.code != order.command.code:
            return False
    if lesson:
        is_on = not isinstance(order.command, Forget)
        save_lesson(db, switched(db, lesson, order.login, order.at, on=is_on, command_id=order.comment_id))
    return True


def _public_matches(bot: Bot, draft: Lesson) -> list[str]:
    trackers, repo = load_trackers(bot.db), Issue(draft.ref).repo
    refs = [each.ref for each, _ in would_match(bot.db, draft) if each.repo and trackers.may_show(each.ref, repo)]
    named: list[str] = []
    while refs and len(named) < words.MOST_LINKS:
        named += still_public(bot.db, bot.github, [refs.pop(0)], repo)
    return named + refs


def _stands_on_github(bot: Bot, lesson: Lesson, in_repo: str | None) -> bool:
    if not still_public(bot.db, bot.github, [lesson.ref], in_repo):
        return False
    try:
        fresh = bot.github.fetch_thread(lesson.ref)
    except Refused:
        return False
    if is_stored(bot.db, lesson.ref):
        save_issue(bot.db, replace(fresh, ref=lesson.ref), whole_thread=True)
    return source_stands(bot.db, lesson)
