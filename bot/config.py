"""`rocm-triage.toml`. Secrets come from the environment, never from this file."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StringConstraints, ValidationError, model_validator

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.problems import refusal
from rocm_triage.data.files.toml import mistakes_in, read_toml
from rocm_triage.data.settings import Settings
from rocm_triage.data.types.issues import Issue, make_ref, parse_ref
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.settings import FleetSettings

DEFAULT_CONFIG = Path("rocm-triage.toml")
TABLES_VARIABLE = "ROCM_TRIAGE_TABLES"

Role = Literal["read", "triage", "write", "maintain", "admin"]
WebAddress = Annotated[str, StringConstraints(pattern=r"^https?://[^\s()<>]+$")]
RepoName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$")]


class GitHubSettings(Settings):
    api_url: str = Field(default_factory=lambda: os.environ.get("GITHUB_API_URL") or "https://api.github.com")
    app_id: int | None = None  # with it the bot is a GitHub App; without, it uses GITHUB_TOKEN
    private_key_file: Path | None = None  # the App's key, unless it is in GITHUB_APP_PRIVATE_KEY
    timeout_seconds: int = Field(default=15, gt=0)
    seconds_between_writes: float = Field(default=1.0, ge=0)
    writes_per_minute: int = Field(default=80, gt=0)  # GitHub's limits on creating content
    writes_per_hour: int = Field(default=500, gt=0)
    poll_seconds: float = Field(default=60, gt=0)


class Repository(Settings):
    name: RepoName
    id: int | None = None  # GitHub's number for it, which survives a rename
    only_labels: tuple[str, ...] = ()
    only_words: tuple[str, ...] = ()
    labels: dict[str, str] = Field(default_factory=dict)  # the bot's name to the repository's; "" turns one off
    create_labels: bool = False  # otherwise only labels that the repository already has are added
    model: Path | None = None  # a model of the repository's own labels, from `train`

    @property
    def is_filtered(self) -> bool:
        return bool(self.only_labels or self.only_words)

    def concerns_rocm(self, issue: Issue) -> bool:
        """With no filter, every issue does; otherwise one label or one word is enough."""
        if not self.is_filtered:
            return True
        if {label.lower() for label in self.only_labels} & {label.lower() for label in issue.labels}:
            return True
        # PyTorch's collect_env names ROCm and HIP on every machine, with N/A for a value.
        text = re.sub(r"(?m)^.*(?:N/A|None|Could not collect) ?$", "", f"{issue.title}\n{issue.body}")
        return any(re.search(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z])", text, re.I) for word in self.only_words)


class Manners(Settings):
    daily_comments: int = Field(default=50, ge=0)  # new comments in 24 hours; edits are free
    max_age_hours: float = Field(default=48, gt=0)  # older issues get no first comment or labels unless someone asks
    command_role: Role = "triage"  # the least role that may mute the bot or correct an outcome


class ReproSettings(Settings):
    role: Role = "write"  # the least role that may start a run or approve a reproducer
    label: str = "repro"  # adding it asks for a run
    automatic_per_day: int = Field(default=0, ge=0)  # runs of the suite alone that the bot may start by itself
    suite_url: WebAddress | None = None  # where reporters can download the suite's zipapp


# X takes 512 characters; the rest is for the brackets and the filters that every search gets.
Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=470)]

DEFAULT_SEARCHES = (
    # First, so that a tight budget goes to the likeliest complaints.
    'ROCm (sucks OR broken OR crash OR error OR fails OR "doesn\'t work" OR 报错 OR 崩溃 OR 垃圾 OR 难用 OR 不支持)',
    '"AMD software doesn\'t work" OR "AMD software sucks" OR "AMD 软件 垃圾" OR "AMD 软件 不行" OR "A卡 炼丹"',
    "ROCm",
)


class Prices(Settings):
    """Dollars for each post."""

    read: float = Field(default=0.005, gt=0)
    own_read: float = Field(default=0.005, gt=0)  # the account's mentions and replies: 0.001 if it owns the app
    reply: float = Field(default=0.01, gt=0)


class XSettings(Settings):
    """Without this table, the bot never contacts X."""

    account_id: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,19}$")] | None = None  # without it, only searches
    searches: tuple[Query, ...] = DEFAULT_SEARCHES
    repository: RepoName | None = None
    monthly_budget_usd: float = Field(default=50, ge=0, allow_inf_nan=False)
    search_share: float = Field(default=0.5, ge=0, le=1)  # of the budget; spread evenly over the month
    prices: Prices = Prices()
    mentions_minutes: float = Field(default=5, gt=0, le=1440)
    search_minutes: float = Field(default=30, gt=0, le=1440)
    keep_days: float = Field(default=7, gt=0, le=30)
    daily_replies: int = Field(default=25, ge=0)
    hold_minutes: float = Field(default=0, ge=0, le=1440)  # a new-issue link waits, so that a maintainer may promote
    wait_for_run_hours: float = Field(default=24, ge=0, le=168)  # a promoted mention waits for its run's result
    settle_seconds: float = Field(default=600, ge=0, le=86400)  # until a write with no answer is sure to be listed
    api_url: Annotated[str, StringConstraints(pattern=r"^https?://\S+$")] = "https://api.x.com"
    timeout_seconds: float = Field(default=15, gt=0, le=600)


def _ref(text: str) -> str:
    if not (found := parse_ref(text)):
        raise ValueError(f"{text!r} is neither owner/repo#123 nor an issue's URL")
    return make_ref(*found)


class Campaign(Settings):
    """Issues to follow together: those with the label, and those listed."""

    name: str = Field(min_length=1)
    label: str | None = None
    issues: tuple[Annotated[str, AfterValidator(_ref)], ...] = ()

    @model_validator(mode="after")
    def _has_members(self) -> Self:
        if not self.label and not self.issues:
            raise ValueError("give a label, or a list of issues")
        return self


class WeeklySettings(Settings):
    # Never one of the watched repositories by default: most are public, and some are other people's.
    repository: RepoName | None = Field(default_factory=lambda: os.environ.get("GITHUB_REPOSITORY") or None)
    labels: tuple[str, ...] = ()  # of the report's own issue
    reply_days: int = Field(default=7, gt=0, le=365)  # a longer wait breaks the promise
    follow_up_days: int = Field(default=14, gt=0, le=365)  # after "we will look into it"
    staff: tuple[str, ...] = ()  # logins that nothing in the store shows to be staff
    campaigns: tuple[Campaign, ...] = ()


class Config(Settings):
    mode: Literal["draft", "live"] = "draft"
    # A folder whose files extend the bundled tables.
    tables: Path | None = Field(default_factory=lambda: os.environ.get(TABLES_VARIABLE) or None, validate_default=True)
    model: Path | None = None  # replaces the bundled model
    github: GitHubSettings = Field(default_factory=GitHubSettings)
    repositories: tuple[Repository, ...] = ()
    manners: Manners = Manners()
    repro: ReproSettings = ReproSettings()
    x: XSettings | None = None
    weekly: WeeklySettings = Field(default_factory=WeeklySettings)
    plan: PlanSettings = PlanSettings()
    runners: FleetSettings = ()  # with none, the bot runs nothing

    @property
    def live(self) -> bool:
        return self.mode == "live"

    def repository(self, name: str | None) -> Repository | None:
        return next((each for each in self.repositories if each.name.lower() == (name or "").lower()), None)


def repository_named(name: str) -> Repository:
    try:
        return Repository(name=name)
    except ValidationError:
        raise InputError(f"{name} is not a repository such as ROCm/TheRock") from None


def load_config(path: Path | None = None) -> Config:
    """The named file, else `rocm-triage.toml` if it is there, else the defaults."""
    if path is None and not DEFAULT_CONFIG.exists():
        return Config()
    path = path or DEFAULT_CONFIG
    try:
        return Config.model_validate(read_toml(path))
    except ValidationError as error:
        raise refusal(path, mistakes_in(error)) from error
