import shlex
import subprocess
import sys
import zipfile
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.data.errors import InputError
from rocm_triage.data.tables.hardware import known_targets
from rocm_triage.data.tables.images import images
from rocm_triage.data.tables.releases import releases
from rocm_triage.data.tables.wheels import Index
from rocm_triage.data.types.triage import Prediction, Reproducer
from rocm_triage.repro.planning.install import therock_commands
from support.scripted_runs import ISSUE, planned, triage

HIP = Reproducer("hip", "#include <hip/hip_runtime.h>\nint main() {}\n")


@pytest.fixture(autouse=True)
def today(monkeypatch):
    """The nightlies that these tests name are still published."""

    def move_to(*day):
        monkeypatch.setattr("rocm_triage.data.tables.wheels.now", lambda: datetime(*day, tzinfo=UTC))

    move_to(2026, 3, 1)
    return move_to


def plan(*arguments, issue=ISSUE, **facts):
    return planned(issue, triage(*arguments, **facts))


@pytest.mark.parametrize(
    ("gfx", "facts", "image"),
    [
        ("gfx1100", {"torch": "2.7.1"}, "rocm/pytorch:rocm7.1.1_ubuntu24.04_py3.12_pytorch_release_2.7.1"),
        (
            "gfx1100",
            {"rocm": "7.2.4", "os_version": "22.04.5", "torch": "2.8.0+rocm7.2.4"},
            "rocm/pytorch:rocm7.2.4_ubuntu22.04_py3.10_pytorch_release_2.8.0",
        ),
        (
            "gfx1151",
            {"rocm": "10.0", "python": "3.13.2"},
            "rocm/pytorch:rocm10.0_ubuntu24.04_py3.13_pytorch_release_2.13.0",
        ),
        (
            "gfx1201",
            {"rocm": "7.14.0", "framework": "vllm"},
            "rocm/vllm:rocm7.14.0_rdna_ubuntu24.04_py3.14_pytorch_2.11.0_vllm_0.23.0",
        ),
        (
            "gfx950",
            {"rocm": "7.0.0", "framework": "sglang", "framework_version": "0.5.8"},
            "lmsysorg/sglang:v0.5.8-rocm700-mi35x",
        ),
        (
            "gfx942",
            {"rocm": "10.2.0", "framework": "jax", "framework_version": "0.11.1"},
            "rocm/jax:rocm10.2.0_ubuntu24.04_py3.12_jax_release_0.11.1",
        ),
        ("gfx942", {"rocm": "7.2.2", "reproducer": HIP}, "rocm/dev-ubuntu-24.04:7.2.2-complete"),
    ],
)
def test_the_image_fits_the_release_framework_and_gpu(gfx, facts, image):
    found = plan(gfx, **facts)
    assert (found.status, found.image, found.exact) == ("ready", image, True)
    # The suite needs torch, which JAX's and the development images lack.
    assert ("torch" in "".join(found.stack.setup)) == ("jax" in image or "dev" in image)


@pytest.mark.parametrize(
    ("gfx", "rocm", "nightly", "index", "requirement"),
    [
        ("gfx1151", "7.13.0", None, "https://repo.amd.com/rocm/whl/gfx1151/", "rocm[libraries]==7.13.0"),
        (
            "gfx1201",
            "7.12.0",
            "7.12.0a20260211",
            "https://rocm.nightlies.amd.com/v2/gfx120X-all/",
            "rocm[libraries]==7.12.0a20260211",
        ),
        (
            "gfx1103",
            "7.15.0",
            "7.15.0a20260721",
            "https://rocm.nightlies.amd.com/whl-multi-arch/",
            "rocm[libraries,device-gfx1103]==7.15.0a20260721",
        ),
        (
            "gfx1031",
            "10.3.0",
            "10.3.0a20261201",
            "https://nightly.repo.amd.com/rocm/whl-next/",
            "rocm[libraries,device-gfx1031]==10.3.0a20261201",
        ),
    ],
)
def test_therock_builds_come_from_their_own_index(gfx, rocm, nightly, index, requirement):
    torch = f"2.11.0+rocm{nightly or rocm}"
    found = plan(gfx, rocm=rocm, rocm_nightly=nightly, torch=torch, python="3.13.1")
    *_, url, rocm_package, torch_package = shlex.split(found.stack.setup[-1])
    assert (url, rocm_package) == (index, requirement)
    assert torch_package.endswith(f"=={torch}")
    assert (found.image, found.exact) == ("python:3.13-bookworm", True)


def test_a_pytorch_wheel_that_no_image_has_is_installed_over_the_image():
    found = triage(rocm="7.2.1", torch="2.13.0+rocm7.2")
    same, other = (planned(ISSUE, found, rocm=rocm) for rocm in (None, "7.2.4"))
    assert same.image.startswith("rocm/pytorch:rocm7.2.1_")
    assert same.stack.setup[0].endswith("--index-url https://download.pytorch.org/whl/rocm7.2 torch==2.13.0+rocm7.2")
    assert len(same.differences) == 1
    # That wheel brings its own ROCm, which would hide the release that was asked for.
    assert other.stack.setup == ()


def test_the_index_that_the_report_names_wins():
    index = "https://rocm.nightlies.amd.com/v2/gfx1151"
    issue = replace(ISSUE, body=f"pip install --index-url {index} torch")
    facts = {"rocm": "7.14.0", "rocm_nightly": "7.14.0a20260601"}
    assert index in plan("gfx1151", issue=issue, **facts).containerfile
    assert index not in plan("gfx1151", **facts).containerfile


@pytest.mark.parametrize(("series", "expected"), [(None, "2.11.0a0"), ("2.10", "2.10.0")])
def test_real_pip_finds_the_torch_built_for_a_nightly(tmp_path, series, expected):
    builds = ["2.10.0+rocm7.12.0a20260211", "2.11.0a0+rocm7.12.0a20260211", "2.11.0+rocm7.12.0a20260212"]
    (tmp_path / "torch").mkdir()
    for build in builds:
        zipfile.ZipFile(tmp_path / "torch" / f"torch-{build}-py3-none-any.whl", "w").close()
    links = "".join(f'<a href="{path.name}">{path.name}</a>' for path in (tmp_path / "torch").iterdir())
    (tmp_path / "torch" / "index.html").write_text(links)
    index = Index("nightly", "7.12", "", "gfx1151", tmp_path.as_uri())
    install = therock_commands(index, "7.12.0a20260211", "gfx1151", series, compiler=False)[-1]
    shown = f"echo {install.partition(' install ')[2]}".replace("python3", f"{sys.executable} -I", 1)
    done = subprocess.run(["sh", "-c", shown], capture_output=True, text=True, env={"PIP_CONFIG_FILE": "/dev/null"})
    assert done.stdout.split()[-1] == f"torch=={expected}+rocm7.12.0a20260211"


@pytest.mark.parametrize(("reported", "used"), [("7.0.1", "7.0.0"), ("7.15.0", "10.0.0"), ("10.4.0", "10.2.0")])
def test_a_release_with_no_environment_gets_the_nearest_and_says_so(reported, used):
    found = plan(rocm=reported)
    assert (found.rocm, found.stack.rocm, found.exact) == (reported, used, False)
    assert f"ROCm {used} instead of {reported}" in found.differences


def test_a_report_older_than_its_release_ran_a_nightly():
    early = plan(rocm="7.13.0", issue=replace(ISSUE, created_at=datetime(2026, 4, 1, tzinfo=UTC)))
    late = plan(rocm="7.13.0", issue=replace(ISSUE, created_at=datetime(2026, 6, 1, tzinfo=UTC)))
    assert (early.exact, late.exact) == (False, True)
    assert "nightly" in early.differences[0]


def test_the_reporters_image_is_used_when_allowed_and_pinned():
    found = plan(image="docker.io/rocm/vllm-dev:nightly_main_20251117", framework="vllm", os="arch", torch="2.9.0")
    assert (found.image, found.exact) == ("rocm/vllm-dev:nightly_main_20251117", True)
    assert found.differences == ["host kernel, driver and firmware are the runner's"]


@pytest.mark.parametrize(
    ("image", "why"),
    [
        ("someone/pytorch:rocm7.1.1", "allowlist"),
        ("example.test/rocm/pytorch:rocm7.1.1", "allowlist"),
        ("rocm/../someone/pytorch:rocm7.1.1", "allowlist"),
        ("rocm/pytorch:rocm7.1.1\nRUN id", "allowlist"),
        ("rocm/pytorch:latest", "moving tag"),
        ("rocm/pytorch", "moving tag"),
        ("rocm/pytorch:rocm6.4_ubuntu24.04_py3.12_pytorch_release_2.6.0", "another build"),
    ],
)
def test_other_images_give_way_to_the_table(image, why):
    found = plan(image=image)
    assert found.image.startswith("rocm/pytorch:rocm7.1.1_")
    assert any(why in difference for difference in found.differences)


def test_only_allowed_variables_with_plain_values_are_carried():
    given = {"HSA_OVERRIDE_GFX_VERSION": "11.0.0", "LD_PRELOAD": "x.so", "HSA_XNACK": "$(id)", "HF_TOKEN": "secret"}
    found = plan(variables=given)
    assert found.variables == {"HSA_OVERRIDE_GFX_VERSION": "11.0.0"}
    assert "not set: HF_TOKEN, HSA_XNACK, LD_PRELOAD" in found.differences


def test_another_gpu_gets_neither_the_reporters_override_nor_an_image_that_lacks_it():
    image = "rocm/vllm:rocm7.14.0_rdna_ubuntu24.04_py3.14_pytorch_2.11.0_vllm_0.23.0"
    found = triage("gfx1103", rocm="7.14.0", image=image, variables={"HSA_OVERRIDE_GFX_VERSION": "11.0.0"})
    same, other = (planned(ISSUE, found, gpu=gpu) for gpu in ("gfx1103", "gfx942"))
    assert (same.image, same.variables) == (image, {"HSA_OVERRIDE_GFX_VERSION": "11.0.0"})
    assert (other.image != image, other.variables) == (True, {})
    assert "not set: HSA_OVERRIDE_GFX_VERSION" in other.differences


def test_every_difference_is_listed():
    found = plan("gfx1100 gfx1030", os="fedora", python="3.13", torch="2.11.0", framework="vllm", kernel="6.17.1")
    assert not found.exact
    assert found.differences == [
        "only gfx1100 is tried; the report also names gfx1030",
        "vLLM is not installed",
        "PyTorch 2.10.0 instead of 2.11.0",
        "Python 3.12 instead of 3.13",
        "Ubuntu 24.04 instead of Fedora",
        "host kernel, driver and firmware are the runner's (reported: kernel 6.17.1)",
    ]


@pytest.mark.parametrize("system", ["windows", "wsl"])
def test_windows_is_never_an_exact_match(system):
    found = plan(os=system)
    assert not found.exact
    assert found.differences[0].lower().startswith(f"linux instead of {system}")


def test_cases_follow_the_error_and_the_symptom():
    assert "conv" in plan(error="RuntimeError: miopenStatusInternalError", symptom="none").cases
    assert "large-alloc" in plan(symptom="out-of-memory").cases
    assert plan(symptom="none").cases == ["probe", "copy", "vector-add", "gemm"]


def test_a_report_without_gpu_or_release_names_what_to_ask():
    assert (plan("").status, plan("").ask, plan("").image) == ("incomplete", ["gpu"], None)
    assert plan("", rocm=None).ask == ["gpu", "rocm"]
    assert planned(ISSUE, triage("", rocm=None), gpu="MI300X", rocm="latest").gfx == "gfx942"


def test_what_kernels_cannot_show_is_not_applicable_unless_someone_insists():
    for found in (triage(kind="feature"), triage(symptom="install-failure", reproducer=None)):
        assert planned(ISSUE, found).status == "not-applicable"
        assert planned(ISSUE, found, insist=True).status == "ready"
    unsure = replace(triage(), kind=Prediction("question", 0.5, False))
    assert planned(ISSUE, unsure).status == "ready"
    assert plan(rocm="3.5.1").status == "not-applicable"


@pytest.mark.parametrize("override", [{"gpu": "gfx9999"}, {"gpu": "@someone"}, {"rocm": "9.9"}, {"rocm": "7.2; id"}])
def test_a_bad_override_is_refused_without_quoting_it(override):
    with pytest.raises(InputError, match="not in the table") as refusal:
        planned(ISSUE, triage(), **override)
    assert next(iter(override.values())) not in str(refusal.value)


@given(
    st.sampled_from(sorted(known_targets())),
    st.sampled_from([release.version for release in releases()]),
    st.sampled_from([None, "pytorch", "vllm", "sglang", "jax", "tensorflow", "ollama"]),
    st.sampled_from([None, HIP]),
)
def test_no_tag_is_invented(gfx, rocm, framework, reproducer):
    found = plan(gfx, rocm=rocm, framework=framework, reproducer=reproducer)
    if found.status == "ready":
        assert found.image in {image.name for image in images()}
        assert found.exact or len(found.differences) > 1
    else:
        assert rocm.startswith("4.") or framework in {"jax", "tensorflow"}


@pytest.mark.parametrize(
    "fact",
    ["torch", "triton", "python", "os", "os_version", "framework", "framework_version", "rocm_nightly", "kernel"],
)
def test_a_reporters_text_reaches_neither_the_containerfile_nor_the_differences(fact):
    facts = {"rocm": "7.12.0", "rocm_nightly": "7.12.0a20260211", "framework": "triton"}
    found = plan(**facts | {fact: "2.9.0+rocm7.12.0a20260211$(marker)\nRUN marker"})
    assert "marker" not in found.containerfile + "".join(found.differences)
