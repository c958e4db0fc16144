import pytest

from rocm_triage.classifiers.scope import is_rocm_tracker, read_scope
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.types.issues import POST_MARKER, Author, Comment, Issue
from support.environments import fenced, form

RYZEN = "CPU:\nVendor ID:    AuthenticAMD\nModel name:    AMD Ryzen 7 8845HS w/ Radeon 780M Graphics"
NO_ROCM = "ROCM used to build PyTorch: N/A\nHIP runtime version: N/A\nMIOpen runtime version: N/A\n"
NVIDIA_DUMP = f"{NO_ROCM}GPU models and configuration: GPU 0: NVIDIA GeForce RTX 4060\n{RYZEN}"
CPU_DUMP = f"{NO_ROCM}GPU models and configuration: No CUDA\nNvidia driver version: No CUDA\n{RYZEN}"
ALIGNED_DUMP = "ROCM used to build PyTorch   : N/A\nROCM Version                 : Could not collect\n"
OLLAMA_START = (
    'level=INFO msg="server config" env="map[HIP_VISIBLE_DEVICES: HSA_OVERRIDE_GFX_VERSION: OLLAMA_VULKAN:false]"\n'
    'level=INFO msg="Dynamic LLM libraries" runners="[cpu cuda_v12 rocm_v60102]"\n'
    'level=INFO msg="experimental Vulkan support disabled.  To enable, set OLLAMA_VULKAN=1"\n'
    'level=INFO source=amd_linux.go:404 msg="no compatible amdgpu devices detected"\n'
)
IDLE_IGPU = (
    'level=WARN source=amd_linux.go:376 msg="amdgpu is not supported" gpu_type=gfx1036 library=/lib/ollama/rocm\n'
)
ON_NVIDIA = 'level=INFO msg="inference compute" id=GPU-1 library=cuda name="NVIDIA GeForce RTX 3060"'
ON_CPU = 'level=INFO msg="inference compute" id=cpu library=cpu'
ON_VULKAN = 'level=INFO msg="inference compute" id=0 library=Vulkan description="AMD Radeon RX 6600"'


def llama(backends, hardware, text="It aborts."):
    return f"### GGML backends\n\n{backends}\n\n### Hardware\n\n{hardware}\n\n### Problem description\n\n{text}"


def ollama(gpu, cpu, log=""):
    return (
        f"### Relevant log output\n\n{fenced(log)}\n### GPU\n\n{gpu}\n\n### CPU\n\n{cpu}\n\n### Ollama version\n\n0.9.0"
    )


def scope(title, body, repo="example/app", **more):
    issue = Issue(f"{repo}#1" if repo else "issue.md", title, body, Author("reporter"), **more)
    return read_scope(assemble(issue), presumed=is_rocm_tracker(issue.repo))


OURS = [
    ("Wrong sum", "It works on my 4090, but fails on MI300X."),
    ("Wrong sum", "Fine on NVIDIA, broken on AMD."),
    ("Wrong sum on H100 and MI300X", "Both give the same number."),
    ("No start", "My card is an RX 7800 XT.\n" + fenced("torch 2.9.1+cu128\nFound no NVIDIA driver on your system.")),
    ("No start", "Radeon RX 6800. It says: Found no NVIDIA driver on your system. Please check your NVIDIA GPU."),
    ("CUDA error in attention", fenced("ROCM used to build PyTorch   : 7.0.51831-a3e329ad8")),
    ("CUDA error in attention", fenced("PyTorch version: 2.9.1+rocm6.4")),
    ("Crash", fenced("RuntimeError: HIP error: no kernel image is available")),
    ("Crash", fenced("call failed with hipErrorOutOfMemory")),
    ("Crash", fenced("docker run --device /dev/kfd ollama/ollama:rocm")),
    ("Crash", fenced("docker run rocm/vllm:latest")),
    ("Crash", fenced("cmake -B build -DGGML_HIP=ON")),
    ("Crash", fenced("#include <hip/hip_runtime.h>")),
    ("Crash", fenced("export HSA_OVERRIDE_GFX_VERSION=10.3.0")),
    ("Crash", fenced("device info: AMD Instinct MI210-1, 1 local devices")),
    ("Crash", fenced("jax.devices (1 total, 1 local): [RocmDevice(id=0)]")),
    ("Crash", form(gpu="Irrelevant", rocm="7.2.0")),
    ("rocprofv3 writes no trace", ""),
    ("[ROCm] flaky attention", NVIDIA_DUMP),
    ("Please support ROCm", ""),
    ("Slow on Strix Halo", "Ten tokens a second."),
    ("The iGPU of my Ryzen 7 7840HS is not used", ""),
    ("Crash", "On bare metal, with an MI250."),
    ("Crash", "Vulkan works, but with ROCm it crashes on my RX 9070."),
    ("Crash", "I have not tried Vulkan. The card is an RX 9070."),
    ("ROCm is slower than Vulkan", llama("HIP, Vulkan", "RX 7900 XTX")),
    ("Abort", llama("HIP", "RTX 3090 + RX 7900 XTX")),
    ("Abort", llama("CUDA", "2x MI50")),
    ("Abort", llama("HIP", "Ryzen 7 8845HS")),
    ("Abort", fenced("ggml_cuda_init: found 1 ROCm devices:")),
    ("Only the CPU is used", ollama("AMD", "Intel", OLLAMA_START + ON_CPU)),
    ("The Radeon is ignored", ollama("Nvidia, AMD", "AMD", OLLAMA_START + ON_NVIDIA)),
    ("Only the CPU is used", IDLE_IGPU),
    ("Crash with RX 9070", "It crashes at load. As a workaround I switched to Vulkan."),
    ("Ollama uses CPU only", "I have an RX 6700 XT."),
    ("No NVIDIA GPU found", "I have a Radeon RX 7800 XT."),
    ("Output differs from H100", "On MI300X the logits are NaN."),
    ("Much slower than NVIDIA RTX 4090", "My 7900 XTX gets 3 it/s."),
    ("Server crash", "I connect with macOS to a box with an MI100."),
    ("Crash", fenced("RuntimeError: miopenStatusUnknownError")),
    ("Crash", fenced("pip install torch --index-url https://download.pytorch.org/whl/rocm6.4")),
    ("Only the CPU is used", 'level=WARN msg="supported types:[gfx900 gfx906 gfx908 gfx90a]" gpu_type=gfx1035'),
    ("No metadata", fenced("sudo dnf install amdgpu-dkms")),
    ("No metadata", fenced("404 for https://repo.radeon.com/amdgpu/30.10/el/")),
    ("显卡报错", "我的7900XTX在训练时崩溃"),
]
THEIRS = [
    ("Wrong last element", fenced('x = torch.ones(3, device="mps")') + NO_ROCM, "Apple"),
    ("Crash on Radeon Pro 5700 XT", fenced('x.to("mps")'), "Apple"),
    ("CPU-only build crashes", "", "the CPU alone"),
    ("Crash on my MacBook", "", "Apple"),
    ("Crash", f"OS: macOS 15.3 (arm64)\n{NO_ROCM}\nCPU:\nApple M3 Pro", "Apple"),
    ("Crash in backward", NVIDIA_DUMP, "NVIDIA"),
    ("Crash in backward", fenced(NVIDIA_DUMP) + "cc @ROCmSupport", "NVIDIA"),
    ("Engine dies", fenced(ALIGNED_DUMP + "GPU 0: NVIDIA H100 80GB HBM3"), "NVIDIA"),
    ("Sampler fails on a GTX 970", "I have a Ryzen 5 5600G.", "NVIDIA"),
    ("Sampler fails", "It works on MI300X with ROCm, but crashes on the H100.", "NVIDIA"),
    ("Runner stops", ollama("Nvidia", "AMD", OLLAMA_START + IDLE_IGPU + ON_NVIDIA), "NVIDIA"),
    ("Runner stops", OLLAMA_START + ON_NVIDIA, "NVIDIA"),
    ("Runner stops", ollama("Apple", "Apple"), "Apple"),
    ("Runner stops", ollama("Intel", "AMD"), "Intel"),
    ("Abort", llama("CUDA", "Ryzen 9 7950X + RTX 4090"), "NVIDIA"),
    ("Abort", llama("SYCL", "Arc B580"), "Intel"),
    ("NaN on Intel Arc A770", RYZEN, "Intel"),
    ("Abort", llama("Metal", "M2 Max"), "Apple"),
    ("Abort", llama("CPU", "Ryzen 7 8845HS w/ Radeon 780M Graphics"), "the CPU alone"),
    ("Abort", llama("Vulkan", "Radeon RX 7700 XT"), "Vulkan"),
    ("Device lost on RX 7700 XT", fenced("ggml_vulkan: 0 = AMD Radeon RX 7700 XT (RADV NAVI32)"), "Vulkan"),
    ("Vulkan backend crashes on gfx1151", "With ROCm it works.", "Vulkan"),
    ("Garbled output", ollama("AMD", "AMD", OLLAMA_START + ON_VULKAN), "Vulkan"),
    ("Crash on RX 6600", fenced("llama.cpp-win-x86_64-vulkan-avx2@1.52.0"), "Vulkan"),
    ("Black images on RX 580", fenced("Using directml with device:\nDevice: privateuseone"), "DirectML"),
    ("NPU is not found on Ryzen AI Max+ 395", "The XDNA driver is loaded.", "an NPU"),
    ("Compile error on TPU", "", "another maker's accelerator"),
]
NEITHER = [
    ("Typo in the tutorial", "The second example lacks an import."),
    ("Wrong gradient", CPU_DUMP),
    ("Wrong gradient", fenced('x = torch.ones(3, device="cuda")')),
    ("Slow on my AMD Ryzen 9 5950X", "It is an amd64 build on AMD EPYC too."),
    ("Pose model misplaces the left hip", ""),
    ("Build fails", fenced("-- USE_ROCM : OFF\nDo you wish to build with ROCm support? [y/N]: n")),
    ("Crash", "<!-- Name your ROCm version -->\n- [ ] ROCm\n- [ ] AMD GPU\n"),
    ("Crash", fenced("Unable to initialize backend 'rocm': module has no attribute 'GpuAllocatorConfig'")),
    ("Crash", fenced("if torch.version.hip is not None:\n    use_rocm_path()")),
    ("Pull is slow", ollama("_No response_", "AMD")),
]


@pytest.mark.parametrize("repo", ["example/app", "ROCm/TheRock"])
@pytest.mark.parametrize(("title", "body"), OURS)
def test_what_runs_on_rocm_or_on_an_amd_gpu_is_ours(title, body, repo):
    assert scope(title, body, repo).about_rocm


@pytest.mark.parametrize("repo", ["example/app", "ROCm/TheRock", None])
@pytest.mark.parametrize(("title", "body", "platform"), THEIRS)
def test_another_vendor_or_backend_is_named(title, body, platform, repo):
    found = scope(title, body, repo)
    assert (found.about_rocm, found.platform) == (False, platform)


@pytest.mark.parametrize(("title", "body"), NEITHER)
def test_with_no_vendor_it_is_ours_only_on_rocms_trackers_and_in_a_plain_text(title, body):
    repos = ("example/app", "acme/chip", "ROCm/TheRock", "RadeonOpenCompute/ROCm", "ROCm/HIP", None)
    assert [scope(title, body, repo).about_rocm for repo in repos] == [False, False, True, True, True, True]


def test_on_rocms_tracker_another_vendor_beside_rocm_is_still_ours():
    assert scope("hipcc fails for an NVIDIA GPU", "With ROCm 7.1 and an RTX 4090.", "ROCm/rocm-systems").about_rocm


def test_the_backend_in_use_outweighs_one_that_is_installed():
    log = fenced("ggml_vulkan: 0 = AMD Radeon Graphics (RADV GFX1151)")
    assert scope("Slow on Strix Halo", f"ROCm 6.4 is installed.\n{log}").platform == "Vulkan"


def test_a_reply_can_bring_an_issue_in_but_not_take_it_out():
    def replied(text, by="reporter"):
        return {"comments": (Comment(text, Author(by)),)}

    assert scope("Crash", "", **replied("It is an RX 7900 XTX.")).about_rocm
    assert not scope("Crash", "", **replied("Same on my RX 7900 XTX.", by="another")).about_rocm
    assert scope("Crash", "I have an RX 6600.", **replied("It crashes with Vulkan on an RTX 3060 too.")).about_rocm


def test_a_maintainers_label_and_a_promoted_post_count():
    assert scope("Crash", "", labels=("module: rocm",)).about_rocm
    assert not scope("Crash", llama("Vulkan", "RX 6600"), labels=("AMD GPU",)).about_rocm
    assert scope("I will buy an RTX 5090", f"{POST_MARKER}1 -->").about_rocm
