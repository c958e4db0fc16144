import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.data.tables.images import read_tag
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.runs import Bisection
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.runners.job import CaseResult, RunnerError
from rocm_triage.repro.runs.bisection import conclude, next_probe
from support.scripted_runs import ERROR, OTHER_ERROR, SPECIFIC, ScriptedRunner, advance, result, start, triage


def release_of(job):
    pinned = re.search(r"(?:triton|\])==([0-9.]+)", " ".join(job.setup))
    return version_key(pinned[1] if pinned else read_tag(job.image).rocm)


def probes(run):
    return [job.release for job in run.jobs if job.purpose == "bisect"]


def broken(since, until="99"):
    def answer(job):
        return result(job, ERROR if version_key(since) <= release_of(job) < version_key(until) else None)

    return answer


@pytest.mark.parametrize(("fixed", "comparison"), [("99", "fails"), ("10.1", "passes")])
def test_a_failure_is_followed_by_the_newest_release(db, fixed, comparison):
    runner = ScriptedRunner(broken("7.0", fixed))
    run = advance(db, runner, start(db))
    assert [(step.release, step.comparison) for step in run.jobs] == [("7.1.1", None), ("10.2.0", comparison)]
    assert (run.outcome, runner.submitted[1].cases) == ("reproduced", ())


def test_a_case_that_always_fails_does_not_hide_a_fix(db):
    def answer(job):
        found = result(job, failing=("conv", OTHER_ERROR))
        gemm = result(job, failing=("gemm", SPECIFIC)).cases if release_of(job) < (10, 0, 0) else found.cases
        return replace(found, cases=tuple(b if b.op == "gemm" else a for a, b in zip(found.cases, gemm, strict=True)))

    runner = ScriptedRunner(answer)
    assert advance(db, runner, start(db, triage(error=SPECIFIC))).jobs[1].comparison == "passes"
    assert (runner.submitted[1].cases, runner.submitted[1].language) == (("gemm",), None)


def test_nothing_follows_a_pass_or_an_environment_that_was_not_built(db):
    passed = advance(db, ScriptedRunner(), start(db, bisect=True))
    host = ScriptedRunner(
        lambda job: replace(result(job, failing=("gemm", ERROR)), image_digest=None), gpus=(), no_gpu_checks=True
    )
    unbuilt = advance(db, host, start(db, source="host", approve=False, bisect=True))
    assert (len(passed.jobs), len(unbuilt.jobs)) == (1, 1)
    assert "no failure was seen" in passed.detail
    assert "cannot be built" in unbuilt.detail


@pytest.mark.parametrize(
    ("reported", "since", "expected"),
    [
        ("7.2.4", "7.1.0", Bisection("7.1.0", "7.0.2")),
        ("10.1.0", "7.12.0", Bisection("7.12.0", "7.11.0")),
        ("7.1.1", "7.0.2", Bisection("7.0.2", "7.0.0", ("7.0.1",))),  # 7.0.1 has no image
    ],
)
def test_rocm_bisects_to_the_first_bad_release(db, reported, since, expected):
    runner = ScriptedRunner(broken(since))
    run = advance(db, runner, start(db, triage(rocm=reported), bisect=True))
    assert (run.bisection, runner.jobs) == (expected, {})
    assert len(probes(run)) <= 7


def test_the_reporters_last_good_release_is_tried_first_but_not_trusted(db):
    run = advance(db, ScriptedRunner(broken("6.4.2")), start(db, triage(rocm_working="6.4.3"), bisect=True))
    assert (probes(run)[0], run.bisection) == ("6.4.3", Bisection("6.4.2", "6.4.1"))


def test_releases_that_do_not_build_or_fail_otherwise_are_skipped(db):
    def answer(job):
        if release_of(job) == (7, 2, 1):
            raise RunnerError("the build failed")
        return result(job, OTHER_ERROR) if release_of(job) == (7, 2, 0) else broken("7.2.0")(job)

    run = advance(db, ScriptedRunner(answer), start(db, triage(rocm="7.2.4"), bisect=True))
    assert (run.outcome, run.bisection) == ("reproduced", Bisection("7.2.2", "7.1.1", ("7.2.0", "7.2.1")))


def test_a_bisection_stops_at_its_limit(db):
    run = advance(db, ScriptedRunner(broken("1.0")), start(db, bisect=True), bisect_steps=2)
    assert (len(probes(run)), run.bisection.last_good) == (2, None)
    assert "limit of 2" in run.detail


def test_a_triton_reproducer_bisects_triton_without_a_gpu(db):
    error = "LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.fdot2"
    found = triage("gfx1010", triton="3.9.0", reproducer=Reproducer("python", "import triton\n"), error=error)
    runner = ScriptedRunner(
        lambda job: result(job, error if release_of(job) >= (3, 5, 1) else None), no_gpu_checks=True
    )
    run = advance(db, runner, start(db, found, bisect=True))
    assert run.bisection == Bisection("3.5.1", "3.5.0")
    assert len({job.image for job in runner.submitted}) == 1


def test_a_triton_that_did_not_take_effect_is_no_result(db):
    runner = ScriptedRunner(lambda job: replace(result(job, ERROR), versions={"triton": "3.9.0"}))
    run = advance(db, runner, start(db, triage(framework="triton", triton="3.8.0")))
    assert (run.outcome, len(run.jobs)) == ("runner-error", 1)


@given(st.integers(1, 40), st.data())
def test_the_search_never_repeats_itself_and_brackets_the_truth(count, data):
    releases = [f"1.{minor}" for minor in range(count)]
    first_bad = data.draw(st.integers(0, count - 1))
    skipped = data.draw(st.dictionaries(st.sampled_from(releases), st.sampled_from(["differs", "untested"])))
    skipped.pop(releases[-1], None)
    seen = {}
    while release := next_probe(releases, seen, data.draw(st.none() | st.sampled_from(releases))):
        assert release not in seen
        seen[release] = skipped.get(release, "fails" if releases.index(release) >= first_bad else "passes")
    found = conclude(releases, seen)
    assert found.first_bad == next(each for each in releases[first_bad:] if each not in skipped)
    assert found.last_good == next((each for each in reversed(releases[:first_bad]) if each not in skipped), None)


@pytest.mark.parametrize("status", ["marginal", "skipped"])
def test_a_case_is_gone_only_when_it_passes_in_the_mode_that_failed(db, status):
    def answer(job):
        compiled = CaseResult("gemm/a", "gemm", "compile", "pass")
        ending = ("wrong", "off by 9") if release_of(job) < (10, 0, 0) else (status,)
        return replace(result(job), cases=(compiled, CaseResult("gemm/a", "gemm", "cpu", *ending)))

    run = advance(db, ScriptedRunner(answer, gpus=(), no_gpu_checks=True), start(db, approve=False))
    assert (run.outcome, run.jobs[1].comparison) == ("other-failure", "untested")
