"""Health: the server, the queue, sources, runners, budgets, errors, and who did what."""

from functools import partial

from starlette.responses import Response

from rocm_triage.bot.core import health
from rocm_triage.bot.desk.routes import get, post
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.health import latest_actions, latest_deeds, load_pulse, queue_size, queued
from rocm_triage.data.store.pending import all_pending

SHOWN = 8  # of each list, on the overview


@get("/health")
def overview(visit: Visit) -> Response:
    db, config, viewer = visit.db, visit.config, visit.viewer
    pulse, runs = load_pulse(db), health.runs_under_way(db, viewer.sight)
    return visit.render(
        "health.html",
        pulse=pulse,
        server=health.server_state(pulse),
        errors=[each for each in health.errors(db, pulse) if viewer.may_read(each.part)],
        queue_size=queue_size(db, viewer.sight),
        queue=queued(db, viewer.sight, SHOWN),
        sources=[each for each in health.sources(db, config) if viewer.may_name(each.name)],
        runs=runs,
        jobs=[job for run in runs for job in run.jobs if job.state != "ended"],
        budgets=health.budgets(db, config) if viewer.sees_all else None,
        deeds=latest_deeds(db, viewer.sight, SHOWN),
    )


@get("/health/queue")
def queue(visit: Visit) -> Response:
    return visit.render(
        "health_list.html", tab="queue", page=visit.paged(partial(queued, visit.db, visit.viewer.sight))
    )


@get("/health/people")
def people(visit: Visit) -> Response:
    page = visit.paged(partial(latest_deeds, visit.db, visit.viewer.sight))
    return visit.render("health_list.html", tab="people", page=page)


@get("/health/bot")
def bot(visit: Visit) -> Response:
    page = visit.paged(partial(latest_actions, visit.db, visit.viewer.sight))
    return visit.render("health_list.html", tab="bot", page=page)


@post("/health/retry", needs="triage")
def retry(visit: Visit) -> Response:
    visit.require(ref := visit.field("ref"))  # not in the path, since a queued issue need not be stored yet
    if not any(each.ref == ref for each in all_pending(visit.db)):
        raise InputError(f"{ref} is no longer in the queue")
    health.retry(visit.db, ref, visit.viewer.login)
    return visit.done(f"{ref} will be tried again now.")
