"""What all the requests to one desk share."""

import os
import secrets
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from datetime import datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar
from urllib.parse import urlsplit

from rocm_triage.bot.config import Config
from rocm_triage.bot.desk.lanes import Lane, Tools
from rocm_triage.bot.desk.sessions import Sessions
from rocm_triage.bot.github.client import connect
from rocm_triage.data import times
from rocm_triage.data.errors import InputError

SECRET_VARIABLE = "GITHUB_CLIENT_SECRET"
QUICK_THREADS = 4
MOST_RESULTS = 12  # of slow work, kept in memory

T = TypeVar("T")


class Desk:
    def __init__(self, config: Config, db_path: Path, host: str, port: int) -> None:
        self.config, self.db_path = config, db_path
        self.signs_in = bool(config.desk.client_id)
        self.key = secrets.token_urlsafe()  # of the secret link; it opens nothing where people sign in
        self.url = config.desk.url or f"http://{f'[{host}]' if ':' in host else host}:{port}"
        self.is_https = self.url.startswith("https:")
        # A browser sends a host's cookies to all its ports, and the prefix keeps a sibling domain from setting one.
        self.cookie = "__Host-desk" if self.is_https else f"desk-{port}"
        self.sessions = Sessions(config.desk.session_hours)
        self.quick = Lane(config, db_path, QUICK_THREADS)
        self.classifying = Lane(config, db_path, 1)  # so there is one Classifier, and one index in memory
        self._slow, self._lock = Lane(config, db_path, 1), Lock()
        self._results: dict[Hashable, tuple[datetime, Future[Any]]] = {}

    @property
    def link(self) -> str:
        return self.url if self.signs_in else f"{self.url}/enter?key={self.key}"

    def in_background(self, key: Hashable, work: Callable[[Tools], T], keep: timedelta) -> Future[T]:
        """Work too slow for a page. Those who ask under one key share its result, so the key must hold their sight."""
        with self._lock:
            if key in self._results:
                ends_at, future = self._results[key]
                if not future.done() or times.now() < ends_at:
                    return future
                del self._results[key]
            future = self._slow.start(work)
            self._results[key] = (times.now() + keep, future)
            for oldest in list(self._results)[:-MOST_RESULTS]:
                self._results.pop(oldest)[1].cancel()
        future.add_done_callback(lambda ended: self._keep(key, ended, keep))
        return future

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._results.pop(key, None)

    def close(self) -> None:
        for lane in (self.quick, self.classifying, self._slow):
            lane.close()

    def _keep(self, key: Hashable, ended: Future[Any], keep: timedelta) -> None:
        """From its end, or work that takes longer than `keep` would never be seen."""
        if not ended.cancelled():
            with self._lock:
                if key in self._results:
                    self._results[key] = (times.now() + keep, ended)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def client_secret() -> str:
    return os.environ.get(SECRET_VARIABLE, "").strip()


def check_safe(config: Config, host: str) -> None:
    """Before anything listens."""
    if not config.desk.client_id:
        if not is_loopback(host):
            raise InputError(f"the desk listens on {host!r} only with sign-in: set desk.client_id and desk.url")
        return
    address = urlsplit(config.desk.url or "")
    if address.scheme != "https" and not is_loopback(address.hostname):
        raise InputError("desk.url must begin with https://, or anyone on the network could take over a session")
    if not client_secret():
        raise InputError(f"desk.client_id is set, but {SECRET_VARIABLE} is not")
    if not config.handled:
        raise InputError("sign-in goes by roles in the [[repositories]], and the configuration has none")
    if connect(config.github).anonymous:
        raise InputError("sign-in needs the bot's credentials to look up roles: set GITHUB_TOKEN, or github.app_id")
