"""`rocm-triage triage`."""

import atexit
import gc
from collections.abc import Iterable, Iterator
from itertools import groupby, tee
from pathlib import Path
from typing import cast

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options, triage_view
from rocm_triage.bot.cli.common import command_scope, configure, print_json, progress
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import preview
from rocm_triage.bot.core.triage_json import issue_json, post_json
from rocm_triage.bot.reader import reader_for
from rocm_triage.data.store import open_store
from rocm_triage.data.types.issues import Issue, Post
from rocm_triage.data.types.triage import Triage


def command(
    inputs: options.Inputs,
    db: options.OptionalDb = None,
    config_path: options.Config = None,
    repo: options.Repo = None,
    as_json: options.Json = False,
) -> None:
    """Read issues, and show their labels and the comment. Posts nothing.

    Related issues come from the store: --db, or rocm-triage.db if it is there. A [reader] is asked too.
    """
    # Searching the imported modules for garbage, as they load and again at exit, is a sixth of the time for one issue.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    config = configure(config_path)
    db = db or (options.DEFAULT_DB if options.DEFAULT_DB.exists() else None)
    store = command_scope.enter_context(open_store(db, create=False)) if db else None
    items = read_inputs(inputs, config, store, repo)
    for is_post, group in groupby(items, key=lambda item: isinstance(item, Post)):
        if is_post:
            _show_posts(cast(Iterable[Post], group), store, as_json)
        else:
            _show_issues(cast(Iterable[Issue], group), config, store, db, as_json)
    items.raise_if_incomplete()


def _show_issues(
    issues: Iterable[Issue], config: Config, store: Database | None, db: Path | None, as_json: bool
) -> None:
    fleet = None
    if config.runners:
        from rocm_triage.bot.core.runner_setup import fleet_for

        fleet = fleet_for(config, db)
    reader = reader_for(config, store)
    for issue, by_rules in _triaged(issues, config, store):
        triage = reader.consult(issue, by_rules, summarise=True).triage if reader else by_rules
        shown = preview(issue, triage, config, fleet, store)
        if as_json:
            print_json(issue_json(triage, shown))
        else:
            triage_view.show_issue(issue, triage, shown)


def _triaged(issues: Iterable[Issue], config: Config, store: Database | None) -> Iterator[tuple[Issue, Triage]]:
    def own_model(issue: Issue) -> Path | None:
        repository = config.repository(issue.repo)
        return repository.model if repository else None

    classifier = Classifier(config, store)
    with progress("Indexing") as advance:
        classifier.index(advance)
    for model, group in groupby(issues, key=own_model):
        again, to_read = tee(group)
        yield from zip(again, classifier.triage(to_read, own_model=model), strict=True)


def _show_posts(posts: Iterable[Post], store: Database | None, as_json: bool) -> None:
    from rocm_triage.classifiers.intent import triage_posts
    from rocm_triage.data.store.incidents import incident_of

    again, to_read = tee(posts)
    for post, triage in zip(again, triage_posts(to_read), strict=True):
        if as_json:
            incident = incident_of(store, post.ref) if store else None
            print_json(post_json(triage, incident.id if incident else None))
        else:
            triage_view.show_post(post, triage)
