"""The comment's last line, which is hidden: what an objection to it counts against, and what one has taken out."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from rocm_triage.data.store.lessons import ID_PREFIX
from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.objections import ANSWER, FAILURE, INCIDENT
from rocm_triage.data.types.triage import Finding

WITHDRAWN = "An earlier suggestion was taken out after an objection."
# No text of a reporter's can come after it.
_LINE = re.compile(r"\n<!-- shows((?: [a-z]+:[\w.-]+)*); withdrawn((?: [a-z]+:[\w.-]+)*) -->\s*\Z")
_LESSON = re.compile(rf"^<!-- ({ID_PREFIX}[\w.-]+) -->\r?$.*?^<!-- \1 -->\s*", re.M | re.S)


@dataclass(frozen=True)
class Subjects:
    shown: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()


def subjects_line(
    answer: Answer | None, findings: Iterable[Finding], withdrawn: Iterable[str], *, guesses_lead: bool = False
) -> str:
    shown = [FAILURE + each.id for each in findings] + ([ANSWER + answer.resolution.id] if answer else [])
    shown += [INCIDENT] * guesses_lead
    lists = ["".join(f" {each}" for each in subjects) for subjects in (shown, sorted(withdrawn))]
    return "\n\n<!-- shows{}; withdrawn{} -->".format(*lists) if any(lists) else ""


def marked_if_taught(finding: Finding, text: str) -> str:
    """So that it can be taken out of a comment which a person has edited. No quoted line begins as these do."""
    edge = f"<!-- {finding.id} -->"
    return f"{edge}\n\n{text}\n\n{edge}" if finding.id.startswith(ID_PREFIX) else text


def lessons_in(body: str) -> set[str]:
    return {found[1] for found in _LESSON.finditer(body)}


def without_lessons(body: str, ids: Collection[str]) -> str:
    return _LESSON.sub(lambda found: "" if found[1] in ids else found[0], body)


def read_subjects(body: str) -> Subjects:
    found = _LINE.search(body)
    return Subjects(tuple(found[1].split()), tuple(found[2].split())) if found else Subjects()
