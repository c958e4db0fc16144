"""Every bundled entry matches a sample, and not an issue that differs from it in one respect."""

import pytest

from rocm_triage.classifiers.failures.matching import match_failures
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.tables.catalogue import PLACEHOLDER, load_catalogue
from support.threads import machine, thread

NO_KERNEL = "RuntimeError: HIP error: invalid device function"
NO_DEVICE = "RuntimeError: No HIP GPUs are available"
NOT_LOADED = "ROCk module is NOT loaded, possibly no GPU devices"
FAULT = "Memory access fault by GPU node-1"
DKMS = "Error! Bad return status for module build on kernel: "
KFD = "Unable to open /dev/kfd read-write: "
RESOURCES = "Call returned HSA_STATUS_ERROR_OUT_OF_RESOURCES"
TENSILE = "rocBLAS error: Cannot read TensileLibrary.dat: No such file for GPU arch : "
REFUSED = 'msg="amdgpu is not supported" gpu_type=gfx1031'
FALLBACK = "UserWarning: Attempting to use hipBLASLt on an unsupported architecture!"
NOBLE = {"os": "ubuntu", "os_version": "24.04.2"}

# id: (text, environment, the near miss: another text, or changes to the environment)
SAMPLES = {
    "wrong-override": (FAULT, {"gfx": "gfx90a", "shown_as": "gfx1030"}, {"gfx": "gfx1032"}),
    "override-too-many-registers": ("HSA_STATUS_ERROR_OUT_OF_REGISTERS", {"gfx": "gfx1103"}, {"gfx": "gfx1100"}),
    "space-in-path": (f"{NO_KERNEL}\nThere is a space in the path.", {"rocm": "6.2"}, {"rocm": "7.2"}),
    "gfx906-rocblas": ("TensileLibrary.dat: absent for GPU arch : gfx906", {"rocm": "6.4.1"}, {"rocm": "6.3.3"}),
    "gfx8-dropped": (NO_KERNEL, {"gfx": "gfx803"}, {"rocm": "3.5"}),
    "built-for-other-gpu": (f"rocm/vllm:rocm6.3_mi300\n{NO_KERNEL}", {"gfx": "gfx1100"}, {"gfx": "gfx942"}),
    "built-for-other-targets": (
        f"cmake -DGPU_TARGETS=gfx1030;gfx1100\n{NO_KERNEL}",
        {"gfx": "gfx1201"},
        f"app-rocm-7.1-gfx120X.zip\n{NO_KERNEL}",
    ),
    "service-without-override": (
        f"I ran export HSA_OVERRIDE_GFX_VERSION=10.3.0 and systemctl restart ollama\n{REFUSED}",
        {},
        f"I ran export HSA_OVERRIDE_GFX_VERSION=10.3.0 and ./ollama serve\n{REFUSED}",
    ),
    "tensile-on-igpu": (f"{TENSILE}gfx1036", {"gfx": "gfx1100", "igpu": True}, f"{TENSILE}gfx1100"),
    "torch-without-rocm": ("AssertionError: Torch not compiled with CUDA enabled", {"gfx": "gfx1101"}, {"gfx": None}),
    "render-group-not-in-effect": (
        f"{KFD}Permission denied\nme is member of render group",
        {},
        {"container": "docker"},
    ),
    "rdna2-no-kernels": (NO_KERNEL, {"gfx": "gfx1031"}, {"os": "windows"}),
    "rdna3-small-no-kernels": ("rocBLAS error: Cannot read TensileLibrary.dat", {"gfx": "gfx1102"}, {"rocm": "10.1"}),
    "igpu-selected": ("It runs on the iGPU instead of my card", {}, "I want to use the iGPU instead of my card"),
    "hipblaslt-arch": (
        "RuntimeError: Attempting to use hipBLASLt on a unsupported architecture!",
        {},
        "UserWarning: Attempting to use hipBLASLt on an unsupported architecture!",
    ),
    "dkms-ubuntu-6.8.0-44": ("error: too many arguments to drm_dp_add_payload_part2", {}, {"rocm": "6.3"}),
    "dkms-debian-objtool": ("*** dma_resv->seq is missing", {"os": "debian"}, {"os": "rhel"}),
    "dkms-pam-tmpdir": ("dkms fails with libpam-tmpdir", {}, "dkms fails, and I do not have libpam-tmpdir"),
    "dkms-stale-tree": (
        "Could not locate dkms.conf file.\nFile: /var/lib/dkms/amdgpu/1/source",
        {},
        "Could not locate dkms.conf file.\nFile: /var/lib/dkms/zfs/1/source",
    ),
    "dkms-kernel-too-new": (f"{DKMS}6.14.0-2", {"rocm": "6.4.1"}, {"rocm": "6.4.2"}),
    "secure-boot": (f"{NOT_LOADED}\nSecureBoot enabled", {}, f"{NOT_LOADED}\nSecureBoot disabled"),
    "nomodeset": (f"{NOT_LOADED}\nBOOT_IMAGE=/v nomodeset", {}, f"{NOT_LOADED}\nBOOT_IMAGE=/v recovery nomodeset"),
    "mes-firmware-0x83": (f"{FAULT}\nMES firmware version: 0x00000083", {"gfx": "gfx1151"}, {"gfx": "gfx1100"}),
    "mes-cwsr-hang": ("MES failed to respond\nMES is 0x80", {"gfx": "gfx1151"}, "MES failed to respond"),
    "apu-with-dkms": (f"ii amdgpu-dkms\n{RESOURCES}", {"gfx": "gfx1150", "rocm": "7.0.1"}, {"gfx": "gfx942"}),
    "rootless-container": (f"In rootless Podman:\n{KFD}Permission denied", {}, f"{KFD}Permission denied"),
    "render-group": (f"{KFD}Permission denied", {}, f"{KFD}Permission denied\nme is member of render group"),
    "container-no-devices": (f"{KFD}No such file or directory", {"container": "docker"}, {"container": None}),
    "kfd-after-unplug": (f"After I unplug the card:\n{KFD}Invalid argument", {}, f"{KFD}Invalid argument"),
    "pcie-atomics": ("kfd: skipped device, PCI rejects atomics", {}, {"os": "wsl"}),
    "idle-gpu-smi": (
        'When idle: Expected integer value from monitor, but got ""',
        {},
        'Expected integer value from monitor, but got ""',
    ),
    "desktop-broken-after-install": ("The desktop flickers after --usecase=rocm", NOBLE, {"os_version": "22.04"}),
    "installer-wrong-distro": ("Depends: libpython3.10 but it is not installable", NOBLE, {"os": "debian"}),
    "apt-pin-missing": (
        "Depends: rocminfo (= 1.0.0) but 5.7.1-3 is to be installed",
        {},
        "Depends: rocminfo but it is not going to be installed",
    ),
    "apt-updates-suite-off": ("libdrm-dev : Depends: libdrm2 (= 1) but 2 is to be installed", NOBLE, {"os": "debian"}),
    "repo-metadata": ("Err:1 repo.radeon.com\nHash Sum mismatch", {}, "Err:1 example.org\nHash Sum mismatch"),
    "repo-key": ("GPG error: repo.radeon.com NO_PUBKEY 1234", {}, "GPG error: example.org NO_PUBKEY 1234"),
    "mixed-installs": ("trying to overwrite '/opt/rocm/a'", {}, "trying to overwrite '/usr/bin/a'"),
    "no-wheel-for-python": ("No matching distribution found for torch", {}, {"rocm_nightly": "7.13.0a20260514"}),
    "wsl-unsupported-gpu": (f"ROCR: unsupported GPU\n{RESOURCES}", {"os": "wsl"}, RESOURCES),
    "wsl-second-adapter": ("QueryAdapterInfo(): Assertion `ret == STATUS_SUCCESS' failed", {}, {"rocm": "7.2"}),
    "wsl-release-missing": (f"WSL environment detected.\n{RESOURCES}", {"rocm": "7.0.2"}, {"rocm": "6.4.2"}),
    "wsl-torch-runtime": (
        f"rocminfo lists my card.\n{NO_DEVICE}",
        {"os": "wsl"},
        f"rocminfo lists only the CPU.\n{NO_DEVICE}",
    ),
    "wsl-no-smi": ("Can't initialize amdsmi", {"os": "wsl"}, {"rocm": "10.0"}),
    "wsl-runtime-on-native": ("libdxcore.so: cannot open shared object file", {"os": "ubuntu"}, {"os": "wsl"}),
    "visible-devices-hides-gpu": (
        NO_DEVICE,
        {"variables": {"HIP_VISIBLE_DEVICES": "1"}},
        {"variables": {"HIP_VISIBLE_DEVICES": "0"}},
    ),
    "windows-shared-memory": ("On 24.9.1 it uses shared memory", {"os": "windows"}, "On 25.9.1 it uses shared memory"),
    "windows-batchnorm": ("no such column: mode", {"os": "windows"}, {"rocm": "7.1.1"}),
    "libstdcxx-headers": ("fatal error: 'cmath' file not found", {"os": "ubuntu"}, {"os": "windows"}),
    "rocm-path-wrong": ("HIP_PATH=/opt/hip\ncannot find HIP runtime", {}, "cannot find HIP runtime"),
    "hip-platform-macro": (
        "Must define exactly one of __HIP_PLATFORM_AMD__",
        {},
        "With -D__HIP_PLATFORM_AMD__: Must define exactly one of __HIP_PLATFORM_AMD__",
    ),
    "conda-libraries": (
        "/opt/miniconda3/lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found",
        {},
        "/usr/lib/libstdc++.so.6: version `GLIBCXX_3.4.30' not found",
    ),
    "loader-path": (
        "It is in /opt/rocm.\nerror while loading shared libraries: libhipblas.so.2: cannot open shared object file",
        {},
        {"rocm": "10.1"},
    ),
    "executable-stack": ("libamdhip64.so: cannot enable executable stack", {}, {"rocm": "7.2"}),
    "tensorflow-bitcode": ("bitcode module not found at ./opencl.bc", {}, {"framework": "jax"}),
    "apu-memory-limit": ("ROCm only sees 15.5 GB", {"gfx": "gfx1151"}, {"gfx": "gfx1201"}),
    "rdna4-vae": ("VAE decode is slow", {"gfx": "gfx1201", "rocm": "6.4.1"}, {"rocm": "7.2"}),
    "rdna3-fp32-gemm": ("Much slower: fp32 at 3 TFLOPS", {"gfx": "gfx1100", "rocm": "7.1.1"}, {"rocm": "7.2"}),
    "radeon-vae": ("VAE decode is slow", {"gfx": "gfx1100", "rocm": "6.4.1"}, {"gfx": "gfx942"}),
    "idle-queues": ("100% GPU load while idle", {}, "100% GPU load while it trains"),
    "vllm-reserves-memory": (
        "vllm uses all my VRAM for a tiny model",
        {"framework": "vllm"},
        "vllm uses all my VRAM with --gpu-memory-utilization 0.2",
    ),
    "xen-guest": ("Every kernel hangs under Xen 4.19", {}, "Every kernel hangs on a Xeon"),
    "unsupported-distribution": (
        "amdgpu-install ends with unmet dependencies",
        {"os": "ubuntu", "os_version": "25.04"},
        {"os_version": "24.04.2"},
    ),
    "old-build-scripts": ("The build stops\nmake -f ROCm.mk all", {}, "The build stops\nmake all"),
    "roc-obj-deprecated": ("roc-obj-ls prints nothing", {"rocm": "6.4.1"}, {"rocm": "6.1"}),
    "sync-mask": ("__any_sync traps with half a mask", {}, "__any_sync with my mask fails a static assertion"),
    "missing-kernel": (NO_KERNEL, {"gfx": "gfx1100"}, {"gfx": "gfx1031"}),
    "out-of-resources": (RESOURCES, {}, f"ROCR: unsupported GPU\n{RESOURCES}"),
    "memory-fault": (FAULT, {"gfx": "gfx90a"}, {"shown_as": "gfx1030"}),
    "gpu-hang": ("MES failed to response msg=3", {}, "MES firmware loaded"),
    "dkms-build-failed": (f"{DKMS}6.14.0-2", {"rocm": "7.2"}, {"rocm": "6.4.0"}),
    "driver-not-loaded": (NOT_LOADED, {}, {"os": "wsl"}),
    "no-device": (NO_DEVICE, {}, f"{NO_DEVICE}\n{NOT_LOADED}"),
    "unmet-dependencies": ("These packages have unmet dependencies:", {}, "All dependencies are met"),
    "wsl-no-kfd": ("docker: /dev/kfd: no such file or directory", {"os": "wsl"}, {"os": "ubuntu"}),
    "display-after-install": ("Black screen after installing ROCm", {}, "Black screen while training"),
    "repo-folder-missing": ("repo.radeon.com/rocm/apt/9 404 Not Found", {}, "example.org/apt/9 404 Not Found"),
    "kfd-invalid": (f"{KFD}Invalid argument", {}, f"After I unplug the card:\n{KFD}Invalid argument"),
    "illegal-state": ("HIP error: hipErrorIllegalState", {}, "In a graph capture: hipErrorIllegalState"),
    "library-not-found": ("ImportError: librccl.so.1: cannot open shared object file", {}, {"rocm": "10.1"}),
    "kernel-update": ("It hangs since kernel 6.14", {}, "It hangs since kernel 6.14, when dkms broke"),
    "triton-not-for-rocm": ("RuntimeError: Internal Triton PTX codegen error", {"gfx": "gfx1100"}, {"gfx": None}),
    "attention-experimental": ("Flash attention is not available", {"gfx": "gfx1151"}, {"gfx": "gfx942"}),
    "override-renames-chip": ("It reports my 8060S as gfx1201", {}, {"os": "windows"}),
    "hipblaslt-fallback": (
        f"{FALLBACK} Overriding blas backend",
        {"gfx": "gfx1151"},
        f"It hangs\n{FALLBACK} Overriding",
    ),
    "aiter-unknown-gpu": (
        "Unknown GPU architecture: gfx1101. Supported architectures: ['gfx942']",
        {},
        "Unknown GPU architecture: gfx906. Supported architectures: ['gfx942']",
    ),
    "aiter-on-radeon": (
        'Segmentation fault\nFile "/venv/aiter/jit/core.py", line 6 in wrapper',
        {"gfx": "gfx1201", "framework": "vllm"},
        {"gfx": "gfx942"},
    ),
    "repo-mirror-stale": ("Sometimes I get a 404 from repo.radeon.com", {}, "I get a 404 from repo.radeon.com"),
    "repo-sha1-signature": (
        "repo.radeon.com/rocm/apt/6.4.4: SHA1 is not considered secure",
        {},
        "example.org/apt/6.4.4: SHA1 is not considered secure",
    ),
    "accept-eula": ("amdgpu-install --accept-eula\nNO_PUBKEY 9386B48A1A693C5C", {"rocm": "7.1"}, {"rocm": "6.4.2"}),
    "torchvision-mismatch": ("RuntimeError: operator torchvision::nms does not exist", {}, "torchvision::nms is slow"),
    "windows-no-distributed": ("No module named 'torch._C._distributed_c10d'", {"os": "windows"}, {"os": "ubuntu"}),
    "miopen-status": ("RuntimeError: miopenStatusUnknownError", {}, "miopenStatusSuccess"),
}


def matches(text, facts):
    return match_failures(assemble(thread(text, title=text.split("\n")[0])), machine(**facts))


def test_every_entry_has_a_sample():
    assert set(SAMPLES) == set(load_catalogue().failures)


@pytest.mark.parametrize("key", SAMPLES)
def test_the_sample_matches_this_entry_alone(key):
    text, facts, _ = SAMPLES[key]
    (finding,) = matches(text, facts)
    assert finding.id == key
    assert finding.line in text
    assert finding.evidence
    assert finding.remedy or finding.causes or finding.questions
    assert not PLACEHOLDER.search(" ".join([finding.title, finding.explanation, finding.remedy or "", *finding.causes]))


@pytest.mark.parametrize("key", SAMPLES)
def test_the_near_miss_does_not_match(key):
    text, facts, change = SAMPLES[key]
    findings = matches(change, facts) if isinstance(change, str) else matches(text, facts | change)
    assert key not in [finding.id for finding in findings]


@pytest.mark.parametrize(
    ("key", "text", "facts", "change"),
    [
        (
            "built-for-other-gpu",
            "The server stops\ndocker run rocm/vllm:rocm6.4_mi300_py3.12",
            {"gfx": "gfx1100", "framework": "vllm"},
            {"gfx": "gfx942"},
        ),
        (
            "apu-with-dkms",
            "The laptop freezes after installing it\nROCk module version 6.14.14 is loaded",
            {"gfx": "gfx1150", "rocm": "7.0.1"},
            {"gfx": "gfx1100"},
        ),
        ("no-device", "torch.cuda.is_available() is False", {"os": "ubuntu"}, {"os": "windows"}),
        ("missing-kernel", "HSA_STATUS_ERROR_INVALID_ISA", {"gfx": "gfx90a"}, {"shown_as": "gfx1030"}),
        ("rdna2-no-kernels", "#0 hip::FatBinaryInfo::AddDevProgram(int)", {"gfx": "gfx1031"}, {"gfx": "gfx1030"}),
        ("rdna3-small-no-kernels", "shared object initialization failed", {"gfx": "gfx1102"}, {"igpu": True}),
        ("libstdcxx-headers", "fatal error: 'limits' file not found", {}, {"os": "windows"}),
        ("radeon-vae", "Some resolutions get stuck in the VAE", {"gfx": "gfx1151", "rocm": "7.9"}, {"rocm": "7.2"}),
        ("wsl-no-smi", "No GPU\nvllm says: Driver not initialized", {"os": "wsl"}, {"os": "ubuntu"}),
        (
            "dkms-kernel-too-new",
            "The dkms build fails",
            {"os": "ubuntu", "rocm": "6.3.2", "kernel": "6.12.9"},
            {"kernel": "6.11.0"},
        ),
    ],
)
def test_an_entry_is_known_by_its_other_signs_too(key, text, facts, change):
    assert key in [finding.id for finding in matches(text, facts)]
    assert key not in [finding.id for finding in matches(text, facts | change)]


@pytest.mark.parametrize(
    ("words", "text", "facts", "change"),
    [
        ("0x83", FAULT, {"gfx": "gfx1150", "rocm": "7.1.1"}, "\nI rolled back the firmware."),
        ("do not match", FAULT, {"gfx": "gfx1151", "rocm": "7.1.1", "kernel": "6.18.2"}, {"rocm": "7.2"}),
        ("DKMS", f"{FAULT}\namdgpu-dkms", {"gfx": "gfx1151", "rocm": "7.1"}, "\nIt needs amdgpu.cwsr_enable=0"),
        ("--index-url", f"{NO_DEVICE}\npip install torch --extra-index-url x/rocm6", {}, "\ntorch 2.4+rocm6.1"),
        ("Another GPU", "hipErrorInvalidKernelFile", {"gfx": "gfx1100", "igpu": True}, {"gfx": "gfx942"}),
    ],
)
def test_a_cause_is_listed_until_the_issue_rules_it_out(words, text, facts, change):
    def causes(text, facts):
        return " ".join(cause for finding in matches(text, facts) for cause in finding.causes)

    assert words in causes(text, facts)
    assert words not in (causes(text + change, facts) if isinstance(change, str) else causes(text, facts | change))


@pytest.mark.parametrize(("pin", "is_advised"), [('origin ""', True), ("release o=repo.radeon.com", False)])
def test_a_pin_counts_as_tried_only_if_it_is_the_right_one(pin, is_advised):
    text = f"""Depends: hipcc (= 1.1) but 5.7.1-3 is to be installed
echo "Pin: {pin}" > /etc/apt/preferences.d/rocm-pin-600"""
    assert ("apt-pin-missing" in [finding.id for finding in matches(text, {})]) == is_advised
