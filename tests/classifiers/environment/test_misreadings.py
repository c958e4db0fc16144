"""Names that stand in an issue without being the reporter's GPU, release or system."""

import pytest

from rocm_triage.data.types.environment import value_of
from support.environments import fenced, form, read

SUPPORTED = "gfx1030 gfx1100 gfx1101 gfx900 gfx90a"


@pytest.mark.parametrize(
    ("body", "gfx"),
    [
        (form(gpu="XT 9070"), ("gfx1201",)),
        ("It dies on an RX 6750.", ("gfx1031",)),
        ("It dies on an RX 6750 GRE.", ()),
        ("It dies on an RX 7700.", ("gfx1101",)),
        (form("Krackan Point (gfx1150) crashes.", gpu="Krackan Point (gfx1150)"), ("gfx1150",)),
        (form("Other users with an MI210 have the same problem.", gpu="RX 7800 XT"), ("gfx1101",)),
        (form("It also fails when built for gfx1100.", gpu="RX 7800 XT"), ("gfx1101",)),
        (form("It also fails on gfx1100.", gpu="RX 7800 XT"), ("gfx1101", "gfx1100")),
        (f'msg="amdgpu is not supported (supported types:[{SUPPORTED}])" gpu_type=gfx1035', ("gfx1035",)),
        (fenced("GPU 0: NVIDIA GeForce RTX 4060\nModel name: AMD Ryzen 7 8845HS w/ Radeon 780M Graphics"), ()),
    ],
)
def test_gpus(body, gfx):
    assert read(body).gfx == gfx


def test_a_pci_name_that_two_products_share_names_neither():
    (gpu,) = read(fenced("Display controller: [AMD/ATI] Vega 20 [Radeon Pro VII/Radeon Instinct MI50 32GB]")).gpus
    assert (gpu.gfx, gpu.name) == ("gfx906", None)


def test_the_release_that_a_library_was_built_for_is_not_the_one_that_runs():
    assert read("", title="Crash on ROCm 6.2 as the plugin loads its ROCm 7.0 library").rocm.value == "6.2"
    assert read("On ROCm 6.4.1 it crashes. The wheel was built for ROCm 7.1.").rocm.value == "6.4.1"
    assert read("The wheel built for ROCm 7.1 crashes.").rocm.value == "7.1"


def test_the_one_image_that_works_says_nothing_of_the_one_that_fails():
    environment = read("The only image that starts is rocm/vllm:rocm7.1_vllm_0.11.2", title="vLLM does not start")
    assert (environment.rocm, environment.framework_version, environment.image) == (None, None, None)


@pytest.mark.parametrize(
    ("body", "system"),
    [
        (form(os="Windows 25H2"), ("windows", None)),
        (form(os="Windows 11 24H2"), ("windows", "11")),
        (form("built with cc (GCC) 15.2.1 (Red Hat 15.2.1-1) for x86_64-redhat-linux", os="Linux"), ("linux", None)),
        (form("The other thread is about WSL.", os="Arch Linux (6.14.6-arch1-1)"), ("arch", None)),
    ],
)
def test_systems(body, system):
    environment = read(body)
    assert (value_of(environment.os), value_of(environment.os_version)) == system
