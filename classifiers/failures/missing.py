"""Which questions are worth asking where no known failure has its own.

A situation is here only if maintainers really asked that in it, or if no run can be planned without the answer.
`benchmarks/questions.py` sets each question beside what they asked. The catalogue has the wording, and says when an
issue gives the answer.
"""

from collections.abc import Iterator, Sequence

from rocm_triage.classifiers.failures.conditions import open_requests
from rocm_triage.classifiers.failures.matching import MOST_QUESTIONS
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.triage import Finding, MissingFact, Reproducer

_RUN_TIME = {"crash", "hang", "wrong-result", "performance", "out-of-memory"}
# The label "hang" also goes to a stuck program and to a machine that does not boot, where the driver logs nothing.
_STOPS_DEAD = ("{freez|froze|locks up|lockup|GPU reset|GPU hang|system hang|machine hang}",)
_ABOVE_THE_DRIVER = {"runtime", "framework", "math-libs", "ml-libs", "comms"}


def missing_facts(
    text: IssueText,
    environment: Environment,
    kind: str,
    area: str,
    symptom: str,
    reproducer: Reproducer | None,
    findings: Sequence[Finding],
) -> tuple[MissingFact, ...]:
    """Most telling first, in the room that the findings' questions leave."""
    # Staff know what their colleagues need, and with something to try the rest can wait.
    if kind != "bug" or text.issue.author.is_staff or any(each.remedy or each.causes for each in findings):
        return ()
    questions = [question for finding in findings for question in finding.questions]
    failures = load_catalogue().failures
    theirs = [key for finding in findings if finding.id in failures for key in failures[finding.id].ask]
    # A recognised error has the questions that tell its causes apart, which beat those for its symptom.
    wanted = [*(() if findings else _to_narrow_down(text, area, symptom)), *_to_plan(area, symptom, reproducer)]
    requests = open_requests([*theirs, *wanted], text, environment)
    facts = [MissingFact(key, wording) for key, wording in requests.items() if key not in theirs]
    return tuple(facts[: MOST_QUESTIONS - len(questions)])


def _to_narrow_down(text: IssueText, area: str, symptom: str) -> Iterator[str]:
    if symptom in {"crash", "install-failure", "build-failure"}:
        yield "error-output"
    if area == "driver" and (symptom == "not-detected" or (symptom == "hang" and text.lines.find(_STOPS_DEAD))):
        yield from ("boot-log", "dmesg")
    if symptom == "not-detected":
        yield "wsl-guide"
    if symptom == "not-detected" and area != "driver":
        yield from ("rocminfo", "groups")
    if symptom == "crash" and area in _ABOVE_THE_DRIVER:
        yield "without-igpu"


def _to_plan(area: str, symptom: str, reproducer: Reproducer | None) -> Iterator[str]:
    # Whoever calls something slow or wrong, and names neither a GPU nor a program, is describing the code itself.
    is_on_a_gpu = symptom in _RUN_TIME and (reproducer or symptom not in {"performance", "wrong-result"})
    if symptom == "not-detected" or (is_on_a_gpu and area in {*_ABOVE_THE_DRIVER, "driver"}):
        yield "gpu"
    if symptom in _RUN_TIME and area in {*_ABOVE_THE_DRIVER, "compiler"}:
        if not reproducer:
            yield "reproducer"
        if reproducer or area == "framework":
            yield "rocm-version"
    if symptom == "build-failure" and area != "driver" and not reproducer:
        yield "commands"
