"""The comment's last line, which is hidden: what an objection to it counts against, and what one has taken out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from rocm_triage.data.types.answers import Answer
from rocm_triage.data.types.objections import ANSWER, FAILURE
from rocm_triage.data.types.triage import Finding

WITHDRAWN = "An earlier suggestion was taken out after an objection."
# No text of a reporter's can come after it.
_LINE = re.compile(r"\n<!-- shows((?: [a-z]+:[\w.-]+)*); withdrawn((?: [a-z]+:[\w.-]+)*) -->\s*\Z")


@dataclass(frozen=True)
class Subjects:
    shown: tuple[str, ...] = ()
    withdrawn: tuple[str, ...] = ()


def subjects_line(answer: Answer | None, findings: Iterable[Finding], withdrawn: Iterable[str]) -> str:
    shown = [FAILURE + each.id for each in findings] + ([ANSWER + answer.resolution.id] if answer else [])
    lists = ["".join(f" {each}" for each in subjects) for subjects in (shown, sorted(withdrawn))]
    return "\n\n<!-- shows{}; withdrawn{} -->".format(*lists) if any(lists) else ""


def read_subjects(body: str) -> Subjects:
    found = _LINE.search(body)
    return Subjects(tuple(found[1].split()), tuple(found[2].split())) if found else Subjects()
