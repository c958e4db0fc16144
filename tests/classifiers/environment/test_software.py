import pytest

from rocm_triage.data.types.environment import value_of
from support.environments import fenced, form, read

COLLECT_ENV = """PyTorch version: 2.10.0+rocm7.1
CUDA used to build PyTorch: N/A
ROCM used to build PyTorch: 7.1.25424
OS: Ubuntu 24.04.3 LTS (x86_64)
Python version: 3.12.3 (main) [GCC 13.3.0] (64-bit runtime)
Python platform: Linux-6.17.0-14-generic-x86_64-with-glibc2.39
GPU models and configuration: AMD Radeon Graphics (gfx1201)
[pip3] triton-rocm==3.6.0"""


def test_reads_collect_env():
    found = read(fenced(COLLECT_ENV))
    facts = found.framework, found.torch, found.triton, found.python, found.kernel, found.rocm_wheel, found.os
    assert list(map(value_of, facts)) == [
        "pytorch",
        "2.10.0+rocm7.1",
        "3.6.0",
        "3.12.3",
        "6.17.0-14-generic",
        "7.1",
        "ubuntu",
    ]
    assert found.gfx == ("gfx1201",)
    assert found.python.line.startswith("Python version: 3.12.3")


@pytest.mark.parametrize(
    ("field", "text", "value"),
    [
        ("kernel", "Kernel: 7.0.0-14-generic", "7.0.0-14-generic"),
        ("kernel", fenced("Linux box 6.18.4-200.fc43.x86_64 #1 SMP"), "6.18.4-200.fc43"),
        ("kernel", "Kernel 6.17.9 is fine, but kernel 6.18.1 hangs.", "6.18.1"),
        ("kernel", "It requires kernel 6.16 or later.", None),
        ("kernel", fenced("attention kernel: 4.25 ms\nkernel 3.5 us"), None),
        ("kernel", "This kernel is 3.2x slower.", None),
        ("driver", fenced("ROCk module version 6.16.6 is loaded"), "6.16.6"),
        ("driver", "ROCm 7.2.0, amdgpu 6.16.13", "6.16.13"),
        ("driver", "Adrenalin Edition 26.3.1", "26.3.1"),
        ("driver", "Driver: 32.0.22029.9039", "32.0.22029.9039"),
        ("driver", "amdgpu driver 31.20.0", "31.20.0"),
        ("firmware", fenced("MES feature version: 1, firmware version: 0x00000083"), "MES 0x83"),
        ("firmware", fenced("MES_KIQ feature version: 6, firmware version: 0x0000006c"), None),
        ("firmware", "MES 0x80 hangs", "MES 0x80"),
        ("firmware", "linux-firmware 20251125-2", "linux-firmware 20251125"),
        ("python", "### Python Version:\n- 3.13", "3.13"),
        ("python", fenced('File "/venv/lib/python3.11/site-packages/x.py"'), "3.11"),
        ("torch", fenced("torchvision 0.25.0\ntorch-2.9.1%2Brocm7.2.0-cp312.whl"), "2.9.1+rocm7.2.0"),
        ("torch", "PyTorch 6.1 build", None),
        ("torch", fenced("Collecting torch>=2.4"), None),
        ("triton", "aotriton 0.11 and AOTriton 2.0", None),
        ("framework", "ComfyUI crashes with PyTorch 2.9", "comfyui"),
        ("framework", "llama.cpp works. vLLM hangs.", "vllm"),
        ("framework", fenced("jax 0.8.0\nvllm 0.11.0\nnumpy 2.1"), None),
        ("framework", fenced("import jax"), "jax"),
        ("framework_version", "vLLM 0.19.1 with torch 2.10.0", "0.19.1"),
        ("framework_version", "llama.cpp b8123 is slow", "b8123"),
        (
            "image",
            fenced("docker run -it docker.io/rocm/vllm:rocm7.0.0_vllm_0.11.2 bash"),
            "rocm/vllm:rocm7.0.0_vllm_0.11.2",
        ),
        ("image", "I built the branch ROCm/pytorch:main", None),
        ("image", "It works in rocm/pytorch:latest.", None),
        ("container", fenced("podman run --device /dev/kfd fedora:43"), "podman"),
        ("container", "I run it inside a container.", "container"),
        ("container", "I run it without docker.", None),
        ("container", "The test crashes with an empty container of floats.", None),
        ("regression", "It used to work.", "yes"),
        ("regression", "Performance regression in attention", "yes"),
        ("regression", "It stopped working after an update.", "yes"),
        ("regression", "RCCL all-reduce hangs since ROCm 7.2 and nobody answers", "yes"),
        ("regression", "Ever since ROCm 6.4.1, my training crashes.", "yes"),
        ("regression", "Inference is much slower since I upgraded.", "yes"),
        ("regression", "It gives NaNs starting with version 7.1.", "yes"),
        ("regression", "It crashes since ROCm 6.0 does not support my card.", None),
        ("regression", "Since ROCm 6.0 lacks my card, it crashes.", None),
        ("regression", "It crashes, though the card is supported since ROCm 6.4.", None),
        ("regression", "No more hangs since ROCm 7.2!", None),
        ("regression", "The crash is fixed since ROCm 7.2.", None),
        ("regression", "Since ROCm 7.2 it no longer crashes.", None),
        ("regression", "It hangs since 2.5 hours.", None),
        ("regression", "This is not a regression.", None),
        ("regression", "Is this a regression?", None),
        ("regression", "The regression tests and a linear regression crash.", None),
    ],
)
def test_reads_one_fact(field, text, value):
    assert value_of(getattr(read(text), field)) == value


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        (fenced("export HSA_OVERRIDE_GFX_VERSION=10.3.0"), {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}),
        (fenced("os.environ['HIP_VISIBLE_DEVICES'] = '0,1'"), {"HIP_VISIBLE_DEVICES": "0,1"}),
        (fenced('$env:MIOPEN_FIND_MODE = "2"'), {"MIOPEN_FIND_MODE": "2"}),
        ("I set HSA_ENABLE_SDMA to 0.", {"HSA_ENABLE_SDMA": "0"}),
        ("I am not using HSA_OVERRIDE_GFX_VERSION=11.0.0.", {}),
        ("HSA_OVERRIDE_GFX_VERSION is not set.", {}),
        ("I tried HSA_XNACK=1.", {}),
        ("HSA_XNACK=1 does not help.", {}),
        (fenced("# export HSA_XNACK=1"), {}),
        (fenced("For debugging consider passing AMD_SERIALIZE_KERNEL=3"), {}),
        (fenced("cmake -DGPU_TARGETS=gfx942 -D ROCM_PATH=/opt/rocm"), {}),
        (fenced("HIP_VISIBLE_DEVICES=$DEVICE ROCM_PATH=/opt/`id`"), {}),
        (fenced("HF_TOKEN=abc AMD_API_KEY=abc ROCM_TRIAGE_WEBHOOK=abc PATH=/bin"), {}),
    ],
)
def test_reads_the_variables_that_are_set(text, variables):
    assert {name: fact.value for name, fact in read(text).variables.items()} == variables


def test_a_line_with_a_credential_is_not_kept():
    found = read(fenced("docker run -e HF_TOKEN=not-a-real-one -e HSA_XNACK=1 rocm/vllm:latest"))
    assert (found.variables["HSA_XNACK"].line, found.image.line) == ("HSA_XNACK=1", "rocm/vllm:latest")


@pytest.mark.parametrize(
    ("title", "body", "components"),
    [
        ("[hipBLASLt] wrong result", fenced("rocBLAS error: x"), ["hipblaslt"]),
        ("amdsmi shows N/A", "", ["amd-smi"]),
        ("rocprofv3 hangs", "", ["rocprofiler-sdk"]),
        ("[HIP] a stream leaks", "", ["hip"]),
        ("HIP error: invalid device function", "", []),
        ("rocBLAS works but hipBLASLt crashes", "", ["hipblaslt"]),
        ("Crash", form(component="MIOpen"), ["miopen"]),
        ("Crash", form(component="HIP, rocBLAS, MIOpen, rccl, rocFFT"), []),
        ("Crash", fenced("RuntimeError: miopenStatusUnknownError"), ["miopen"]),
        ("Crash", fenced("CUDA error: HIPBLAS_STATUS_ALLOC_FAILED"), ["hipblas"]),
        ("Crash", fenced("ii rocblas 5.0\nMIOpen runtime version: 3.5\nrocblas_status_success"), []),
        ("Crash", "rocm-smi shows that it crashes at 100% load.", []),
    ],
)
def test_reads_the_components_that_are_blamed(title, body, components):
    assert [fact.value for fact in read(body, title=title).components] == components
