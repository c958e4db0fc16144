"""Starts, stops and advances an issue's runs, as people asked and as the quota allows."""

from datetime import datetime, timedelta

from rocm_triage.bot.comment.offer import Offer
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.decide import Write, reason_to_stay_out
from rocm_triage.bot.core.memory import remember
from rocm_triage.bot.core.preview import offer_for
from rocm_triage.bot.core.thread import Thread
from rocm_triage.data.store.runs import count_automatic, forget_active_runs, load_run, load_runs
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import RunRequest
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.requests import cancel_runs, request_run, void_approvals
from rocm_triage.repro.runs.verification import request_verification

_DAY = timedelta(days=1)


def drive_runs(
    bot: Bot,
    thread: Thread,
    triage: Triage,
    by_rules: Triage,
    offer: Offer | None,
    operators: RunRequest | None,
    now: datetime,
) -> list[Write]:
    """Gives the runs that were started. In draft mode they are only logged, since a dispatch is a write to GitHub.

    `by_rules` is the triage before the reader changed it.
    """
    db, config, issue, orders = bot.db, bot.config, thread.issue, thread.orders
    shown = thread.settled.keys if thread.settled else frozenset()
    forget_active_runs(db, issue.ref, shown)  # a restored store may still wait for a result that the comment has
    void_approvals(db, issue.ref, triage.reproducer, triage.reading.reproducer if triage.reading else None)
    requests = [*orders.requests, (operators, now)] if operators else orders.requests
    if orders.cancelled_at:
        cancel_runs(db, issue.ref, orders.cancelled_at, spared={request.key for request, _ in requests})
    elif not (requests or shown) and _earns_automatic_run(bot, issue, triage, offer, now):
        # The reader may prevent a run, but it starts none.
        own_offer = offer_for(issue, by_rules, config, bot.fleet) if triage.reading else offer
        if _earns_automatic_run(bot, issue, by_rules, own_offer, now):
            requests = [(RunRequest(f"automatic:{issue.ref}", bot.github.login, automatic=True), now)]
    started, may_start = [], not (orders.muted or issue.locked)
    # With no store and no approval, nothing would show that a run was made, and each event would repeat it.
    may_start &= bot.keeps_store or config.mode != "review"
    for request, at in requests:
        if may_start and request.key not in shown and not load_run(db, request.key):
            if config.writes:
                request_run(db, issue, triage, request, config.plan, at)
            reason = "a confident triage, within the quota" if request.automatic else f"{request.requested_by} asked"
            started.append(Write("start-run", request.key, reason))
    may_verify = may_start and config.writes and not bot.fleet.is_empty
    if may_verify and (check := request_verification(db, issue, triage, config.plan)):
        started.append(Write("start-run", check.key, "it was reproduced and closed, and a newer release is out"))
    for write in started:
        remember(db, issue.ref, write, draft=not config.writes)
    advance_runs(db, bot.fleet, config.plan, issue.ref)
    return started


def stop_runs(bot: Bot, ref: str, now: datetime) -> None:
    """Before the runs' rows go with the issue's, or their jobs would be left behind."""
    cancel_runs(bot.db, ref, now + _DAY)
    advance_runs(bot.db, bot.fleet, bot.config.plan, ref)


def _earns_automatic_run(bot: Bot, issue: Issue, triage: Triage, offer: Offer | None, now: datetime) -> bool:
    confident = triage.kind.applied and triage.kind.label == "bug" and triage.symptom.applied and not triage.ci
    return (
        bool(confident and offer and offer.on_gpu and offer.exact)
        and not reason_to_stay_out(issue, triage, bot.config, now)
        and not load_runs(bot.db, issue.ref)
        and count_automatic(bot.db, now - _DAY) < bot.config.repro.automatic_per_day
    )
