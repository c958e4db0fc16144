"""The one core of the command line, the server and the Action: bring an issue to the state that it should have.

An event only says that a report may have changed. Each pass reads GitHub and decides afresh, so a repeated, late or
lost event is harmless, and a retry respects what a person did meanwhile.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial

from sqlite_utils import Database

from rocm_triage.bot.comment.markers import read_settled
from rocm_triage.bot.comment.render import Extras
from rocm_triage.bot.config import Config
from rocm_triage.bot.core import memory
from rocm_triage.bot.core.clicks import clicks_on, next_round, note_click
from rocm_triage.bot.core.decide import Action, Situation, decide, reason_to_stay_out
from rocm_triage.bot.core.delivery import deliver
from rocm_triage.bot.core.label_policy import corrections
from rocm_triage.bot.core.labels import Vocabulary
from rocm_triage.bot.core.orders import Orders, click_source, has_role, mutings, read_orders
from rocm_triage.bot.core.own_comment import find_own_comment, is_unlisted
from rocm_triage.bot.core.preview import offer_for
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Deleted, NotFound
from rocm_triage.bot.github.publishable import still_public
from rocm_triage.bot.github.repositories import expect_issues_of
from rocm_triage.bot.github.staff import with_staff_marked
from rocm_triage.classifiers.triage import triage_reports
from rocm_triage.data import times
from rocm_triage.data.store.actions import count_delivered
from rocm_triage.data.store.corrections import save_correction
from rocm_triage.data.store.issues import delete_report, load_report, move_report, save_report
from rocm_triage.data.store.runs import count_automatic, forget_active_runs, load_run, load_runs
from rocm_triage.data.store.standing import Mute, load_mute, save_mute
from rocm_triage.data.types.issues import Report
from rocm_triage.data.types.runs import RunRequest
from rocm_triage.data.types.triage import Verdict
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs.requests import advance_runs, cancel_runs, request_run, request_verification, void_approvals

__all__ = ["Bot", "Reconciled", "note_click", "reconcile"]

_SOON, _DAY = timedelta(minutes=10), timedelta(days=1)


@dataclass(frozen=True)
class Bot:
    config: Config
    db: Database
    github: GitHub
    fleet: Fleet
    keeps_store: bool = True  # false in the Action, whose store does not outlive the job


@dataclass(frozen=True)
class Reconciled:
    ref: str  # its present name, after any transfer or rename
    actions: Sequence[Action] = ()  # delivered, or in draft mode only logged
    silence: str | None = None  # why no comment was written
    retry_at: datetime | None = None  # for work that was put off


def reconcile(
    bot: Bot, ref: str, *, asked: bool = False, run: RunRequest | None = None, due_since: datetime | None = None
) -> Reconciled:
    """`asked` and `run` come from the operator's command line, which stands for a maintainer's command.

    Ages are judged at `due_since`, when this look became due, so that nothing grows too old while it waits.
    """
    now = times.now()
    judged_at = min(due_since or now, now)
    try:
        report = bot.github.fetch_report(ref)
    except Deleted:
        _stop_runs(bot, ref, now)
        delete_report(bot.db, ref)
        return Reconciled(ref, silence="the issue was deleted")
    repo = report.repo or ""
    if report.ref != ref or bot.config.repository(repo):
        expect_issues_of(bot.db, bot.github, repo)
    if report.ref != ref and (stored := load_report(bot.db, ref)) and stored.may_be(report):
        move_report(bot.db, ref, report.ref)
    repository = bot.config.repository(repo)
    if not repository:
        return Reconciled(report.ref, silence=f"{repo} is not one of the configured repositories")
    role_of = cache(partial(bot.github.role, repo))
    own = find_own_comment(bot.db, bot.github, report, role_of)
    if not own and is_unlisted(bot.db, bot.github, report):
        return Reconciled(report.ref, silence="GitHub's list of comments is incomplete", retry_at=now + _SOON)
    comment = own.comment if own else None
    clicks = clicks_on(bot.db, bot.github, repo, comment)
    orders = read_orders(report, clicks, _accepted_mutings(bot, report, role_of), role_of, bot.config, judged_at)
    if not (asked or comment or orders.asked_at or repository.concerns_rocm(report)):
        return Reconciled(report.ref, silence="it does not pass the repository's filter")
    save_report(bot.db, report, whole_thread=True)
    _keep(bot, report, orders)
    report = with_staff_marked(bot.db, bot.github, report)
    [verdict] = triage_reports([report], bot.db, model=bot.config.model, own_model=repository.model)

    extras = Extras(
        earlier_runs=read_settled(comment.body) if comment else None,
        offer=offer_for(report, verdict, bot.config, bot.fleet),
        round=next_round(comment, clicks),
        notice=orders.notice,
        suite_url=bot.config.repro.suite_url,
    )
    # A restored store may still wait for a run whose result the comment already has.
    forget_active_runs(bot.db, report.ref, extras.earlier_runs.keys if extras.earlier_runs else ())
    if run:
        orders.requests.append((run, now))
    started = _obey(bot, report, verdict, orders, extras, now)
    advance_runs(bot.db, bot.fleet, bot.config.plan, report.ref)

    runs = load_runs(bot.db, report.ref)
    under_way = {(each.request.source, each.request.requested_by) for each in runs if each.active}
    deleted_at = memory.comment_deleted_at(bot.db, bot.github, report, present=bool(own), now=now)
    situation = Situation(
        now=now,
        judged_at=judged_at,
        labels=memory.label_history(bot.db, report, bot.github.login),
        vocabulary=Vocabulary(repository.labels, bot.github.repository_labels(repo), repository.create_labels),
        extras=replace(extras, runs=runs),
        own=own,
        ticks=[click for click in clicks if (click_source(click), click.sender) in under_way],
        muted=orders.muted,
        asked_at=orders.asked_at or (now if asked and not deleted_at else None),
        triage_at=orders.triage_at,
        deleted_at=deleted_at,
        comments_today=count_delivered(bot.db, "create-comment", now - _DAY),
    )
    for correction in corrections(situation.labels, situation.vocabulary):
        save_correction(bot.db, correction)
    decision = decide(report, verdict, situation, bot.config)
    if own or any(action.kind == "create-comment" for action in decision.actions):
        decision = decide(report, _with_visible_related(bot, verdict, repo), situation, bot.config)
    delivered = deliver(bot.db, bot.github, report, decision.actions, role_of, live=bot.config.live)
    retry_at = decision.retry_at or (now + _SOON if orders.unchecked else None)
    return Reconciled(report.ref, [*started, *delivered], decision.silence, retry_at)


def _accepted_mutings(bot: Bot, report: Report, role_of: Callable[[str], str | None]) -> list[Mute]:
    """The store remembers the last. Where there is no store, the bot's reaction on the command does."""
    least, repo = bot.config.manners.command_role, report.repo or ""
    doubtful = (each for each in mutings(report) if not has_role(role_of(each.login) or "", least))
    acknowledged = [each for each in doubtful if each.comment_id and bot.github.has_acknowledged(repo, each.comment_id)]
    return [*acknowledged, *filter(None, [load_mute(bot.db, report.ref)])]


def _keep(bot: Bot, report: Report, orders: Orders) -> None:
    """What must outlast its sender's role."""
    for correction in orders.corrections:
        save_correction(bot.db, correction)
    if mute := orders.mute:
        save_mute(bot.db, report.ref, mute)
        repo, may_write = report.repo or "", bot.config.live and not report.locked
        if may_write and not bot.keeps_store and mute.comment_id:
            with suppress(NotFound):  # the command was deleted
                if not bot.github.has_acknowledged(repo, mute.comment_id):
                    bot.github.acknowledge(repo, mute.comment_id)


def _with_visible_related(bot: Bot, verdict: Verdict, repo: str) -> Verdict:
    visible = still_public(bot.db, bot.github, [each.ref for each in verdict.related if each.shown], repo)
    fresh = ((each, load_report(bot.db, each.ref)) for each in verdict.related if each.ref in visible)
    return replace(verdict, related=tuple(replace(each, title=issue.title) for each, issue in fresh if issue))


def _obey(bot: Bot, report: Report, verdict: Verdict, orders: Orders, extras: Extras, now: datetime) -> list[Action]:
    """Record the runs that are due. In draft mode none starts, since a dispatch is a write to GitHub."""
    void_approvals(bot.db, report.ref, verdict.reproducer.sha256 if verdict.reproducer else None)
    if orders.cancelled_at:
        cancel_runs(bot.db, report.ref, orders.cancelled_at, spared={request.key for request, _ in orders.requests})
    if orders.muted or report.locked:
        return []
    shown = extras.earlier_runs.keys if extras.earlier_runs else frozenset()
    actions = []
    someone_decided = orders.requests or orders.cancelled_at or shown
    for request, at in orders.requests if someone_decided else _automatic(bot, report, verdict, extras, now):
        if request.key in shown or load_run(bot.db, request.key):
            continue
        if bot.config.live:
            request_run(bot.db, report, verdict, request, bot.config.plan, at)
        reason = "a confident report, within the quota" if request.automatic else f"{request.requested_by} asked"
        actions.append(Action("start-run", request.key, reason))
    may_verify = bot.config.live and not bot.fleet.is_empty
    if may_verify and (check := request_verification(bot.db, report, verdict, bot.config.plan)):
        actions.append(Action("start-run", check.key, "it was reproduced and closed, and a newer release is out"))
    for action in actions:
        memory.remember(bot.db, report.ref, action, draft=not bot.config.live)
    return actions


def _automatic(
    bot: Bot, report: Report, verdict: Verdict, extras: Extras, now: datetime
) -> Iterator[tuple[RunRequest, datetime]]:
    confident = verdict.kind.applied and verdict.kind.label == "bug" and verdict.symptom.applied
    if (
        confident
        and extras.offer
        and extras.offer.on_gpu
        and extras.offer.exact
        and not reason_to_stay_out(report, verdict, bot.config, now)
        and not load_runs(bot.db, report.ref)
        and count_automatic(bot.db, now - _DAY) < bot.config.repro.automatic_per_day
    ):
        yield RunRequest(f"automatic:{report.ref}", bot.github.login, automatic=True), now


def _stop_runs(bot: Bot, ref: str, now: datetime) -> None:
    """Before the runs' rows go with the issue's, or their jobs would be left behind."""
    cancel_runs(bot.db, ref, now + _DAY)
    advance_runs(bot.db, bot.fleet, bot.config.plan, ref)
