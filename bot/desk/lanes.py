"""The threads that pages run in. A store's connection, a GitHub client and a Classifier each belong to one thread."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.github.client import GitHub, connect
from rocm_triage.data.store import open_store

T = TypeVar("T")


@dataclass(frozen=True)
class Tools:
    """One thread's, each made on first use."""

    config: Config
    db_path: Path

    @cached_property
    def db(self) -> Database:
        return open_store(self.db_path, create=False)

    @cached_property
    def github(self) -> GitHub:
        return connect(self.config.github)

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.config, self.db)

    def ask_role(self, repo: str, login: str) -> str | None:
        return self.github.role(repo, login)


class Lane:
    def __init__(self, config: Config, db_path: Path, threads: int) -> None:
        self._own = threading.local()
        self._pool = ThreadPoolExecutor(threads, "desk", lambda: setattr(self._own, "tools", Tools(config, db_path)))

    def start(self, work: Callable[[Tools], T]) -> Future[T]:
        return self._pool.submit(lambda: work(self._own.tools))

    async def run(self, work: Callable[[Tools], T]) -> T:
        return await asyncio.wrap_future(self.start(work))

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
