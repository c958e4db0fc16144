"""Which entries of the catalogue an issue matches, and what to tell its reporter."""

import json
import re
from collections.abc import Callable, Mapping
from datetime import date
from functools import cache

from rocm_triage.classifiers.failures.complaint import complaint_of, is_side_error
from rocm_triage.classifiers.failures.conditions import checks, fill, open_causes, open_requests
from rocm_triage.classifiers.failures.tried import has_tried
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.signatures.phrases import Lines
from rocm_triage.data.tables.catalogue import KnownFailure, load_catalogue
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.triage import Finding

MOST_QUESTIONS = 2  # in one comment: those of the findings and the missing facts together
_HIGH_CONFIDENCE = 75  # rocm-cli's own threshold; it lists weaker guesses for healthy machines too
_DIAGNOSES = re.compile(r'"matched"\s*+:\s*+(?=\[)')


def match_failures(
    text: IssueText, environment: Environment, failures: Mapping[str, KnownFailure] | None = None
) -> tuple[Finding, ...]:
    """Entries with a remedy come first, in the catalogue's order. None is one that the reporter has tried."""
    opened = text.issue.created_at.date() if text.issue.created_at else date.today()
    diagnoses = _diagnoses(text.whole)
    complaint = cache(lambda: complaint_of(text))  # most issues match nothing, even in their asides
    failures = load_catalogue().failures if failures is None else failures
    lines = {
        key: line
        for key, failure in failures.items()
        if failure.enabled
        and not (failure.until and opened > failure.until and not environment.rocm)
        and (line := _matching_line(failure, text, complaint, environment, diagnoses))
        and not (failure.remedy and has_tried(failure.quotation or fill(failure.remedy, environment), text))
    }
    superseded = {other for key in lines for other in failures[key].supersedes}
    findings: list[Finding] = []
    asked: list[str] = []
    for key in sorted((key for key in lines if key not in superseded), key=lambda key: not failures[key].remedy):
        failure = failures[key]
        requests = open_requests(failure.ask, text, environment).values()
        questions = [each for each in requests if each not in asked][: MOST_QUESTIONS - len(asked)]
        asked += questions
        title, explanation = fill(failure.title, environment), fill(failure.explanation, environment)
        remedy, causes = _remedy(failure, environment), open_causes(failure.causes, text, environment)
        finding = Finding(key, title, lines[key], explanation, remedy, tuple(questions), failure.evidence, causes)
        findings.append(finding)
    return tuple(findings)


def _matching_line(
    failure: KnownFailure,
    text: IssueText,
    complaint: Callable[[], Lines],
    environment: Environment,
    diagnoses: set[str],
) -> str | None:
    for case in failure.when:
        diagnosed = next((f"rocm diagnose: {key}" for key in case.diagnosis if key in diagnoses), None)
        if not (diagnosed or text.lines.find(case.match)) or not all(checks(case, text, environment)):
            continue
        line = diagnosed or complaint().find(case.match)
        if line and not any(checks(case.unless, text, environment)) and not is_side_error(line, text):
            return None if any(checks(failure.unless, text, environment)) else line
    return None


def _remedy(failure: KnownFailure, environment: Environment) -> str | None:
    if not failure.remedy:
        return None
    caution = f"\n\n**Before you do:** {failure.warning} **To go back:** {failure.undo}" if failure.warning else ""
    quotation = f"\n\n{failure.quotation}" if failure.quotation else ""
    return fill(failure.remedy, environment) + quotation + fill(caution, environment)


def _diagnoses(text: str) -> set[str]:
    """The confident ids in the last pasted output of `rocm diagnose --json`."""
    starts = [found.end() for found in _DIAGNOSES.finditer(text)]
    try:
        matched = json.JSONDecoder().raw_decode(text, starts[-1])[0] if starts else []
    except (ValueError, RecursionError):
        return set()
    return {
        str(entry.get("id"))
        for entry in matched
        if isinstance(entry, dict) and isinstance(entry.get("score"), int) and entry["score"] >= _HIGH_CONFIDENCE
    }
