"""A plan can be built, and holds what it claims."""

import shlex
from datetime import timedelta

import pytest

from rocm_triage.data.tables.images import read_tag
from rocm_triage.data.tables.releases import releases
from rocm_triage.data.times import now
from rocm_triage.data.types.triage import Reproducer
from support.scripted_runs import ISSUE, planned, triage

HIP = Reproducer("hip", "#include <hip/hip_runtime.h>\nint main() {}\n")
JAX = Reproducer("python", "import jax.numpy as jnp\nprint(jnp.ones(3))\n")


def plan(*arguments, reproducer=None, **facts):
    return planned(ISSUE, triage(*arguments, reproducer=reproducer, **facts))


def nightly(release, days_old):
    return {"rocm": release, "rocm_nightly": f"{release}a{now() - timedelta(days=days_old):%Y%m%d}"}


@pytest.mark.parametrize("facts", [{"python": "3.10.12"}, {"os_version": "22.04"}])
@pytest.mark.parametrize("build", [nightly("10.3.0", 5), {"rocm": "7.11.0"}, {"rocm": "7.13.0"}])
def test_therock_is_never_planned_on_python_3_10(build, facts):
    found = plan("gfx1151", **build, **facts)
    assert (found.stack.python, found.exact) == ("3.12", True)


def test_therocks_torch_is_not_put_into_an_image_with_python_3_10():
    found = plan("gfx1151", rocm="7.12.0", image="rocm/dev-ubuntu-22.04:7.12.0-full")
    assert found.stack.python == "3.12"


def test_a_nightly_that_is_gone_gives_way_to_its_release():
    kept, gone = (plan("gfx1151", **nightly("7.12.0", days)) for days in (100, 140))
    assert ("nightlies" in kept.containerfile, kept.exact) == (True, True)
    assert (gone.status, gone.stack.rocm, gone.exact) == ("ready", "7.12.0", False)
    assert "nightlies" not in gone.containerfile
    assert "no longer published" in gone.differences[1]


@pytest.mark.parametrize("rocm", [release.version for release in releases() if release.version.startswith("7.")])
def test_a_lightweight_wheel_goes_only_where_rocms_libraries_are(rocm):
    for image in (None, f"rocm/dev-ubuntu-24.04:{rocm}", f"rocm/dev-ubuntu-24.04:{rocm}-complete"):
        for reproducer in (None, HIP):
            found = plan(rocm=rocm, torch="2.8.0", image=image, reproducer=reproducer)
            assert ".lw." not in found.containerfile or found.image.endswith("-complete")


@pytest.mark.parametrize("facts", [{}, {"rocm_nightly": "7.9.0rc1"}])
def test_7_9_is_installed_under_the_version_that_it_was_published_with(facts):
    found = plan("gfx1151", rocm="7.9.0", **facts)
    assert shlex.split(found.stack.setup[-1])[-2:] == ["rocm[libraries]==7.9.0rc1", "torch==2.7.1+rocm7.9.0rc1"]
    assert (found.stack.rocm, found.exact) == ("7.9.0", True)


@pytest.mark.parametrize(
    ("gfx", "rocm", "folder"),
    [
        ("gfx1100", "7.10.0", "gfx110X-dgpu"),
        ("gfx1101", "7.11.0", "gfx110X-dgpu"),
        ("gfx1100", "7.12.0", "gfx110X-all"),
        ("gfx90a", "7.10.0", "gfx90X-dcgpu"),
        ("gfx90a", "7.11.0", "gfx90X-dcgpu"),
        ("gfx90a", "7.12.0", "gfx90a"),
        ("gfx1030", "7.12.0", "gfx103X-dgpu"),
    ],
)
def test_a_preview_comes_from_the_index_that_its_guide_names(gfx, rocm, folder):
    found = plan(gfx, rocm=rocm)
    assert (f"/whl/{folder}/ " in found.containerfile, found.exact) == (True, True)


def test_a_preview_is_not_planned_for_a_gpu_that_it_was_not_built_for():
    found = plan("gfx1201", rocm="7.10.0")
    assert (found.stack.rocm, found.exact) == ("7.11.0", False)


@pytest.mark.parametrize(
    "facts",
    [
        {"framework": "jax", "rocm": "7.1.1"},
        {"framework": "jax", "rocm": "6.4.1"},
        {"framework": "jax", **nightly("10.3.0", 5)},
        {"framework": "jax", "image": "rocm/pytorch:rocm7.1.1_ubuntu24.04_py3.12_pytorch_release_2.7.1"},
        {"framework": "jax", "rocm": "6.4.1", "image": "rocm/rocm-terminal:6.4.1"},
        {"reproducer": JAX},
    ],
)
def test_a_jax_report_is_ready_only_with_jax(facts):
    found = plan("gfx942", **facts)
    assert (found.status, "rocm/jax" in found.image, found.exact) == ("ready", True, False)


@pytest.mark.parametrize(
    "code",
    [
        "import os, jax",
        "import numpy as np, \\\n    jax.numpy as jnp",
        "import os;import jax",
        "try: import jax",
        "from flax import linen",
        "jnp = importlib.import_module('jax.numpy')",
        'python3 -c "import sys,jax"',
    ],
)
def test_jax_is_planned_however_it_is_imported(code):
    assert "rocm/jax" in plan("gfx942", rocm="6.4.1", reproducer=Reproducer("python", code)).image


@pytest.mark.parametrize(
    "code", ["import torch  # unlike jax", "import numpy as jax", "from mine import jax", "import a.jax"]
)
def test_a_mention_is_no_import(code):
    found = plan("gfx942", rocm="6.4.1", reproducer=Reproducer("python", code))
    assert ("rocm/pytorch" in found.image, found.exact) == (True, True)


@pytest.mark.parametrize("code", ["import onnxruntime as ort", "import torch, deepspeed", "import vllm, sglang"])
def test_a_plan_that_lacks_a_framework_of_the_reproducer_is_not_exact(code):
    found = plan("gfx942", rocm="6.4.1", reproducer=Reproducer("python", code))
    assert (found.exact, any("is not installed" in each for each in found.differences)) == (False, True)


def test_the_reporters_image_is_used_only_on_a_gpu_that_it_was_built_for():
    facts = {"rocm": "6.3.1", "framework": "vllm", "image": "rocm/vllm:rocm6.3.1_mi300_ubuntu22.04_py3.12_vllm_0.6.6"}
    fitting, other = plan("gfx942", **facts), plan("gfx1100", **facts)
    assert (fitting.image, fitting.exact, "mi300" in other.image, other.exact) == (facts["image"], True, False, False)
    assert "the reporter's image was built for another GPU" in other.differences


def test_with_no_image_of_its_framework_a_report_is_not_ready():
    found = plan("gfx942", framework="tensorflow", rocm="7.1.1")
    assert (found.status, "no image with TensorFlow" in found.reason) == ("not-applicable", True)


def test_a_reproducer_that_starts_vllm_gets_vllm():
    found = plan("gfx942", framework="vllm", reproducer=Reproducer("shell", "vllm serve some/model"))
    assert found.image.startswith("rocm/vllm:rocm7.0.0_")


@pytest.mark.parametrize("application", ["llama.cpp", "ollama", "comfyui"])
@pytest.mark.parametrize("image", [None, "rocm/dev-ubuntu-24.04:7.1.1-complete"])
def test_a_plan_without_the_application_is_not_exact(application, image):
    found = plan(framework=application, image=image)
    assert (found.status, found.exact) == ("ready", False)
    assert any("is not installed" in difference for difference in found.differences)


def test_the_applications_own_image_is_exact():
    found = plan(framework="comfyui", image="rocm/comfyui:comfyui-0.3.7_rocm7.1.1_pytorch_release_2.9.1")
    assert (found.image.startswith("rocm/comfyui"), found.exact) == (True, True)


@pytest.mark.parametrize(
    ("framework", "rocm", "has", "lacks"),
    [
        ("vllm", "6.4.1", "gfx942", "gfx1100"),
        ("vllm", "6.3.1", "gfx90a", "gfx906"),
        ("vllm", "7.0.0", "gfx1201", "gfx1030"),
        ("sglang", "6.3.0", "gfx942", "gfx1100"),
    ],
)
def test_a_serving_image_is_planned_only_for_its_gpus(framework, rocm, has, lacks):
    with_it, without = (plan(gfx, framework=framework, rocm=rocm) for gfx in (has, lacks))
    assert (framework in with_it.image, with_it.exact) == (True, True)
    assert (framework in without.image, without.exact) == (False, False)


def test_a_refreshed_tag_has_the_gpus_of_its_time():
    assert read_tag("lmsysorg/sglang:v0.4.7-rocm630").gpus == "gfx942"
