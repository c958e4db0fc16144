"""Asking for a run, and taking the request back. These only record; `advance_runs` does the work."""

import logging
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.data.errors import InputError
from rocm_triage.data.store import transaction
from rocm_triage.data.store.issues import load_issue, save_issue
from rocm_triage.data.store.runs import add_run, load_run, load_runs, update_run
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Plan, Run, RunRequest
from rocm_triage.data.types.triage import Reproducer, Triage
from rocm_triage.repro.planning.plan import NoPlan, make_plan
from rocm_triage.repro.planning.replay import with_approved
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.wanted import Refusal

log = logging.getLogger(__name__)


def request_run(
    db: Database,
    issue: Issue,
    triage: Triage,
    request: RunRequest,
    settings: PlanSettings,
    at: datetime | None = None,
) -> Run:
    """The same `source` always gives the same run. One that cannot start is stored as refused, with the reason."""
    with transaction(db):
        if known := load_run(db, request.key):
            return known
        if load_issue(db, issue.ref) is None:
            save_issue(db, issue)
        request = continuing(db, issue.ref, triage, request)
        run = Run(request.key, issue.ref, request, at or now())
        try:
            run = replace(run, plan=_plan(issue, triage.approving(request.approved_sha256), request, settings))
            _refuse_twin(run, load_runs(db, issue.ref))
        except Refusal as refusal:
            run = replace(run, state="refused", detail=str(refusal), finished_at=now(), plan=None)
        except InputError as error:
            log.error("run %s of %s cannot be planned: %s", run.key, run.ref, error)
            detail = "the bot cannot read its own tables"
            run = replace(run, state="refused", detail=detail, error=str(error), finished_at=now(), plan=None)
        add_run(db, run)
        return run


def continuing(db: Database, ref: str, triage: Triage, request: RunRequest) -> RunRequest:
    """A search for a workaround takes up the last run that failed: its GPU, release and approval."""
    if not request.workarounds or request.approved_sha256:
        return request
    failed = (run for run in reversed(load_runs(db, ref)) if run.jobs and run.jobs[0].result and not run.verification)
    earlier = next((run.request for run in failed if run.outcome in {"reproduced", "other-failure"}), None)
    if not earlier:
        return request
    request = replace(request, gpu=request.gpu or earlier.gpu, rocm=request.rocm or earlier.rocm)
    reproducer = triage.approving(earlier.approved_sha256).reproducer
    if not reproducer or reproducer.sha256 != earlier.approved_sha256:
        return request
    approver = earlier.approved_by or earlier.requested_by
    return replace(request, approved_sha256=earlier.approved_sha256, approved_by=approver)


def cancel_runs(db: Database, ref: str, before: datetime, spared: Collection[str] = ()) -> None:
    """Stop the runs requested up to that time. `spared` has the keys of later ones, which may share its second."""
    _stop(db, ref, "a maintainer cancelled it", lambda run: run.requested_at <= before and run.key not in spared)


def cancel_run(db: Database, run: Run) -> None:
    _stop(db, run.ref, "it was interrupted", lambda each: each.key == run.key)


def void_approvals(db: Database, ref: str, *current: Reproducer | None) -> None:
    """Stop the runs whose reproducer is no longer in the thread. That another has taken its place stops none."""
    hashes = [sha256 for each in current if each for sha256 in (each.sha256, *each.in_thread)]
    reason = "the reproducer was edited or removed after it was approved"
    _stop(db, ref, reason, lambda run: run.request.approved_sha256 not in {None, *hashes})


def _stop(db: Database, ref: str, reason: str, chosen: Callable[[Run], bool]) -> None:
    with transaction(db):
        for run in load_runs(db, ref):
            if run.active and not run.stop_reason and chosen(run):
                update_run(db, replace(run, stop_reason=reason))


def _plan(issue: Issue, triage: Triage, request: RunRequest, settings: PlanSettings) -> Plan:
    approved = triage.reproducer if request.approved_sha256 else None
    if request.approved_sha256 and (approved is None or approved.sha256 != request.approved_sha256):
        raise Refusal("the approved reproducer is not the one now in the report; read it and approve it again")
    plan = make_plan(issue, triage, settings, gpu=request.gpu, rocm=request.rocm, insist=not request.automatic)
    if isinstance(plan, NoPlan):
        raise Refusal(plan.reason)
    if approved and plan.lacking:
        raise Refusal(plan.lacking[0].lower() + plan.lacking[1:].rstrip("."))
    if plan.needs == "cpu" and not (plan.install or approved):
        raise Refusal("it is a build that fails, and the reporter's source is compiled only once it is approved")
    components = tuple(component.value for component in triage.environment.components)
    return replace(with_approved(plan, approved), components=components)


def _refuse_twin(run: Run, earlier: list[Run]) -> None:
    """An impatient second click must not take a second GPU."""
    for other in earlier:
        searches = {(each.request.bisect, each.request.workarounds) for each in (run, other)}
        same = other.plan == run.plan and len(searches) == 1
        if same and other.active and not other.stop_reason:
            raise Refusal("the same run was already under way")
