"""Why an issue needs a person, if it does. Nothing here reads the store."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from rocm_triage.bot.threads.turns import owners_of
from rocm_triage.bot.today.cases import Case
from rocm_triage.classifiers.urgency.priority import NEEDS, span
from rocm_triage.data.store.post_links import Attention
from rocm_triage.data.types.incidents import Incident
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.objections import Objection
from rocm_triage.data.types.runs import Run
from rocm_triage.data.types.today import Need
from rocm_triage.repro.runs.words import headline


@dataclass(frozen=True)
class Standing:
    """All that is known of an issue at a moment."""

    issue: Issue
    case: Case
    at: datetime
    opened_at: datetime
    follow_up: timedelta  # the time allowed after a promise
    is_complaint: bool
    expects_reply: bool
    has_thread: bool  # its comments are in the store
    incident: Incident | None  # as far as this issue's readers may see it
    attention: Attention | None
    objection: Objection | None
    runs: list[Run]

    @property
    def owners(self) -> tuple[str, ...]:
        return owners_of(self.issue.assignees, self.case.turns)

    @property
    def is_back(self) -> bool:
        """It was opened after the fix of an incident that has returned."""
        incident = self.incident
        return bool(incident and incident.state == "regressed" and self.opened_at > (incident.fixed_at or self.at))

    def days_since(self, moment: datetime) -> int:
        """By the calendar, so that a row's words hold for the whole day."""
        return max(0, (self.at.date() - moment.date()).days)

    def ago(self, moment: datetime) -> str:
        return f"{span(days)} ago" if (days := self.days_since(moment)) else "today"

    def staff_wrote_since(self, moment: datetime) -> bool:
        written = (each.created_at for each in self.issue.comments if each.author.is_staff and not each.is_automated)
        return any(at and at >= moment for at in written)


@dataclass(frozen=True)
class Call:
    """One reason to look at an issue."""

    need: Need
    since: datetime
    words: str
    quote: str | None = None  # untrusted


def read_calls(standing: Standing) -> list[Call]:
    """The most pressing first; none if nobody is needed."""
    calls = [*_objection(standing), *_run(standing)]
    if standing.issue.state == "open":
        calls += [*_incident(standing), *_turn(standing)]
        calls = calls or list(_otherwise(standing))[:1]
    return sorted(calls, key=lambda call: list(NEEDS).index(call.need))


def _objection(standing: Standing) -> Iterator[Call]:
    objection, issue = standing.objection, standing.issue
    # Whoever closed the issue has dealt with what came before.
    if objection and (issue.state == "open" or (issue.closed_at and objection.at > issue.closed_at)):
        who = "the reporter" if objection.role == "reporter" else "a user"
        did = "disputed the bot's comment" if objection.reply_id else "gave the bot's comment a thumbs-down"
        yield Call("objection", objection.at, f"{who} {did}, {standing.ago(objection.at)}", objection.said or None)


def _run(standing: Standing) -> Iterator[Call]:
    run = next((each for each in reversed(standing.runs) if each.state == "finished"), None)
    if not run or not (at := run.finished_at) or standing.staff_wrote_since(at):
        return
    issue, check = standing.issue, run.verification
    if not check:
        if issue.state == "open":
            yield Call("run-finished", at, f"a run finished {standing.ago(at)}, with the result “{headline(run)}”")
        return
    # Only a release from after the closing could have held the fix.
    has_failed = check.final and run.jobs and run.jobs[0].comparison == "fails"
    if has_failed and issue.state != "open" and (issue.closed_at or at) <= at:
        release = run.release_name(check.release)
        yield Call("fix-failed", at, f"it was closed, but still failed on {release} in a run {standing.ago(at)}")


def _incident(standing: Standing) -> Iterator[Call]:
    incident, opened_at = standing.incident, standing.opened_at
    if not incident or not (fixed_at := incident.fixed_at):
        return
    if standing.staff_wrote_since(since := max(fixed_at, opened_at)):
        return
    is_fixed = incident.state == "fixed" or (incident.state == "ended" and opened_at <= fixed_at)
    if standing.is_back:
        yield Call("regressed", since, f"its incident is back, after a fix {standing.ago(fixed_at)}")
    elif is_fixed and incident.lead != standing.issue.ref:
        words = f"still open, though its incident, led by {incident.lead}, was fixed {standing.ago(fixed_at)}"
        yield Call("lead-fixed", since, words)


def _turn(standing: Standing) -> Iterator[Call]:
    case, wait, ago = standing.case, standing.case.turns.wait, standing.ago
    if not (standing.expects_reply and standing.has_thread and wait and wait.is_due(standing.at - standing.follow_up)):
        return
    did = f"the reporter {case.happening.did}, {ago(case.happening.at)}" if case.happening else ""
    quote = case.happening.quote if case.happening else None
    if wait.reason == "reporter-spoke-last":
        yield Call(wait.reason, wait.since, did, quote)
    elif wait.reason == "follow-up-overdue":
        yield Call(wait.reason, wait.since, f"a maintainer promised to come back, {ago(wait.since)}", case.promise)
    else:
        reply = "no real reply" if standing.staff_wrote_since(standing.opened_at) else "no maintainer's reply"
        words = f"opened {ago(wait.since)}, with {reply} yet"
        # Until a maintainer writes, the reporter's additions are more of the report.
        is_news = case.happening and case.happening.is_pressing
        yield Call(wait.reason, wait.since, f"{words}; {did}" if is_news else words, quote if is_news else None)


def _otherwise(standing: Standing) -> Iterator[Call]:
    """Where it is not known to be the maintainers' turn."""
    opened_at, attention = standing.opened_at, standing.attention
    opened = f"opened {standing.ago(opened_at)}"
    if attention and not standing.staff_wrote_since(attention.last_at):
        yield Call("raised-on-x", attention.last_at, f"raised on X {standing.ago(attention.last_at)}")
    if standing.case.is_ci and not standing.is_complaint and not standing.owners:
        yield Call("ci-unowned", opened_at, f"{opened}, and nobody has it")
    if standing.expects_reply and not standing.has_thread:
        if standing.owners:
            yield Call("unread", opened_at, f"{opened}; whose turn it is cannot be told without its comments")
        else:
            yield Call("unowned", opened_at, f"{opened}, and nobody is assigned")
    if standing.is_complaint and not standing.expects_reply and standing.case.kind == "bug" and not standing.owners:
        yield Call("unowned", opened_at, f"{opened} by the staff, and nobody has it")
