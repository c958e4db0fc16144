"""`rocm-triage import`."""

import dataclasses
from collections import Counter
from itertools import islice
from typing import Annotated

import typer
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, print_result, progress
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.issues import load_issue, save_issue
from rocm_triage.data.store.posts import save_post
from rocm_triage.data.store.repositories import declare_public, load_trackers
from rocm_triage.data.tables.trackers import Trackers, former_holder
from rocm_triage.data.types.issues import Issue

BATCH = 200  # issues in one transaction: few enough that a running server is never kept waiting
_NAME_TAKEN = (
    "a second issue named {} was left out; give its file another name, "
    "or import it alone with --replace if it is a new version of the stored one"
)


def command(
    files: Annotated[list[str], typer.Argument(metavar="FILE", help="JSON, JSON Lines, CSV or text; - for stdin.")],
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    repo: options.Repo = None,
    replace: Annotated[
        bool,
        typer.Option("--replace", help="Let an issue with no URL replace the stored one from a file of that name."),
    ] = False,
    public: Annotated[
        bool,
        typer.Option("--public", help="The files' repositories are public, so the bot may link to their issues."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Copy issues and posts from files into the store. A newer stored copy is kept; a repeat changes nothing."""
    config = configure(config_path)
    inputs = read_inputs(files, config, repo=repo)
    items = iter(inputs)
    batch = list(islice(items, BATCH))
    if not batch:
        inputs.raise_if_incomplete()  # before an empty store is made
    store = open_store(db)
    changed: Counter[bool] = Counter()
    seen: set[str] = set()  # --replace is for what was stored before: two files of one command are two issues
    trackers, repos = load_trackers(store), set()
    with progress("Importing") as advance:
        while batch:
            with transaction(store):
                for item in batch:
                    if not isinstance(item, Issue):
                        changed[save_post(store, item)] += 1
                    elif (not replace or item.ref.lower() in seen) and _replaces_another(store, item):
                        inputs.skip(InputError(_NAME_TAKEN.format(item.ref)))
                    elif problem := _why_ambiguous(store, trackers, item):
                        inputs.skip(InputError(problem))
                    else:
                        changed[save_issue(store, _under_present_name(trackers, item))] += 1
                        seen.add(item.ref.lower())
                        repos.add(item.repo)
            advance(changed.total())
            batch = list(islice(items, BATCH))
    for name in filter(None, repos) if public else ():
        if not declare_public(store, name):
            inputs.skip(InputError(f"{name} stays private in spite of --public, because GitHub says that it is"))
    with progress("Indexing") as advance:
        Classifier(config, store).index(advance)
    record = {"changed": changed[True], "unchanged": changed[False]}
    print_result(as_json, record, f"{db}: {changed[True]:,} new or changed, {changed[False]:,} unchanged")
    inputs.raise_if_incomplete()


def _under_present_name(trackers: Trackers, issue: Issue) -> Issue:
    holder = trackers.holder(issue.repo or "")
    return dataclasses.replace(issue, ref=f"{holder.name}#{issue.number}") if holder else issue


def _why_ambiguous(store: Database, trackers: Trackers, issue: Issue) -> str | None:
    """A file gives a repository's name and not its number, so it cannot say which holder of that name it means."""
    name = issue.repo or ""
    holders = trackers.holders(name)
    earlier = holders[0].name if len(holders) > 1 else former_holder(name)
    if not holders or not holders[-1].id or earlier in {None, holders[-1].name}:
        return None
    stored, since = load_issue(store, issue.ref), holders[-1].since
    if stored.may_be(issue) if stored else since and issue.created_at and issue.created_at > since:
        return None
    return (
        f"{issue.ref} was left out, because two repositories have been called {name}; "
        f"write {earlier} in the file if it means the earlier one, or let `sync` read the later one"
    )


def _replaces_another(store: Database, issue: Issue) -> bool:
    """An issue with no URL is named after its file, and two files may have one name."""
    old = None if issue.repo else load_issue(store, issue.ref)
    if old is None:
        return False
    if old.created_at and issue.created_at and old.created_at != issue.created_at:
        return True
    same_title = "title" in issue.omitted or issue.title == old.title
    same_body = "body" in issue.omitted or issue.body == old.body
    if issue.ref.rpartition("#")[2].isdecimal():  # with the same number, either part may have been edited
        same_title = same_title or bool(old.body and issue.body == old.body)
        same_body = same_body or bool(old.title and issue.title == old.title)
    return not (same_title and same_body)
