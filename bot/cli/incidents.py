"""`rocm-triage incidents`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.table import Table
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import command_scope, configure, out, print_json, print_result, printable, progress
from rocm_triage.bot.comment.answers import quotation, source_url
from rocm_triage.bot.core import incidents as core
from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.deeds import operator_name
from rocm_triage.data.store.incident_decisions import stored_ref
from rocm_triage.data.store.incidents import count_incidents, incident_of, list_incidents
from rocm_triage.data.times import optional_text, to_text
from rocm_triage.data.types.incidents import Incident

command = typer.Typer()

Names = Annotated[list[str], typer.Argument(metavar="NAME", help="Issues, posts as x:ID, or ids of incidents.")]
_GPUS_SHOWN = 2
_STATES = {"open": "no fix known", "fixed": "fixed", "regressed": "back after a fix", "ended": "ended (no new member)"}


@command.callback(invoke_without_command=True)
def listing(
    context: typer.Context,
    db: options.Db = options.DEFAULT_DB,
    ended: Annotated[bool, typer.Option("--all", help="Also those that have ended.")] = False,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """List the groups of issues and posts that share one fault, the last seen first."""
    if name := context.invoked_subcommand:
        if db != options.DEFAULT_DB or ended or config_path or as_json:
            raise InputError(f"put the options after `{name}`")
        return
    store = _current(db, config_path)
    incidents = list_incidents(store, ended=ended)
    if as_json:
        for each in incidents:
            print_json(_record(store, each))
        return
    for each in incidents:
        print(printable(f"{each.id}  {one_line(each.title)}\n{' ' * len(each.id)}  {_summary(each)}"))
    if not incidents:
        print("No incident is going on." if not ended else "No two issues in the store share a fault.")
    if not ended and (more := count_incidents(store, ended=True) - len(incidents)):
        print(f"{more:,} that ended are left out; --all lists them.")


@command.command()
def show(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its id, or one of its issues or posts.")],
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Show an incident's members, why each belongs, and its answer or run."""
    store = _current(db, config_path)
    if not (incident := incident_of(store, stored_ref(store, name))):
        raise InputError(f"{name} is in no incident")
    _show(store, incident, as_json)


@command.command()
def merge(
    names: Names, db: options.Db = options.DEFAULT_DB, config_path: options.Config = None, as_json: options.Json = False
) -> None:
    """Say that these share one fault. An issue brings its incident along, and the first gives the lead."""
    store = _current(db, config_path)
    _show(store, core.merge(store, names, operator_name()), as_json)


@command.command()
def split(
    names: Names, db: options.Db = options.DEFAULT_DB, config_path: options.Config = None, as_json: options.Json = False
) -> None:
    """Take these out of their incident, for good. Two or more form an incident of their own."""
    store = _current(db, config_path)
    if parted := core.split(store, names, operator_name()):
        _show(store, parted, as_json)
    else:
        print_result(as_json, {"id": None, "refs": names}, f"Taken out: {', '.join(names)}.")


@command.command()
def train(
    path: Annotated[Path, typer.Option("--out", help="Where to write the model.")],
    db: options.Db = options.DEFAULT_DB,
    config_path: options.Config = None,
) -> None:
    """Rebuild the bundled model of incidents, from a store of ROCm's and TheRock's issues."""
    from rocm_triage.bot.classify.incidents import load_traits
    from rocm_triage.classifiers.incidents.training import fit_model, read_labels
    from rocm_triage.classifiers.text.citations import issue_key
    from rocm_triage.data.store.issues import stored_refs

    store = _current(db, config_path)
    issues = {issue_key(ref): traits for ref in stored_refs(store) if (traits := load_traits(store, ref))}
    fit_model(issues, read_labels()).save(path)
    print(f"Counted the words of {len(issues):,} issues, and fitted the weights: {path}")


def _current(db: Path, config_path: Path | None) -> Database:
    config, store = configure(config_path), open_store(db, create=False)
    command_scope.callback(store.close)
    classifier = Classifier(config, store)
    with progress("Indexing") as advance:
        classifier.index(advance)
    with progress("Reading posts") as advance:
        classify_posts(store, classifier, progress=advance)
    return store


def _summary(incident: Incident) -> str:
    issues, posts = incident.issues, len(incident.members) - len(incident.issues)
    still_open = sum(each.is_open for each in issues)
    parts = [
        "in CI" if incident.kind == "ci" else "",
        _STATES[incident.state],
        f"{len(issues)} issue{'s' * (len(issues) > 1)}",
        f"{still_open} still open" if still_open else "all closed" if len(issues) > 1 else "closed",
        f"{posts} post{'s' * (posts > 1)}" if posts else "",
        f"{incident.first_seen:%Y-%m-%d} to {incident.last_seen:%Y-%m-%d}",
        " ".join(incident.gpus[:_GPUS_SHOWN]) + " …" * (len(incident.gpus) > _GPUS_SHOWN),
        f"lead {incident.lead}",
    ]
    return ", ".join(filter(None, parts))


def _show(store: Database, incident: Incident, as_json: bool) -> None:
    record = _record(store, incident)
    if as_json:
        print_json(record)
        return
    print(printable(f"{incident.id}  {one_line(incident.title)}\n{_summary(incident)}"))
    table = Table("member", "seen", "state", "GPU", "ROCm", "why", "title", box=None, pad_edge=False)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for each in incident.members:
        state = "" if each.is_post else "open" if each.is_open else "closed"
        facts = (" ".join(each.gpus[:_GPUS_SHOWN]), each.release or "", each.why, each.title)
        table.add_row(*map(one_line, (each.ref, f"{each.seen_at:%Y-%m-%d}", state, *facts)))
    out.print(table)
    if answer := record["answer"]:
        print(printable(f"Answer, from {answer['url']}:\n{answer['quote']}"))
    if run := record["run"]:
        print(f"Run on {run['ref']}: {'fixed in ' + run['fixed_in'] if run['fixed_in'] else run['outcome']}")


def _record(store: Database, incident: Incident) -> dict[str, Any]:
    """These keys are a public interface."""
    answer, run = core.answer_of(store, incident), core.run_of(store, incident)
    return {
        **{name: getattr(incident, name) for name in ("id", "title", "kind", "refs", "state", "lead")},
        "first_seen": to_text(incident.first_seen),
        "last_seen": to_text(incident.last_seen),
        "fixed_at": optional_text(incident.fixed_at),
        "count": len(incident.members),
        "open": [each.ref for each in incident.issues if each.is_open],
        "gpus": incident.gpus,
        "releases": incident.releases,
        "answer": answer and {"ref": answer.ref, "url": source_url(answer, backlink=True), "quote": quotation(answer)},
        "run": run and {"ref": run.ref, "outcome": run.outcome, "fixed_in": run.fixed_in},
    }
