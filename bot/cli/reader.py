"""`rocm-triage reader`"""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice, tee
from pathlib import Path
from typing import Annotated

import typer
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, print_error, print_result, progress, warn
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config, ReaderSettings
from rocm_triage.bot.reader import batch, check
from rocm_triage.bot.reader.replies import NoReading
from rocm_triage.bot.reader.requests import Request
from rocm_triage.bot.reader.second import PRIVATE, Reader, report_of
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import iter_issues
from rocm_triage.data.types.issues import Issue

_MOST_PROBLEMS = 20


def command(
    inputs: Annotated[
        list[str] | None, typer.Argument(metavar="INPUT", help="The issues to export; by default the open ones stored.")
    ] = None,
    export: Annotated[Path | None, typer.Option(help="Write a batch of requests for the issues not yet read.")] = None,
    results: Annotated[Path | None, typer.Option("--import", help="Store the results of such a batch.")] = None,
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    repo: options.Repo = None,
    as_json: options.Json = False,
) -> None:
    """Check the configured language model on bundled samples, or export and import batches in OpenAI's format.

    Exits with 1 if the model is too weak to use, or if a result could not be imported.
    """
    if (export and results) or (inputs and not export):
        raise InputError("give --export with any issues, or --import, or neither")
    config = configure(config_path)
    if results:
        with open_store(db, create=False) as store:
            _import(store, results, as_json)
    elif not config.reader:
        raise InputError("no language model is configured; add a [reader] table with its url and model")
    elif export:
        if not batch.may_replace(export):
            raise InputError(f"{export}: it exists, and is no earlier export; choose another name")
        with open_store(db, create=bool(inputs)) as store:
            items = read_inputs(inputs, config, store, repo) if inputs else None
            issues = (each for each in items if isinstance(each, Issue)) if items else _open_issues(config, store, repo)
            _export(Reader(config, store), issues, export, as_json)
            if items:
                items.raise_if_incomplete()
    else:
        _check(config.reader, as_json)


def _check(settings: ReaderSettings, as_json: bool) -> None:
    tried = []
    try:
        with progress("Asking the model"):
            for each in check.try_samples(settings):
                tried.append(each)
                if not as_json:
                    cost = f"{each.tokens:,} tokens, {each.seconds:g} s"
                    out.print(f"{each.name} ({cost}): {'; '.join(each.faults) or 'right'}", soft_wrap=True)
    except NoReading as error:
        raise TriageError(f"the reader cannot be used: {error}") from None
    is_fit, faults = check.is_fit(tried), sum(len(each.faults) for each in tried)
    verdict = (
        f"{settings.model} is fit to use: it made {faults} mistakes, and {check.MOST_FAULTS} are allowed."
        if is_fit
        else f"{settings.model} is too weak to use. Choose a larger model, or remove [reader]."
    )
    if any("cut off" in fault for each in tried for fault in each.faults):
        verdict += " If it reasons before it answers, raise max_tokens in reader.parameters first."
    print_result(as_json, {"model": settings.model, "fit": is_fit, "samples": list(map(asdict, tried))}, verdict)
    raise typer.Exit(0 if is_fit else 1)


def _open_issues(config: Config, store: Database, repo: str | None) -> Iterator[Issue]:
    names: list[str | None] = [repo] if repo else [each.name for each in config.handled]
    for name in names or [None]:
        yield from (each for each in iter_issues(store, name) if each.state == "open")


def _export(reader: Reader, issues: Iterator[Issue], path: Path, as_json: bool) -> None:
    requests: list[Request] = []
    classifier, private = Classifier(reader.config, reader.db), 0
    again, to_read = tee(issues)
    with progress("Reading issues") as advance:
        for done, (issue, triage) in enumerate(zip(again, classifier.triage(to_read), strict=True)):
            private += not reader.may_send(issue.repo)
            requests += reader.unread(issue, triage, report_of(issue))
            advance(done)
    lines = [json.dumps(each) + "\n" for each in batch.exported(reader.db, requests)]
    path.write_text("".join(lines), encoding="utf-8")
    if private:
        warn(f"{private:,} left out, each because {PRIVATE}")
    tokens = sum(each.tokens for each in requests)
    record = {"requests": len(lines), "tokens": tokens, "private": private}
    print_result(as_json, record, f"Wrote {len(lines):,} requests, of about {tokens:,} tokens, to {path}.")


def _import(store: Database, path: Path, as_json: bool) -> None:
    done = batch.import_results(store, path)
    if not (done.stored or done.known or done.problems):
        raise InputError(f"{path}: it holds no results")
    text = f"Stored {done.stored:,} readings, of {done.tokens:,} tokens; {done.known:,} were there already."
    print_result(as_json, asdict(done), text)
    for problem in islice(done.problems, _MOST_PROBLEMS):
        print_error(problem)
    if done.problems:
        print_error(f"{len(done.problems):,} results were not stored; --export writes their requests again")
        raise typer.Exit(1)
