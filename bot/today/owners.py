"""Whom to suggest for an issue that has no owner. Nobody is ever assigned or mentioned."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.today.cases import Case
from rocm_triage.bot.today.subjects import Named, named_owners
from rocm_triage.classifiers.owners.codeowners import owners_of_all, owners_of_parts, read_rules
from rocm_triage.classifiers.owners.history import RECENT, Handled, Record, read_handlers
from rocm_triage.classifiers.related.entries import make_entry
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.owners import latest_refs, load_codeowners, load_entry
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.similarity import Entry
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.today import Suggestion

MOST = 3


class Suggester:
    """For one repository. Its own issues are the only evidence, so a reason tells of no other."""

    def __init__(
        self, db: Database, classifier: Classifier, repo: str, at: datetime, with_staff: Callable[[Issue], Issue]
    ) -> None:
        self._db, self._classifier = db, classifier
        trackers = load_trackers(db)
        holder, key = trackers.holder(repo), trackers.key(repo)
        self._rules = read_rules(load_codeowners(db).get(holder.id or 0, "") if holder else "")
        owners = named_owners(classifier.config)
        self._configured = [each for each in owners if not each.repository or trackers.key(each.repository) == key]
        issues = filter(None, (load_issue(db, ref) for ref in latest_refs(db, repo, at, RECENT)))
        handled = ((issue, read_handlers(with_staff(issue))) for issue in issues)
        self._record = Record([Handled(self._entry(issue), who) for issue, who in handled if who], at)

    def suggest(self, issue: Issue, case: Case) -> tuple[Suggestion, ...]:
        """What the operator wrote comes first, and a rule for everything last."""
        learned = self._record.suggest(self._entry(issue))
        components = (*case.components, *(["docs"] if case.kind == "docs" else []))
        candidates = (
            *_named([each for each in self._configured if each.subject], case),
            *owners_of_parts(self._rules, case.paths, components)[:1],
            *learned,
            *_named([each for each in self._configured if not each.subject], case),
            *owners_of_parts(self._rules, case.paths, components),
            *owners_of_all(self._rules),
        )
        first: dict[str, Suggestion] = {}
        for each in candidates:
            first.setdefault(each.login.lower(), each)
        return tuple(first.values())[:MOST]

    def _entry(self, issue: Issue) -> Entry:
        return load_entry(self._db, issue.ref) or make_entry(next(self._classifier.reader.read([issue])))[0]


def _named(owners: Sequence[Named], case: Case) -> Iterator[Suggestion]:
    for each in owners:
        facts = ((each.areas, (case.area,)), (each.gpus, case.gpus), (each.components, case.components))
        if all(not wanted or not set(wanted).isdisjoint(found) for wanted, found in facts):
            why = f"named in the configuration for {each.subject or 'the whole repository'}"
            yield from (Suggestion(login, why) for login in each.logins)
