"""X charges for every post that it returns or publishes. No request is sent that could pass the month's budget."""

import math
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, TypeVar

from sqlite_utils import Database

from rocm_triage.bot.config import XSettings
from rocm_triage.bot.x.errors import OverBudget, Unanswered, XError
from rocm_triage.data.store.post_handling import Spending, add_spending, month_spending

Purpose = Literal["mentions", "search", "lookups", "own-posts", "replies"]
Result = TypeVar("Result")

UNRECORDED = "unrecorded"
MICRODOLLARS = 1_000_000
KEPT_FOR_MENTIONS = 0.1  # of the budget: searches and look-ups stop short of it


@dataclass(frozen=True)
class Budget:
    settings: XSettings
    db: Database
    at: datetime

    def affordable(self, purpose: Purpose) -> int:
        """How many posts can be paid for now."""
        spent = {name: each.microdollars for name, each in month_spending(self.db, self.at).items()}
        whole = round(self.settings.monthly_budget_usd * MICRODOLLARS)
        left = whole - sum(spent.values())
        if purpose in {"search", "lookups"}:
            left -= round(whole * KEPT_FOR_MENTIONS)
        if purpose == "search":
            left = min(left, round(whole * self.settings.search_share * self._month_gone()) - spent.get(purpose, 0))
        return max(0, left // self._price(purpose))

    def spend(
        self, purpose: Purpose, most: int, request: Callable[[], Result], count: Callable[[Result], int]
    ) -> Result:
        """The most that the request could cost is booked first, so a crash or a lost answer cannot hide it."""
        if self.affordable(purpose) < most:
            budget = f"${self.settings.monthly_budget_usd:,.2f}"
            raise OverBudget(f"the monthly budget for X ({budget}) allows no more {purpose} for now")
        self._book(purpose, most)
        try:
            result = request()
        except XError as error:
            if not (isinstance(error, Unanswered) and (error.billed or purpose == "replies")):
                self._book(purpose, -most)
            raise
        self._book(purpose, count(result) - most)
        return result

    def book_unrecorded(self, reads_on_x: int) -> None:
        """Book the reads that X counted and the store did not, and as many replies as they could have led to."""
        spending = month_spending(self.db, self.at)
        booked = spending.pop(UNRECORDED, Spending())
        posts = reads_on_x - sum(each.posts for purpose, each in spending.items() if purpose != "replies")
        replies = min(posts, self.settings.daily_replies * self.at.day)
        cost = posts * max(self._price("search"), self._price("mentions")) + replies * self._price("replies")
        if posts > booked.posts:
            add_spending(self.db, self.at, UNRECORDED, posts - booked.posts, max(0, cost - booked.microdollars))

    def in_posts(self, purpose: Purpose, reads: int) -> int:
        """So many reads at the full price, as posts at the purpose's own."""
        return math.ceil(reads * self._price("search") / self._price(purpose))

    def _book(self, purpose: Purpose, posts: int) -> None:
        add_spending(self.db, self.at, purpose, posts, posts * self._price(purpose))

    def _price(self, purpose: Purpose) -> int:
        prices = self.settings.prices
        price = {"mentions": prices.own_read, "own-posts": prices.own_read, "replies": prices.reply}
        return max(1, round(price.get(purpose, prices.read) * MICRODOLLARS))

    def _month_gone(self) -> float:
        """With a day in advance, or nothing could be read on the first morning."""
        gone = self.at - self.at.replace(day=1, hour=0, minute=0, second=0) + timedelta(days=1)
        return min(1, gone / timedelta(days=monthrange(self.at.year, self.at.month)[1]))
