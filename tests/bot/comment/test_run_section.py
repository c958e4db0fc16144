from dataclasses import replace
from datetime import timedelta
from itertools import count

import pytest

from rocm_triage.bot.comment.folding import visible_length
from rocm_triage.bot.comment.run_privacy import without_addresses
from rocm_triage.bot.comment.run_section import MAX_CHARACTERS, MOST_VISIBLE, render_runs
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.times import now
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import CaseResult, JobStatus, RunnerError
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.words import explain
from support.rendering import live_text, to_html
from support.scripted_runs import (
    DIGEST,
    ERROR,
    ISSUE,
    OTHER_ERROR,
    PROGRAM,
    ScriptedRunner,
    advance,
    result,
    start,
    triage,
)

HOSTILE = "@someone #12 <img src=x> [a](https://example.test) | ``` </details>"


def shown(db, runner, found=None, **options):
    return render_runs([advance(db, runner, start(db, found, **options))])


def test_the_section_goes_from_queued_to_running(db):
    run = start(db)
    assert "**Queued.** A run is waiting to start for gfx1100 with ROCm 7.1.1." in render_runs([run])
    running = render_runs([advance(db, ScriptedRunner(state="running"), run)])
    assert "**Running.** A run is under way on gfx1100" in running
    assert "/repro cancel" in running


def test_a_reproduction_shows_what_ran_where_and_how_to_repeat_it(db):
    text = shown(db, ScriptedRunner(lambda job: result(job, ERROR, failing=("conv", OTHER_ERROR))), gpu="gfx1100")
    for part in (
        "**Reproduced.** The reporter's reproducer showed the issue's own error on gfx1100 with ROCm 7.1.1",
        "Still fails on ROCm 10.2.0",
        "`lab`",
        "rocm/pytorch:rocm7.1.1_",
        DIGEST,
        "| `conv/fp16` | `error: raised` | not shown |",
        f"```text\n{ERROR}\n```",
        "host kernel, driver and firmware",
        f"rocm-triage repro 'acme/widgets#7' --gpu gfx1100 --approve {PROGRAM.sha256}",
    ):
        assert part in text


def test_a_passing_suite_is_never_worded_as_cannot_reproduce(db):
    text = shown(db, ScriptedRunner(), approve=False)
    assert "says nothing against the issue" in text
    assert "reproduced" not in text.lower()


def test_a_clean_exit_is_not_held_against_a_report_of_wrong_numbers(db):
    text = shown(db, ScriptedRunner(), triage(symptom="wrong-result"))
    assert "Not reproduced" not in text
    assert "says nothing of its speed or of the values" in text
    assert "```text\ndone\n```" in text


def test_checks_without_a_gpu_are_never_worded_as_a_hardware_result(db):
    runner = ScriptedRunner(gpus=(), no_gpu_checks=True)
    text = shown(db, runner, approve=False)
    assert "(without a GPU). This is not a result from the hardware" in text
    assert "on gfx1100" not in text


def test_the_host_runner_says_that_nothing_was_built(db):
    runner = ScriptedRunner(lambda job: replace(result(job), image_digest=None), gpus=(), no_gpu_checks=True)
    runner.sandboxed, runner.state = False, "running"
    run = advance(db, runner, start(db))
    assert "**Running.** The suite is being compiled for gfx1100 and checked on the CPU." in render_runs([run])
    runner.state = "done"
    text = render_runs([advance(db, runner, run)])
    assert runner.submitted[0].language is None
    assert "outside the reported environment" in text
    assert "no sandbox" in text
    assert "with ROCm" not in text


@pytest.mark.parametrize("runner", [ScriptedRunner(state="broken"), ScriptedRunner(gpus=())])
def test_nothing_is_claimed_when_nothing_ran(db, runner):
    assert "nothing was learned" in shown(db, runner)


def test_a_bisection_lists_its_releases(db):
    runner = ScriptedRunner(lambda job: result(job, None if "rocm7.0" in job.image else ERROR))
    text = shown(db, runner, bisect=True)
    assert "The first bad release is ROCm 7.1.0; 7.0.2 passes." in text
    assert "| ROCm 7.0.2 | passes |" in text


def test_a_refusal_does_not_hide_the_result_and_older_runs_get_a_line(db):
    advance(db, ScriptedRunner(), start(db, approve=False))
    advance(db, ScriptedRunner(), start(db, source="second"))
    start(db, source="third", rocm="0.1")
    text = render_runs(load_runs(db, ISSUE.ref))
    assert text.index("**Not started.**") < text.index("**Not reproduced.**") < text.index("- **The suite passed.**")


def test_a_jobs_output_stays_text_and_short(db):
    def answer(job):
        flood = f"{HOSTILE} {'`' * 150}" * 40
        cases = tuple(
            CaseResult(f"{HOSTILE}{n}", "gemm", "gpu", "error", flood, f"{flood[:250]}\n" * 30) for n in range(12)
        )
        return replace(result(job), cases=cases, versions={"hip": HOSTILE}, image_digest=HOSTILE)

    runner = ScriptedRunner(answer)
    runner.poll = lambda key: JobStatus("done", "", f"https://example.test/) {HOSTILE}", runner.fetch(key))
    broken = ScriptedRunner(state="broken")
    broken.detail = HOSTILE
    for each in (runner, broken):
        run = advance(db, each, start(db, source=each.state), try_newest=False)
        text = render_runs([run] * 40)
        assert len(text) < MAX_CHARACTERS
        assert ("@someone" in text) == (each is runner)
        assert live_text(text) == []
        assert not any(tag in to_html(text) for tag in ("<img", "<a "))
        assert "someone" not in explain(run)


SECRET = "https://robot:hunter2@registry.lab.example:5000"


def raising(error):
    def call(*_):
        raise error

    return call


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"state": "broken", "detail": f"the image a/b could not be pulled: {SECRET}"}, "image could not be fetched"),
        ({"state": "broken", "detail": f"the environment could not be built: {SECRET}"}, "could not be built"),
        ({"state": "cancelled", "detail": f"cancelled by {SECRET}"}, "lost or stopped"),
        ({"state": "queued", "detail": f"no node of {SECRET} is free"}, "became free in time"),
        ({"submit": raising(RunnerError(f"cannot reach {SECRET}"))}, "could not be reached"),
        ({"fetch": raising(OSError(SECRET))}, "The runner failed."),
        ({"can_run": raising(RunnerError(SECRET))}, "The runner failed."),
    ],
)
def test_the_public_gets_the_class_of_a_runners_error_and_the_operator_its_text(
    db, caplog, monkeypatch, changes, words
):
    hours = count()
    monkeypatch.setattr("rocm_triage.repro.runs.advance.now", lambda: now() + timedelta(hours=next(hours)))
    runner = ScriptedRunner()
    vars(runner).update(changes)
    run = advance(db, runner, start(db), queue_minutes=1)
    text = render_runs([run, run]) + explain(run)
    assert words in text
    assert not any(part in text for part in ("hunter2", "lab.example"))
    assert SECRET in caplog.text
    assert SECRET in (run.error or run.jobs[0].result.detail)


def test_a_broken_table_is_not_described_in_public(db, tmp_path, use_tables):
    (tmp_path / "images.csv").write_text("something\nelse\n")
    use_tables(tmp_path)
    run = start(db)
    assert str(tmp_path) in run.error
    assert render_runs([run]).endswith("the bot cannot read its own tables.")


@pytest.mark.parametrize(("repository", "linked"), [("acme/widgets", True), ("acme/private-lab", False)])
def test_a_job_is_linked_only_in_the_issues_own_repository(db, repository, linked):
    runner = ScriptedRunner()
    runner.poll = lambda key: JobStatus("done", url=f"https://github.com/{repository}/actions/runs/5")
    assert (f"{repository}/actions" in shown(db, runner)) == linked


def test_a_checks_output_is_published_without_the_sites_addresses(db):
    log = f"{SECRET} 10.4.0.17:6443 gpu7.lab.internal /home/someone/bot, torch._internal.ops, ROCm 10.2.0\n{ERROR}"
    text = shown(db, ScriptedRunner(lambda job: result(job, log)))
    assert "https://HOST:5000 HOST:6443 HOST ~/bot, torch._internal.ops, ROCm 10.2.0" in text


@pytest.mark.parametrize(
    ("text", "published"),
    [
        ("100.64.3.7, 169.254.0.9:80 and 172.20.1.1.", "HOST, HOST:80 and HOST."),
        ("fd00:10:244::5 [2001:db8::1]:29500 fe80::1%eth0 fd00::5:29500", "HOST [HOST]:29500 HOST%eth0 HOST"),
        *((text, text) for text in ["MIOpen 3.4.0.1", "vllm 0.6.6.1", "c10::add", "0000:03:00.0", "2025:12:31"]),
    ],
)
def test_addresses_are_told_from_versions_and_names(text, published):
    assert without_addresses(text) == published


def test_a_bot_without_runners_does_not_say_that_there_is_no_hardware(db):
    start(db)
    assert advance_runs(db, Fleet({}), PlanSettings()) == {ISSUE.ref}
    [run] = load_runs(db, ISSUE.ref)
    assert run.outcome is None
    assert render_runs([run]).endswith("The last request was not run: this bot is not set up to start runs.")


def test_a_marginal_miss_is_worded_as_neither_a_failure_nor_a_pass(db):
    near = CaseResult("conv/bf16", "conv", "gpu", "marginal")
    runner = ScriptedRunner(lambda job: replace(result(job), cases=(*result(job).cases, near)))
    text = shown(db, runner, approve=False)
    assert "**Inconclusive.** One of the suite's cases narrowly missed a tolerance on gfx1100" in text
    assert "1 marginal" in text
    assert "fail" not in text.lower()


def test_other_releases_are_not_said_to_show_the_reported_fault_when_the_first_did_not(db):
    text = shown(db, ScriptedRunner(lambda job: result(job, failing=("conv", OTHER_ERROR))), approve=False)
    assert "**The suite failed.**" in text
    assert "which may not be the reported one. Still fails on" in text


def test_a_long_section_shows_its_outcome_and_folds_the_rest(db):
    cases = [CaseResult(f"matmul-{number}", "matmul", "gpu", "error", "it raised, " * 20) for number in range(10)]
    run = advance(db, ScriptedRunner(lambda job: replace(result(job), cases=tuple(cases))), start(db))
    section = render_runs([run])
    seen, _, rest = section.partition("<details><summary>More about this run")
    assert visible_length(section) <= MOST_VISIBLE and explain(run) in seen and "matmul-9" in rest
