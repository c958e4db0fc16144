"""The facts that this kind of issue needs and its thread lacks. The wording is in the catalogue."""

import re
from collections.abc import Iterator, Sequence

from rocm_triage.classifiers.failures.conditions import open_requests
from rocm_triage.classifiers.failures.matching import MAX_REQUESTS
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.triage import Finding, MissingFact, Reproducer

_RUN_TIME = {"crash", "hang", "wrong-result", "performance", "out-of-memory"}
_HAS_MESSAGE = {"crash", "install-failure", "build-failure"}
_PICTURE = ("![ ... ](", "<img ")
_STEP = re.compile(
    r"^(?:[$>] |\S{1,80}[$#] )?(?:sudo |\./|(?:python3?|git|cmake|docker|podman|pip3?|hipcc|pytest) )"
    r"|^[\w./-]++ (?:\S++ ){0,6}?--[a-z]|^[\w:]*+[./\\-]\S*+ (?:\S++ ){0,3}?-[a-zA-Z]|^\$ \S",
    re.M,
)
# The reporter has found the cause in the source, or the fault is a file that is not there: no log would add to that.
_EXPLAINED = re.compile(
    r"github\.com/\S{1,100}/(?:blob|pull|commit)/|\bin lines? [0-9]|\bis not (?:part of|included|shipped|packaged)"
    r"|\bno (?:\w++ ){1,3}(?:present|included)\b"
)
_STEPS_HEADING = re.compile(r"repro|steps")
_SHORTEST_STEPS = 25
_SHORTEST_LOG = 150


def missing_facts(
    text: IssueText,
    environment: Environment,
    kind: str,
    area: str,
    symptom: str,
    reproducer: Reproducer | None,
    findings: Sequence[Finding],
) -> tuple[MissingFact, ...]:
    """Most needed first, and none that a finding's questions already ask."""
    if kind != "bug":
        return ()
    needed = list(_facts_to_identify(area, symptom))
    if not any(finding.remedy for finding in findings):  # with a remedy to try, the rest can wait
        needed = [*_facts_of_failure(text, symptom, findings), *needed]
        needed += _facts_to_debug(text, area, symptom, reproducer)
    if symptom in _HAS_MESSAGE and _EXPLAINED.search(text.whole):
        needed = [key for key in needed if key not in {"error-output", "commands"}]
    if text.issue.author.is_staff:  # they know what their colleagues need
        needed = [key for key in needed if key == "error-as-text"]

    catalogue = load_catalogue()
    questions = {question for finding in findings for question in finding.questions}
    asked = {
        key
        for finding in findings
        if finding.id in catalogue.failures
        for key, wording in open_requests(catalogue.failures[finding.id].ask, text, environment).items()
        if wording in questions
    }
    asked |= {covered for key in asked for covered in catalogue.requests[key].covers}
    requests = open_requests((key for key in needed if key not in asked), text, environment)
    facts = [MissingFact(key, wording) for key, wording in requests.items()]
    return tuple(facts[: max(0, MAX_REQUESTS - len(questions))])


def _facts_of_failure(text: IssueText, symptom: str, findings: Sequence[Finding]) -> Iterator[str]:
    if findings or symptom not in _HAS_MESSAGE | {"not-detected"} or _has_log(text):
        return
    if text.lines.find(_PICTURE):
        yield "error-as-text"
    elif symptom in _HAS_MESSAGE:
        yield "error-output"


def _facts_to_identify(area: str, symptom: str) -> Iterator[str]:
    if symptom == "not-detected" or (symptom in _RUN_TIME and area not in {"install", "build-infra", "general"}):
        yield "gpu"
    if area == "build-infra":
        if symptom == "build-failure":
            yield "os"
        return
    if symptom == "none":
        return
    yield "rocm-version"
    if area in {"install", "driver"} or symptom in {"not-detected", "install-failure", "hang"}:
        yield "os"
    if area not in {"driver", "tools", "install"}:
        yield from ("framework-version", "application-version")


def _facts_to_debug(text: IssueText, area: str, symptom: str, reproducer: Reproducer | None) -> Iterator[str]:
    if symptom == "not-detected":
        yield "rocminfo"
    if symptom == "hang" and area not in {"build-infra", "install", "compiler"}:
        yield "dmesg"
    if area == "driver" and symptom != "none":
        yield "kernel"
        if symptom in {"crash", "not-detected"}:
            yield "dmesg"
    if reproducer or _has_steps(text):
        return
    if symptom in {"install-failure", "build-failure"} and area != "driver":
        yield "commands"
    elif symptom in _RUN_TIME and area not in {"driver", "tools", "install", "build-infra", "hardware-support"}:
        yield "reproducer"


def _has_log(text: IssueText) -> bool:
    """An error that no rule knows is still an error, so any sizeable pasted output counts."""
    pasted = any(
        block.kind == "code" and len(block.text) >= _SHORTEST_LOG and "rocminfo" not in block.heading
        for block in text.blocks
    )
    return pasted or bool(
        text.lines.find(("error: ", "failed: ", "{failed|unable} to ")) or find_signatures(text.whole)
    )


def _has_steps(text: IssueText) -> bool:
    return bool(_STEP.search(text.whole)) or any(
        _STEPS_HEADING.search(block.heading) and len(block.text) >= _SHORTEST_STEPS for block in text.blocks
    )
