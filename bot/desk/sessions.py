"""Who has come in. Sessions are kept only in memory, so signing out or a restart really ends one."""

import secrets
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal

from rocm_triage.bot.github.errors import RateLimited, Unavailable
from rocm_triage.data import times

ROLE_KEPT = timedelta(minutes=5)  # for reading; each look-up counts against the bot's rate limit
ROLE_KEPT_IN_OUTAGE = timedelta(minutes=30)
MOST_SESSIONS = 20  # of one person

AskRole = Callable[[str, str], str | None]  # `GitHub.role`


@dataclass(frozen=True)
class Notice:
    """Shown once, on the page that follows a form."""

    text: str
    tone: Literal["good", "warn", "bad"] = "good"
    action: str = ""  # of the form that was turned down
    typed: Mapping[str, str] = field(default_factory=dict)  # and what it held


@dataclass
class Session:
    login: str
    ends_at: datetime
    id: str = field(default_factory=secrets.token_urlsafe, repr=False)
    form_token: str = field(default_factory=secrets.token_urlsafe, repr=False)
    notice: Notice | None = None
    _roles: dict[str, tuple[str, datetime]] = field(default_factory=dict)
    _asking: threading.Lock = field(default_factory=threading.Lock)

    def roles(self, ask: AskRole, repos: Iterable[str]) -> dict[str, str]:
        """For reading: as GitHub gave them a short while ago."""
        with self._asking:
            return {repo.lower(): self._recent_role(ask, repo) for repo in repos}

    def role_now(self, ask: AskRole, repo: str) -> str:
        """Where GitHub will not say, they have none."""
        role = ask(repo, self.login) or "none"
        self._roles[repo.lower()] = (role, times.now())
        return role

    def _recent_role(self, ask: AskRole, repo: str) -> str:
        role, asked_at = self._roles.get(repo.lower(), ("none", None))
        age = times.now() - asked_at if asked_at else timedelta.max
        try:
            return role if age < ROLE_KEPT else self.role_now(ask, repo)
        except (Unavailable, RateLimited):
            if age < ROLE_KEPT_IN_OUTAGE:
                return role
            raise


class Sessions:
    def __init__(self, hours: float) -> None:
        self._length, self._lock = timedelta(hours=hours), threading.Lock()
        self._open: dict[str, Session] = {}

    def start(self, login: str) -> Session:
        new = Session(login, times.now() + self._length)
        with self._lock:
            self._open = {key: each for key, each in self._open.items() if each.ends_at > times.now()} | {new.id: new}
            for oldest in [key for key, each in self._open.items() if each.login == login][:-MOST_SESSIONS]:
                del self._open[oldest]
        return new

    def find(self, key: str) -> Session | None:
        session = self._open.get(key)
        return session if session and session.ends_at > times.now() else None

    def end(self, session: Session) -> None:
        with self._lock:
            self._open.pop(session.id, None)
