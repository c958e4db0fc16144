"""What a build or a replayed install showed, and the sentences for it. No GPU takes part in either."""

import re

from rocm_triage.data.signatures import errors_in, is_warning, match_error
from rocm_triage.data.signatures.rules import WRAPPER
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.runs import REPRODUCER, FailedCheck, Plan, Result, Run, Stack
from rocm_triage.data.types.triage import Signature
from rocm_triage.repro.inside.replay import OUTAGE
from rocm_triage.repro.planning.differences import system_name
from rocm_triage.repro.planning.replay import UNPINNED
from rocm_triage.repro.planning.replay_recipe import checks_script
from rocm_triage.repro.runners.job import ReproducerResult
from rocm_triage.repro.runs import obstacles

ANOTHER_ERROR = "it failed, but not with the issue's error"
NETWORK_FAILED = "the network, an index or the disk failed during the install"
# Every failure of its kind ends with these words, whatever the packages.
_OF_ANY_FAILURE = re.compile(
    r"ResolutionImpossible|pip's dependency resolver|Unmet dependencies|Sub-process|Transaction test|Unable to satisfy"
    r"|No solution found|Configuring incomplete|\w+Error$"
)
_WENT_THROUGH = "it went through, and "
_AT_A_LIMIT = "it was stopped at the sandbox's limit of time or memory"
_KILLED = re.compile(r"(?m)\bKilled(?:$| signal| {2})")  # as a compiler, make or the shell says of its child
_OF_THE_SANDBOX = re.compile(r"Read-only file system|No space left on device|name resolution|Network is unreachable")
_NOT_ON_THE_INDEX = re.compile(r"No matching distribution|not found in the\s+(?:package|provided)|no usable wheels")
_QUOTED_SOURCE = re.compile(r"(?m)^ *[0-9]* \|.*$|^.*\n[ \t~]*\^[ \t~]*$")


def judge_stage(ran: ReproducerResult, plan: Plan) -> tuple[FailedCheck | None, Signature | None, str | None]:
    """The failure, the issue's signature that it shows, and the obstacle. With none of them, it went through."""
    evidence = ran.evidence
    if evidence is None:
        return None, None, obstacles.NO_EVIDENCE
    if OUTAGE in evidence.errors:
        return None, None, NETWORK_FAILED
    reported = _errors_of(plan)
    log = ran.log if plan.install else _QUOTED_SOURCE.sub("", ran.log)
    if ran.status == "pass":
        return None, None, _doubt(log, plan) or _why_no_pass(reported, plan)
    if ran.exit_code in {None, 137} or _KILLED.search(log):
        return None, None, _AT_A_LIMIT
    shown = {match_error(reported, error) for error in errors_in(log)}
    # Every build that fails has stopped, so that counts only where the issue says no more.
    telling = [each for each in reported if each.text != "build stopped"] or reported
    matched = next((each for each in telling if each in shown), None)
    in_use = "installed" in evidence.reached
    if in_use and plan.install and not plan.install.is_whole and "No module named" in log:
        return None, None, "it needs a package that was not among those installed"
    if in_use and obstacles.found_no_gpu(log, None) and not (matched and _is_of_loading(matched)):
        return None, None, obstacles.NEEDS_GPU
    if (in_use or not plan.install) and _OF_THE_SANDBOX.search(log):
        return None, None, "it needs the network or a folder to write in, which the sandbox does not give"
    # A compiler's crash is telling enough, and an installer's bare "it failed" is not.
    if matched and plan.install and not in_use and WRAPPER.match(matched.text):
        matched = None
    if not matched and plan.install and not plan.install.is_whole and _NOT_ON_THE_INDEX.search(log):
        return None, None, "it needs a package that the indexes which were used do not have"
    reason = "failed on first use" if in_use else "did not install" if plan.install else "did not build"
    if matched or (plan.install and not in_use):
        return FailedCheck(REPRODUCER, None, "build-failed", reason, bool(matched)), matched, None
    return None, None, ANOTHER_ERROR


def is_clean(ran: ReproducerResult, plan: Plan) -> bool:
    return ran.status == "pass" and not _doubt(_QUOTED_SOURCE.sub("", ran.log), plan)


def _doubt(log: str, plan: Plan) -> str | None:
    """Of one that exited with 0. Code that follows an install may catch its error, or skip its work."""
    if any(match_error(_errors_of(plan), error) for error in errors_in(log)):
        return "it printed the issue's error, and yet exited with 0"
    is_approved = plan.install and plan.reproducer and plan.reproducer.code != checks_script(plan.install.checks)
    if not is_approved:
        return None
    return (
        obstacles.NEEDS_GPU
        if obstacles.found_no_gpu(log, None)
        else obstacles.why_not_clean(log, Evidence("untouched"), plan)
    )


def _errors_of(plan: Plan) -> list[Signature]:
    return [each for each in plan.signatures if not is_warning(each.line) and not _OF_ANY_FAILURE.search(each.text)]


def _why_no_pass(reported: list[Signature], plan: Plan) -> str | None:
    if plan.install and not plan.install.is_whole:
        return f"{_WENT_THROUGH}what fails for the reporter may not have been part of it"
    return None if reported else f"{_WENT_THROUGH}the issue quotes no error to look for"


def _is_of_loading(signature: Signature) -> bool:
    return bool(re.search(r"ImportError|ModuleNotFound|shared object|undefined symbol|FileNotFound", signature.text))


def where(plan: Plan, stack: Stack) -> str:
    if not plan.install:
        return f"for {plan.gfx} with ROCm {stack.rocm}"
    what = "today's packages" if stack.rocm == UNPINNED else f"ROCm {stack.rocm}"
    python = f" and Python {stack.python}" if stack.python else ""
    return f"with {what} on {system_name(stack.os or 'linux')}{python}"


def explain(run: Run, plan: Plan) -> str | None:
    """A sentence on the first job. None for the result of a verification, which reads as any other."""
    job = run.jobs[0] if run.jobs else None
    place = where(plan, plan.stack)
    what = (
        f"A fresh install of {place.removeprefix('with ')}"
        if plan.install
        else f"A build of the reported source {place}"
    )
    if run.state == "cancelled":
        return f"{what} was stopped before it gave a result."
    if run.outcome == "no-hardware":
        return "No runner with a sandbox took the job, so nothing was learned about the issue."
    if run.outcome == "runner-error":
        return f"{what} could not be tried, so nothing was learned about the issue."
    if not job or not job.result:
        return f"{what} is {'under way' if run.state == 'running' else 'waiting to start'}."
    return None if run.verification else f"{what} {_finding(plan, job.result)}."


def _finding(plan: Plan, result: Result) -> str:
    if result.matched:
        later = result.evidence and "installed" in result.evidence.reached
        return f"{'went through, but its first use ' if later else ''}failed with the issue's own error"
    if result.failures:
        return "failed, but nothing shows that this is the reported fault"
    if result.outcome == "not-reproduced":
        return "went through" + (", and so did its first use" if plan.install and plan.install.checks else "")
    if result.obstacle and result.obstacle.startswith(_WENT_THROUGH):
        return f"went through, but {result.obstacle.removeprefix(_WENT_THROUGH)}"
    return f"gave no answer, because {result.obstacle or obstacles.NO_EVIDENCE}"
