"""What authorised people have asked of the bot on an issue: by command, by ticking a box, or by a label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import get_args

from rocm_triage.bot.comment.markers import SUITE
from rocm_triage.bot.config import Config, Role
from rocm_triage.bot.core import commands
from rocm_triage.bot.github.client import RoleOf
from rocm_triage.bot.markdown import code
from rocm_triage.data.store.corrections import Correction
from rocm_triage.data.store.desk_orders import RunOrder
from rocm_triage.data.store.standing import Click, Mute
from rocm_triage.data.times import to_text
from rocm_triage.data.types.endings import ENDINGS
from rocm_triage.data.types.issues import Author, Issue
from rocm_triage.data.types.runs import RunRequest

_ROLES = get_args(Role)


@dataclass(frozen=True)
class _Order:
    at: datetime
    login: str
    command: commands.Command
    source: str
    comment_id: int | None = None


@dataclass(frozen=True)
class LessonOrder:
    command: commands.Remember | commands.Forget
    login: str
    at: datetime
    comment_id: int


@dataclass(frozen=True)
class SamenessOrder:
    command: commands.SetSameness
    login: str
    at: datetime
    comment_id: int
    was_edited: bool
    is_stale: bool  # too old to be answered

    @property
    def key(self) -> str:
        return f"{self.comment_id} {self.command.verb} {self.command.other.lower()}"


@dataclass
class Orders:
    muted: bool = False
    mute: Mute | None = None  # the last muting or unmuting that was surely allowed
    asked_at: datetime | None = None  # the last time that someone called the bot here
    triage_at: datetime | None = None  # the same, for `/triage` alone
    requests: list[tuple[RunRequest, datetime]] = field(default_factory=list)
    cancelled_at: datetime | None = None
    corrections: list[Correction] = field(default_factory=list)
    lessons: list[LessonOrder] = field(default_factory=list)
    sameness: list[SamenessOrder] = field(default_factory=list)
    notice: str | None = None  # what was wrong with the last command
    unchecked: bool = False  # a recent order waits, because GitHub did not give its sender's role


def read_orders(
    issue: Issue,
    clicks: Sequence[Click],
    role_of: RoleOf,
    config: Config,
    now: datetime,
    accepted: Sequence[Mute] = (),
    presumed: Sequence[Mute] = (),
    at_desk: Sequence[RunOrder] = (),
) -> Orders:
    """Read afresh from the thread each time, so the order in which events arrived does not matter.

    The `accepted` mutings were allowed when they were given, so they stand whatever became of their senders. The
    `presumed` ones may have been: they hold until someone with a role gives an order. Those `at_desk` were allowed.
    """
    standing = [_Order(each.at, each.login, commands.Mute(each.muted), "", each.comment_id) for each in accepted]
    standing += map(_by_desk, at_desk)
    given = [*standing, *_by_comment(issue), *_by_label(issue, config.repro.label), *map(_by_click, clicks)]
    oldest = now - timedelta(hours=config.manners.max_age_hours)
    orders, is_presumed_muted = Orders(), False
    for order in sorted(given, key=lambda each: (each.at, each.comment_id or 0)):
        starts_or_stops = isinstance(order.command, commands.StartRun | commands.CancelRuns)
        least = config.repro.role if starts_or_stops else config.manners.command_role
        role = least if order in standing else role_of(order.login)
        if role is None:
            orders.unchecked |= order.at >= oldest
            # Until that is known, silence is the safer reading.
            orders.muted |= order.command == commands.Mute(True)
        elif has_role(role, least):
            _apply(order, orders, issue, stale=order.at < oldest)
            is_presumed_muted = False
        elif not has_role(role, "triage") and order.command == commands.Mute(True):
            is_presumed_muted |= any(each.comment_id == order.comment_id for each in presumed)
    orders.muted |= is_presumed_muted
    return orders


def has_role(role: str, least: Role) -> bool:
    return role in _ROLES[_ROLES.index(least) :]


def click_source(click: Click) -> str:
    return f"click:{click.comment_id}:{click.round}:{click.choice}"


def mutings(issue: Issue) -> list[tuple[Mute, Author]]:
    """Whoever wrote them."""
    authors = {comment.id: comment.author for comment in issue.comments}
    return [
        (Mute(order.command.muted, order.login, order.at, order.comment_id), authors[order.comment_id])
        for order in _by_comment(issue)
        if isinstance(order.command, commands.Mute)
    ]


def _apply(order: _Order, orders: Orders, issue: Issue, *, stale: bool) -> None:
    orders.notice = None
    if isinstance(order.command, commands.LookHere):  # whatever its age, it says that this is ours, and no chore
        orders.corrections.append(Correction(issue.ref, "internal", "true", "false", order.login, order.at))
    match order.command:
        case commands.Mute(muted):
            orders.muted, orders.mute = muted, Mute(muted, order.login, order.at, order.comment_id)
            if muted:
                orders.requests.clear()
        case commands.CancelRuns():
            orders.cancelled_at = order.at
            orders.requests.clear()
        case commands.SetEnding(ending, parent) if ending in ENDINGS:
            parent = f"{issue.repo}{parent}" if parent and parent.startswith("#") else parent
            right = f"{ending} {parent}" if parent else ending
            orders.corrections.append(Correction(issue.ref, "outcome", None, right, order.login, order.at))
        case commands.Remember() | commands.Forget():
            orders.lessons.append(LessonOrder(order.command, order.login, order.at, order.comment_id or 0))
            orders.asked_at = orders.asked_at if stale or orders.muted else order.at
        case commands.SetSameness():
            edited = any(each.id == order.comment_id and each.was_edited for each in issue.comments)
            orders.sameness.append(
                SamenessOrder(order.command, order.login, order.at, order.comment_id or 0, edited, stale)
            )
        case _ if stale or orders.muted:
            pass
        case commands.SetEnding(ending):
            orders.notice = f"{code(ending, 40)} is not an outcome. Use one of: {', '.join(ENDINGS)}."
        case commands.NotUnderstood(message):
            orders.notice = message
        case commands.LookHere():
            orders.asked_at = orders.triage_at = order.at
        case commands.StartRun(gpu, rocm, bisect, approve, workarounds):
            orders.asked_at = order.at
            request = RunRequest(order.source, order.login, gpu, rocm, bisect, approve, workarounds=workarounds)
            orders.requests.append((request, order.at))


def _by_comment(issue: Issue) -> Iterator[_Order]:
    for comment in issue.comments:
        if comment.created_at and not comment.is_automated:
            for position, command in enumerate(commands.parse_commands(comment.body)):
                # Anyone with write access can edit another's comment, so an edited one does not speak for its author.
                is_approval = isinstance(command, commands.Remember) and command.code
                if (isinstance(command, commands.StartRun) or is_approval) and comment.was_edited:
                    continue
                source = f"comment:{comment.id}:{position}"
                yield _Order(comment.created_at, comment.author.login, command, source, comment.id)


def _by_label(issue: Issue, trigger: str) -> Iterator[_Order]:
    for event in issue.events:
        if event.kind == "labeled" and (event.label or "").lower() == trigger.lower():
            source = f"label:{event.id or issue.ref + to_text(event.at)}"
            yield _Order(event.at, event.actor.login, commands.StartRun(), source)


def _by_desk(order: RunOrder) -> _Order:
    start = commands.StartRun(order.gpu, order.rocm, order.bisect, order.approve, order.workarounds)
    return _Order(order.at, order.who, commands.CancelRuns() if order.cancels else start, order.source)


def _by_click(click: Click) -> _Order:
    command = commands.StartRun(approve=None if click.choice == SUITE else click.choice)
    return _Order(click.at, click.sender, command, click_source(click))
