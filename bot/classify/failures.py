"""The known failures in force: the taught ones, then the catalogue's, without those that objections hold back."""

from collections.abc import Callable, Mapping

from sqlite_utils import Database

from rocm_triage.data.store.lessons import ID_PREFIX, Lesson, source_stands, taught_lessons
from rocm_triage.data.store.objections import load_held_back
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.tables.catalogue import KnownFailure, load_catalogue
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage


def lessons_in_force(db: Database) -> list[Lesson]:
    unwanted = load_held_back(db)
    return [
        each
        for each in taught_lessons(db)
        if each.state == "on" and each.id not in unwanted and source_stands(db, each)
    ]


def failures_in_force(db: Database) -> Callable[[Issue], Mapping[str, KnownFailure]]:
    """A lesson is not offered on its own issue, nor outside its repository unless that is public."""
    unwanted, lessons = load_held_back(db), [(each, each.failure) for each in lessons_in_force(db)]
    listed = {key: failure for key, failure in load_catalogue().failures.items() if key not in unwanted}
    if not lessons:
        return lambda issue: listed
    trackers = load_trackers(db)

    def for_issue(issue: Issue) -> Mapping[str, KnownFailure]:
        others = ((each, failure) for each, failure in lessons if trackers.key(each.ref) != trackers.key(issue.ref))
        return {each.id: failure for each, failure in others if trackers.may_show(each.ref, issue.repo)} | listed

    return for_issue


def without_repeats(triage: Triage) -> Triage:
    """A lesson is an answer that a person chose, so no other is shown beside it."""
    if not any(each.id.startswith(ID_PREFIX) for each in triage.findings):
        return triage
    return triage.without_guesses()
