"""What stands between a configuration and a working bot. Every check only reads."""

import os
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Literal

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.core.labels import KINDS, Label, Vocabulary
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.github.client import GitHub, connect
from rocm_triage.bot.github.credentials import App
from rocm_triage.bot.github.errors import NotFound, Refused
from rocm_triage.data.errors import TriageError
from rocm_triage.repro.runners.settings import ActionsSettings

WEBHOOK_EVENTS = ("issues", "issue_comment", "repository")
_FAMILY_EXAMPLES = {"area": "area: driver", "symptom": "symptom: crash", "gfx": "gfx942", "rocm": "ROCm 7.1.0"}


@dataclass(frozen=True)
class Check:
    result: Literal["ok", "note", "missing"]
    text: str


def check_setup(config: Config, action: str | None) -> Iterator[Check]:
    """`action` is the OWNER/REPO@REF that the workflows use, if there are any."""
    try:
        with closing(connect(config.github)) as github:
            yield from _github(config, github, action)
    except TriageError as error:
        yield Check("missing", str(error))
    yield from _runners(config)


def _github(config: Config, github: GitHub, action: str | None) -> Iterator[Check]:
    if github.anonymous:
        advice = "set GITHUB_TOKEN, or github.app_id and GITHUB_APP_PRIVATE_KEY, to check permissions and labels"
        yield Check(_needed_to_write(config), f"no credentials: {advice}")
        return
    yield Check("ok", f"credentials: the bot is {github.login}")
    if github.app:
        yield from _app(config, github.app)
    if not os.environ.get("GITHUB_WEBHOOK_SECRET"):
        yield Check("note", "GITHUB_WEBHOOK_SECRET is not set, so `serve` will only poll")
    if not config.repositories:
        yield Check("missing", "the configuration has no [[repositories]]")
    for repository in config.repositories:
        try:
            if repository.read_only:
                github.request("GET", f"/repos/{repository.name}/issues", params={"per_page": 1})
                yield Check("ok", f"{repository.name}: readable, and only read")
                continue
            yield from _repository(config, github, repository)
            yield from _labels(config, repository, github.repository_labels(repository.name))
        except Refused as error:
            yield _refused(repository.name, error)
    if (issues := config.weekly.repository) and not config.repository(issues):
        try:
            yield from _repository(config, github, Repository(name=issues))
        except Refused as error:
            yield _refused(issues, error)
    if action:
        repo, _, ref = action.partition("@")
        try:
            github.request("GET", f"/repos/{repo}/contents/action.yml", params={"ref": ref})
        except Refused:
            yield Check("note", f"the workflows use {action}, which was not found; make `uses:` name your copy")


def _refused(name: str, error: Refused) -> Check:
    unseen = f"{name} is not on GitHub, or not visible with these credentials"
    return Check("missing", unseen if isinstance(error, NotFound) else str(error))


def _needed_to_write(config: Config) -> Literal["note", "missing"]:
    return "missing" if config.writes else "note"


def _app(config: Config, app: App) -> Iterator[Check]:
    if absent := [event for event in WEBHOOK_EVENTS if event not in app.describe().get("events", ())]:
        yield Check("note", f"the App is not subscribed to {', '.join(absent)}; only polling will see those")
    for runner in config.runners:
        if isinstance(runner, ActionsSettings) and not _may_write(app, runner.repository, "actions"):
            yield Check("missing", f"runner {runner.name}: the App needs Actions (write) on {runner.repository}")


def _may_write(app: App, repo: str, permission: str) -> bool:
    return bool((app.installation(repo) or {}).get("permissions", {}).get(permission) == "write")


def _repository(config: Config, github: GitHub, repository: Repository) -> Iterator[Check]:
    answer = github.request("GET", f"/repos/{repository.name}")
    record, name = answer.data, repository.name
    if repository.id not in {None, record["id"]}:
        yield Check("note", f"{name} now names the repository {record['id']}; the bot follows {repository.id}")
    elif record["full_name"].lower() != name.lower():
        yield Check("note", f"{name} is now called {record['full_name']}; the bot follows it")
    scopes = answer.headers.get("x-oauth-scopes")  # only classic tokens have them
    if record.get("archived") or not record.get("has_issues", True):
        lacking = "it is archived" if record.get("archived") else "its issues are turned off"
    elif github.app and not github.app.installation(name):
        lacking = "the App is not installed there"
    elif github.app and not _may_write(github.app, name, "issues"):
        lacking = "the App needs Issues (write)"
    elif scopes is not None and not {"repo", "public_repo"} & set(scopes.replace(",", " ").split()):
        lacking = "the token needs the scope public_repo or repo"
    elif not github.login.endswith("[bot]") and not (record.get("permissions") or {}).get("push"):
        lacking = f"{github.login} needs the write role, to add labels and to look up who may give commands"
    else:
        yield Check("ok", f"{name}: readable, and nothing shows that writing would be refused")
        return
    yield Check(_needed_to_write(config), f"{name}: the bot cannot write, because {lacking}")


def _labels(config: Config, repository: Repository, existing: tuple[str, ...]) -> Iterator[Check]:
    name, known = repository.name, {label.lower() for label in existing}
    configured = [*repository.only_labels, *(() if repository.create_labels else repository.labels.values())]
    if absent := [label for label in configured if label and label.lower() not in known]:
        yield Check("missing", f"{name} lacks labels that the configuration names: {_quoted(absent)}")
    if config.runners and config.repro.label.lower() not in known:
        yield Check("note", f'{name} lacks the label "{config.repro.label}", which asks for a run')
    if repository.create_labels:
        return
    vocabulary = Vocabulary(repository.labels, existing)
    families = {label.family for label in map(vocabulary.meaning_of, existing) if label}
    kinds = [kind for kind in KINDS if kind not in repository.labels and not vocabulary.name_of(Label("kind", kind))]
    examples = [example for family, example in _FAMILY_EXAMPLES.items() if family not in families]
    if kinds or examples:
        advice = "create them, map them under `labels`, or set create_labels = true"
        yield Check("note", f"{name} has no labels like {_quoted(kinds + examples)}, so those are left off; {advice}")


def _quoted(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _runners(config: Config) -> Iterator[Check]:
    if not config.runners:
        yield Check("note", "the configuration has no [[runners]], so the comment offers no run")
        return
    problems = fleet_for(config, None).problems()
    yield from (Check("missing", problem) for problem in problems)
    if not problems:
        yield Check("ok", f"runners: {', '.join(runner.name for runner in config.runners)}")
