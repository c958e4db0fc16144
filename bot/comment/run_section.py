"""An issue's runs, as Markdown for the bot's comment."""

import re
import shlex
from collections.abc import Iterator, Sequence

from rocm_triage.bot.comment.folding import folded, visible_length
from rocm_triage.bot.comment.run_privacy import class_of_error, is_about_the_environment, may_link, without_addresses
from rocm_triage.bot.comment.run_search import search_blocks
from rocm_triage.bot.markdown import code, fenced, one_line, plain
from rocm_triage.data.types.installs import InstallStep
from rocm_triage.data.types.runs import REPRODUCER, FailedCheck, Job, Plan, Result, Run
from rocm_triage.repro.runs.words import COMPARISONS, comparison_of, explain, follow_ups, headline, job_name, tally

MAX_CHARACTERS = 20_000
MOST_VISIBLE = 1_100  # characters, which leaves room for the rest of the comment
_OTHER_RUNS = 8
_FAILURES = 10
_FOLD_CHARACTERS = 100
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
_VERSIONS = {"kernel": "kernel", "driver": "driver", "hip": "HIP", "torch": "PyTorch", "triton": "Triton"}


def render_runs(runs: Sequence[Run]) -> str:
    """`runs` are oldest first. A refusal is only a note, so that it never pushes a result out of sight."""
    if not runs:
        return ""
    started = [run for run in runs if run.plan]
    blocks = ["### Reproduction"]
    if note := refusal(runs):
        blocks.append(note)
    if started and started[-1].plan:
        blocks += _in_full(started[-1], started[-1].plan)
    if others := started[-2::-1][:_OTHER_RUNS]:
        lines = [f"- **{headline(run)}.** {plain(' '.join([explain(run), *follow_ups(run)]), 800)}" for run in others]
        blocks.append(folded("Earlier runs", "\n".join(lines)))
    return _with_rest_folded(_fitted(blocks), always=3 if note else 2)


def refusal(runs: Sequence[Run]) -> str:
    """Its reason is our own wording, with no word of the reporter's."""
    refused = runs and runs[-1].state == "refused" and not runs[-1].verification  # which nobody asked for
    return f"**Not started.** The last request was not run: {runs[-1].detail}." if refused else ""


def _repeat_command(run: Run) -> str:
    request = run.request
    rocm = run.verification.release if run.verification else request.rocm
    options = {"--gpu": request.gpu, "--rocm": rocm, "--approve": request.approved_sha256}
    words = [word for option, value in options.items() if value for word in (option, value)]
    searches = ["--bisect"] * request.bisect + ["--workarounds"] * request.workarounds
    return shlex.join(["rocm-triage", "repro", run.ref, *words, *searches])


def _in_full(run: Run, plan: Plan) -> Iterator[str]:
    job = run.jobs[0] if run.jobs else None
    result = job.result if job else None
    yield f"**{headline(run)}.** {explain(run)}"
    if later := follow_ups(run):
        yield " ".join(later)
    yield from search_blocks(run)
    if run.detail:
        detail = f"it was stopped, because {run.detail}" if run.stop_reason else run.detail
        yield f"{plain(detail[0].upper() + detail[1:], 400)}."
    if run.outcome == "runner-error" or run.error:
        error = run.error or (result.detail if result else "")
        if error:
            yield f"{class_of_error(error)} The bot's operator has the details in its log."
        if is_about_the_environment(error) and plan.stack.rocm == plan.nightly:
            yield "Old nightlies are deleted from their index. `/repro rocm=latest` runs the newest release instead."
    yield "\n".join(f"- **{name}:** {value}" for name, value in _facts(run, plan, job))
    if result and result.failures:
        yield _failures(result)
    if result and result.excerpt:
        log = fenced(_shortened(result.excerpt))
        yield log if result.failed else folded("Its output" if plan.needs == "cpu" else "The reproducer's output", log)
    if len(run.jobs) > 2:
        yield folded("All that was tried", _releases(run))
    # They describe the planned environment, so they mean nothing where it was not built.
    if plan.differences and result and result.built:
        listed = "\n".join(f"- {plain(difference, 300)}" for difference in plan.differences)
        title = "What differed from the reporter's machine"
        yield f"{title}:\n\n{listed}" if result.outcome == "not-reproduced" else folded(title, listed)
    if run.active:
        yield "`/repro cancel` stops it."
    elif not (run.verification and plan.axis == "triton"):  # no option chooses a release of Triton
        yield f"To repeat it:\n\n{fenced(one_line(_repeat_command(run), 500), 'sh')}"


def _facts(run: Run, plan: Plan, job: Job | None) -> Iterator[tuple[str, str]]:
    result = job.result if job else None
    if job:
        link = f" ([job]({job.url}))" if job.url and may_link(job.url, run.ref) else ""
        device = f"an emulated {plan.gfx}" if job.emulated else plan.gfx if job.on_gpu else "no GPU"
        yield "Runner", f"{code(job.runner)}, {device}{link}"
    stack = plan.stack
    image = code(stack.image, 300) + (" with wheels installed on top" if stack.setup and plan.needs == "gpu" else "")
    digest = _DIGEST.search(result.image_digest or "") if result else None
    unbuilt = (job and not job.sandboxed) or (result and result.modes and not result.built)
    if unbuilt:
        yield "Environment", f"the runner's own Python; the planned {code(stack.image, 300)} was not built"
    else:
        yield "Environment", image + (f", digest {code(digest[0])}" if digest else "")
    if plan.variables and not unbuilt:
        yield "Variables", code(" ".join(f"{name}={value}" for name, value in plan.variables.items()), 600)
    versions = result.versions if result else {}
    if found := [f"{name} {code(versions[key], 80)}" for key, name in _VERSIONS.items() if versions.get(key)]:
        yield "Found there", ", ".join(found)
    if plan.install:
        steps = map(_as_typed, plan.install.steps)
        yield "Replayed", ", then ".join(code(each, 400) for each in [*steps, *plan.install.checks])
    if not result and plan.cases:
        yield "Suite", ", ".join(plan.cases)
    elif job and result and result.modes:
        yield "Suite", tally(job, result, plan)
    if plan.reproducer and (run.request.approved_sha256 or not plan.install):
        approver = run.request.approved_by or run.request.requested_by
        approved = run.request.approved_sha256 or plan.reproducer.sha256
        approval = f"{code(approved[:12])}, approved by {code(approver)}"
        approval += ", written by a language model" if plan.reproducer.by_model else ""
        obstacle = result.obstacle if result and not run.fixed_in and plan.needs == "gpu" else None
        yield "Reproducer", approval + (f"; it gave no answer, because {obstacle}" if obstacle else "")
    elif not run.verification:
        yield "Requested", "automatically" if run.request.automatic else f"by {code(run.request.requested_by)}"


def _as_typed(step: InstallStep) -> str:
    options = [word for option in step.options for word in option if word]
    return shlex.join([*(["uv", "pip"] if step.tool == "uv" else [step.tool]), "install", *options, *step.packages])


def _failures(result: Result) -> str:
    rows = ["| Failed | How | The reported fault |", "| --- | --- | --- |"]
    for failure in result.failures[:_FAILURES]:
        how = code(_how(failure), 160, in_table=True)
        rows.append(
            f"| {code(failure.check, 80, in_table=True)} | {how} | {'yes' if failure.reported else 'not shown'} |"
        )
    if more := len(result.failures[_FAILURES:]):
        rows.append(f"| and {more} more | | |")
    return "\n".join(rows)


def _how(failure: FailedCheck) -> str:
    if failure.check == REPRODUCER:
        return failure.reason
    return without_addresses(f"{failure.status}: {failure.reason}") if failure.reason else failure.status


def _releases(run: Run) -> str:
    rows = ["| Release | Result | Image |", "| --- | --- | --- |"]
    for job in run.jobs:
        pending = "stopped" if job.state == "ended" else "not done yet"
        comparison = comparison_of(job) or ("fails" if job.result and job.result.failed else "untested")
        result = COMPARISONS[comparison] if job.result else pending
        rows.append(f"| {job_name(run, job)} | {result} | {code(job.stack.image, 120, in_table=True)} |")
    return "\n".join(rows)


def _shortened(log: str) -> str:
    log = without_addresses(log)
    lines = [" " * min(8, len(line) - len(line.lstrip())) + one_line(line) for line in log.split("\n")[-24:]]
    return "\n".join(lines)


def _with_rest_folded(blocks: list[str], always: int) -> str:
    """The first blocks hold the outcome."""
    for shown in range(len(blocks), 0, -1):
        text = "\n\n".join([*blocks[:shown], folded("More about this run", "\n\n".join(blocks[shown:]))]).strip()
        if shown <= always or visible_length(text) <= MOST_VISIBLE:
            break
    return text


def _fitted(blocks: list[str]) -> list[str]:
    """Whole blocks go, the longest first, since a cut could leave a code fence open."""
    while len("\n\n".join(blocks)) >= MAX_CHARACTERS - _FOLD_CHARACTERS:
        blocks.remove(max(blocks, key=len))
    return blocks
