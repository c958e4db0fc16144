"""Gathers what the store knows of an issue, and makes its row."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, lru_cache, partial

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.scope import configured_as
from rocm_triage.bot.threads.memory import Memory
from rocm_triage.bot.threads.voices import (
    GAP,
    Complaints,
    comments_read_since,
    voices,
    with_known_staff,
    without_thread,
)
from rocm_triage.bot.today.cases import Case, read_cases
from rocm_triage.bot.today.needs import Call, Standing, read_calls
from rocm_triage.bot.today.owners import Suggester
from rocm_triage.classifiers.urgency.harm import judge_harm
from rocm_triage.classifiers.urgency.priority import GROWTH_DAYS, Stakes, prioritise
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.cursors import days_reached
from rocm_triage.data.store.incidents import incident_id_of, load_incident
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.objections import unanswered_objections
from rocm_triage.data.store.post_links import attention_on_x
from rocm_triage.data.store.reactions import load_reactions
from rocm_triage.data.store.repositories import Staff, load_trackers
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.store.today import Row
from rocm_triage.data.store.weekly import Outline, outlines_around
from rocm_triage.data.types.incidents import Incident
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.today import Item

_LONGEST_QUOTE = 240
_FORM_PREFIX = re.compile(r"^\s*+(?:\[(?:issue|bug|feature|documentation)\]:?\s*+)++(?=\S)", re.I)


class RowMaker:
    """For one refresh: it holds what all issues share."""

    def __init__(self, db: Database, classifier: Classifier, staff: Staff, at: datetime) -> None:
        self._db, self._classifier, self._config, self._at = db, classifier, classifier.config, at
        self._trackers, self._memory = load_trackers(db), Memory(db, classifier.config)
        self._complaints = Complaints(db, self._trackers)
        self._objections, self._attention = unanswered_objections(db), attention_on_x(db)
        self._corrected = {(each.ref.lower(), each.field): each.right for each in load_corrections(db)}
        self._with_staff = partial(with_known_staff, staff=staff, named=self._config.weekly.staff)
        self._incident = lru_cache(maxsize=100)(self._load_incident)  # once for all its members
        self._read_since = cache(partial(comments_read_since, db, first_reached=days_reached(db)[0]))
        self._suggester = cache(partial(Suggester, db, classifier, at=at, with_staff=self._with_staff))

    def rows(self, refs: Sequence[str]) -> dict[str, Row | None]:
        """None for an issue that needs nobody."""
        stored = filter(None, (load_issue(self._db, ref) for ref in refs if not self._is_only_read(ref)))
        issues = [self._complaints.with_reporter(self._with_staff(issue)) for issue in stored]
        cases = self._memory.recall(Case, issues, partial(read_cases, self._classifier))
        made = {issue.ref: self._row(self._standing(issue, case)) for issue, case in zip(issues, cases, strict=True)}
        return {ref: made.get(ref) for ref in refs}

    def _load_incident(self, incident_id: str, repo: str | None) -> Incident | None:
        incident = load_incident(self._db, incident_id)
        return incident and incident.only(lambda other: self._trackers.may_show(other, repo))

    def _is_only_read(self, ref: str) -> bool:
        repository = configured_as(self._config, self._trackers, Issue(ref).repo)
        return bool(repository and repository.read_only)

    def _standing(self, issue: Issue, case: Case) -> Standing:
        db, ref = self._db, issue.ref
        labels = {name: self._corrected.get((ref.lower(), name)) for name in ("kind", "area", "symptom")}
        case = replace(
            case,
            kind=labels["kind"] or case.kind,
            area=labels["area"] or case.area,
            symptom=labels["symptom"] or case.symptom,
        )
        is_complaint = self._complaints.is_complaint(issue, reads_as_one=case.reads_as_complaint)
        neighbours = [] if issue.comments else _without_false_times(outlines_around(db, ref, GAP))
        incident_id = incident_id_of(db, ref)
        return Standing(
            issue,
            case,
            self._at,
            opened_at=issue.created_at or issue.updated_at or self._at,
            follow_up=timedelta(days=self._config.weekly.follow_up_days),
            is_complaint=is_complaint,
            expects_reply=is_complaint and self._complaints.has_waiting_reporter(issue),
            has_thread=ref not in without_thread(neighbours, self._read_since(issue.repo or "")),
            incident=self._incident(incident_id, issue.repo) if incident_id else None,
            attention=self._attention.get(ref),
            objection=self._objections.get(ref.lower()),
            runs=load_runs(db, ref),
        )

    def _row(self, standing: Standing) -> Row | None:
        if not (calls := read_calls(standing)):
            return None
        issue, case, incident, first = standing.issue, standing.case, standing.incident, calls[0]
        news_at = _last_news(standing, calls)
        stakes = _stakes(standing, first, news_at, load_reactions(self._db, issue.ref))
        priority, reasons = prioritise(stakes)
        quote = next((each.quote for each in calls if each.quote), None)
        wants_owner = not standing.owners and stakes.harm != "empty"
        item = Item(
            issue.ref,
            one_line(_FORM_PREFIX.sub("", issue.title), 300),
            priority,
            first.need,
            first.since,
            happened="; ".join(each.words for each in calls),
            quote=one_line(quote, _LONGEST_QUOTE) if quote else None,
            reasons=reasons,
            owners=standing.owners,
            suggestions=self._suggester(issue.repo or "").suggest(issue, case) if wants_owner else (),
            incident=incident.id if incident else None,
            area=case.area,
            gpus=case.gpus,
            is_ci=case.is_ci and not standing.is_complaint,
            news_at=news_at,
        )
        # A private issue must not push a public one down, since that one's readers could not see why.
        readers = "" if self._trackers.may_show(issue.ref, None) else (issue.repo or "").lower()
        return Row(item, f"{incident.id} {readers}" if incident else None, on_x=standing.attention is not None)


def _without_false_times(issues: list[Outline]) -> list[Outline]:
    """Where even a closed issue seems unchanged since it was opened, that is no sign that nobody replied."""
    if any(each.is_closed and each.updated_at == each.created_at for each in issues):
        return [replace(each, updated_at=None) for each in issues]
    return issues


def _last_news(standing: Standing, calls: list[Call]) -> datetime:
    """What people did. The bot's own comment and labels are no news."""
    issue, incident = standing.issue, standing.incident
    moments = [
        standing.opened_at,
        *(each.created_at for each in issue.comments if not each.is_automated),
        *(each.at for each in issue.events if each.kind == "reopened"),
        *(each.since + standing.follow_up if each.need == "follow-up-overdue" else each.since for each in calls),
        None if standing.has_thread else issue.updated_at,
        incident.last_seen if incident and incident.lead == issue.ref else None,
        standing.attention.last_at if standing.attention else None,
    ]
    return max(filter(None, moments))


def _stakes(standing: Standing, call: Call, news_at: datetime, reactions: int) -> Stakes:
    issue, case, attention = standing.issue, standing.case, standing.attention
    members = standing.incident.members if standing.incident else ()
    others = sum(login not in {issue.author.login, issue.ref} for login, _ in voices(issue, standing.opened_at))
    recent = [each for each in members if standing.days_since(each.seen_at) < GROWTH_DAYS]
    harm = judge_harm(case.signs, case.kind, case.symptom, issue.labels, people=max(len(recent), reactions))
    said = case.regression if case.kind == "bug" else None
    return Stakes(
        harm="ci-failure" if case.is_ci and not standing.is_complaint else harm,
        need=call.need,
        days_waited=standing.days_since(call.since),
        days_quiet=standing.days_since(news_at),
        regression=bool(said) or (standing.is_back and call.need != "regressed"),
        worked=("before" if said == "yes" else f"on {said}") if said else None,
        incident_size=len(members),
        incident_growth=len(recent),
        reactions=reactions,
        others=others,
        posts=len(attention.posts) if attention else 0,
        reach=attention.reach if attention else 0,
        relief=case.happening.relief if case.happening else None,
        is_remark=bool(case.happening and not case.happening.is_pressing),
        by_staff=not standing.expects_reply,
    )
