import contextlib
import dataclasses
import fcntl
import importlib.util
import os
import pickle
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from rocm_triage.repro.runners.job import RunnerError
from support import stand_in
from support.runner_beds import Bed, container_of, is_running, make_job, podman_settings, sleeper
from support.testbed import TESTBED, Daemons, program, require, run, wait_for

HIP_PROGRAM = """
#include <hip/hip_runtime.h>
#include <cstdio>
__global__ void twice(float* x) { x[threadIdx.x] *= 2; }
int main() {
    float* x;
    hipError_t status = hipMalloc(&x, 256);
    if (status == hipSuccess) twice<<<1, 64>>>(x);
    puts(hipGetErrorName(status));
    return status != hipSuccess;
}
"""
PRESS_THE_LIMITS = """
import os, subprocess, sys, time

def attempt(name, action):
    try:
        action()
    except OSError as error:
        print(name, error.strerror)

attempt("scratch", lambda: open("big", "wb").write(bytes(40 * 2**20)))
os.remove("big")
attempt("supervisor", lambda: open(f"/proc/{os.getppid()}/fd/1", "w"))
print("memory", subprocess.run([sys.executable, "-c", "b'x' * 2**29"]).returncode)
attempt("processes", lambda: [subprocess.Popen(["sleep", "60"]) for _ in range(64)])
time.sleep(600)
"""


def job_folder(bed, job):
    return bed.folder / "store.db-jobs" / bed.settings["name"] / job.key


def test_the_suite_compiles_and_checks_and_the_reproducer_cannot_touch_its_result(local):
    code = 'ls -A /tmp | wc -l; echo \'{"ops": [], "passes": []}\'; kill -INT 1; sleep 30'
    result = local.result(make_job(code, cases=("vector-add",)))

    assert {case.mode for case in result.cases if case.status == "pass"} == {"compile", "cpu"}
    assert {case.status for case in result.cases} <= {"pass", "skipped"}
    assert {"torch", "triton"} <= set(result.versions)
    assert (result.reproducer.status, result.reproducer.exit_code) == ("crash", None)


def test_the_sandbox_limits_scratch_space_memory_processes_and_time(local):
    limits = {"memory_mb": 128, "scratch_mb": 16, "processes": 32, "reproducer_seconds": 8}
    ran = local.result(make_job(PRESS_THE_LIMITS, "python"), limits=limits).reproducer

    assert ran.status == "timeout"
    assert ran.log.splitlines() == [
        "scratch No space left on device",
        "supervisor Permission denied",
        "memory -9",
        "processes Resource temporarily unavailable",
        "",
        "[stopped after 8 seconds]",
    ]


def test_hip_is_compiled_linked_and_run(local):
    require((TESTBED / "hip/include/hip").exists(), "the HIP runtime")
    ran = local.result(make_job(HIP_PROGRAM, "hip")).reproducer
    assert (ran.status, ran.log) == ("fail", "hipErrorNoDevice\n")

    broken = local.result(make_job("int main() { return missing; }", "hip")).reproducer
    assert (broken.status, "undeclared identifier 'missing'" in broken.log) == ("build-failed", True)


def test_equal_environments_share_one_image(local):
    mark = secrets.token_hex(4)
    setup = (f"echo {mark} $(date +%N) >/built",)
    first = make_job("cat /built", setup=setup)
    second = make_job("print(open('/built').read(), end='')", "python", setup=setup, gfx="gfx90a", variables={"A": "1"})
    local.runner().submit(first)
    local.reach(first, "done")
    [image] = re.findall(r"built (localhost/rocm-triage:\w+)", (job_folder(local, first) / "log.txt").read_text())
    try:
        assert local.runner().poll(first.key).result.reproducer.log.startswith(mark)
        assert local.result(second).reproducer.log == local.runner().poll(first.key).result.reproducer.log
    finally:
        run(*stand_in.podman(), "rmi", image)


def test_a_failed_build_names_its_cause(local):
    detail = local.failure(make_job("true", setup=("echo No matching distribution | tr a-z A-Z; exit 1",)))
    assert re.match("the environment could not be built: .*NO MATCHING DISTRIBUTION", detail)


def test_cancelling_a_build_leaves_no_container(local):
    building = sleeper()
    job = make_job("true", setup=(building.code,))
    local.runner().submit(job)
    container = container_of(building)
    local.runner().cancel(job.key)

    assert not is_running(building)
    assert container not in stand_in.containers()


def test_a_killed_job_fails_and_its_container_is_removed(local):
    job = sleeper()
    local.runner().submit(job)
    container = container_of(job)
    os.kill(int((job_folder(local, job) / "pid").read_text()), signal.SIGKILL)

    assert "ended without a result; its last words: running the reproducer" in local.reach(job, "broken").detail
    assert container not in stand_in.containers()
    assert not is_running(job)


def test_a_job_outlives_the_process_that_submitted_it(local):
    job = make_job("echo survived")
    script = "import os, pickle, sys; runner, job = pickle.load(sys.stdin.buffer); runner.submit(job); os.killpg(0, 9)"
    died = subprocess.run(
        [sys.executable, "-c", script], input=pickle.dumps((local.runner(), job)), start_new_session=True
    )
    assert died.returncode == -signal.SIGKILL

    local.reach(job, "done")
    assert local.runner().poll(job.key).result.reproducer.log == "survived\n"


def test_simultaneous_submissions_start_one_job(local):
    job = make_job("true", image="localhost/no-such:image")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: local.runner().submit(job), range(4)))
    local.reach(job, "broken")

    assert (job_folder(local, job) / "log.txt").read_text().count("preparing the environment") == 1
    assert list(job_folder(local, job).parent.iterdir()) == [job_folder(local, job)]
    local.runner().cancel(job.key)
    assert not job_folder(local, job).exists()


def test_a_job_gets_a_free_gpu_of_its_kind_and_no_other(tmp_path):
    bed = Bed(podman_settings(tmp_path, "gfx1100", "gfx942", "gfx942"), tmp_path)
    with (tmp_path / "machine/dev/dri/renderD129").open() as busy:
        fcntl.flock(busy, fcntl.LOCK_EX)
        result = bed.result(make_job("ls /dev/dri", on_gpu=True))
    assert (result.gfx, result.reproducer.log) == ("gfx942", "renderD130\n")


def test_a_gpu_that_the_container_cannot_open_is_the_runners_failure(tmp_path):
    bed = Bed(podman_settings(tmp_path, "gfx942"), tmp_path)
    (tmp_path / "machine/dev/kfd").chmod(0)  # we may, as root; the sandbox has no capability
    assert "cannot open the GPU" in bed.failure(make_job("true", on_gpu=True))


def test_a_full_disk_is_named(local):
    disk = local.folder / "disk"
    disk.mkdir()
    run("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk)
    try:
        job, late = make_job("true"), make_job("true")
        with _locked(disk):
            local.runner(folder=disk).submit(job)
            local.reach(job, "queued", "waiting for another job", folder=disk)
            subprocess.run(["dd", "if=/dev/zero", f"of={disk}/filler"], capture_output=True)
        assert local.reach(job, "broken", folder=disk).detail.endswith("the disk is full")
        with pytest.raises(RunnerError, match="the disk is full"):
            local.runner(folder=disk).submit(late)
        assert local.runner(folder=disk).poll(late.key).state == "unknown"
    finally:
        run("umount", "--lazy", disk)


@contextlib.contextmanager
def _locked(folder):
    descriptor = os.open(folder, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    yield
    os.close(descriptor)


def test_dockers_client_runs_the_same_sandbox(local):
    docker = program("docker")
    (local.folder / "containers.conf").write_text(
        '[containers]\ndefault_ulimits = ["nofile=4096:4096", "nproc=4096:4096"]\n'
    )
    with tempfile.TemporaryDirectory() as short, Daemons(local.folder) as daemons:
        address = f"unix://{short}/api.sock"
        service = [*stand_in.podman(), "system", "service", "--time=0", address]
        daemons.start("service", "env", f"CONTAINERS_CONF={local.folder}/containers.conf", *service)
        wait_for(lambda: os.listdir(short), "podman's service")
        job = make_job("grep CapEff /proc/self/status; ls /sys/class/net; touch /x")
        ran = local.result(job, engine=f"{docker} --host={address}").reproducer

    assert ran.log.split()[:4] == ["CapEff:", "0" * 16, "lo", "touch:"]
    assert "Read-only file system" in ran.log


def test_the_host_runs_the_suite_and_never_the_reproducer(tmp_path):
    require(importlib.util.find_spec("torch"), "torch")
    bed = Bed({"name": "here", "kind": "host"}, tmp_path)
    job = make_job(f"touch {tmp_path}/ran", cases=("copy",), setup=(f"touch {tmp_path}/ran",))
    result = bed.result(job)

    assert {case.mode for case in result.cases} == {"compile", "cpu"}
    assert (result.reproducer, result.image_digest, result.gfx) == (None, None, None)
    assert not (tmp_path / "ran").exists()
    for refused in (dataclasses.replace(job, cases=()), dataclasses.replace(job, on_gpu=True)):
        with pytest.raises(RunnerError, match="only the suite's no-GPU checks"):
            bed.runner().submit(refused)
