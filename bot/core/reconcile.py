"""The one core of the command line, the server and the Action: bring an issue to the state that it should have.

An event only says that an issue may have changed. Each pass reads GitHub and decides afresh, so a repeated, late or
lost event is harmless, and a retry respects what a person did meanwhile.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.comment.markers import read_settled
from rocm_triage.bot.comment.render import Extras
from rocm_triage.bot.config import Config
from rocm_triage.bot.core import memory
from rocm_triage.bot.core.clicks import clicks_on, next_round, note_click
from rocm_triage.bot.core.decide import Situation, Write, decide, reason_to_stay_out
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
from rocm_triage.data import times
from rocm_triage.data.store.actions import count_delivered
from rocm_triage.data.store.corrections import save_correction
from rocm_triage.data.store.issues import delete_issue, load_issue, move_issue, save_issue
from rocm_triage.data.store.runs import count_automatic, forget_active_runs, load_run, load_runs
from rocm_triage.data.store.silences import save_silence
from rocm_triage.data.store.standing import Mute, load_mute, save_mute
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import RunRequest
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.requests import cancel_runs, request_run, void_approvals
from rocm_triage.repro.runs.verification import request_verification

__all__ = ["Bot", "Reconciled", "note_click", "reconcile"]

_SOON, _DAY = timedelta(minutes=10), timedelta(days=1)


@dataclass(frozen=True)
class Bot:
    config: Config
    db: Database
    github: GitHub
    fleet: Fleet
    classifier: Classifier
    keeps_store: bool = True  # false in the Action, whose store does not outlive the job


@dataclass(frozen=True)
class Reconciled:
    ref: str  # its present name, after any transfer or rename
    actions: Sequence[Write] = ()  # delivered, or in draft mode only logged
    silence: str | None = None  # why no comment was written
    retry_at: datetime | None = None  # for work that was put off


def reconcile(
    bot: Bot, ref: str, *, asked: bool = False, run: RunRequest | None = None, due_since: datetime | None = None
) -> Reconciled:
    """`asked` and `run` come from the operator's command line, which stands for a maintainer's command.

    Ages are judged at `due_since`, when this look became due, so that nothing grows too old while it waits.
    """
    result = _look_at(bot, ref, asked, run, due_since)
    save_silence(bot.db, result.ref, result.silence)
    return result


def _look_at(bot: Bot, ref: str, asked: bool, run: RunRequest | None, due_since: datetime | None) -> Reconciled:
    now = times.now()
    judged_at = min(due_since or now, now)
    try:
        issue = bot.github.fetch_thread(ref)
    except Deleted:
        _stop_runs(bot, ref, now)
        delete_issue(bot.db, ref)
        return Reconciled(ref, silence="the issue was deleted")
    repo = issue.repo or ""
    if issue.ref != ref or bot.config.repository(repo):
        expect_issues_of(bot.db, bot.github, repo)
    if issue.ref != ref and (stored := load_issue(bot.db, ref)) and stored.may_be(issue):
        move_issue(bot.db, ref, issue.ref)
    repository = bot.config.repository(repo)
    if not repository:
        return Reconciled(issue.ref, silence=f"{repo} is not one of the configured repositories")
    role_of = cache(partial(bot.github.role, repo))
    own = find_own_comment(bot.db, bot.github, issue, role_of)
    if not own and is_unlisted(bot.db, bot.github, issue):
        return Reconciled(issue.ref, silence="GitHub's list of comments is incomplete", retry_at=now + _SOON)
    comment = own.comment if own else None
    clicks = clicks_on(bot.db, bot.github, repo, comment)
    orders = read_orders(issue, clicks, _accepted_mutings(bot, issue, role_of), role_of, bot.config, judged_at)
    if not (asked or comment or orders.asked_at or repository.concerns_rocm(issue)):
        return Reconciled(issue.ref, silence="it does not pass the repository's filter")
    save_issue(bot.db, issue, whole_thread=True)
    _keep(bot, issue, orders)
    issue = with_staff_marked(bot.db, bot.github, issue)
    [triage] = bot.classifier.triage([issue], own_model=repository.model)

    extras = Extras(
        earlier_runs=read_settled(comment.body) if comment else None,
        offer=offer_for(issue, triage, bot.config, bot.fleet),
        round=next_round(comment, clicks),
        notice=orders.notice,
        suite_url=bot.config.repro.suite_url,
    )
    # A restored store may still wait for a run whose result the comment already has.
    forget_active_runs(bot.db, issue.ref, extras.earlier_runs.keys if extras.earlier_runs else ())
    if run:
        orders.requests.append((run, now))
    started = _obey(bot, issue, triage, orders, extras, now)
    advance_runs(bot.db, bot.fleet, bot.config.plan, issue.ref)

    runs = load_runs(bot.db, issue.ref)
    under_way = {(each.request.source, each.request.requested_by) for each in runs if each.active}
    deleted_at = memory.comment_deleted_at(bot.db, bot.github, issue, present=bool(own), now=now)
    situation = Situation(
        now=now,
        judged_at=judged_at,
        labels=memory.label_history(bot.db, issue, bot.github.login),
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
    decision = decide(issue, triage, situation, bot.config)
    if own or any(action.kind == "create-comment" for action in decision.actions):
        decision = decide(issue, _with_visible_related(bot, triage, repo), situation, bot.config)
    delivered = deliver(bot.db, bot.github, issue, decision.actions, role_of, live=bot.config.live)
    retry_at = decision.retry_at or (now + _SOON if orders.unchecked else None)
    return Reconciled(issue.ref, [*started, *delivered], decision.silence, retry_at)


def _accepted_mutings(bot: Bot, issue: Issue, role_of: Callable[[str], str | None]) -> list[Mute]:
    """The store remembers the last. Where there is no store, the bot's reaction on the command does."""
    least, repo = bot.config.manners.command_role, issue.repo or ""
    doubtful = (each for each in mutings(issue) if not has_role(role_of(each.login) or "", least))
    acknowledged = [each for each in doubtful if each.comment_id and bot.github.has_acknowledged(repo, each.comment_id)]
    return [*acknowledged, *filter(None, [load_mute(bot.db, issue.ref)])]


def _keep(bot: Bot, issue: Issue, orders: Orders) -> None:
    """What must outlast its sender's role."""
    for correction in orders.corrections:
        save_correction(bot.db, correction)
    if mute := orders.mute:
        save_mute(bot.db, issue.ref, mute)
        repo, may_write = issue.repo or "", bot.config.live and not issue.locked
        if may_write and not bot.keeps_store and mute.comment_id:
            with suppress(NotFound):  # the command was deleted
                if not bot.github.has_acknowledged(repo, mute.comment_id):
                    bot.github.acknowledge(repo, mute.comment_id)


def _with_visible_related(bot: Bot, triage: Triage, repo: str) -> Triage:
    visible = still_public(bot.db, bot.github, [each.ref for each in triage.related if each.shown], repo)
    fresh = ((each, load_issue(bot.db, each.ref)) for each in triage.related if each.ref in visible)
    return replace(triage, related=tuple(replace(each, title=issue.title) for each, issue in fresh if issue))


def _obey(bot: Bot, issue: Issue, triage: Triage, orders: Orders, extras: Extras, now: datetime) -> list[Write]:
    """Record the runs that are due. In draft mode none starts, since a dispatch is a write to GitHub."""
    void_approvals(bot.db, issue.ref, triage.reproducer)
    if orders.cancelled_at:
        cancel_runs(bot.db, issue.ref, orders.cancelled_at, spared={request.key for request, _ in orders.requests})
    if orders.muted or issue.locked:
        return []
    shown = extras.earlier_runs.keys if extras.earlier_runs else frozenset()
    actions = []
    someone_decided = orders.requests or orders.cancelled_at or shown
    for request, at in orders.requests if someone_decided else _automatic(bot, issue, triage, extras, now):
        if request.key in shown or load_run(bot.db, request.key):
            continue
        if bot.config.live:
            request_run(bot.db, issue, triage, request, bot.config.plan, at)
        reason = "a confident report, within the quota" if request.automatic else f"{request.requested_by} asked"
        actions.append(Write("start-run", request.key, reason))
    may_verify = bot.config.live and not bot.fleet.is_empty
    if may_verify and (check := request_verification(bot.db, issue, triage, bot.config.plan)):
        actions.append(Write("start-run", check.key, "it was reproduced and closed, and a newer release is out"))
    for action in actions:
        memory.remember(bot.db, issue.ref, action, draft=not bot.config.live)
    return actions


def _automatic(
    bot: Bot, issue: Issue, triage: Triage, extras: Extras, now: datetime
) -> Iterator[tuple[RunRequest, datetime]]:
    confident = triage.kind.applied and triage.kind.label == "bug" and triage.symptom.applied
    if (
        confident
        and extras.offer
        and extras.offer.on_gpu
        and extras.offer.exact
        and not reason_to_stay_out(issue, triage, bot.config, now)
        and not load_runs(bot.db, issue.ref)
        and count_automatic(bot.db, now - _DAY) < bot.config.repro.automatic_per_day
    ):
        yield RunRequest(f"automatic:{issue.ref}", bot.github.login, automatic=True), now


def _stop_runs(bot: Bot, ref: str, now: datetime) -> None:
    """Before the runs' rows go with the issue's, or their jobs would be left behind."""
    cancel_runs(bot.db, ref, now + _DAY)
    advance_runs(bot.db, bot.fleet, bot.config.plan, ref)
