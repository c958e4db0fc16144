"""`rocm-triage plan`."""

from collections.abc import Iterable, Iterator
from itertools import islice, tee
from pathlib import Path
from typing import Annotated

import typer
from rich.text import Text
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, err, out, print_json, printable, warn
from rocm_triage.bot.cli.inputs import Inputs, read_inputs
from rocm_triage.bot.config import Config
from rocm_triage.bot.reader import with_stored_reading
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.types.issues import Issue, Post
from rocm_triage.data.types.runs import Plan
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.inside.spec import RUN_SCRIPT
from rocm_triage.repro.planning.plan import NoPlan, make_plan, plan_json
from rocm_triage.repro.planning.replay import with_approved
from rocm_triage.repro.runners.bundle import spec_for, write_bundle


def command(
    inputs: options.Inputs,
    gpu: options.Gpu = None,
    rocm: options.Rocm = None,
    folder: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="Write one issue's bundle, which runs without the bot.")
    ] = None,
    db: options.OptionalDb = None,
    config_path: options.Config = None,
    repo: options.Repo = None,
    as_json: options.Json = False,
) -> None:
    """Show the environment that would reproduce an issue. Builds and posts nothing."""
    config = configure(config_path)
    store = open_store(db, create=False) if db else None
    items = read_inputs(inputs, config, store, repo)
    for issue, triage in read_triage([only_issue(items, "--out")] if folder else items, config, store):
        plan = make_plan(issue, triage, config.plan, gpu=gpu, rocm=rocm, insist=folder is not None)
        if as_json:
            print_json(plan_json(issue.ref, plan))
        else:
            show_plan(issue.ref, plan)
        if folder:
            _write(plan, triage, folder)
    items.raise_if_incomplete()


def only_issue(items: Inputs, taker: str) -> Issue | Post:
    found = list(islice(items, 2))
    items.raise_if_incomplete()
    if len(found) != 1:
        raise InputError(f"{taker} takes one issue, and the input holds {'several' if found else 'none'}")
    return found[0]


def read_triage(
    items: Iterable[Issue | Post], config: Config, store: Database | None
) -> Iterator[tuple[Issue, Triage]]:
    issues, to_read = tee(Issue(item.ref, body=item.text) if isinstance(item, Post) else item for item in items)
    read = zip(issues, Classifier(config, store).triage(to_read, related=False), strict=True)
    return ((issue, with_stored_reading(config, store, issue, triage)) for issue, triage in read)


def show_field(name: str, lines: Iterable[str]) -> None:
    for number, line in enumerate(lines):
        out.print(Text.assemble((f"  {'' if number else name:<14}", "dim"), printable(line)), soft_wrap=True)


def show_plan(ref: str, plan: Plan | NoPlan) -> None:
    shown = plan_json(ref, plan)
    style = "green" if isinstance(plan, Plan) else "yellow"
    out.print(Text.assemble((printable(ref), "bold"), "  ", (shown["status"], style)), soft_wrap=True)
    for name, value in {"why": shown["reason"], "GPU": plan.gfx, "ROCm": plan.rocm}.items():
        show_field(name, [value] if value else [])
    if isinstance(plan, Plan):
        show_field("match", ["the reported ROCm" if plan.exact else "not exact; see the differences"])
        show_field("Containerfile", shown["containerfile"].splitlines())
        show_field("variables", [f"{name}={value}" for name, value in plan.variables.items()])
        show_field("cases", [", ".join(plan.cases)] if plan.cases else [])
        show_field("needs", ["no GPU"] if plan.needs == "cpu" else [])
        show_field("then", plan.install.checks if plan.install else [])
        show_field("differences", plan.differences)
        show_field("lacking", [plan.lacking] if plan.lacking else [])
    out.print()


def _write(plan: Plan | NoPlan, triage: Triage, folder: Path) -> None:
    if isinstance(plan, NoPlan):
        raise InputError(f"{triage.ref}: no bundle was written: {plan.reason}; --gpu and --rocm supply either")
    own = None if plan.install else triage.reproducer
    write_bundle(spec_for(with_approved(plan, own)), folder)
    err.print(f"Wrote the bundle. Run {folder / RUN_SCRIPT}, with --no-gpu on a machine without one.", soft_wrap=True)
    if own and not plan.lacking:
        warn(f"it also runs the reporter's own code, so read {folder}/reproducer.* first")
