"""Whether a run showed the issue's own error. That the same words occur in its log is not enough."""

import re
from collections.abc import Sequence

from rocm_triage.data.signatures import LoggedError, errors_in, figures, is_warning, match_error
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.types.runs import Plan
from rocm_triage.data.types.triage import Signature
from rocm_triage.repro.runners.job import CaseResult, ReproducerResult

# No program goes on after one of these.
_KILLS = re.compile(
    r"Segmentation fault|Memory access fault|HW Exception|LLVM ERROR|Assertion failed|Check failed|rocBLAS: cannot read"
)
_EXCEPTION = re.compile(r"(?!MIOpen|miopen|LLVM|CMake|OutOfMemory)\w*(?:Error|Exception)(?::|$)")
_STATUS = re.compile(r"HIP error|HSA_STATUS|miopenStatus|\w+_STATUS_|(?:roc|hip)[a-z]+_status_")


def comparable(plan: Plan, on_gpu: bool) -> list[Signature]:
    """An exception with no message may be any, and with no GPU a common error is too easily the missing device's."""
    errors = (each for each in plan.signatures if not is_warning(each.line))
    return [each for each in errors if (on_gpu or not each.generic) and not re.fullmatch(r"[A-Z]\w*Error", each.text)]


def shown_by_case(case: CaseResult, log: str, reported: Sequence[Signature]) -> Signature | None:
    """The suite is not the reporter's program, so an error with many causes does not count."""
    found = _ended_by(reported, errors_in(log)) if case.status in {"error", "crash"} else None
    return found if found and not found.generic else None


def shown_by_reproducer(
    ran: ReproducerResult, log: str, unprinted: Sequence[str], reported: Sequence[Signature], plan: Plan
) -> Signature | None:
    errors = errors_in(log)
    if ran.status == "build-failed":
        return _any_of(reported, errors)
    met = errors_in("\n".join(unprinted))
    ended_by = _ended_by(reported, errors) if ran.status in {"fail", "crash"} else None
    if ended_by and re.search(r"\wError: ", ended_by.line):
        return ended_by  # it raised the very exception
    # Otherwise the gravest kind of error in the issue must recur: the reporter's run survived the others too.
    for kinds in ([_KILLS], [_EXCEPTION, _STATUS]):
        grave = [each for each in reported if any(kind.match(each.text) for kind in kinds)]
        if any(_any_of([each], [*errors, *met]) for each in grave):
            break
        if grave:
            return None
    # A program that catches the error has still met it, whatever it then prints and whatever its exit code.
    if found := ended_by or _any_of(reported, met):
        return found
    if ran.status == "pass" and ran.evidence and (ran.evidence.errors or ran.evidence.failed_children):
        return _ended_by(reported, [*errors, *met])
    return None if ran.status in {"fail", "crash"} else _told_by_the_program(reported, errors, plan)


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
        is_fatal = text == "Segmentation fault" or _EXCEPTION.match(text)
        if is_fatal and text not in known and not passes_it_on and not match_error(reported, error):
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
