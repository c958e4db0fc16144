"""An issue's thread as the bot sees it: its own comment, the ticks in it, and what people with a role have asked."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache, partial

from rocm_triage.bot.comment.markers import SettledRuns, read_settled
from rocm_triage.bot.core.bot import Bot
from rocm_triage.bot.core.clicks import clicks_on
from rocm_triage.bot.core.decide import OwnComment
from rocm_triage.bot.core.drafting import read_reviews
from rocm_triage.bot.core.gate import Reviews
from rocm_triage.bot.core.orders import Orders, has_role, mutings, read_orders
from rocm_triage.bot.core.own_comment import find_own_comment
from rocm_triage.bot.github.client import RoleOf
from rocm_triage.bot.github.errors import NotFound
from rocm_triage.data.store.corrections import save_correction
from rocm_triage.data.store.desk_orders import load_run_orders
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.standing import Click, Mute, load_mute, load_written, save_mute
from rocm_triage.data.types.issues import Issue


@dataclass(frozen=True)
class Thread:
    issue: Issue
    judged_at: datetime  # the moment at which ages count
    role_of: RoleOf
    own: OwnComment | None
    settled: SettledRuns | None  # the ended runs that the bot's comment names
    clicks: list[Click]
    orders: Orders
    reviews: Reviews

    @property
    def bodies(self) -> list[str]:
        """The bot's comment, and a person's text that waits to be posted. What either quotes is checked."""
        waiting = self.reviews.unsettled
        return list(filter(None, [self.own.comment.body if self.own else "", waiting.edited if waiting else ""]))


def read_thread(bot: Bot, issue: Issue, judged_at: datetime) -> Thread:
    role_of = cache(partial(bot.github.role, issue.repo or ""))
    own = find_own_comment(bot.db, bot.github, issue, role_of)
    clicks = clicks_on(bot.db, bot.github, issue.repo or "", own.comment) if own else []
    accepted, presumed = _accepted_mutings(bot, issue, role_of), _presumed_mutes(bot, issue, own, judged_at)
    at_desk = [each for each in load_run_orders(bot.db, issue.ref) if not (each.is_practice and bot.config.writes)]
    orders = read_orders(issue, clicks, role_of, bot.config, judged_at, list(accepted), presumed, at_desk)
    settled = read_settled(own.comment.body) if own else None
    return Thread(issue, judged_at, role_of, own, settled, clicks, orders, read_reviews(bot.db, issue.ref, own))


def store_thread(bot: Bot, thread: Thread) -> None:
    """With the orders that must outlast their sender's role."""
    issue = thread.issue
    save_issue(bot.db, issue, whole_thread=True)
    for correction in thread.orders.corrections:
        save_correction(bot.db, correction)
    if mute := thread.orders.mute:
        save_mute(bot.db, issue.ref, mute)
        if not bot.keeps_store and mute.comment_id:
            acknowledge(bot, issue, mute.comment_id)


def acknowledge(bot: Bot, issue: Issue, comment_id: int) -> None:
    """With a thumbs-up on the command's comment, once."""
    github = bot.github
    if bot.config.writes and not issue.locked:
        with suppress(NotFound):  # the command was deleted
            if not any(each.login == github.login for each in github.thumbs_up(issue.repo or "", comment_id)):
                github.give_thumbs_up(issue.repo or "", comment_id)


def _accepted_mutings(bot: Bot, issue: Issue, role_of: RoleOf) -> Iterator[Mute]:
    """The store remembers the last. Without one, a thumbs-up does: from any app, or from someone with the role."""

    def may_mute(login: str) -> bool:
        return has_role(role_of(login) or "", bot.config.manners.command_role)

    for mute, _ in mutings(issue):
        thumbs = () if may_mute(mute.login) else bot.github.thumbs_up(issue.repo or "", mute.comment_id or 0)
        if any(each.is_bot or each.login == bot.github.login or may_mute(each.login) for each in thumbs):
            yield mute
    if stored := load_mute(bot.db, issue.ref):
        yield stored


def _presumed_mutes(bot: Bot, issue: Issue, own: OwnComment | None, now: datetime) -> list[Mute]:
    """Their senders may have had the role then. GitHub keeps no history of roles, and silence is the safer reading."""
    if load_written(bot.db, issue.ref):  # this store has followed the issue, and would hold a mute that was allowed
        return []
    wrote_at = own.comment.updated_at if own and not own.edited else None
    long_ago = now - timedelta(hours=bot.config.manners.max_age_hours)
    return [
        mute
        for mute, sender in mutings(issue)
        if mute.muted
        and not (wrote_at and wrote_at > mute.at)
        and (sender.is_staff or (mute.at < long_ago and sender.login != issue.author.login))
    ]
