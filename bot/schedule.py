"""Regular tasks, and when each is next due."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlite_utils import Database

from rocm_triage.data.store.cursors import load_moments, save_moments


@dataclass(frozen=True)
class Task:
    name: str
    every: timedelta
    run: Callable[[], object]


class Schedule:
    """With a store it outlasts a restart, as it must where a request costs money. Without, all is due at the start."""

    def __init__(
        self, clock: Callable[[], datetime], db: Database | None = None, retry_within: timedelta = timedelta.max
    ) -> None:
        self._clock, self._db, self._retry_within = clock, db, retry_within
        self._due_at = load_moments(db, "schedule") if db else {}

    def is_due(self, name: str) -> bool:
        return name not in self._due_at or self._due_at[name] <= self._clock()

    def put_off(self, name: str, wait: timedelta, not_before: datetime | None = None) -> None:
        due_at = self._clock() + wait
        self._due_at[name] = max(due_at, not_before or due_at)
        if self._db:
            save_moments(self._db, "schedule", self._due_at)

    def run(self, task: Task) -> Exception | None:
        """Gives the task's failure, so that it disturbs no other. One with a `retry_at` is not repeated before that."""
        self.put_off(task.name, task.every)  # first, in case the task ends the process
        try:
            task.run()
        except Exception as error:
            self.put_off(task.name, min(task.every, self._retry_within), getattr(error, "retry_at", None))
            return error
        return None
