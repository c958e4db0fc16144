"""The fleet that the configuration describes."""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rocm_triage.bot.config import Config
from rocm_triage.bot.github.errors import NotFound, RateLimited, Unavailable
from rocm_triage.data.errors import TriageError
from rocm_triage.repro.runners.actions import ActionsRunner
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import Runner, RunnerError
from rocm_triage.repro.runners.kubernetes import KubernetesRunner
from rocm_triage.repro.runners.local import HostRunner, LocalRunner
from rocm_triage.repro.runners.settings import (
    ActionsSettings,
    HostSettings,
    KubernetesSettings,
    LocalSettings,
    RunnerSettings,
    SlurmSettings,
)
from rocm_triage.repro.runners.slurm import SlurmRunner

if TYPE_CHECKING:
    from rocm_triage.bot.github.client import GitHub
    from rocm_triage.bot.github.transport import Response

_THIS_MACHINE = (LocalSettings(name="local"), HostSettings(name="host"))


def terminal_fleet(config: Config, db_path: Path | None) -> Fleet:
    """For a person who starts a run by hand: with no runners configured, their own machine."""
    return fleet_for(config.model_copy(update={"runners": config.runners or _THIS_MACHINE}), db_path)


def fleet_for(config: Config, db_path: Path | None) -> Fleet:
    """Only the configured runners, since the bot's own machine holds its keys.

    Nothing is probed or contacted until a runner is asked something. Like a GitHub client, it is one thread's.
    """
    jobs = _jobs_folder(db_path)
    return Fleet({each.name: _runner(each, config, jobs / each.name) for each in config.runners})


def _jobs_folder(db_path: Path | None) -> Path:
    if db_path:
        return db_path.with_name(f"{db_path.name}-jobs")
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "rocm-triage" / "jobs"


def _runner(settings: RunnerSettings, config: Config, folder: Path) -> Runner:
    match settings:
        case LocalSettings():
            return LocalRunner(settings, folder)
        case HostSettings():
            return HostRunner(settings, folder)
        case SlurmSettings():
            return SlurmRunner(settings)
        case KubernetesSettings():
            return KubernetesRunner(settings)
        case ActionsSettings():
            return ActionsRunner(settings, _ActionsApi(config), folder)


class _ActionsApi:
    """The bot's GitHub client, as the Actions runner needs it."""

    def __init__(self, config: Config) -> None:
        self._config = config

    @functools.cached_property
    def _github(self) -> "GitHub":
        from rocm_triage.bot.github.client import connect

        return connect(self._config.github)

    def why_read_only(self) -> str | None:
        return (
            None
            if self._config.writes
            else 'starting a workflow writes to GitHub, which needs mode = "live" or "review"'
        )

    def get(self, path: str, params: Mapping[str, Any] | None = None) -> Any:
        try:
            return self._request("GET", path, params=params).data
        except RunnerError as error:
            if isinstance(error.__cause__, NotFound):
                return None
            raise

    def post(self, path: str, body: Any = None) -> Any:
        if reason := self.why_read_only():
            raise RunnerError(reason)
        return self._request("POST", path, body=body).data

    def download(self, path: str, limit: int) -> bytes:
        import requests

        location = self._request("GET", path).headers.get("location", "")
        data = bytearray()
        try:
            # The address is signed and on another host, which must not see the token.
            with requests.get(location, stream=True, timeout=self._config.github.timeout_seconds) as answer:
                answer.raise_for_status()
                for chunk in answer.iter_content(2**16):
                    data += chunk
                    if len(data) >= limit:
                        break
        except requests.RequestException as error:
            # The error's own text would show the signature.
            raise RunnerError(f"the artifact's download failed ({type(error).__name__})", temporary=True) from None
        return bytes(data[:limit])

    def _request(self, method: str, path: str, **options: Any) -> "Response":
        try:
            return self._github.request(method, path, **options)
        except TriageError as error:
            raise RunnerError(str(error), temporary=isinstance(error, Unavailable | RateLimited)) from error
