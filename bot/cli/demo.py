"""`rocm-triage demo`."""

import shlex
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table
from rich.text import Text
from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli.common import command_scope, out, progress, warn
from rocm_triage.bot.cli.desk import announce
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.cli.plan import show_plan
from rocm_triage.bot.cli.repro import wait_for
from rocm_triage.bot.cli.triage_view import show_comment
from rocm_triage.bot.comment.render import Extras, render_comment
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.lock import exclusive
from rocm_triage.bot.core.preview import preview
from rocm_triage.bot.core.runner_setup import fleet_for
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.weeks import parse_week
from rocm_triage.bot.weekly.render.pages import to_html
from rocm_triage.bot.weekly.render.summary import judge_promise
from rocm_triage.bot.weekly.render.words import ANSWERS
from rocm_triage.data.errors import TriageError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.tables import using_tables
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Run, RunRequest
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.planning.plan import make_plan
from rocm_triage.repro.runners.local import NO_TORCH
from rocm_triage.repro.runners.settings import HostSettings
from rocm_triage.repro.runs.requests import request_run

SAMPLES = Path(__file__).parents[2] / "data" / "samples" / "issues.json"
SHOWN_COMMENT = "example/samples#10"
SHOWN_ANSWER = "example/samples#17"
SHOWN_RUN = "example/samples#11"
SHOWN_WEEK = "2025-W48"
DEFAULT_FOLDER = Path("rocm-triage-demo")
STORE_NAME = "demo.db"
DESK_STORE_NAME = "demo-desk.db"
THINGS_TO_TRY = """The real bot works behind this desk, in review mode. GitHub and X are stand-ins.
  Drafts       approve, edit or reject a comment
  samples#11   reproduce it (the suite's CPU checks; no GPU is used), or cancel
  samples#16   remember its answer, and see what that would match
  Incidents    split an issue off, and merge it back
  X            send a reply, or promote a post to an issue
Ctrl-C stops it. Each start begins afresh."""


def command(
    folder: Annotated[
        Path, typer.Option("--out", help="Where to write the store, the comments and the report.")
    ] = DEFAULT_FOLDER,
    desk: Annotated[
        bool, typer.Option("--desk", help="Instead, open a desk on fresh samples, where every action can be tried.")
    ] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The desk's port. 0 picks a free one.")] = 0,
) -> None:
    """Take sample issues through the whole pipeline, with no credentials, container engine or GPU."""
    if desk:
        _open_desk(folder, port)
    else:
        _walk_through(folder)


def _walk_through(folder: Path) -> None:
    config = Config(runners=(HostSettings(name="this-machine"),))
    command_scope.enter_context(using_tables(config.tables))
    db = open_store(_cleared(folder / STORE_NAME))

    out.rule("1. Import")
    issues = {item.ref: item for item in read_inputs([str(SAMPLES)], config) if isinstance(item, Issue)}
    for issue in issues.values():
        save_issue(db, issue)
    out.print(f"Stored {len(issues)} samples. They were written for this demo: no such issues exist.")

    out.rule("2. Triage")
    triaged = {triage.ref: triage for triage in Classifier(config, db).triage(issues.values())}
    _show_triage(issues, triaged, config)

    out.rule("3. Learn an answer")
    _show_answer(issues[SHOWN_ANSWER], triaged[SHOWN_ANSWER], config)

    out.rule("4. Plan")
    issue, triage = issues[SHOWN_RUN], triaged[SHOWN_RUN]
    out.print(issue.title)
    show_plan(issue.ref, make_plan(issue, triage, config.plan))

    out.rule("5. Run the suite")
    runs = _run_suite(db, issue, triage, config, folder)
    comment = render_comment(issue, triage, Extras(runs=runs)).body
    show_comment(comment, f"The final comment on {issue.ref}")
    (folder / "comment.md").write_text(comment + "\n", encoding="utf-8")

    out.rule("6. Write the weekly report")
    _write_report(db, config, folder / "report.html")

    out.rule("7. Try the desk")
    out.print("This opens the triager's web pages on the samples. Try every action: nothing leaves this machine.")
    out.print(f"\n    {_desk_command(folder)}\n", soft_wrap=True)

    for run in runs:
        if run.outcome != "no-gpu-checks":
            raise TriageError(f"the suite's run ended as {run.outcome or run.state}; the comment above says why")


def _run_suite(db: Database, issue: Issue, triage: Triage, config: Config, folder: Path) -> list[Run]:
    if not find_spec("torch"):
        out.print(f"Skipped, because {NO_TORCH}.")
        return []
    out.print("No GPU is used and no image is built: it compiles the kernels and runs the CPU checks in this Python.")
    run = request_run(db, issue, triage, RunRequest("demo", "the demo"), config.plan)
    return [wait_for(db, fleet_for(config, folder / STORE_NAME), config.plan, run)]


def _cleared(store: Path) -> Path:
    store.parent.mkdir(parents=True, exist_ok=True)
    for suffix in ("", "-wal", "-shm"):
        store.with_name(store.name + suffix).unlink(missing_ok=True)
    return store


def _desk_command(folder: Path) -> str:
    """`make demo` activates no virtual environment, so the bare name may find nothing."""
    beside = Path(sys.executable).with_name("rocm-triage")
    program = str(beside) if beside.exists() and shutil.which(beside.name) != str(beside) else beside.name
    return shlex.join([program, "demo", "--desk", *([] if folder == DEFAULT_FOLDER else ["--out", str(folder)])])


def _open_desk(folder: Path, port: int) -> None:
    from rocm_triage.bot.demo.working import demo_config, start_bot
    from rocm_triage.bot.desk.running import run_desk

    config, store = demo_config(), folder / DESK_STORE_NAME
    command_scope.enter_context(using_tables(config.tables))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        command_scope.enter_context(exclusive(store))
    except TriageError:
        raise TriageError(f"a demo's desk is already open on {folder}; stop it, or give another --out") from None
    with progress("Triaging the samples"):
        start_bot(config, _cleared(store))
    if not find_spec("torch"):
        warn(f"Reproduce will give no result, because {NO_TORCH}")
    out.print(THINGS_TO_TRY)
    run_desk(config, store, "127.0.0.1", port, announce)


def _show_triage(issues: dict[str, Issue], triaged: dict[str, Triage], config: Config) -> None:
    previews = {ref: preview(issue, triaged[ref], config) for ref, issue in issues.items()}
    table = Table("#", "Title", "Labels", "Known failure", box=None, pad_edge=False)
    for ref, issue in issues.items():
        labels = (
            "(internal: left alone)"
            if triaged[ref].internal and not triaged[ref].ci
            else ", ".join(previews[ref].labels)
        )
        failures = ", ".join(finding.id for finding in triaged[ref].findings)
        table.add_row(*map(Text, (str(issue.number), issue.title, labels, failures)))
    out.print(table)
    if comment := previews[SHOWN_COMMENT].comment:
        show_comment(comment, f"The comment on {SHOWN_COMMENT}")


def _show_answer(issue: Issue, triage: Triage, config: Config) -> None:
    if not triage.answer or not (comment := preview(issue, triage, config).comment):
        raise TriageError(f"no answer was found for {issue.ref}")
    out.print(f"A maintainer solved {triage.answer.resolution.ref} on Monday. Nobody taught the bot, and on Tuesday:")
    show_comment(comment, f"The comment on {issue.ref}: {issue.title}")


def _write_report(db: Database, config: Config, path: Path) -> None:
    report = build_report(db, parse_week(SHOWN_WEEK), config)
    path.write_text(to_html(report, samples=True), encoding="utf-8")
    promise = judge_promise(report)
    out.print(f"Is the promise being kept in the samples' week {SHOWN_WEEK}?")
    out.print(f"{ANSWERS[promise.answer]}: {promise.sentence}")
    out.print(f"Open {path} in a browser.", soft_wrap=True)
