"""From an issue's text to the plan for its build or its install, and what a job's log then counts as."""

import shlex
from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.comment.offer import Offer, render_offer
from rocm_triage.bot.comment.run_section import render_runs
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import offer_for
from rocm_triage.data.store.runs import load_run
from rocm_triage.data.types.environment import Fact
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import RunRequest
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.planning.plan import make_plan, plan_json
from rocm_triage.repro.planning.replay import with_approved
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.wanted import Refusal
from rocm_triage.repro.runners.fleet import Fleet
from rocm_triage.repro.runners.job import JobResult, ReproducerResult
from rocm_triage.repro.runs.advance import advance_runs
from rocm_triage.repro.runs.judge import judge
from rocm_triage.repro.runs.requests import request_run
from support.environments import fenced
from support.scripted_runs import ScriptedRunner

KERNEL = "#include <hip/hip_runtime.h>\n__global__ void twice(float* p) { *p = doubled(*p); }"
UNDECLARED = "k.hip:2:40: error: use of undeclared identifier 'doubled'"
INDEX = "https://rocm.nightlies.amd.com/v2/gfx1151/"
NOT_FOUND = "ERROR: No matching distribution found for torch"
UNMET = "The following packages have unmet dependencies:\n rocm : Depends: rocminfo (= 1.0) but 5.7 is to be installed"


@pytest.fixture(scope="module")
def read():
    classifier = Classifier(Config())

    def triage(title, *parts):
        issue = Issue("example/project#1", title, "\n\n".join(parts))
        return issue, *classifier.triage([issue], related=False)

    return triage


@pytest.fixture
def build(read):
    return lambda *parts: read("A kernel fails to compile", "ROCm 6.4.1 on an MI300X.", *parts)


@pytest.fixture
def install(read):
    return lambda log, system="Ubuntu 24.04": read("The install fails", f"On {system}.", fenced(log))


def planned(found, **options):
    return plan_json("", make_plan(*found, PlanSettings(), **options))


@pytest.mark.parametrize(
    ("typed", "run"),
    [
        ("", "hipcc k.hip -c --offload-arch=$GPU_TARGET"),
        (
            "$ hipcc -O3 -std=c++20 \\\n  --offload-arch=gfx90a -c k.hip",
            "hipcc -O3 -std=c++20 --offload-arch=gfx90a -c k.hip",
        ),
        (
            "/opt/rocm-6.4.1/bin/amdclang++ -I /home/me/inc -I$ROCM_PATH/include -mllvm -x=1 src/k.hip -o out/k 2>log",
            "amdclang++ -I/opt/rocm/include -mllvm -x=1 k.hip -o k -c --offload-arch=$GPU_TARGET",
        ),
    ],
)
def test_a_build_has_the_reporters_own_flags(build, typed, run):
    found = build(fenced(KERNEL), fenced(f"{typed}\n{UNDECLARED}"))
    assert found[1].reproducer.code == f"cat > k.hip <<'EOF'\n{KERNEL}\nEOF\n{run}\n"
    plan = planned(found)
    assert (plan["status"], plan["needs"], plan["cases"]) == ("ready", "cpu", [])
    assert plan["gfx"] == ("gfx90a" if "gfx90a" in run else "gfx942")
    assert plan["containerfile"].startswith("FROM rocm/dev-") and "RUN" not in plan["containerfile"]


def test_a_link_has_all_of_its_files(build):
    main = "void twice();\nint main() { twice(); }"
    log = "$ hipcc -fgpu-rdc -c k.hip\n$ hipcc -fgpu-rdc k.o main.cpp\nld.lld: error: undefined symbol: twice()"
    code = build("k.hip:", fenced(KERNEL), "main.cpp:", fenced(main), fenced(log))[1].reproducer.code
    assert f"cat > main.cpp <<'EOF'\n{main}\n" in code
    assert code.endswith("hipcc -fgpu-rdc k.o main.cpp --offload-arch=$GPU_TARGET\n")


def test_cmake_is_given_the_reporters_settings(build):
    lists = "cmake_minimum_required(VERSION 3.21)\nproject(k HIP)\nfind_package(rocblas REQUIRED)\nadd_library(k k.hip)"
    log = "$ cmake .. -D FAST=ON -DWHERE=/home/me\nCMake Error at CMakeLists.txt:3 (find_package):\n  No rocblas here"
    found = build(fenced(lists), fenced(log))
    assert "touch k.hip\ncmake -S . -B build -DFAST=ON -DCMAKE_HIP_ARCH" in found[1].reproducer.code
    assert "-complete\n" in planned(found)["containerfile"] and " cmake make" in planned(found)["containerfile"]


@pytest.mark.parametrize(
    "parts",
    [
        (fenced(f'#include "mine.h"\n{KERNEL}'), fenced(UNDECLARED)),
        (fenced(KERNEL.replace("*p = ", "\n...\n")), fenced(UNDECLARED)),
        (fenced(KERNEL), fenced(f"$ hipcc k.hip other.hip\n{UNDECLARED}")),
        (fenced(KERNEL), fenced(f"{UNDECLARED}\nMemory access fault by GPU node-1")),
    ],
)
def test_a_build_that_is_not_whole_is_not_made_up(build, parts):
    assert build(*parts)[1].reproducer is None


def test_another_gpu_cannot_be_asked_of_a_command_that_names_its_own(build):
    found = build(fenced(KERNEL), fenced(f"hipcc --offload-arch=gfx90a k.hip\n{UNDECLARED}"))
    assert planned(found, gpu="gfx1100")["reason"] == "the reporter's command names its own target, gfx90a"


def test_an_install_runs_on_the_reported_system_and_python(install):
    plan = planned(install(f"uv pip install --pre -i {INDEX} torch{{,vision}}\n{NOT_FOUND}", "Fedora 42, Python 3.12"))
    assert (plan["status"], plan["needs"], plan["image"], plan["gfx"]) == ("ready", "cpu", "fedora:42", "gfx1151")
    assert "--python 3.12" in plan["containerfile"]
    assert f"--pre --index-url {INDEX} torch torchvision )" in plan["containerfile"]


@pytest.mark.parametrize(
    ("system", "log", "wanted"),
    [
        ("Ubuntu 22.04", UNMET, ["FROM ubuntu:22.04", "/rocm/apt/7.1 jammy main", "apt-get install -y rocm )"]),
        ("RHEL 9.6", "nothing provides libdrm", ["/rocm/el9/7.1/main", "/el/9.6/", "dnf install -y rocm )"]),
        ("SLES 15.6", "sudo zypper in rocm-hip-sdk\nnothing provides perl", ["/zyp/7.1/", "install rocm-hip-sdk )"]),
    ],
)
def test_the_guide_of_the_release_is_replayed(install, system, log, wanted):
    recipe = planned(install(log, f"{system}, following the quick start for ROCm 7.1.0"))["containerfile"]
    assert [each for each in wanted if each not in recipe] == []


@pytest.mark.parametrize(
    "index",
    [
        "https://wheels.example/",
        "https://repo.amd.com.example/",
        "https://repo.amd.com@wheels.example/",
        "https://download.pytorch.org/whl/../other/",
        "http://repo.amd.com/rocm/",
        f"{INDEX}?from=elsewhere",
    ],
)
def test_an_index_off_the_allowlist_is_refused(install, index):
    plan = planned(install(f"pip install torch --extra-index-url {index}\n{NOT_FOUND}"))
    assert (plan["status"], plan["needs"]) == ("not-applicable", "cpu")
    assert "not on the allowlist" in plan["reason"]


@pytest.mark.parametrize(
    "words",
    [
        "stranger",
        "'$(stranger)'",
        "./stranger.whl",
        "-r stranger.txt",
        "git+https://code.example/stranger",
        "--proxy stranger",
        "'torch @ https://stranger.example/t.whl'",
        "&& stranger",
        "--prerelease=stranger",
        "'numpy==1;stranger'",
    ],
)
def test_only_checked_values_get_the_network(install, words):
    plan = planned(install(f"uv pip install --extra-index-url {INDEX} torch {words}\n{NOT_FOUND}"))
    assert plan["status"] == "ready" and "stranger" not in plan["containerfile"]


LINKS = "https://repo.radeon.com/rocm/manylinux/rocm-rel-7.0/"
WHEEL = f"{LINKS}torch-2.8.0-cp312-cp312-linux_x86_64.whl"
PYTORCH = "--index-url https://download.pytorch.org/whl/cpu"


def outcome_of(plan, code=0, log=""):
    evidence = Evidence("untouched", reached={} if code else {"installed": 1, "built": 1})
    ran = ReproducerResult("build-failed" if code else "pass", code, log, evidence)
    return judge(plan, JobResult(reproducer=ran, image_digest="sha256:0"), on_gpu=False).outcome


@pytest.mark.parametrize("tool", ["pip", "uv pip"])
@pytest.mark.parametrize(
    ("typed", "run"),
    [
        (f"--extra-index-url {INDEX} torch", f"--index-url {INDEX} torch"),
        (f"--extra-index-url {INDEX} rocm[libraries]", f"--index-url {INDEX} 'rocm[libraries]'"),
        (f"-f {LINKS} torch", f"--find-links {LINKS} {PYTORCH} torch"),
        (WHEEL, f"{PYTORCH} {WHEEL}"),
        ("torch", "--only-binary :all: --no-deps torch"),
    ],
)
def test_no_dependency_comes_from_the_default_index(install, tool, typed, run):
    plan = make_plan(*install(f"{tool} install {typed}\n{NOT_FOUND}"), PlanSettings())
    assert f" {run} )" in plan.stack.setup[-1] and "--extra-index-url" not in plan.stack.setup[-1]
    assert "no stranger's package" in " ".join(plan.differences) and not plan.exact
    assert outcome_of(plan) == outcome_of(plan, 1, NOT_FOUND.replace("torch", "sympy")) == "inconclusive"
    assert outcome_of(plan, 1, NOT_FOUND) == "reproduced"


def test_pytorchs_index_stands_in_only_where_it_is_allowed(install):
    plan = make_plan(*install(f"pip install {WHEEL}\n{NOT_FOUND}"), PlanSettings(allowed_sources=[LINKS]))
    assert f" --no-index {WHEEL} )" in plan.stack.setup[-1]


@pytest.mark.parametrize(
    ("folder", "release"), [("6.4.1", "6.4.1"), ("7.1", "7.1.0"), ("7.1.1", "7.1.1"), ("latest", "latest")]
)
def test_the_registered_repository_decides_the_release(read, folder, release):
    log = f"deb https://repo.radeon.com/rocm/apt/{folder} noble main\nsudo apt install rocm\n{UNMET}"
    issue, triage = read("The install fails", "On Ubuntu 24.04.", fenced(log))
    triage = replace(triage, environment=replace(triage.environment, rocm=Fact("7.1.0", "")))
    plan = make_plan(issue, triage, PlanSettings())
    assert (plan.stack.rocm, plan.exact) == (release, release == "7.1.0")
    assert ("says ROCm 7.1.0, but" in plan.differences[0]) == (folder in {"6.4.1", "7.1.1"})
    assert ("/graphics/7.1/" in plan.stack.setup[-1]) == (folder in {"7.1", "latest"})


@pytest.mark.parametrize("language", ["python", "shell", "hip", "torchrun"])
def test_after_an_install_only_code_that_would_be_taken_is_offered(install, language):
    plan = make_plan(*install(f"pip install -i {INDEX} torch\n{NOT_FOUND}"), PlanSettings())
    code = Reproducer(language, "work()\n")
    text = render_offer(Offer("", "latest", False, without_gpu="on Ubuntu", is_install=True), code, 0)
    if language in {"python", "shell"}:
        assert code.sha256 in text and code.code in with_approved(plan, code).reproducer.code
    else:
        assert code.sha256 not in text and text.count("[ ]") == 1
        with pytest.raises(Refusal):
            with_approved(plan, code)


@pytest.mark.parametrize(("system", "outcome"), [("Ubuntu 24.04", "not-reproduced"), ("Windows 11", "inconclusive")])
def test_a_pass_on_linux_says_nothing_of_windows(install, system, outcome):
    plan = make_plan(*install(f"pip install -i {INDEX} torch\n{NOT_FOUND}", system), PlanSettings())
    assert (outcome_of(plan), outcome_of(plan, 1, NOT_FOUND)) == (outcome, "reproduced")


@pytest.mark.parametrize(
    ("family", "release", "wanted"),
    [
        ("gfx120X-all", "7.12.0", "/whl/gfx120X-all/"),
        ("gfx110X-dgpu", "7.10.0", "/whl/gfx110X-dgpu/"),
        ("gfx90X-dcgpu", "7.11.0", "/whl/gfx90X-dcgpu/"),
        ("gfx120X-all", "10.1.0", "device-gfx120"),
    ],
)
def test_the_guide_installs_the_packages_of_the_named_family(read, family, release, wanted):
    body = f"I followed RELEASES.md for ROCm {release} with the {family} wheels."
    plan = planned(read("The install fails", body, fenced(NOT_FOUND)))
    assert wanted in plan["containerfile"] and "gfx94" not in plan["containerfile"]
    assert "names only the family" in " ".join(plan["differences"])


def test_a_nightly_that_is_gone_is_not_asked_for(install):
    plan = planned(install(f"pip install -i {INDEX} torch==2.7.0+rocm7.0.0rc20250801\n{NOT_FOUND}"))
    assert "20250801" not in plan["containerfile"] and "no longer published" in " ".join(plan["differences"])


def test_an_issue_that_only_shows_how_it_installed_needs_the_gpu(read):
    log = f"pip install -i {INDEX} torch\npython train.py\nMemory access fault by GPU node-1"
    assert planned(read("Training fails after the install", "ROCm 7.1.0", fenced(log)))["needs"] == "gpu"


@pytest.mark.parametrize(
    ("log", "seen", "outcome"),
    [
        (NOT_FOUND, {}, "reproduced"),
        (NOT_FOUND, {"errors": {"outage": 1}}, "inconclusive"),
        (NOT_FOUND.replace("torch", "numpy"), {}, "other-failure"),
        (f"{NOT_FOUND}\nROCk module is NOT loaded", {"reached": {"installed": 1}}, "inconclusive"),
    ],
)
def test_only_the_issues_own_error_is_a_reproduction(install, log, seen, outcome):
    plan = make_plan(*install(f"pip install -i {INDEX} torch\n{NOT_FOUND}"), PlanSettings())
    ran = ReproducerResult("build-failed", 1, log, Evidence("untouched", **seen))
    assert judge(plan, JobResult(reproducer=ran, image_digest="sha256:0"), on_gpu=False).outcome == outcome


def test_an_error_that_the_compiler_only_quotes_is_none(build):
    found = build(fenced(KERNEL), fenced(UNDECLARED))
    plan = replace(make_plan(*found, PlanSettings()), reproducer=found[1].reproducer)
    log = f"k.hip:1:1: error: expected expression\n    1 | x; // {UNDECLARED}\n      | ^"
    ran = ReproducerResult("build-failed", 1, log, Evidence("untouched"))
    assert judge(plan, JobResult(reproducer=ran, image_digest="sha256:0"), on_gpu=False).outcome == "inconclusive"


def test_a_build_is_offered_and_run_only_with_approval(build, db):
    issue, triage = build(fenced(KERNEL), fenced(UNDECLARED))
    offer = offer_for(issue, triage, Config(runners=[{"name": "own", "kind": "local"}]), fleet_without_gpu())
    text = render_offer(offer, triage.reproducer, 0)
    assert text.count("[ ]") == 1 and "for gfx942 with ROCm 6.4.1, which needs no GPU" in text and KERNEL in text
    assert "approved" in request_run(db, issue, triage, RunRequest("click", "maintainer"), PlanSettings()).detail


def test_an_install_spares_the_gpu_and_says_what_it_replays(install, db):
    issue, triage = install(f"pip install -i {INDEX} torch\n{NOT_FOUND}")
    run = request_run(db, issue, triage, RunRequest("click", "maintainer"), PlanSettings())
    advance_runs(db, fleet_without_gpu(gpus=("gfx1151",)), PlanSettings())
    run = load_run(db, run.key)
    assert not run.jobs[0].on_gpu and shlex.split(run.plan.reproducer.code) == ["true"]
    text = render_runs([run])
    assert "A fresh install of today's packages on Ubuntu 24.04 and Python 3.12 is" in text
    assert f"`pip install --index-url {INDEX} torch`" in text and "approved" not in text


def fleet_without_gpu(gpus=()):
    return Fleet({"own": ScriptedRunner(gpus=gpus, no_gpu_checks=True, state="running")})
