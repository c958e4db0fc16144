"""An image's compilers and its set-up work in the sandbox, and a reproducer gets a strong one."""

import json
import os
import subprocess
import sys

import pytest

from rocm_triage.repro.runners.bundle import write_bundle
from support import stand_in
from support.runner_beds import Bed, make_job, podman_settings
from support.testbed import TESTBED, require, run

# As AITER does it: with the variable, modules are built in that folder and imported from it alone.
AITER = """
import importlib, os, sys
def load(name):
    folder = os.environ.get("AITER_JIT_DIR")
    sys.path.insert(0, folder or "")
    if name == "fresh":
        open(os.path.join(folder or os.path.join(os.path.dirname(__file__), "jit"), "fresh.so"), "w").close()
    return os.path.getsize(os.path.join(folder, name + ".so"))
"""


@pytest.fixture
def step(tmp_path):
    """Runs a bundle's step with this Python, and `site/` among its packages."""

    def run_step(name, job, edit=None):
        write_bundle(job, tmp_path / "bundle")
        if edit:
            edit(tmp_path / "bundle")
        env = {"PATH": os.environ["PATH"], "PYTHONPATH": str(tmp_path / "site"), "TMPDIR": str(tmp_path)}
        command = [sys.executable, "-m", "inside.step", name, "--seconds=200", "--memory-mb=4096"]
        done = subprocess.run(command, cwd=tmp_path / "bundle", env=env, capture_output=True, text=True, check=True)
        return json.loads(done.stdout.splitlines()[-1])

    return run_step


@pytest.fixture
def bed(tmp_path):
    return Bed(podman_settings(tmp_path), tmp_path)


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_aiter_keeps_its_prebuilt_modules_and_builds_in_the_scratch_space(step, tmp_path):
    put(tmp_path / "site/aiter/__init__.py", AITER)
    put(tmp_path / "site/aiter/jit/prebuilt.so", "code")
    code = "import aiter, os; print(aiter.load('prebuilt'), aiter.load('fresh'), os.environ['MAX_JOBS'])"
    assert step("reproducer", make_job(code, "python"))["log"].startswith("4 0 1\n")
    assert not (tmp_path / "site/aiter/jit/fresh.so").exists()
    assert [path.is_symlink() for path in tmp_path.glob("job-*/.aiter/jit/prebuilt.so")] == [True]


def test_triton_is_told_of_therocks_linker(step, tmp_path):
    linker = tmp_path / "site/_rocm_sdk_core/lib/llvm/bin/ld.lld"
    put(linker)
    assert str(linker) in step("reproducer", make_job("printenv TRITON_HIP_LLD_PATH"))["log"]


def test_a_full_scratch_space_is_the_runners_failure(step):
    def fill(bundle):
        source = bundle / "kernels/ops/fft.py"
        source.write_text(source.read_text() + "\nopen('/dev/full', 'wb', 0).write(b'kernel')\n")

    assert "scratch_mb" in step("suite", make_job(cases=("fft",)), fill)["error"]


def test_a_hip_program_starts_where_hipcc_adds_no_rpath(bed):
    require((TESTBED / "hip/include/hip").exists(), "the HIP runtime")
    like_therock = "sed -i 's|-Wl,-rpath,/opt/rocm/lib|--hip-link $HIPCC_LINK_FLAGS_APPEND|' /usr/local/bin/hipcc"
    program = "#include <hip/hip_runtime.h>\nint main() { int n; puts(hipGetErrorName(hipGetDeviceCount(&n))); }"
    ran = bed.result(make_job(f"#include <cstdio>\n{program}", "hip", setup=(like_therock,))).reproducer
    assert "hipErrorNoDevice" in ran.log


def test_set_up_runs_as_root_and_the_steps_as_the_images_user(bed, tmp_path):
    image = "localhost/stand-in:unprivileged"
    put(tmp_path / "context/Containerfile", f"FROM {stand_in.PLAIN}\nUSER 1234\n")
    run(*stand_in.podman(), "build", "--pull=never", "-t", image, tmp_path / "context")
    job = make_job(
        "echo $(cat /etc/first /etc/second) $(id -u)", image=image, setup=("id -u >/etc/first", "id -u >/etc/second")
    )
    assert bed.result(job).reproducer.log.startswith("0 0 1234\n")


@pytest.mark.parametrize(
    ("code", "options", "is_used"), [("true", [], False), ("true", ["--engine=apptainer"], True), (None, [], True)]
)
def test_apptainer_gets_a_reproducer_only_by_name(code, options, is_used, tmp_path):
    put(tmp_path / "bin/apptainer", "#!/bin/sh\n")
    (tmp_path / "bin/apptainer").chmod(0o755)
    write_bundle(make_job(code, cases=("probe",)), tmp_path / "bundle")
    command = [sys.executable, "-m", "inside.drive", "--no-pull", f"--image-folder={tmp_path / 'images'}", *options]
    done = subprocess.run(
        command, cwd=tmp_path / "bundle", env={"PATH": tmp_path / "bin"}, capture_output=True, text=True
    )
    assert ("pulling is turned off" in done.stdout, "--engine apptainer" in done.stdout) == (is_used, not is_used)
