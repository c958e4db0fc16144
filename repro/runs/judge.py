"""What a job's result says about an issue, and no more than it says.

Every outcome needs evidence of its own: none is what is left when nothing else matched. A run that has none for
"it failed as reported", "ROCm failed in another way" or "it did its work" tells nothing, and says why.
"""

from collections import Counter
from dataclasses import dataclass

from rocm_triage.data.signatures import find_signatures, same_failure
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.runs import (
    REPRODUCER,
    SILENT_SYMPTOMS,
    Comparison,
    FailedCheck,
    Outcome,
    Plan,
    Result,
)
from rocm_triage.data.types.triage import Signature
from rocm_triage.repro.runners.job import FAILURES, CaseResult, JobResult, ReproducerResult
from rocm_triage.repro.runs import obstacles, own_error, without_gpu

_EXCERPT_LINES = 24
_EXCERPT_WIDTH = 200
_ENDINGS = {"pass": "exited with 0", "timeout": "did not end in time", "build-failed": "did not compile"}


@dataclass(frozen=True)
class _Seen:
    """What one check showed. With neither a failure nor an obstacle, it did its work."""

    log: str = ""
    failure: FailedCheck | None = None
    matched: Signature | None = None
    obstacle: str | None = None
    clean: bool = False


def judge(plan: Plan, job: JobResult, *, on_gpu: bool) -> Result:
    gfx = plan.gfx
    if on_gpu and job.gfx != gfx:
        return Result("runner-error", f"the job was meant for {gfx}, but found {job.gfx or 'no GPU'}")
    reported = own_error.comparable(plan, on_gpu)
    passed = [case.id for case in job.cases if case.status == "pass"]
    program = _Seen()
    if plan.reproducer and job.reproducer:
        program = _judge_reproducer(job.reproducer, plan, reported, on_gpu)
        if plan.reproducer.by_model and not (program.matched or program.obstacle):  # the fault may be the model's
            program = _Seen(program.log, obstacle=obstacles.NOT_THE_ISSUES_ERROR, clean=program.clean)
        passed += [] if program.failure or program.obstacle else [REPRODUCER]
    elif plan.reproducer and not job.image_digest:
        program = _Seen(obstacle=obstacles.NO_SANDBOX)
    seen = [program, *(_judge_case(case, reported) for case in job.cases if case.status in FAILURES)]
    failed = sorted((each for each in seen if each.failure), key=lambda each: not each.matched)
    first = failed[0] if failed else program
    modes = sorted({case.mode for case in job.cases if case.status != "skipped"})
    outcome = _outcome(first, REPRODUCER in passed, job, on_gpu or plan.needs == "cpu")
    excerpt, detail = _excerpt(first.log, reported), ""
    if outcome == "runner-error":
        detail = "no check could run in this environment"
    elif program.obstacle == without_gpu.NETWORK_FAILED:
        excerpt, detail = "", excerpt  # it names the runner's proxies and mirrors
    return Result(
        outcome,
        detail=detail,
        passed=tuple(passed),
        failures=tuple(each.failure for each in failed if each.failure),
        matched=first.matched,
        skipped=sum(case.status == "skipped" for case in job.cases),
        marginal=tuple(case.id for case in job.cases if case.status == "marginal"),
        modes=tuple(modes),
        passed_in={mode: tuple(c.id for c in job.cases if (c.mode, c.status) == (mode, "pass")) for mode in modes},
        obstacle=program.obstacle,
        clean=program.clean,
        evidence=job.reproducer.evidence if job.reproducer else None,
        excerpt=excerpt,
        signatures=find_signatures(first.log) if excerpt and (first.failure or first.obstacle) else (),
        built=on_gpu or job.image_digest is not None,
        image_digest=job.image_digest,
        versions=job.versions,
    )


def compare(first: Result, other: Result) -> Comparison:
    """Whether another release shows the failure that the first job found."""
    telling = first.telling
    again = next((each for each in other.failures if each.check in {failure.check for failure in telling}), None)
    if again and again.reported and first.outcome == "reproduced":
        return "fails"
    if other.built and all(_is_gone(failure, first, other) for failure in telling):
        return "passes"
    if not again:
        failed = telling[0].check == REPRODUCER and other.obstacle in {
            obstacles.FAILED_WITHOUT_GPU,
            without_gpu.ANOTHER_ERROR,
        }
        return "differs" if failed else "untested"
    if first.outcome == "reproduced" or again.status != telling[0].status:
        return "differs"
    if again.status in {"wrong", "timeout"}:
        return "fails"  # these have no error to compare
    if again != other.failures[0] or not first.signatures:
        return "fails" if again.reason == telling[0].reason else "differs"
    return "fails" if same_failure(first.signatures, other.excerpt) else "differs"


def _is_gone(failure: FailedCheck, first: Result, other: Result) -> bool:
    """The very work that failed was done, and went well."""
    if failure.check != REPRODUCER:
        modes = [failure.mode] if failure.mode else first.modes
        return all(failure.check in other.passed_in.get(mode, ()) for mode in modes)
    before, after = first.evidence, other.evidence
    if not before or not after:
        return False
    if failure.status == "build-failed":
        # After an install, "built" says only that the reporter's code exited with 0.
        return "built" in after.reached and (other.clean or "installed" not in after.reached)
    if failure.beside_the_point or not other.clean or (before.gpu != "untouched" and after.gpu != "opened"):
        return False
    # All that the failed run did was done again, and no error was met that the failed run did not survive as well.
    return Counter(before.reached) <= Counter(after.reached) and Counter(after.errors) <= Counter(before.errors)


def _outcome(first: _Seen, reproducer_passed: bool, job: JobResult, on_gpu: bool) -> Outcome:
    if first.failure:
        return "reproduced" if first.matched else "other-failure"
    if reproducer_passed:
        return "not-reproduced" if on_gpu else "no-gpu-checks"
    if any(case.status == "marginal" for case in job.cases):
        return "inconclusive"
    # The probes only look at the machine.
    kernels = {case.mode for case in job.cases if case.status == "pass" and case.op != "probe"}
    if "gpu" in kernels if on_gpu else kernels:
        return "stack-ok" if on_gpu else "no-gpu-checks"
    return "inconclusive" if job.reproducer else "runner-error"


def _judge_case(case: CaseResult, reported: list[Signature]) -> _Seen:
    reason = case.reason or ""
    log = case.log if reason in case.log else f"{case.log}\n{reason}"
    matched = own_error.shown_by_case(case, log, reported)
    return _Seen(log, FailedCheck(case.id, case.op, case.status, reason[:300], bool(matched), case.mode), matched)


def _judge_reproducer(ran: ReproducerResult, plan: Plan, reported: list[Signature], on_gpu: bool) -> _Seen:
    if plan.needs == "cpu":
        return _Seen(ran.log, *without_gpu.judge_stage(ran, plan), clean=without_gpu.is_clean(ran, plan))
    printed = _without_code(ran.log, plan)
    met = [*ran.evidence.errors, *ran.evidence.failed_children] if ran.evidence else []
    unprinted = [error for error in met if error.rstrip(": ") not in " ".join(ran.log.split())]
    shown = "\n".join([ran.log, *(f"[not printed] {error}" for error in unprinted)])
    if ran.evidence and ran.evidence.lacking:
        return _Seen(shown, obstacle=obstacles.LACKING.get(ran.evidence.lacking, obstacles.NO_EVIDENCE))
    if not on_gpu and ran.status != "build-failed" and obstacles.found_no_gpu("\n".join([printed, *met]), ran.evidence):
        return _Seen(shown, obstacle=obstacles.NEEDS_GPU)
    matched = own_error.shown_by_reproducer(ran, printed, unprinted, reported, plan)
    # What the program survived is no obstacle, unless nothing says what it died of.
    caught = unprinted[-1:] if matched and ran.status == "pass" else []
    ending = "\n".join([*printed.strip().split("\n")[-4:], *caught])
    is_bare = ran.status == "crash" and (not matched or WRAPPER.match(matched.text))
    if obstacle := obstacles.withheld(printed if is_bare else ending, plan):
        return _Seen(shown, obstacle=obstacle)
    # Only a check of the program's own, which failed, can later vouch for its values or its speed.
    is_own_check = ran.status in {"fail", "crash"} and not obstacles.is_of_the_stack(printed)
    beside_the_point = plan.symptom in SILENT_SYMPTOMS and not is_own_check
    failure = FailedCheck(REPRODUCER, None, ran.status, _ending_words(ran), bool(matched), None, beside_the_point)
    if matched:
        return _Seen(shown, failure, matched)
    if ran.status == "pass":
        obstacle = obstacles.why_not_clean(printed, ran.evidence, plan)
        if obstacle or not ran.evidence:
            return _Seen(shown, obstacle=obstacle)
        return _Seen(shown, obstacle=obstacles.why_incomplete(ran.evidence, plan, on_gpu), clean=True)
    if obstacle := obstacles.why_not_the_stack(printed, ending, ran, plan):
        return _Seen(shown, obstacle=obstacle)
    return _Seen(shown, failure) if on_gpu else _Seen(shown, obstacle=obstacles.FAILED_WITHOUT_GPU)


def _ending_words(ran: ReproducerResult) -> str:
    if ran.status == "timeout" and ran.evidence and ran.evidence.stalled:
        return "stood still until its time ran out"
    killer = obstacles.signal_of(ran.exit_code)
    return _ENDINGS.get(ran.status) or (f"died of {killer.name}" if killer else f"exited with {ran.exit_code}")


def _without_code(log: str, plan: Plan) -> str:
    """Tracebacks and compilers quote source lines, and reporters paste the error into theirs as a comment."""
    code = {line.strip() for line in plan.reproducer.code.split("\n")} if plan.reproducer else set()
    code -= {line for line in code if line.startswith("assert ")}  # it names the AssertionError after it
    return "\n".join(line for line in log.split("\n") if line.strip().lstrip("0123456789 |>") not in code)


def _excerpt(log: str, signatures: list[Signature]) -> str:
    """The lines that lead up to the telling error, or else the last ones."""
    lines = [line.rstrip() for line in clean_text(log).split("\n") if line.strip()]
    found = find_signatures(log)
    telling = next((each for each in found if same_failure(signatures, each.line)), found[0] if found else None)
    at = next((n for n, line in enumerate(lines) if telling and telling.line.strip()[:80] in line), len(lines))
    end = min(len(lines), at + 5)
    return "\n".join(line[:_EXCERPT_WIDTH] for line in lines[max(0, end - _EXCERPT_LINES) : end])
