"""What every runner must do."""

import re

import pytest

from rocm_triage.repro.runners.job import RunnerError
from support import stand_in
from support.runner_beds import container_of, is_running, make_job, sleeper
from support.testbed import wait_for

LOOK_AROUND = """
echo "run=$RANDOM$RANDOM override=$HSA_OVERRIDE_GFX_VERSION"
echo "networks=$(ls /sys/class/net 2>/dev/null | grep -cvx lo) routes=$(tail -n +2 /proc/net/route | wc -l)"
grep -E 'CapEff|NoNewPrivs' /proc/self/status
touch /etc/new /bundle/job.json; grep -E ' / ' /proc/mounts
echo "devices=$(ls /dev/kfd /dev/dri | xargs)"
env
exit 3
"""


@pytest.fixture(params=["local", "slurm", "kubernetes", "actions"])
def bed(request):
    return request.getfixturevalue(request.param)


def test_a_job_runs_once_in_the_sandbox_on_its_gpu(bed, monkeypatch):
    monkeypatch.setenv("GITHUB_WEBHOOK_SECRET", "not-for-the-job")
    variables = {"HSA_OVERRIDE_GFX_VERSION": "9.4.2"}
    job = make_job(LOOK_AROUND, image=stand_in.PLAIN, on_gpu=True, cases=("gemm",), variables=variables)
    assert bed.runner().poll(job.key).state == "unknown"
    bed.runner().submit(job)
    bed.runner().submit(job)
    bed.reach(job, "done")
    result = bed.runner().poll(job.key).result

    assert (result.gfx, result.reproducer.status, result.reproducer.exit_code) == ("gfx942", "fail", 3)
    assert re.fullmatch(r"sha256:[0-9a-f]{64}", result.image_digest)
    assert {"kernel", "python"} <= set(result.versions)
    [case] = result.cases
    assert (case.op, case.mode, case.status) == ("gemm", "gpu", "skipped")
    assert "torch is not installed" in case.reason
    log = result.reproducer.log
    assert "override=9.4.2" in log
    assert "networks=0 routes=0" in log
    assert re.search(r"CapEff:\s0{16}\nNoNewPrivs:\s1", log)
    assert "cannot touch '/bundle/job.json'" in log
    assert re.search(r"(?m)^\S+ / \S+ ro,", log)
    assert "devices=/dev/kfd /dev/dri: renderD128\n" in log
    assert "not-for-the-job" not in log

    bed.runner().submit(job)
    assert bed.runner().poll(job.key).state == "done"
    assert bed.runner().poll(job.key).result == result
    bed.runner().cancel(job.key)
    bed.runner().cancel(job.key)


def test_jobs_take_turns_on_a_gpu_and_cancelling_leaves_nothing(bed):
    first, second = sleeper(on_gpu=True), sleeper(on_gpu=True)
    try:
        bed.runner().submit(first)
        container = container_of(first)
        assert bed.runner().poll(first.key).state == "running"
        assert bed.runner().poll(first.key).result is None
        bed.runner().submit(second)
        wait_for(
            lambda: re.search(
                "waiting for (the GPU|a machine)|pending|Insufficient", bed.runner().poll(second.key).detail
            ),
            "the queue",
        )
        assert bed.runner().poll(second.key).state == "queued"
    finally:
        bed.runner().cancel(second.key)
        bed.runner().cancel(first.key)

    wait_for(
        lambda: not is_running(first) and container not in stand_in.containers(), "the container's end", seconds=60
    )
    for job in (first, second):
        wait_for(lambda job=job: bed.runner().poll(job.key).state in ("unknown", "cancelled"), "the job's end")
    assert not is_running(second)


def test_a_missing_image_fails_the_job_and_is_named(bed):
    assert "localhost/no-such:image" in bed.failure(make_job("true", image="localhost/no-such:image"))


def test_a_key_is_never_a_path_or_an_option(bed):
    for key in ("../other", "--all", "", "A" * 10, "a" * 49):
        with pytest.raises(RunnerError, match="not a job's key"):
            bed.runner().cancel(key)
