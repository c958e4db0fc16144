"""An issue's runs as they go. The region that refreshes itself reads only the store."""

from dataclasses import dataclass

from starlette.responses import Response

from rocm_triage.bot.comment.run_privacy import class_of_error, may_link, without_addresses
from rocm_triage.bot.core import desk_orders
from rocm_triage.bot.desk.routes import get, post
from rocm_triage.bot.desk.viewer import Viewer
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.data.store.desk_orders import RunOrder
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.types.runs import Job, Run
from rocm_triage.data.types.searches import Switch
from rocm_triage.repro.planning.nightlies import build_order
from rocm_triage.repro.runs import words, workarounds
from rocm_triage.repro.runs.changes import Change, changes_of

MOST_RUNS = 10
_RESULTS = {str(comparison): said for comparison, said in words.COMPARISONS.items()}
_TONES = {"passes": "good", "fails": "bad", "differs": "warn", "running": "accent", "queued": "accent"}


@dataclass(frozen=True)
class ShownJob:
    job: Job
    name: str
    result: str
    tone: str
    said: str  # the runner's last word
    log: str
    url: str | None


@dataclass(frozen=True)
class Build:
    release: str
    jobs: list[ShownJob]  # none for one that the bisection passed over
    edge: str = ""  # "last good" or "first bad"


@dataclass(frozen=True)
class ShownRun:
    run: Run
    headline: str
    sentences: list[str]
    error: str
    jobs: list[ShownJob]
    builds: list[Build]  # oldest first; empty unless several were tried
    changes: list[Change]
    cures: list[Switch]


@dataclass(frozen=True)
class Progress:
    asked: list[RunOrder]  # that the core has yet to take in
    runs: list[ShownRun]  # newest first

    @property
    def is_active(self) -> bool:
        return bool(self.asked) or any(each.run.active for each in self.runs)

    @property
    def may_cancel(self) -> bool:
        return bool(self.asked) or any(each.run.active and not each.run.stop_reason for each in self.runs)


def progress_of(visit: Visit) -> Progress:
    # In this order, or a request that is taken in between the two would be in neither.
    orders = desk_orders.unfinished_orders(visit.db, visit.config, visit.ref)
    runs = load_runs(visit.db, visit.ref)
    taken = {run.request.source for run in runs}
    kept = [run for age, run in enumerate(reversed(runs)) if run.active or age < MOST_RUNS]
    return Progress([each for each in orders if each.source not in taken], [_shown(run, visit.viewer) for run in kept])


@get("/issues/{ref:ref}/runs")
def runs(visit: Visit) -> Response:
    return visit.render("issue_runs_page.html", progress=progress_of(visit))


@post("/issues/{ref:ref}/cancel", needs="repro")
def cancel(visit: Visit) -> Response:
    return visit.done(desk_orders.cancel(visit.db, visit.config, visit.ref, visit.viewer.login))


def _shown(run: Run, viewer: Viewer) -> ShownRun:
    jobs = [_shown_job(run, job, viewer) for job in run.jobs]
    is_stopping = run.active and run.stop_reason
    detail = f"it was stopped, because {run.detail}" if run.stop_reason and run.detail else run.detail
    sentences = [words.explain(run), *words.follow_ups(run), detail] if run.plan else [detail]
    return ShownRun(
        run,
        "Stopping" if is_stopping else words.headline(run),
        [run.stop_reason or ""] if is_stopping else [each for each in sentences if each],
        run.error if _may_read(run, run.error, viewer) or not run.error else class_of_error(run.error),
        jobs,
        _builds(run, jobs),
        changes_of(run) or [],
        list(workarounds.found(run)),
    )


def _shown_job(run: Run, job: Job, viewer: Viewer) -> ShownJob:
    result = job.result
    if result is None:
        state = {"new": "queued", "ended": "stopped"}.get(job.state, job.state)
    elif result.failed and job.purpose == "reported":
        state = "fails"
    else:
        state = words.comparison_of(job) or ""
    # The first job is compared with nothing, and the run's headline says no more of it than it showed.
    name = _RESULTS.get(state, state or "ended")
    said = result.detail if result else job.progress
    if said and not _may_read(run, said, viewer):
        said = class_of_error(said) if result else ""
    is_linked = job.url and job.url.startswith("https://") and (viewer.roles is None or may_link(job.url, run.ref))
    log = without_addresses(result.excerpt) if result else ""
    return ShownJob(
        job, words.job_name(run, job), name, _TONES.get(state, ""), said, log, job.url if is_linked else None
    )


def _may_read(run: Run, text: str, viewer: Viewer) -> bool:
    """A runner's own words name hosts and paths, so they are for those who may start a run."""
    return viewer.may("repro", run.ref) and viewer.may_read(text)


def _builds(run: Run, jobs: list[ShownJob]) -> list[Build]:
    found = run.bisection
    tried: dict[str, list[ShownJob]] = {release: [] for release in (found.undecided if found else ())}
    for each in jobs:
        if not each.job.switch:
            tried.setdefault(each.job.release, []).append(each)
    is_sound = (
        found and found.last_good and not run.flaky_on and not (run.jobs[0].result and run.jobs[0].result.unwatched)
    )
    edges = {found.last_good: "last good", found.first_bad: "first bad"} if found and is_sound else {}
    builds = [Build(release, tried[release], edges.get(release, "")) for release in sorted(tried, key=build_order)]
    return builds if len(builds) > 1 else []
