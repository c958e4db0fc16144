import shlex

import pytest

from rocm_triage.repro.runners.job import RunnerError
from support import stand_in
from support.runner_beds import container_of, make_job, sleeper
from support.testbed import TESTBED, program, run, wait_for

HELD = ["--hold"]


def numbers(bed, job):
    listed = run(*bed.settings["command_prefix"], "squeue", "--noheader", "--states=all", "--format=%i %j")
    return [line.split()[0] for line in listed.splitlines() if job.key in line]


def test_a_lost_answer_does_not_submit_twice(slurm):
    lossy = '"$@"; [ "$1" != sbatch ] || { echo "sbatch: error: Socket timed out on send/recv operation" >&2; exit 1; }'
    job = make_job("true")
    with pytest.raises(RunnerError) as lost:
        prefix = [*slurm.settings["command_prefix"], "sh", "-c", f"{{ {lossy}; }}", "sh"]
        slurm.runner(command_prefix=prefix, sbatch_options=HELD).submit(job)
    assert lost.value.temporary

    slurm.runner(sbatch_options=HELD).submit(job)
    assert len(numbers(slurm, job)) == 1
    assert "JobHeld" in slurm.runner().poll(job.key).detail
    slurm.runner().cancel(job.key)


def test_a_refused_job_fails_at_once_and_init_would_have_said_so(slurm):
    wrong = {"gpus": {"gfx942": ["--gres=gpu:mi210:1"]}}
    with pytest.raises(RunnerError, match="node configuration is not available") as refused:
        slurm.runner(**wrong).submit(make_job("true", on_gpu=True))

    assert not refused.value.temporary
    assert not list(slurm.settings["folder"].iterdir())
    assert slurm.fleet().problems() == []
    [problem] = slurm.fleet(**wrong).problems()
    assert problem.startswith("runner stand-in: gfx942: ")


def test_a_silent_controller_is_not_a_failed_job(slurm):
    job = make_job("true")
    slurm.runner(sbatch_options=HELD).submit(job)
    down = ["sh", "-c", "echo 'Unable to contact slurm controller' >&2; exit 1"]
    for call in (slurm.runner(command_prefix=down).poll, slurm.runner(command_prefix=down).cancel):
        with pytest.raises(RunnerError, match="Unable to contact") as silence:
            call(job.key)
        assert silence.value.temporary
    assert slurm.runner().poll(job.key).state == "queued"
    slurm.runner().cancel(job.key)


def test_an_administrators_scancel_is_seen_and_leaves_no_container(slurm):
    job = sleeper()
    slurm.runner().submit(job)
    container = container_of(job)
    run(*slurm.settings["command_prefix"], "scancel", *numbers(slurm, job))

    slurm.reach(job, "cancelled")
    assert container not in stand_in.containers()


def test_accounting_tells_of_a_job_that_the_queue_has_forgotten(slurm):
    job = make_job("true")
    slurm.runner(prologue=["echo 'module: not found'; exit 9"]).submit(job)
    detail = slurm.reach(job, "broken").detail
    assert detail.endswith("ended as FAILED without a result; its last words: module: not found")

    forgetful = [*slurm.settings["command_prefix"], "sh", "-c", '[ "$1" = squeue ] || exec "$@"', "sh"]
    wait_for(lambda: slurm.runner(command_prefix=forgetful).poll(job.key).detail == detail, "accounting")


def test_the_gpu_that_slurm_allots_is_used_and_shown_even_if_it_is_the_wrong_one(slurm):
    root = stand_in.fake_gpus(slurm.folder / "node", "gfx90a", "gfx942")
    assert slurm.result(make_job(on_gpu=True), system_root=root).gfx == "gfx90a"


def test_apptainer_sandboxes_a_job(slurm):
    apptainer, images = program("apptainer"), slurm.folder / "images"
    images.mkdir()
    (images / "small_debian.sif").symlink_to(TESTBED / "small.sif")
    prologue = [f"PATH={shlex.quote(str(TESTBED / 'tools/bin'))}:$PATH"]
    prologue += [f"export APPTAINER_BIND={images} APPTAINERENV_SLURM_SITE=1"]  # as a site's module may
    # It passes on only devices that are in /dev itself, so one of those stands in for a GPU's.
    changes = {"engine": apptainer, "image_folder": images, "mounts": ["/dev/full"], "prologue": prologue}
    code = f"""grep -E 'CapEff|NoNewPrivs' /proc/self/status; tail -n +2 /proc/net/route; ls /dev/full
    ls {slurm.folder}/images 2>/dev/null; env | grep SLURM; touch /x"""
    result = slurm.result(make_job(code, image="small/debian"), **changes)

    assert result.reproducer.log.splitlines() == [
        f"CapEff:\t{'0' * 16}",
        "NoNewPrivs:\t1",
        "/dev/full",
        "touch: cannot touch '/x': Read-only file system",
    ]
    assert result.image_digest
