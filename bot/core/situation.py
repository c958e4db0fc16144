"""Gathers from the store and from GitHub all that `decide` needs, so that it can be pure."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from rocm_triage.bot.comment.edits import named_issues
from rocm_triage.bot.comment.offer import Offer
from rocm_triage.bot.comment.render import Extras
from rocm_triage.bot.config import Repository
from rocm_triage.bot.core import memory
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.clicks import next_round
from rocm_triage.bot.core.decide import Situation, reason_to_stay_out
from rocm_triage.bot.core.known import check_lead, told_leads
from rocm_triage.bot.core.label_policy import corrections
from rocm_triage.bot.core.labels import Vocabulary
from rocm_triage.bot.core.orders import click_source
from rocm_triage.bot.core.quotations import check_sources, quoted_issues
from rocm_triage.bot.core.thread import Thread
from rocm_triage.bot.github.errors import Unavailable
from rocm_triage.bot.github.publishable import title_reader
from rocm_triage.data.store.actions import count_delivered
from rocm_triage.data.store.corrections import save_correction
from rocm_triage.data.store.desk_orders import LabelChoice
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.types.triage import Triage


def read_situation(
    bot: Bot,
    repository: Repository,
    thread: Thread,
    triage: Triage,
    offer: Offer | None,
    choices: Sequence[LabelChoice],
    *,
    asked: bool,
    now: datetime,
) -> Situation:
    """Also notes the labels that people corrected."""
    db, github, issue, own, orders = bot.db, bot.github, thread.issue, thread.own, thread.orders
    labels = memory.label_history(db, issue, github.login)
    vocabulary = Vocabulary(repository.labels, github.repository_labels(repository.name), repository.create_labels)
    for correction in corrections(labels, vocabulary):
        save_correction(db, correction)

    may_speak = own or asked or orders.asked_at or not reason_to_stay_out(issue, triage, bot.config, thread.judged_at)
    may_speak = may_speak or bool(thread.reviews.unsettled)
    named = {each.ref for each in triage.related if each.shown}.union(*map(named_issues, thread.bodies))
    named |= quoted_issues(thread, triage) | set(triage.prose.refs if triage.prose else ())
    if orders.muted:  # it only takes a quotation back
        named = quoted_issues(thread, triage.without_guesses())
    elif triage.known and triage.known.shown:
        named.add(triage.known.lead)
    named.update(told_leads(thread))
    named = named if may_speak and not issue.locked else set()
    titles, title_of = {}, title_reader(db, github, repository.name)
    for ref in named:
        with suppress(Unavailable):  # another repository's outage costs only that line
            titles[ref] = title_of(ref)
    sources = check_sources(bot, thread, triage, titles)

    runs = load_runs(db, issue.ref)
    under_way = {(each.request.source, each.request.requested_by) for each in runs if each.active}
    round_ = next_round(own.comment, thread.clicks) if own else 0
    return Situation(
        now=now,
        judged_at=thread.judged_at,
        labels=labels,
        vocabulary=vocabulary,
        orders=orders,
        operator_asked=asked,
        extras=Extras(runs, thread.settled, offer, round_, notice=orders.notice, suite_url=bot.config.repro.suite_url),
        own=own,
        ticks=[click for click in thread.clicks if (click_source(click), click.sender) in under_way],
        titles=titles,
        sources=sources,
        parted=check_lead(db, thread, triage, titles),
        unanswered=len(titles) < len(named) or None in sources.values(),
        deleted_at=memory.comment_deleted_at(db, github, labels, thread.role_of, present=bool(own), now=now),
        comments_today=count_delivered(db, "create-comment", now - timedelta(days=1)),
        choices=choices,
    )
