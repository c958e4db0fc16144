"""Whether a run showed the issue's own error. That the same words occur in its log is not enough."""

import re
from collections.abc import Sequence

from rocm_triage.data.signatures import LoggedError, errors_in, figures, match_error
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.types.runs import Plan
from rocm_triage.data.types.triage import Signature
from rocm_triage.repro.runners.job import CaseResult, ReproducerResult

# These end a process. What was printed before one of them, it survived.
_FATAL = re.compile(r"Segmentation fault|(?!MIOpen|miopen|LLVM|CMake|OutOfMemory)\w*(?:Error|Exception)(?::|$)")
_STATUS = re.compile(r"HIP error|HSA_STATUS|miopenStatus|\w+_STATUS_|(?:roc|hip)[a-z]+_status_")


def shown_by_case(case: CaseResult, log: str, reported: Sequence[Signature], plan: Plan) -> Signature | None:
    """The suite is not the reporter's program: an error with many causes counts only in what the title is about."""
    found = _ended_by(reported, errors_in(log)) if case.status in {"error", "crash"} else None
    return found if found and (not found.generic or case.op in plan.subjects) else None


def shown_by_reproducer(ran: ReproducerResult, log: str, reported: Sequence[Signature], plan: Plan) -> Signature | None:
    errors = errors_in(log)
    # A program that catches the error has still met it, whatever it then prints and whatever its exit code.
    met = errors_in("\n".join(ran.evidence.errors)) if ran.evidence else ()
    if found := _any_of(reported, met):
        return found
    if ran.status == "build-failed":
        return _any_of(reported, errors)
    if ran.status == "crash":
        return _ended_by(reported, errors)
    if ran.status == "fail" or (ran.status == "pass" and ran.evidence and ran.evidence.errors):
        found = _ended_by(reported, [*errors, *met] if ran.status == "pass" else errors)
        # An exit code may be for anything: where the issue has graver errors, one of those must recur.
        grave = [each for each in reported if not WRAPPER.match(each.text) and _is_grave(each)]
        return found if not grave or _any_of(grave, errors) else None
    return _told_by_the_program(reported, errors, plan)


def _is_grave(signature: Signature) -> bool:
    return bool(_FATAL.match(signature.text) or _STATUS.match(signature.text))


def _any_of(reported: Sequence[Signature], errors: Sequence[LoggedError]) -> Signature | None:
    found = {match_error(reported, error) for error in errors}
    return next((each for each in reported if each in found), None)


def _ended_by(reported: Sequence[Signature], errors: Sequence[LoggedError]) -> Signature | None:
    """Looks no further back than the last fatal error that the issue does not have."""
    known = {each.text for each in reported}
    start = 0
    for at, error in enumerate(errors):
        text = error.signature.text
        passes_it_on = WRAPPER.match(text) and text.startswith(("RuntimeError", "Called", "Child", "Process", "Engine"))
        if _FATAL.match(text) and text not in known and not passes_it_on and not match_error(reported, error):
            start = at + 1
    return _any_of(reported, errors[start:])


def _told_by_the_program(reported: Sequence[Signature], errors: Sequence[LoggedError], plan: Plan) -> Signature | None:
    """Nothing was seen to fail, so all of the issue's errors must recur, and one must be more than a remark."""
    if not all(any(match_error([each], error) for error in errors) for each in reported):
        return None
    code = plan.reproducer.code if plan.reproducer else ""
    for error in errors:
        if not (own := match_error(reported, error)):
            continue
        if _STATUS.match(own.text) and plan.symptom not in {"wrong-result", "performance", "hang"}:
            return own
        # Its own check, with the very figures that the reporter complains of.
        words = re.split(r"-?[0-9]", error.line)[0].strip()
        if len(words) > 8 and words in code and any(figures(own.line)) and figures(own.line) == figures(error.line):
            return own
    return None
