"""`rocm-triage repro`."""

import signal
import time
import uuid
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer
from rich.text import Text
from sqlite_utils import Database

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, err, out, print_json, printable, warn
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.cli.plan import only_issue, read_triage, show_field
from rocm_triage.bot.core.runner_setup import terminal_fleet
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.runs import load_run, load_runs
from rocm_triage.data.types.runs import Job, Run, RunRequest
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.changes import Change, changes_of
from rocm_triage.repro.runs.follow import follow_runs
from rocm_triage.repro.runs.requests import cancel_run, continuing, request_run
from rocm_triage.repro.runs.words import COMPARISONS, explain, follow_ups, headline, job_name, tally
from rocm_triage.repro.runs.workarounds import found as found_switches

_REQUESTER = "the command line"
_PASSED = ("not-reproduced", "stack-ok", "no-gpu-checks")


def command(
    name: Annotated[str, typer.Argument(metavar="ISSUE", help="An issue URL, owner/repo#123, a file, or -.")],
    gpu: options.Gpu = None,
    rocm: options.Rocm = None,
    bisect: Annotated[
        bool, typer.Option("--bisect", help="After a failure, find the first bad release or nightly.")
    ] = False,
    workarounds: Annotated[
        bool, typer.Option("--workarounds", help="After a failure, try the known switches that fit it.")
    ] = False,
    approve: Annotated[
        str | None, typer.Option("--approve", metavar="SHA256", help="Also run the reproducer that has this hash.")
    ] = None,
    db: options.OptionalDb = None,
    config_path: options.Config = None,
    repo: options.Repo = None,
    as_json: options.Json = False,
) -> None:
    """Build an issue's environment and run the suite in it. Posts nothing.

    Exits with 0 when what ran passed, and with 1 when it failed, was inconclusive or could not be run.

    With --db the run is kept in that store, and the same command picks it up again if this one is killed.
    """
    config = configure(config_path)
    store = open_store(db)
    item = only_issue(read_inputs([name], config, store, repo), "repro")
    [(issue, triage)] = read_triage([item], config, store)
    request = RunRequest(f"terminal:{uuid.uuid4()}", _REQUESTER, gpu, rocm, bisect, approve and approve.lower())
    request = continuing(store, issue.ref, triage, replace(request, workarounds=workarounds))
    reproducer = triage.reproducer or (triage.reading.reproducer if triage.reading else None)
    if reproducer and reproducer.sha256 != request.approved_sha256:
        _offer(reproducer)
    run = _unfinished(store, issue.ref, request) or request_run(store, issue, triage, request, config.plan)
    if run.state == "refused":
        raise InputError(f"{run.ref}: {run.error or run.detail}")
    run = wait_for(store, terminal_fleet(config, db), config.plan, run)
    if as_json:
        print_json(_as_json(run, reproducer))
    else:
        _show(run)
    raise typer.Exit(130 if run.stop_reason else 0 if run.outcome in _PASSED else 1)


def _offer(reproducer: Reproducer) -> None:
    source = "A language model wrote" if reproducer.by_model else "The issue has"
    err.print(f"{source} a {reproducer.language} reproducer, which is not approved and will not run:\n")
    for line in reproducer.code.rstrip().split("\n"):
        # Whoever approves it must see all of it, the characters that a terminal would hide included.
        shown = "".join(char if char.isprintable() or char == "\t" else ascii(char)[1:-1] for char in line)
        err.print(f"  | {shown}", soft_wrap=True)
    err.print(f"\nTo run it in the sandbox, read it and add --approve {reproducer.sha256}\n", soft_wrap=True)


def _unfinished(db: Database, ref: str, request: RunRequest) -> Run | None:
    same = (run for run in load_runs(db, ref) if replace(run.request, source=request.source) == request)
    return next((run for run in same if run.active and not run.stop_reason), None)


def wait_for(db: Database, fleet: Fleet, settings: PlanSettings, run: Run) -> Run:
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _follow(db, fleet, settings, run)
    except KeyboardInterrupt:
        err.print("Stopping the job.")
        cancel_run(db, run)
        return _follow(db, fleet, settings, run)
    finally:
        signal.signal(signal.SIGTERM, previous)


def _follow(db: Database, fleet: Fleet, settings: PlanSettings, run: Run) -> Run:
    def look(_: str) -> Run:
        if stored := load_run(db, run.key):
            return stored
        raise TriageError(f"{run.ref} was deleted from the store, and its run with it")

    said: dict[str, str] = {}
    started = time.monotonic()
    advance_runs(db, fleet, settings, run.ref)
    with err.status("") as spinner:
        for seen in follow_runs(db, fleet, settings, run.ref, look, quiet_polls=1):
            for job in seen.jobs:
                if said.get(job.key) != (line := _progress(seen, job)):
                    said[job.key] = line
                    err.print(printable(line), soft_wrap=True)
            if not seen.active:
                break
            spinner.update("{}:{:02}".format(*divmod(int(time.monotonic() - started), 60)))
    if seen.has_work:
        warn(f"a job of {run.key} could not be removed from its runner")
    return seen


def _progress(run: Run, job: Job) -> str:
    if job.result:
        state = COMPARISONS[job.comparison] if job.comparison else job.result.outcome
    else:
        state = "stopped" if job.state == "ended" else job.progress or job.state
    what = job_name(run, job) if job.sandboxed else "The suite alone"
    device = " (emulated)" if job.emulated else "" if job.on_gpu else " (no GPU)"
    return f"{what} on {job.runner}{device}: {state}"


def _change(change: Change) -> str:
    what = change.url or (
        "added" if not change.before else f"{change.before}...{change.after}" if change.after else "removed"
    )
    return f"{change.submodule}: {what}" + (f" (suspected, since {change.suspected})" if change.suspected else "")


def _show(run: Run) -> None:
    style = "bold green" if run.outcome in _PASSED else "bold" if run.outcome == "inconclusive" else "bold red"
    out.print(Text.assemble((f"{headline(run)}. ", style), explain(run)), soft_wrap=True)
    show_field("then", follow_ups(run))
    show_field("workaround", [switch.assignments for switch in found_switches(run)])
    show_field("changed", map(_change, changes_of(run) or ()))
    show_field("note", [run.detail] if run.detail else [])
    show_field("why", run.error.splitlines())
    job = run.jobs[0] if run.jobs else None
    if not job or not job.result or not run.plan:
        return
    result = job.result
    show_field("why", result.detail.splitlines())
    if result.built:
        show_field("image", filter(None, [job.stack.image, result.image_digest]))
    found = ", ".join(f"{name} {version}" for name, version in result.versions.items())
    show_field("found there", [found] if found else [])
    show_field("suite", [tally(job, result, run.plan)] if result.modes else [])
    show_field("reproducer", [f"gave no answer, because {result.obstacle}"] if result.obstacle else [])
    show_field("failed", [f"{each.check}: {each.status}: {each.reason}" for each in result.failures])
    show_field("marginal", result.marginal)
    show_field("job", [job.url] if job.url else [])
    show_field("log", result.excerpt.splitlines())
    show_field("differences", run.plan.differences if result.built else [])


def _as_json(run: Run, reproducer: Reproducer | None) -> dict[str, Any]:
    approved = run.request.approved_sha256 is not None
    return {
        "ref": run.ref,
        "key": run.key,
        "state": run.state,
        "outcome": run.outcome,
        "summary": " ".join([explain(run), *follow_ups(run)]),
        "detail": run.error or run.detail or None,
        "gfx": run.plan and (run.plan.gfx or None),
        "rocm": run.plan and (run.plan.rocm or None),
        "differences": run.plan.differences if run.plan else [],
        "reproducer": reproducer
        and {"language": reproducer.language, "sha256": reproducer.sha256, "approved": approved},
        "jobs": [_job_json(job) for job in run.jobs],
        "bisection": run.bisection and asdict(run.bisection),
        "changes": [asdict(change) for change in changes_of(run) or ()],
        "flaky": run.flaky_on is not None,
        "workarounds": [asdict(switch) for switch in found_switches(run)],
    }


def _job_json(job: Job) -> dict[str, Any]:
    result = job.result
    return {
        "purpose": job.purpose,
        "rocm": job.stack.rocm or None,
        "triton": job.stack.triton,
        "image": job.stack.image,
        "runner": job.runner,
        "on_gpu": job.on_gpu,
        "emulated": job.emulated,
        "switch": job.switch and asdict(job.switch),
        "url": job.url,
        "comparison": job.comparison,
        "result": result
        and {
            "outcome": result.outcome,
            "detail": result.detail or None,
            "built": result.built,
            "image_digest": result.image_digest,
            "versions": dict(result.versions),
            "passed": result.passed,
            "failures": [asdict(failure) for failure in result.failures],
            "skipped": result.skipped,
            "marginal": result.marginal,
            "obstacle": result.obstacle,
            "evidence": result.evidence and asdict(result.evidence),
            "log": result.excerpt,
        },
    }
