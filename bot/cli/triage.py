"""`rocm-triage triage`."""

from collections.abc import Iterable, Iterator
from itertools import groupby, tee
from pathlib import Path
from typing import cast

from sqlite_utils import Database

from rocm_triage.bot.cli import triage_view as verdict_view
from rocm_triage.bot.cli.common import (
    DEFAULT_DB,
    ConfigOption,
    InputsArgument,
    JsonOption,
    OptionalDbOption,
    RepoOption,
    print_json,
)
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config, load_config
from rocm_triage.bot.core.preview import preview
from rocm_triage.bot.core.triage_json import post_json, report_json
from rocm_triage.classifiers.triage import triage_reports
from rocm_triage.data.store import open_store
from rocm_triage.data.types.issues import Post, Report
from rocm_triage.data.types.triage import Verdict


def command(
    inputs: InputsArgument,
    db: OptionalDbOption = None,
    config_path: ConfigOption = None,
    repo: RepoOption = None,
    as_json: JsonOption = False,
) -> None:
    """Read reports, and show their labels and the comment. Posts nothing.

    Related issues come from the store: --db, or rocm-triage.db if it is there.
    """
    config = load_config(config_path)
    db = db or (DEFAULT_DB if DEFAULT_DB.exists() else None)
    store = open_store(db, create=False) if db else None
    items = read_inputs(inputs, config, store, repo)
    for is_post, group in groupby(items, key=lambda item: isinstance(item, Post)):
        if is_post:
            _show_posts(cast(Iterable[Post], group), as_json)
        else:
            _show_reports(cast(Iterable[Report], group), config, store, db, as_json)
    items.raise_if_incomplete()


def _show_reports(
    reports: Iterable[Report], config: Config, store: Database | None, db: Path | None, as_json: bool
) -> None:
    fleet = None
    if config.runners:
        from rocm_triage.bot.core.fleet import fleet_for

        fleet = fleet_for(config, db)
    for report, verdict in _verdicts(reports, config, store):
        shown = preview(report, verdict, config, fleet)
        if as_json:
            print_json(report_json(verdict, shown))
        else:
            verdict_view.show_report(report, verdict, shown)


def _verdicts(reports: Iterable[Report], config: Config, store: Database | None) -> Iterator[tuple[Report, Verdict]]:
    def own_model(report: Report) -> Path | None:
        repository = config.repository(report.repo)
        return repository.model if repository else None

    for model, group in groupby(reports, key=own_model):
        again, to_read = tee(group)
        yield from zip(again, triage_reports(to_read, store, model=config.model, own_model=model), strict=True)


def _show_posts(posts: Iterable[Post], as_json: bool) -> None:
    from rocm_triage.classifiers.intent import triage_posts

    again, to_read = tee(posts)
    for post, verdict in zip(again, triage_posts(to_read), strict=True):
        if as_json:
            print_json(post_json(verdict))
        else:
            verdict_view.show_post(post, verdict)
