"""The store's issues, each as it stood at any moment."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import groupby

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.scope import configured_as
from rocm_triage.bot.threads.memory import Memory
from rocm_triage.bot.threads.voices import comments_read_since, with_known_staff, without_thread
from rocm_triage.bot.weekly.read.history import History, read_history
from rocm_triage.classifiers.endings import VERIFIED, Ending, read_ending
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.store.corrections import Correction, load_corrections
from rocm_triage.data.store.cursors import days_reached
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.repositories import load_staff, load_trackers
from rocm_triage.data.store.runs import verified_fixes
from rocm_triage.data.store.weekly import Outline, outlines
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.endings import ENDINGS, RESOLVED
from rocm_triage.data.types.issues import Issue

_LONGEST_CHAIN = 10  # of duplicates; also ends a circle


@dataclass(frozen=True)
class Audience:
    """The readers of a repository on GitHub, who may see less than the operator."""

    repo: str
    trackers: Trackers
    withheld: frozenset[str] = frozenset()  # stored issues that GitHub no longer shows

    def may_see(self, ref: str) -> bool:
        return ref not in self.withheld and self.trackers.may_show(ref, self.repo)


class Archive:
    """With an audience, it is as if the store held only what that may see."""

    def __init__(self, db: Database, config: Config, audience: Audience | None = None) -> None:
        self.db, self.config, self.audience = db, config, audience
        self.classifier, self.memory = Classifier(config, db), Memory(db, config)
        self.histories: dict[str, History] = {}
        self.undated: list[str] = []  # with no opening date, they belong to no week
        self.without_thread: set[str] = set()
        self.last_change: dict[str, datetime] = {}  # of each repository
        self.with_events: set[str] = set()  # repositories whose closings and reopenings were read
        self.is_partial = False  # the audience may not see some repository
        first_reached, self.last_reached = days_reached(db)
        self._trackers = load_trackers(db)
        self._staff = load_staff(db)
        for repo, issues in groupby(outlines(db), lambda issue: (issue.repo or "").lower()):
            if self.is_only_read(repo):
                continue
            if not self.may_name_repository(repo):
                self.is_partial = True
                continue
            self._add_repository(list(issues), comments_read_since(db, repo, first_reached))
        self._refs = {issue_key(ref): ref for ref in self.histories}

    def open_during(self, start: datetime, end: datetime) -> list[str]:
        return [ref for ref, history in self.histories.items() if history.open_during(start, end)]

    def is_only_read(self, repo: str) -> bool:
        """Such a tracker's issues are somebody else's to answer."""
        repository = configured_as(self.config, self._trackers, repo)
        return bool(repository and repository.read_only)

    def may_name(self, ref: str) -> bool:
        """For a ref from anywhere else. One that is not in the store may have been deleted."""
        return not self.audience or ref in self.histories or ref in self.undated

    def may_name_repository(self, name: str) -> bool:
        return not self.audience or self.audience.may_see(f"{name}#")

    def find(self, ref: str) -> str | None:
        """The stored spelling of a ref."""
        return self._refs.get(issue_key(ref))

    def thread(self, ref: str, before: datetime) -> Issue:
        """Without what happened later, and with the staff marked as such. Texts and assignees have no history."""
        # Another process may have deleted it since the outlines were read.
        issue = load_issue(self.db, ref) or Issue(ref)
        history = self.histories[ref]
        closing = history.closing_before(before)
        comments = (each for each in issue.comments if (each.created_at or history.opened_at) < before)
        past = replace(
            issue,
            state="closed" if closing else "open",
            closed_at=closing.at if closing and closing.dated else None,
            state_reason=issue.state_reason if closing and closing is history.changes[-1] else None,
            labels=labels_before(issue, before),
            comments=tuple(comments),
            events=tuple(event for event in issue.events if event.at < before),
        )
        return with_known_staff(past, self._staff, self.config.weekly.staff)

    def _add_repository(self, issues: list[Outline], read_since: datetime | None) -> None:
        self.without_thread.update(without_thread(issues, read_since))
        name = issues[0].repo
        for issue in issues:
            if self.audience and not self.audience.may_see(issue.ref):
                continue
            if not issue.created_at:
                self.undated.append(issue.ref)
                continue
            self.histories[issue.ref] = read_history(issue, issue.created_at)
            if name:
                changed_at = issue.updated_at or issue.closed_at or issue.created_at
                self.last_change[name] = max(changed_at, self.last_change.get(name, changed_at))
                if issue.events:
                    self.with_events.add(name)


def labels_before(issue: Issue, moment: datetime) -> tuple[str, ...]:
    labels = dict.fromkeys(issue.labels)
    for event in reversed(issue.events):
        if event.at >= moment and event.label:
            if event.kind == "labeled":
                labels.pop(event.label, None)
            else:
                labels[event.label] = None
    return tuple(labels)


class Endings:
    """How a closed issue stood at a moment: from a maintainer's word, else from a run, else from its thread."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._verified = verified_fixes(archive.db)
        self._corrections = {each.ref.lower(): each for each in load_corrections(archive.db, "outcome")}

    def before(self, ref: str, moment: datetime, depth: int = 0) -> Ending | None:
        """None if it was open."""
        closing = self._archive.histories[ref].closing_before(moment)
        if not closing:
            return None
        ending = self._read(ref, moment)
        release, seen_at = self._verified.get(ref, (None, moment))
        correction = self._correction(ref, moment)
        if closing.at <= seen_at < moment and not (correction and correction.at > seen_at):
            return Ending(VERIFIED, True, ending.confirmed, source="run", release=release)
        if correction:
            label, _, parent = (correction.right or "").partition(" ")
            parent_ref = (parent or ending.parent) if label == "duplicate" else None
            resolved = label in RESOLVED
            ending = Ending(label, resolved, ending.confirmed and resolved, parent_ref, source="maintainer")
        if ending.parent and depth < _LONGEST_CHAIN and (stored := self._archive.find(ending.parent)):
            of_parent = self.before(stored, moment, depth + 1)
            return replace(ending, parent=stored, resolved=of_parent.resolved if of_parent else False)
        return ending

    def _read(self, ref: str, moment: datetime) -> Ending:
        [ending] = self._archive.memory.recall(Ending, [self._archive.thread(ref, moment)], partial(map, read_ending))
        if ending.label == "unknown" and ref in self._archive.without_thread:
            return Ending("unknown", None, likely=ending.likely, source="no-thread")
        return ending

    def _correction(self, ref: str, moment: datetime) -> Correction | None:
        """It mends the reading of past weeks too, but says nothing of an earlier or a later closing."""
        correction = self._corrections.get(ref.lower())
        if not correction or (correction.right or "").partition(" ")[0] not in ENDINGS:
            return None
        first, last = sorted((moment, correction.at))
        return None if any(first < each.at < last for each in self._archive.histories[ref].reopenings) else correction
