"""Repositories under the names that they have now. In the store, one name never holds two repositories' issues."""

from contextlib import suppress
from typing import Any

from sqlite_utils import Database

from rocm_triage.bot.config import Config, Repository
from rocm_triage.bot.github.client import GitHub
from rocm_triage.bot.github.errors import Gone, NotFound, Refused, Unavailable
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.records import Record, is_pull_request, parse_issue
from rocm_triage.data.store import transaction
from rocm_triage.data.store.issues import load_issue, move_issue, stored_refs
from rocm_triage.data.store.repositories import load_trackers, mark_hidden, save_repository
from rocm_triage.data.tables.trackers import Trackers, former_holder

_SAMPLES = 3  # of an imported repository's issues, to learn whether GitHub has the same ones under that name


def with_current_names(config: Config, db: Database) -> Config:
    """As last seen; this asks GitHub nothing."""
    trackers = load_trackers(db)
    current = tuple(_current(trackers, each, config.repositories) for each in config.repositories)
    return config.model_copy(update={"repositories": current})


def watched_repository(db: Database, github: GitHub, config: Config, name: str) -> Repository | None:
    """The configured repository that bears this name on GitHub, whatever it was called when it was configured."""
    config = with_current_names(config, db)
    if (named := config.repository(name)) and (found := look_up(db, github, named)).name.lower() == name.lower():
        return found
    for other in config.repositories:
        with suppress(Refused, InputError):  # its own issues and polls report that
            if (found := look_up(db, github, other)).name.lower() == name.lower():
                return found
    return None


def look_up(db: Database, github: GitHub, repository: Repository) -> Repository:
    """Ask GitHub for the repository's number, name and visibility, and move its stored issues if it was renamed."""
    known = _current(load_trackers(db), repository)
    record = _fetch(db, github, known.name)
    if known.id and record["id"] != known.id:
        usurper, original = record["id"], _by_number(github, known.id, known.name)
        if not original:
            problem = f"{known.name} was the repository {known.id}, which is gone, and is now {usurper}"
            raise InputError(f"{problem}; set `id = {usurper}` under its [[repositories]] to follow that")
        record = original
    _settle(db, github, record, known.name)
    return repository.model_copy(update={"id": record["id"], "name": record["full_name"]})


def identify(db: Database, github: GitHub, name: str) -> None:
    """The same for whichever repository this name leads to now."""
    _settle(db, github, _fetch(db, github, name), name)


def expect_issues_of(db: Database, github: GitHub, name: str) -> None:
    """Call before storing what GitHub gave under this name, which may be another repository's in the store."""
    holder = load_trackers(db).holder(name)
    if not (holder and holder.id and holder.name.lower() == name.lower()):
        identify(db, github, name)


def _fetch(db: Database, github: GitHub, name: str) -> Record:
    try:
        return _checked(github.request("GET", f"/repos/{name}").data, name)
    except NotFound as error:
        mark_hidden(db, name)
        raise NotFound(f"{name} is not on GitHub, or not visible with these credentials", error.status) from None


def _by_number(github: GitHub, github_id: int, last_name: str) -> Record | None:
    try:
        return _checked(github.request("GET", f"/repositories/{github_id}", repo=last_name).data, last_name)
    except NotFound:
        return None


def _checked(record: Any, name: str) -> Record:
    if not isinstance(record, dict) or not {"id", "full_name"} <= record.keys():
        raise Unavailable(f"the answer for {name} is not a repository; check github.api_url")
    return record


def _settle(db: Database, github: GitHub, record: Record, known_as: str) -> None:
    github_id, name = record["id"], record["full_name"]
    for each in (name.lower(), known_as.lower()):
        _make_room(db, github, record, each)
    with transaction(db):
        namings = load_trackers(db).namings
        others = {each.name.lower() for each in namings if each.id not in {None, github_id}}
        stored_as = {each.name.lower() for each in namings if each.id == github_id} | {known_as.lower()}
        # "Internal" repositories of an enterprise are private too.
        save_repository(db, known_as, github_id, name, public=record.get("private") is False)
        for old_name in stored_as - others:
            _move_issues(db, old_name, name)


def _make_room(db: Database, github: GitHub, record: Record, name: str) -> None:
    """Move another repository's issues away from this name."""
    holder = load_trackers(db).holder(name)
    if not (holder and holder.id and holder.name.lower() == name):
        if not _are_issues_of(db, github, record["full_name"], name):
            _move_issues(db, name, former_holder(name) or f"{name}.imported")
    elif holder.id != record["id"]:
        moved = _by_number(github, holder.id, holder.name)
        if moved and moved["full_name"].lower() == name:  # it has the name by right: the record's had it before
            return
        # Set aside first, since two repositories may have swapped names.
        with transaction(db):
            save_repository(db, holder.name, holder.id, f"{holder.name}.{holder.id}", public=False)
            _move_issues(db, name, f"{holder.name}.{holder.id}")
        if moved:
            _settle(db, github, moved, moved["full_name"])


def _are_issues_of(db: Database, github: GitHub, repo: str, stored_name: str) -> bool:
    """Files give no repository's number, but two trackers hardly ever opened the same number on the same day."""
    for ref in stored_refs(db, stored_name)[::-1][:_SAMPLES]:
        stored = load_issue(db, ref)
        if not stored or not stored.created_at:
            continue
        try:
            found = github.request("GET", f"/repos/{repo}/issues/{stored.number}").data
        except (NotFound, Gone):
            continue
        return not is_pull_request(found) and stored.may_be(parse_issue(found, ref))
    return not (former_holder(stored_name) and repo.lower() == stored_name)


def _move_issues(db: Database, old_name: str, name: str) -> None:
    if old_name.lower() != name.lower():
        with transaction(db):
            for ref in stored_refs(db, old_name):
                move_issue(db, ref, f"{name}#{ref.rpartition('#')[2]}")


def _current(trackers: Trackers, repository: Repository, others: tuple[Repository, ...] = ()) -> Repository:
    """A configured name keeps to the repository that it first meant, unless another entry names that one."""
    named = {each.name.lower() for each in others if each is not repository}
    holders = [each for each in trackers.holders(repository.name) if each.id and repository.id in {None, each.id}]
    found = next((each for each in holders if each is holders[-1] or each.name.lower() not in named), None)
    return repository.model_copy(update={"id": found.id, "name": found.name}) if found else repository
