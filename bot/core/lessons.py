"""Teaching: a solved issue becomes a draft, which shows what it would match, and a second step switches it on."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from sqlite_utils import Database

from rocm_triage.bot.comment.lessons import word_failure
from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.failures.drafting import Unteachable, draft_case, find_cure
from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.redaction import redact_issue
from rocm_triage.data.signatures.phrases import spellings
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.lessons import (
    ID_PREFIX,
    Lesson,
    load_lesson,
    refs_holding,
    source_hash,
    source_stands,
    taught_lessons,
)
from rocm_triage.data.store.objections import load_held_back
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.types.answers import fingerprint
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage


def draft_lesson(
    db: Database,
    issue: Issue,
    triage: Triage,
    login: str,
    at: datetime,
    phrase: str | None = None,
    comment_id: int | None = None,
) -> Lesson:
    """The issue has its staff marked. Stores nothing."""
    if not issue.repo:
        raise Unteachable("it has no address on GitHub, so its quotation would have no source")
    cure = find_cure(issue, comment_id)
    failure = word_failure(draft_case(assemble(redact_issue(issue)), triage, cure, phrase), cure, at.date())
    quoted = next(each for each in issue.comments if fingerprint(issue.title, each) == cure.fingerprint)
    entry = failure.model_dump_json(exclude_defaults=True)
    source = source_hash(quoted.body, quoted.author.login)
    return Lesson(issue.ref, _id_for(db, issue.ref), entry, source, "draft", login, at)


def would_match(db: Database, lesson: Lesson) -> Iterator[tuple[Issue, str]]:
    """The other stored issues on which it would be offered, the newest first, each with its line."""
    failure, trackers = lesson.failure, load_trackers(db)
    phrase = failure.when[0].match[0]
    fixed = (part[0] for part in spellings(phrase) if len(part) == 1)
    for ref in refs_holding(db, max(re.findall(r"[a-z0-9_]+", " ".join(fixed)), key=len, default="")):
        issue = load_issue(db, ref) if ref.lower() != lesson.ref.lower() else None
        # Redaction and the environment are slow, and most issues lack the phrase.
        if issue and trackers.may_show(lesson.ref, issue.repo) and assemble(issue).lines.find((phrase,)):
            text = assemble(redact_issue(issue))
            for finding in match_failures(text, read_environment(text), {lesson.id: failure}):
                yield issue, finding.line


def state_of(db: Database, lesson: Lesson) -> str:
    if lesson.state != "on":
        return lesson.state
    return "outdated" if not source_stands(db, lesson) else "disputed" if lesson.id in load_held_back(db) else "on"


def switched(db: Database, lesson: Lesson, login: str, at: datetime, *, on: bool, command_id: int = 0) -> Lesson:
    """It keeps the last command that was obeyed, so that the thread does not undo what a terminal did."""
    present = load_lesson(db, lesson.ref)
    command_id = command_id or (present.command_id if present else 0)
    return replace(lesson, state="on" if on else "off", login=login, at=at, command_id=command_id)


def _id_for(db: Database, ref: str) -> str:
    """Objections hang on it, so it outlasts a rename and a new draft."""
    if present := load_lesson(db, ref):
        return present.id
    key, taken = ID_PREFIX + re.sub(r"[^a-z0-9]+", "-", ref.lower()), {each.id for each in taught_lessons(db)}
    return f"{key}.{source_hash(ref)[:6]}" if key in taken else key
