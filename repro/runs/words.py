"""What a run showed, in sentences that claim no more than it did. Plain text, with none of a job's output."""

from rocm_triage.data.types.runs import REPRODUCER, SILENT_SYMPTOMS, Comparison, Job, Plan, Result, Run
from rocm_triage.repro.runs import without_gpu
from rocm_triage.repro.runs.search_words import build_name, doing, range_found, steadiness, switches_tried

COMPARISONS: dict[Comparison, str] = {
    "fails": "fails",
    "passes": "passes",
    "differs": "fails in another way",
    "untested": "gave no answer",
}
_MODES = {"gpu": "on the GPU", "cpu": "on the CPU", "compile": "compiled only"}
_NEWEST: dict[Comparison, str] = {
    "fails": "Still fails on {}",
    "passes": "Passes on {}",
    "differs": "Fails in another way on {}",
    "untested": "The run gave no answer on {}",
}
_HEADLINES = {
    "reproduced": "Reproduced",
    "not-reproduced": "Not reproduced",
    "stack-ok": "The suite passed",
    "no-gpu-checks": "No-GPU checks passed",
    "inconclusive": "Inconclusive",
    "no-hardware": "No hardware",
    "runner-error": "Runner error",
}


def headline(run: Run) -> str:
    job = run.jobs[0] if run.jobs else None
    if not job or not job.emulated or run.outcome in {None, "no-hardware", "runner-error"}:
        return _headline(run)
    if run.outcome == "no-gpu-checks" and job.result:
        return f"{'No failure' if REPRODUCER in job.result.passed else 'The suite passed'} on an emulator"
    return f"{_headline(run)} on an emulator"


def _headline(run: Run) -> str:
    if run.outcome is None or (run.verification and run.active):
        return {"refused": "Not started"}.get(run.state, run.state.capitalize())
    if run.verification:
        fails = run.jobs and run.jobs[0].comparison == "fails"
        return "Fix verified" if run.fixed_in else "Still fails" if fails else "Fix not verified"
    result = run.jobs[0].result if run.jobs else None
    if result and _unconfirmed(result):
        return "Not confirmed"
    if run.outcome == "other-failure":
        if result and result.failures[0].check != REPRODUCER:
            return "The suite failed"
        return "Failed in another way" if run.plan and run.plan.signatures else "Failed"
    if run.outcome == "no-hardware" and run.plan and run.plan.needs == "cpu":
        return "No runner"
    if run.outcome == "not-reproduced" and _unchecked(run.plan):
        return "The reproducer ran to its end"
    return _HEADLINES[run.outcome]


def explain(run: Run) -> str:
    """A sentence or two on the first job."""
    plan, job = run.plan, run.jobs[0] if run.jobs else None
    if not plan:
        return "No run could be started for this issue."
    if plan.needs == "cpu" and (sentence := without_gpu.explain(run, plan)):
        return sentence
    gfx = plan.gfx
    if run.state == "cancelled":
        return f"The run for {gfx} has no result."
    if run.outcome == "no-hardware":
        why = f"No {gfx} GPU became free in time" if job else f"No runner offered a {gfx} GPU"
        return f"{why}, so nothing was learned about the issue."
    if run.outcome == "runner-error":
        return f"The run for {gfx} could not be completed, so nothing was learned about the issue."
    if not job or not job.result:
        purpose = " It checks whether the closed issue is fixed." if run.verification else ""
        return _pending(plan, job, is_running=run.state == "running") + purpose
    if run.verification:
        return _verification(run, run.verification.baseline, job, _where(plan, job))
    if job.emulated:
        return f"{_emulated_finding(plan, job.result, _where(plan, job))} This is not a result from the hardware."
    return _finding(plan, job.result, _where(plan, job))


def comparison_of(job: Job) -> Comparison | None:
    """A reproducer's exit code alone is no pass."""
    return "untested" if job.comparison == "passes" and job.result and job.result.unwatched else job.comparison


def follow_ups(run: Run) -> list[str]:
    """What the later jobs showed, and what the present one is doing."""
    first = run.jobs[0].result if run.jobs else None
    if first and _unconfirmed(first):
        return []
    sentences = [*steadiness(run)]
    for job in run.jobs[1:]:
        if job.purpose == "newest" and (comparison := comparison_of(job)):
            luck = " That may be luck." if run.flaky_on and comparison == "passes" else ""
            name = run.release_name(job.release)
            sentences.append(f"{_NEWEST[comparison].format(name)}, the newest release that can be built.{luck}")
    sentences += [] if run.flaky_on else switches_tried(run)
    if run.bisection and not (first and first.unwatched):
        sentences += range_found(run, run.bisection)
    sentences += [doing(run, job) for job in run.jobs[1:] if job.state != "ended"]
    # Otherwise "passes on the newest" would read as a fix of what was reported.
    if sentences and first and not (first.shows_the_fault or (first.matched and first.unwatched)):
        sentences.insert(0, "What follows is about this failure, which may not be the reported one.")
    return sentences


def job_name(run: Run, job: Job) -> str:
    again = ", again" if job.purpose in {"repeat", "confirm"} else ""
    return build_name(run, job.release) + (f" with {job.switch.name}" if job.switch else again)


def tally(job: Job, result: Result, plan: Plan) -> str:
    counts = {
        "passed": sum(check != REPRODUCER for check in result.passed),
        "failed": sum(failure.check != REPRODUCER for failure in result.failures),
        "marginal": len(result.marginal),
        "skipped": result.skipped,
    }
    tally = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
    modes = " or ".join(words for mode, words in _MODES.items() if mode in result.modes)
    if job.emulated:
        return f"{tally} (on the emulator)"
    return f"{tally} ({modes}); operations: {', '.join(plan.cases)}"


def _pending(plan: Plan, job: Job | None, *, is_running: bool) -> str:
    if job and not job.sandboxed:
        tense = "is being" if is_running else "will be"
        return (
            f"The suite {tense} compiled for {plan.gfx} and checked on the CPU."
            " This runner has no GPU, and cannot build the reported environment."
        )
    return f"A run is {'under way' if is_running else 'waiting to start'} {_where(plan, job)}."


def _where(plan: Plan, job: Job | None) -> str:
    gfx, stack = plan.gfx, job.stack if job else plan.stack
    if plan.needs == "cpu":
        return without_gpu.where(plan, stack)
    software = f"ROCm {stack.rocm}" if stack.rocm else "the reporter's image"
    software += f" and Triton {stack.triton}" if stack.triton else ""
    if job is None:
        return f"for {gfx} with {software}"
    if job.emulated:
        return f"on an emulated {gfx} with {software}"
    if job.on_gpu:
        return f"on {gfx} with {software}"
    if not job.sandboxed or (job.result and not job.result.built):
        return f"for {gfx} (without a GPU, and outside the reported environment)"
    return f"for {gfx} with {software} (without a GPU)"


def _verification(run: Run, baseline: Job, job: Job, where: str) -> str:
    before = f"What failed on {run.release_name(baseline.release)}"
    if job.comparison == "fails":
        return f"{before} still fails {where}."
    if job.comparison == "differs" or run.fixed_in:
        return f"{before} {COMPARISONS[job.comparison or 'untested']} {where}."
    if job.comparison == "passes":
        return f"{before} was run again {where}, but the two runs do not show that the reported fault is gone."
    return f"{before} was run again {where}, but nothing shows that it went well there."


def _finding(plan: Plan, result: Result, where: str) -> str:
    if _unconfirmed(result):
        return f"A run ended {where}, but it kept too little evidence to tell. It needs to be run again."
    if result.failures:
        return _failure(plan, result, where)
    if result.outcome == "not-reproduced":
        if _unchecked(plan):
            return f"The reproducer met no error {where}, which says nothing of its speed or of the values it printed."
        return f"The reporter's reproducer ran to its end without an error {where}."
    if result.outcome == "inconclusive":
        if result.marginal:
            cases = "One of the suite's cases" if len(result.marginal) == 1 else "Some of the suite's cases"
            return (
                f"{cases} narrowly missed a tolerance {where}. The tolerances are not calibrated for this GPU,"
                " so that tells nothing either way."
            )
        return f"The reproducer was tried {where}, and tells nothing either way."
    aside = " The reproducer gave no answer." if result.obstacle else ""
    if result.outcome == "stack-ok":
        which = "The reference kernels that could run" if result.skipped else "The reference kernels"
        return f"{which} passed {where}, which says nothing against the issue.{aside}"
    done = {"compile": "kernel compilation", "cpu": "the CPU checks"}
    checks = [words for mode, words in done.items() if mode in result.modes]
    *others, last = [*checks, *(["the reproducer"] if REPRODUCER in result.passed else [])]
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"{listed[0].upper()}{listed[1:]} passed {where}. This is not a result from the hardware.{aside}"


def _emulated_finding(plan: Plan, result: Result, where: str) -> str:
    if result.outcome != "no-gpu-checks":
        return _finding(plan, result, where)
    ran = {"the reference kernels": set(result.passed) - {REPRODUCER}, "the reproducer": REPRODUCER in result.passed}
    what = " and ".join(name for name, passed in ran.items() if passed)
    aside = " The reproducer gave no answer." if result.obstacle else ""
    return f"{what.capitalize()} met no error {where}.{aside}"


def _failure(plan: Plan, result: Result, where: str) -> str:
    first = result.failures[0]
    whose = "A model-written" if plan.reproducer and plan.reproducer.by_model else "The reporter's"
    what = f"{whose} reproducer" if first.check == REPRODUCER else "A reference kernel"
    if result.matched:
        caveat = ", though that error has many causes" if result.matched.generic else ""
        return f"{what} showed the issue's own error {where}{caveat}."
    if first.check == REPRODUCER and first.status == "timeout":
        return f"{what} stopped making progress {where}, and stood still until its time ran out."
    if not plan.signatures:
        return f"{what} failed {where}; the issue quotes no error to compare that with."
    return f"{what} failed {where}, but nothing shows that this is the reported fault."


def _unconfirmed(result: Result) -> bool:
    """A stored result that rests on less than its outcome needs: an exit code, a line in a log, or a common error."""
    first = result.failures[0] if result.failures else None
    if first and first.check != REPRODUCER:
        return result.matched is not None and result.matched.generic
    return result.unwatched and not (first and first.reported and first.status not in {"pass", "timeout"})


def _unchecked(plan: Plan | None) -> bool:
    return plan is not None and plan.needs == "gpu" and plan.symptom in SILENT_SYMPTOMS
