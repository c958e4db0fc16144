"""What a run's later jobs showed, in sentences that claim no more than they did. Plain text, and all of it ours."""

from collections.abc import Iterator, Sequence

from rocm_triage.data.types.runs import Bisection, Job, Run
from rocm_triage.repro.planning.nightlies import is_nightly
from rocm_triage.repro.planning.replay import UNPINNED
from rocm_triage.repro.runs import repeats, workarounds
from rocm_triage.repro.runs.changes import torch_change

_NAMED = 4  # builds that gave no answer


def build_name(run: Run, release: str) -> str:
    return "today's packages" if release == UNPINNED else run.release_name(release)


def doing(run: Run, job: Job) -> str:
    name = run.release_name(job.release)
    if job.switch:
        return f"Looking for a workaround: now trying it with {job.switch.name}."
    return {
        "repeat": "Now repeating the failure, to learn whether it is flaky.",
        "bisect": f"Bisecting: now trying {name}.",
        "confirm": f"Bisecting: now running {name} again, before a range is named.",
    }.get(job.purpose, f"Now trying {name}.")


def steadiness(run: Run) -> Iterator[str]:
    if release := run.flaky_on:
        first = ["fails"] if release == run.jobs[0].release else []
        again = [job.comparison for job in run.jobs if job.release == release and not job.switch]
        seen = [*first, *(each for each in again if each not in {None, "untested"})]
        if "fails" in seen:
            count = f"it showed in {seen.count('fails')} of {len(seen)} runs on {build_name(run, release)}"
        else:
            count = f"{run.release_name(release)} passed, and then failed in another way"
        yield f"The failure is flaky: {count}."
    elif repeats.of_the_failure(run) == "holds":
        yield "It was repeated twice, and failed both times."


def range_found(run: Run, found: Bisection) -> Iterator[str]:
    bad = run.release_name(found.first_bad)
    if found.last_good is None and not any(
        job.purpose == "bisect" and job.comparison in {"fails", "differs"} for job in run.jobs
    ):
        yield "The bisection names no range, because no older build could be tried or gave an answer."
        return
    if found.last_good is None:
        yield f"The bisection found no older build that passes; the oldest seen to fail is {bad}."
        return
    if found.undecided:
        skipped = found.undecided
        between = f"the {len(skipped)} builds" if len(skipped) > _NAMED else _listed(skipped)
        good = run.release_name(found.last_good)
        yield f"It passes on {good} and fails on {bad}; there is no answer for {between} between them."
    elif is_nightly(found.first_bad) and is_nightly(found.last_good):
        earlier = f"the nearest earlier nightly that can be installed, {found.last_good}"
        yield f"The first bad nightly is {bad}; {earlier}, passes."
    elif is_nightly(found.first_bad):
        yield f"The oldest nightly that was tried and fails is {bad}; the release {found.last_good} passes."
    else:
        yield f"The first bad release is {bad}; {'the nightly ' * is_nightly(found.last_good)}{found.last_good} passes."
    if any(job.purpose == "confirm" for job in run.jobs):
        yield "Both were run again, with the same results."
    if torch := torch_change(run):
        yield "PyTorch changed between them too, from {} to {}.".format(*torch)


def switches_tried(run: Run) -> Iterator[str]:
    groups: dict[str, list[str]] = {}
    for switch, stands in workarounds.tried(run):
        seen = [job.comparison for job in workarounds.jobs_with(run, switch)]
        if stands == "holds":
            sentence = "It passes with {}, and a repeat confirmed that."
        elif stands == "undecided" and run.active:
            continue
        elif "passes" in seen:
            sentence = "It passed once with {}, but a repeat did not confirm that."
        elif stands == "contradicted":
            sentence = "It still fails with {}." if "fails" in seen else "It fails in another way with {}."
        else:
            sentence = "There is no answer with {}."
        groups.setdefault(sentence, []).append(switch.name)
    if groups and not run.active and not workarounds.found(run):
        yield "No workaround was found."
    for sentence in sorted(groups, key=lambda each: "passes" not in each):
        yield sentence.format(_listed(groups[sentence], "with "))


def _listed(names: Sequence[str], each: str = "") -> str:
    """`each` goes before every name but the first."""
    *others, last = [names[0], *(each + name for name in names[1:])]
    return f"{', '.join(others)} and {last}" if others else last
