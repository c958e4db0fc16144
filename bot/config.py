"""`rocm-triage.toml`. Secrets come from the environment, never from this file."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, JsonValue, StringConstraints, ValidationError, model_validator

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.problems import refusal
from rocm_triage.data.files.toml import mistakes_in, read_toml
from rocm_triage.data.settings import Settings
from rocm_triage.data.types.issues import make_ref, parse_ref
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.settings import FleetSettings

DEFAULT_CONFIG = Path("rocm-triage.toml")
ENCODER_VARIABLE = "ROCM_TRIAGE_ENCODER"
TABLES_VARIABLE = "ROCM_TRIAGE_TABLES"

Role = Literal["read", "triage", "write", "maintain", "admin"]
WebAddress = Annotated[str, StringConstraints(pattern=r"^https?://[^\s()<>]+$")]
RepoName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$")]


class GitHubSettings(Settings):
    #: For Enterprise Server, `https://HOST/api/v3`. `GITHUB_API_URL` sets it too. Links still go to github.com.
    api_url: str = Field(default_factory=lambda: os.environ.get("GITHUB_API_URL") or "https://api.github.com")
    app_id: int | None = None  #: With it, the bot works as this GitHub App. Without it, the bot uses `GITHUB_TOKEN`.
    private_key_file: Path | None = None  #: The App's key, unless it is in `GITHUB_APP_PRIVATE_KEY`.
    timeout_seconds: int = Field(default=15, gt=0)  #: How long one request may take.
    seconds_between_writes: float = Field(default=1.0, ge=0)  #: The least pause between two writes.
    writes_per_minute: int = Field(default=80, gt=0)  #: GitHub's limit on creating content in a minute.
    writes_per_hour: int = Field(default=500, gt=0)  #: GitHub's limit in an hour. A restart keeps the count.
    poll_seconds: float = Field(default=60, gt=0)  #: The time between two polls of a repository.


class Repository(Settings):
    name: RepoName  #: The repository, as `owner/repo`. An old name still works after a rename.
    id: int | None = None  #: GitHub's number for it, which pins it across renames.
    read_only: bool = False  #: Only keep its issues, to find answers in them. The bot never writes there.
    rocm_only: bool = False  #: It is all about ROCm, so an issue that names no vendor counts too.
    only_labels: tuple[str, ...] = ()  #: Handle only issues with one of these labels, or one of `only_words`.
    only_words: tuple[str, ...] = ()  #: Handle only issues with one of these words, or one of `only_labels`.
    labels: dict[str, str] = Field(default_factory=dict)  #: Your names for the bot's labels. `""` turns one off.
    create_labels: bool = False  #: Also add labels that the repository lacks, which GitHub then creates.
    model: Path | None = None  #: A model of the repository's own labels, from `train --repo`.
    allow_reader: bool = False  #: Send its text to the `[reader]` even though it is private.

    @property
    def is_filtered(self) -> bool:
        return bool(self.only_labels or self.only_words)


class Manners(Settings):
    daily_comments: int = Field(default=50, ge=0)  #: The most new comments in 24 hours. Edits do not count.
    max_age_hours: float = Field(default=48, gt=0)  #: Older issues, commands and mentions are left alone.
    command_role: Role = "triage"  #: The least role that may use `/triage`.


class ReproSettings(Settings):
    role: Role = "write"  #: The least role that may start or cancel a run, or approve a reproducer.
    label: str = "repro"  #: Adding this label to an issue asks for a run.
    automatic_per_day: int = Field(default=0, ge=0)  #: How many runs of the suite the bot may start by itself.
    suite_url: WebAddress | None = None  #: Where reporters can download the file from `check --zipapp`.


# X takes 512 characters; the rest is for the brackets and the filters that every search gets.
Query = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=470)]

DEFAULT_SEARCHES = (
    # First, so that a tight budget goes to the likeliest complaints.
    'ROCm (sucks OR broken OR crash OR error OR fails OR "doesn\'t work" OR 报错 OR 崩溃 OR 垃圾 OR 难用 OR 不支持)',
    '"AMD software doesn\'t work" OR "AMD software sucks" OR "AMD 软件 垃圾" OR "AMD 软件 不行" OR "A卡 炼丹"',
    "ROCm",
)


class Prices(Settings):
    read: float = Field(default=0.005, gt=0)  #: For reading a post.
    own_read: float = Field(default=0.005, gt=0)  #: For reading a mention: 0.001 if the account owns the app.
    reply: float = Field(default=0.01, gt=0)  #: For writing a reply.


class XSettings(Settings):
    #: The number of the account whose mentions are read. Without it, the bot only searches.
    account_id: Annotated[str, StringConstraints(pattern=r"^[0-9]{1,19}$")] | None = None
    searches: tuple[Query, ...] = DEFAULT_SEARCHES  #: Queries in X's syntax, of up to 470 characters, run in order.
    repository: RepoName | None = None  #: Where promoted posts go; by default the first watched repository.
    monthly_budget_usd: float = Field(default=50, ge=0, allow_inf_nan=False)  #: The most to spend in a month (UTC).
    search_share: float = Field(default=0.5, ge=0, le=1)  #: The share of the budget that searches may use.
    prices: Prices = Prices()  #: What X charges for each post, in dollars.
    mentions_minutes: float = Field(default=5, gt=0, le=1440)  #: The time between two reads of the mentions.
    search_minutes: float = Field(default=30, gt=0, le=1440)  #: The time between two searches.
    keep_days: float = Field(default=7, gt=0, le=30)  #: How long a post's text and author are kept.
    daily_replies: int = Field(default=25, ge=0)  #: The most replies in 24 hours. The rest wait.
    hold_minutes: float = Field(default=0, ge=0, le=1440)  #: How long a link to the new-issue form waits.
    wait_for_run_hours: float = Field(default=24, ge=0, le=168)  #: How long a promoted post waits for a run.
    settle_seconds: float = Field(default=600, ge=0, le=86400)  #: The wait after a write that got no response.
    api_url: Annotated[str, StringConstraints(pattern=r"^https?://\S+$")] = "https://api.x.com"  #: X's address.
    timeout_seconds: float = Field(default=15, gt=0, le=600)  #: How long one request may take.


def _ref(text: str) -> str:
    if not (found := parse_ref(text)):
        raise ValueError(f"{text!r} is neither owner/repo#123 nor an issue's URL")
    return make_ref(*found)


class Campaign(Settings):
    name: str = Field(min_length=1)  #: What the report calls it.
    label: str | None = None  #: Issues with this label belong to it.
    issues: tuple[Annotated[str, AfterValidator(_ref)], ...] = ()  #: These refs or URLs belong to it too.

    @model_validator(mode="after")
    def _has_members(self) -> Self:
        if not self.label and not self.issues:
            raise ValueError("give a label, or a list of issues")
        return self


class WeeklySettings(Settings):
    # Never one of the watched repositories by default: most are public, and some are other people's.
    #: Where the report is posted. Without it, the server posts none, and the Action uses its own repository.
    repository: RepoName | None = Field(default_factory=lambda: os.environ.get("GITHUB_REPOSITORY") or None)
    labels: tuple[str, ...] = ()  #: Labels for the report's own issue.
    reply_days: int = Field(default=7, gt=0, le=365)  #: A longer wait for the maintainers is overdue.
    follow_up_days: int = Field(default=14, gt=0, le=365)  #: The time allowed after a promise to come back.
    staff: tuple[str, ...] = ()  #: More logins that count as staff.
    campaigns: tuple[Campaign, ...] = ()  #: A set of issues that the report follows together.


class DigestSettings(Settings):
    #: The kind of incoming webhook. Its address is a secret, and is in `ROCM_TRIAGE_DIGEST_WEBHOOK`.
    format: Literal["slack", "teams"]
    hour: int = Field(default=8, ge=0, le=23)  #: The hour (UTC) from which the server sends it.
    include_private: bool = False  #: Also list issues of repositories that are not known to be public.


class Owner(Settings):
    #: Logins, or teams as `org/team`. They are only suggested: the bot assigns and mentions nobody.
    logins: tuple[Annotated[str, StringConstraints(pattern=r"^@?[A-Za-z0-9][\w./-]*$")], ...] = Field(min_length=1)
    repository: RepoName | None = None  #: Only for this repository's issues.
    area: str | None = None  #: Only for issues of this area, such as `driver`.
    gpu: str | None = None  #: Only for issues on this target, family or product, such as `gfx110X`.
    component: str | None = None  #: Only for issues that blame this library or tool, such as `rccl`.


class ReaderSettings(Settings):
    url: WebAddress  #: An OpenAI-compatible endpoint, such as `http://localhost:8000/v1`.
    model: str = Field(
        min_length=1
    )  #: The model's name there. A key, if one is needed, is in `ROCM_TRIAGE_READER_KEY`.
    context_tokens: int = Field(default=8192, ge=4096)  #: The server's context length. Long logs are folded to fit.
    daily_tokens: int = Field(default=500_000, ge=0)  #: The most tokens in a day (UTC). Imported batches do not count.
    timeout_seconds: float = Field(default=90, gt=0, le=3600)  #: The longest that an issue waits for its reading.
    parallel: int = Field(default=4, gt=0, le=64)  #: The most requests at one time.
    proxy: WebAddress | None = None  #: A proxy to reach it through. `HTTPS_PROXY` and the like are not used.
    #: Sent with each request. Some hosted models take only `max_completion_tokens`, and no `temperature`.
    parameters: dict[str, JsonValue] = Field(default={"temperature": 0, "max_tokens": 1500})

    @property
    def answer_tokens(self) -> int:
        limit = self.parameters.get("max_tokens") or self.parameters.get("max_completion_tokens")
        return limit if isinstance(limit, int) else 0

    @model_validator(mode="after")
    def _leaves_room_and_gives_no_tools(self) -> Self:
        ours = {"model", "messages", "response_format", "stream", "n", "tools", "functions", "web_search_options"}
        if taken := sorted(ours & set(self.parameters)):
            raise ValueError(f"parameters may not set {', '.join(taken)}")
        if not 0 < self.answer_tokens <= self.context_tokens - 3500:
            raise ValueError("parameters needs max_tokens or max_completion_tokens, 3500 or more below context_tokens")
        return self


def _origin(text: str) -> str:
    """As a browser spells it."""
    if not (found := re.fullmatch(r"(https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\]))(:[0-9]{1,5})?/?", text.lower())):
        raise ValueError(f"{text!r} is not an address without a path, such as https://desk.example.com")
    return found[1] + (
        found[2] if found[2] not in {None, ":443" if text.lower().startswith("https") else ":80"} else ""
    )


class DeskSettings(Settings):
    #: Of a GitHub App or an OAuth app. With it, people sign in with GitHub; its secret is in `GITHUB_CLIENT_SECRET`.
    client_id: Annotated[str, StringConstraints(min_length=1)] | None = None
    #: Where people open the desk, such as `https://desk.example.com`. It goes with `client_id`.
    url: Annotated[str, AfterValidator(_origin)] | None = None
    session_hours: float = Field(default=12, gt=0, le=720)  #: How long someone stays in.

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.client_id) != bool(self.url):
            raise ValueError("give both client_id and url, or neither")
        return self


class Config(Settings):
    #: `draft` writes nothing. `review` applies labels, and words wait for a person's approval. `live` writes all.
    mode: Literal["draft", "review", "live"] = "draft"
    #: A folder whose files extend the bundled tables.
    tables: Path | None = Field(default_factory=lambda: os.environ.get(TABLES_VARIABLE) or None, validate_default=True)
    model: Path | None = None  #: A model from `train`, in place of the bundled one.
    #: A folder that holds the sentence encoder, or `none` for words alone. Otherwise it is downloaded once.
    encoder: str = Field(default_factory=lambda: os.environ.get(ENCODER_VARIABLE, ""))
    github: GitHubSettings = Field(default_factory=GitHubSettings)  #: How the bot talks to GitHub.
    repositories: tuple[Repository, ...] = ()  #: One for each repository that the bot handles or reads.
    manners: Manners = Manners()  #: When the bot holds back, and whom it obeys.
    repro: ReproSettings = ReproSettings()  #: Who may start a run, and how.
    x: XSettings | None = None  #: Without this table, the bot never contacts X.
    reader: ReaderSettings | None = None  #: A language model as a second reader. Without this table, none is used.
    owners: tuple[Owner, ...] = ()  #: One for each subject whose owners `today` should suggest first.
    weekly: WeeklySettings = Field(default_factory=WeeklySettings)  #: The weekly report.
    digest: DigestSettings | None = None  #: A daily message to Slack or Teams. Without this table, none is sent.
    desk: DeskSettings = DeskSettings()  #: Who gets into the desk. Without this table, whoever has its secret link.
    plan: PlanSettings = PlanSettings()  #: What a run may use, and how far it goes.
    runners: FleetSettings = ()  #: One for each place that runs jobs. Its `kind` decides which keys it has.

    @property
    def live(self) -> bool:
        """The bot's words leave without a person's approval."""
        return self.mode == "live"

    @property
    def writes(self) -> bool:
        """Labels are applied, runs start, and what a person has approved is sent."""
        return self.mode != "draft"

    @property
    def is_demo(self) -> bool:
        """GitHub and X are stand-ins. No file can ask for that."""
        return False

    @property
    def handled(self) -> tuple[Repository, ...]:
        """The repositories that are not only read."""
        return tuple(each for each in self.repositories if not each.read_only)

    @model_validator(mode="after")
    def _writes_to_no_read_only_repository(self) -> Self:
        uses: dict[str, list[str | None]] = {
            "it is listed again without that": [each.name for each in self.handled],
            "the weekly report is posted there": [self.weekly.repository],
            "posts from X are promoted there": [self.x.repository if self.x else None],
            "a runner starts its jobs there": [getattr(each, "repository", None) for each in self.runners],
        }
        for name in (each.name for each in self.repositories if each.read_only):
            for use, names in uses.items():
                if name.lower() in (each.lower() for each in names if each):
                    raise ValueError(f"{name} is read_only, but {use}")
        return self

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
