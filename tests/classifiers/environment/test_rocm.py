import pytest

from rocm_triage.data.types.environment import value_of
from support.environments import fenced, form, read


@pytest.mark.parametrize(
    ("text", "release"),
    [
        ("rocm 7.2.4 hangs", "7.2.4"),
        ("ROCm7.14崩溃", "7.14"),
        ("升级到ROCm 10.1.0之后报错", "10.1.0"),
        ("ROCm 10.0 on Windows 10.0.26100, RHEL 10.1 and CUDA 10.2", "10.0"),
        ("ROCm 10.4.1 is newer than the table", "10.4.1"),
        ("ROCm 11.0 too", "11.0"),
        ("ROCm Core SDK 7.13.0", "7.13.0"),
        ("TheRock 7.12 nightly", "7.12"),
        ("the 7.13 nightlies crash", "7.13"),
        ("**ROCm version (host):** 7.2.1", "7.2.1"),
        ("| ROCm | `10.1.0` |", "10.1.0"),
        ("| ROCm / HIP | 7.2.2 / 7.2.53211 |", "7.2.2"),
        ("HIP SDK 6.4.2", "6.4.2"),
        (form(rocm="v7.1"), "7.1"),
        (form(rocm="10.1"), "10.1"),
        (form(rocm="7.2.0 (kernel 7.0.3, torch 2.10)"), "7.2.0"),
        (form(rocm="6.4.2.1"), "6.4.2"),
        (form(rocm="6.4.3.60403-128~24.04"), "6.4.3"),
        (form(rocm="amdgpu-install_6.3.60304-1_all.deb"), "6.3.4"),
        (form(rocm="7.2") + fenced("/opt/rocm-7.2.3/lib/libamdhip64.so"), "7.2.3"),
        (fenced("ii  hipblas  3.2.0.70201-81~24.04"), "7.2.1"),
        (fenced('pip install "rocm[libraries,devel,device-gfx1151]==10.0.0"'), "10.0.0"),
        (fenced("rocm-sdk-core        7.14.1"), "7.14.1"),
        (fenced("rocm_sdk_libraries_gfx120X_all-7.12.0-py3-none-any.whl"), "7.12.0"),
        (fenced("sudo apt install amdrocm-core-sdk7.13-gfx1151"), "7.13"),
        (fenced("sudo dnf install amdrocm-blas10.1-gfx942"), "10.1"),
        (fenced("ii  amdrocm-base  10.1.0-2  amd64"), "10.1.0"),
        (fenced("/opt/rocm/core-10.2/lib/libhsa-runtime64.so"), "10.2"),
        (fenced("wget therock-dist-linux-gfx94X-dcgpu-10.1.0.tar.gz"), "10.1.0"),
        (fenced("docker run lmsysorg/sglang:v0.5.9-rocm720-mi35x"), "7.2.0"),
        (fenced("docker run rocm/dev-ubuntu-26.04:10.1.0-full"), "10.1.0"),
        (fenced("| AMD-SMI 26.2.0  amdgpu version: 6.16.6  ROCm version: 7.1.1 |"), "7.1.1"),
    ],
)
def test_reads_the_release(text, release):
    assert value_of(read(text).rocm) == release


@pytest.mark.parametrize(
    ("text", "release"),
    [
        (form(rocm="6.4.43484"), "6.4"),
        (form(rocm="6.3.42131"), "6.3.0"),
        (fenced("HIP version: 7.2.53211-e1a6bc5663"), "7.2"),
        (fenced("HIP version: 7.15.26333"), "10.0.0"),
        (fenced("torch.version.hip = 7.16.26301"), "10.1"),
        ("ROCm 7.15 crashes", "10.0"),
        ("HIP 7.17 crashes", "10.2"),
        (fenced("ROCm version: (7, 16)"), "10.1"),
    ],
)
def test_infers_the_release_from_hip(text, release):
    rocm = read(text).rocm
    assert (rocm.value, rocm.inferred) == (release, True)


@pytest.mark.parametrize(
    "text",
    [
        form(rocm="6.12.12"),
        form(rocm="6.16.6"),
        form(rocm="HSA runtime 1.15"),
        form(rocm="113-D7020100-102"),
        form(os="Windows 10.0.26100"),
        "ROCm on Windows 10, Debian 10.2, Rocky 10.1 and CUDA 10.1 fails",
        "ROCm fails with HSA_OVERRIDE_GFX_VERSION=10.3.0",
        "ROCm fails on kernel 7.0 and Linux 6.1",
        fenced("pytorch-triton-rocm 3.5.0\ntensorflow-rocm==2.19.0\nrocm-smi-lib 7.8.0\nrocm-cmake 0.14.0"),
        fenced("ROCM-SMI version: 4.0.0\nROCM-SMI-LIB version: 7.8.0"),
        fenced("find_package(ROCM) is deprecated as of ROCm 6.4"),
        "See https://rocm.docs.amd.com/en/docs-7.2.0/index.html",
    ],
)
def test_other_numbers_are_no_release(text):
    assert read(text).rocm is None


@pytest.mark.parametrize(
    ("text", "release", "nightly"),
    [
        (fenced("torch 2.11.0+rocm7.13.0a20260514\nROCm version: (7, 2)"), "7.13.0", "7.13.0a20260514"),
        ("therock-dist-windows-gfx110X-all-7.9.0rc20250928.tar.gz", "7.9.0", "7.9.0rc20250928"),
        ("https://example.org/torch-2.14.0%2Brocm10.1.0a20260901-cp312.whl", "10.1.0", "10.1.0a20260901"),
        (fenced("rocm==7.15.0a20260720"), "7.15.0", "7.15.0a20260720"),
        (form(rocm="7.14.0rc2"), "7.14.0", "7.14.0rc2"),
        (fenced("rocm-sdk-core 7.12.0.dev0+3f2a9c1"), "7.12.0", "7.12.0.dev0+3f2a9c1"),
        (form("With `7.10.0a20251112`.", rocm="7.1.0"), "7.10.0", "7.10.0a20251112"),
    ],
)
def test_a_nightly_keeps_its_full_version(text, release, nightly):
    environment = read(text)
    assert (environment.rocm.value, environment.rocm_nightly.value) == (release, nightly)


@pytest.mark.parametrize(
    ("text", "failing", "working"),
    [
        ("Works on ROCm 7.1.1, fails on 7.2.0.", "7.2.0", "7.1.1"),
        ("ROCm 10.0.0 gives NaNs but 7.14.1 is fine", "10.0.0", "7.14.1"),
        ("ROCm 7.2 hangs. Downgrading to 7.1.1 fixes it.", "7.2", "7.1.1"),
        ("- good: 7.13.0a20260501\n- bad: 7.13.0a20260502", "7.13.0", "7.13.0a20260501"),
        ("NaNs with ROCm 7.2.1 (worked on 7.1.1)", "7.2.1", "7.1.1"),
        ("After upgrading from ROCm 7.1 to 7.2 it crashes.", "7.2", None),
        ("ROCm 7.9 and ROCm 7.10 both fail.", "7.10", None),
        ("ROCm 7.2.1 hangs. ROCm 7.13 works.", "7.2.1", None),
        ("ROCm: 7.2.1\n\n## Workaround\n\nInstall 7.13.0a20260514.", "7.2.1", None),
        ("ROCm: 7.2.1\nROCm 7.1 doesn't work either.", "7.2.1", None),
    ],
)
def test_tells_the_failing_release_from_the_last_working_one(text, failing, working):
    environment = read(text)
    assert (environment.rocm.value, value_of(environment.rocm_working)) == (failing, working)
    assert value_of(environment.regression) == working


def test_keeps_system_wheel_and_image_apart():
    logs = "docker run rocm/pytorch:rocm7.0_ubuntu24.04_py3.12_pytorch_release_2.7.1\ntorch 2.6.0+rocm6.2.4"
    environment = read(form(fenced(logs), rocm="6.4.1"))
    found = environment.rocm, environment.rocm_system, environment.rocm_wheel, environment.rocm_image
    assert list(map(value_of, found)) == ["6.4.1", "6.4.1", "6.2.4", "7.0"]


def test_the_text_outranks_the_drop_down():
    assert read(form("I really have ROCm 6.1.3.", rocm="ROCm 6.1.0"), on="2024-08-01").rocm.value == "6.1.3"


def test_latest_is_resolved_as_of_the_report():
    rocm = read(form(rocm="latest"), on="2025-11-01").rocm
    assert (rocm.value, rocm.inferred) == ("7.1.0", True)
    assert read("docker run rocm/pytorch:latest", on="2026-09-05").rocm_image.value == "10.0.0"
    assert read(form(rocm="latest")).rocm is None
    assert read(form(rocm="latest nightly"), on="2025-11-01").rocm is None
    assert read(form(rocm="latest"), on="2025-11-01", ref="ROCm/TheRock#1").rocm is None


def test_a_major_version_is_a_release_only_while_it_has_one_series():
    assert read("ROCm 10 crashes", on="2026-09-01").rocm.value == "10.0"
    assert read("ROCm 10 crashes", on="2026-12-01").rocm is None


def test_a_comment_fills_a_gap_but_does_not_replace_the_opening_post():
    assert read("It hangs.", replies=["This is ROCm 7.2.1."]).rocm.value == "7.2.1"
    assert read("It hangs on ROCm 7.2.1.", replies=["I will install ROCm 10.0."]).rocm.value == "7.2.1"


def test_a_logs_timings_do_not_crowd_out_a_release_in_a_sentence():
    timings = "```\n" + "step 1.5\n" * 500 + "```\n"
    assert read(f"ROCm 6.4.1 fails.\n{timings}It worked on 6.3.3.", on="2025-07-01").rocm_working.value == "6.3.3"
