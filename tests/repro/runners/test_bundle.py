import ast
import base64
import json
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import pytest

from rocm_triage.data.errors import InputError
from rocm_triage.data.types.runs import Plan, Stack
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro import inside
from rocm_triage.repro.inside import spec
from rocm_triage.repro.inside.engines import qualified
from rocm_triage.repro.runners.bundle import spec_for, write_bundle
from support import stand_in
from support.runner_beds import make_job, podman_settings, run_options
from support.testbed import TESTBED, program, run


def test_the_containerfile_holds_the_environment_alone(tmp_path):
    job = make_job("print('é')\r\n", "python", image="rocm/pytorch:x", setup=("pip install a",), variables={"A": "1"})
    write_bundle(job, tmp_path)

    assert (
        (tmp_path / "Containerfile").read_text()
        == job.containerfile
        == "FROM rocm/pytorch:x\nUSER 0\nRUN pip install a\n"
    )
    assert (tmp_path / "reproducer.py").read_bytes() == job.code.encode()
    assert (tmp_path / "kernels/__main__.py").exists()
    assert not list(tmp_path.rglob("__pycache__"))


def test_the_scripts_pass_shellcheck(tmp_path):
    write_bundle(make_job(), tmp_path)
    run(program("shellcheck"), tmp_path / "run.sh", TESTBED.parent / ".ci/testbed")


PLAN = Plan("gfx942", "6.4.1", Stack("a", "6.4.1"), ())


@pytest.mark.parametrize(
    ("image", "command"),
    [
        ("a\nRUN evil", "true"),
        ("--privileged", "true"),
        ("a AS b", "true"),
        ("a", "true\nUSER root"),
        ("a", "true \\"),
        ("a", " --mount=type=secret,id=x true"),
        ("a", ""),
    ],
)
def test_a_stack_cannot_add_lines_or_flags(image, command):
    with pytest.raises(InputError):
        spec_for(replace(PLAN, stack=Stack(image, "6.4.1", (command,))))


@pytest.mark.parametrize(
    "change",
    [
        {"gfx": "gfx942; id"},
        {"cases": ("--zipapp",)},
        {"variables": {"A=B": "1"}},
        {"variables": {"A": "\0"}},
        {"reproducer": Reproducer("fortran", "x")},
        {"reproducer": Reproducer("shell", "#" * 300_000)},
    ],
)
def test_a_bad_plan_gives_no_job(change):
    assert spec_for(PLAN).image == "a"
    with pytest.raises(InputError):
        spec_for(replace(PLAN, **change))


def test_a_packed_job_only_adds_to_the_form_of_the_first_release_which_still_unpacks(tmp_path):
    fields = {"schema": 1, "gfx": "gfx942", "on_gpu": False, "cases": ["gemm"], "variables": {}, "language": "shell"}
    packed = [{**fields, "image": "a", "setup": ["true"]}, "id"]
    added = {"gpus": 1, "emulated": False}
    job = make_job("id", image="a", setup=("true",), cases=("gemm",))
    assert json.loads(zlib.decompress(base64.b64decode(spec.pack(job)))) == [packed[0] | added, "id"]
    spec.unpack(base64.b64encode(zlib.compress(json.dumps(packed).encode())), tmp_path)
    assert json.loads((tmp_path / "job.json").read_text()) == fields | added
    assert (tmp_path / "reproducer.sh").read_text() == "id"


def test_an_earlier_bundle_is_replaced_and_other_files_are_kept(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    write_bundle(make_job("true"), tmp_path)
    write_bundle(make_job(), tmp_path)

    assert not (tmp_path / "reproducer.sh").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_folder_that_is_no_bundle_is_not_overwritten(tmp_path):
    (tmp_path / "kernels").mkdir()
    with pytest.raises(InputError, match="not part of a bundle"):
        write_bundle(make_job(), tmp_path)


def test_edits_to_the_containerfile_count(tmp_path):
    write_bundle(make_job(setup=("one",)), tmp_path)
    with (tmp_path / "Containerfile").open("a", buffering=1) as file:
        file.write("\n# mine\nRUN two\n")
        assert spec.read_spec(tmp_path).setup == ["one", "two"]
        file.write("COPY a b\n")
        with pytest.raises(spec.CannotRun, match="only a FROM line and RUN lines"):
            spec.read_spec(tmp_path)


def test_a_packed_job_gives_the_same_bundle(tmp_path):
    job = make_job("echo '$(x)' \u202e", cases=("gemm",), setup=("true",), variables={"A": "b c"})
    write_bundle(job, tmp_path / "written")
    spec.unpack(spec.pack(job), tmp_path / "unpacked")
    run("diff", "-r", tmp_path / "written", tmp_path / "unpacked")

    with pytest.raises(spec.CannotRun, match="damaged"):
        spec.unpack("AAAA", tmp_path / "other")


def test_what_a_bundle_carries_needs_only_python_3_8():
    for file in Path(inside.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(), feature_version=(3, 8))):
            if isinstance(node, ast.Import | ast.ImportFrom) and not getattr(node, "level", 0):
                module = getattr(node, "module", node.names[0].name)
                assert module.partition(".")[0] in sys.stdlib_module_names, file


def test_short_names_are_docker_hubs():
    assert qualified("ubuntu:24.04") == "docker.io/ubuntu:24.04"
    assert qualified("rocm/jax:a.b") == "docker.io/rocm/jax:a.b"
    assert [qualified(name) for name in ("localhost/a", "host:5000/a")] == ["localhost/a", "host:5000/a"]


def test_a_reproducer_never_runs_without_a_sandbox(tmp_path):
    write_bundle(make_job(f"touch {tmp_path}/ran"), tmp_path)
    done = subprocess.run([tmp_path / "run.sh", "--engine=none"], capture_output=True, text=True)
    assert (done.returncode, "without a container engine" in done.stdout) == (2, True)
    assert not (tmp_path / "ran").exists()


def test_anyone_can_run_a_bundle(tmp_path):
    code = "echo -e '::error::x\\e[2J'; exit 4"
    write_bundle(make_job(code, image=stand_in.PLAIN, on_gpu=True), tmp_path / "a bundle")
    command = [tmp_path / "a bundle/run.sh", *run_options(podman_settings(tmp_path))]
    options = {"env": {"PATH": "/usr/sbin:/usr/bin:/bin"}, "capture_output": True, "text": True}

    refused = subprocess.run(command, **options)
    assert (refused.returncode, "no AMD GPU" in refused.stdout) == (2, True)

    done = subprocess.run([*command, "--no-gpu"], **options)
    assert done.returncode == 1
    assert done.stdout == "| Ran without a GPU.\n| ::error::x [2J\n| \n| reproducer: fail, exit code 4\n"
