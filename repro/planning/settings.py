"""The `[plan]` section of the configuration."""

from pydantic import Field

from rocm_triage.data.settings import Settings

# Switches that change how the stack behaves. None names a path, a library to load, a host or a device.
VARIABLES = (
    "HSA_OVERRIDE_GFX_VERSION",
    "HSA_ENABLE_SDMA",
    "HSA_ENABLE_INTERRUPT",
    "HSA_ENABLE_IPC_MODE_LEGACY",
    "HSA_FORCE_FINE_GRAIN_PCIE",
    "HSA_NO_SCRATCH_RECLAIM",
    "HSA_USE_SVM",
    "HSA_XNACK",
    "AMD_SERIALIZE_KERNEL",
    "AMD_SERIALIZE_COPY",
    "HIP_LAUNCH_BLOCKING",
    "HIP_FORCE_DEV_KERNARG",
    "GPU_MAX_HW_QUEUES",
    "MIOPEN_FIND_MODE",
    "MIOPEN_FIND_ENFORCE",
    "MIOPEN_DEBUG_CONV_*",
    "ROCBLAS_USE_HIPBLASLT",
    "TORCH_BLAS_PREFER_HIPBLASLT",
    "TORCH_ROCM_AOTRITON_ENABLE_EXPERIMENTAL",
    "TORCH_ROCM_FA_PREFER_CK",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "PYTORCH_HIP_ALLOC_CONF",
    "PYTORCH_NO_HIP_MEMORY_CACHING",
    "PYTORCH_MIOPEN_SUGGEST_NHWC",
    "PYTORCH_TUNABLEOP_ENABLED",
    "FLASH_ATTENTION_TRITON_AMD_ENABLE",
    "VLLM_ROCM_USE_*",
    "VLLM_USE_TRITON_FLASH_ATTN",
    "SGLANG_USE_AITER",
    "NCCL_P2P_DISABLE",
)
_ADDRESS = r"^https?://[A-Za-z0-9._:/-]+$"
# AMD's and PyTorch's own: nobody else can publish there.
SOURCES = (
    "https://repo.radeon.com/",
    "https://repo.amd.com/",
    "https://stable.repo.amd.com/",
    "https://rc.repo.amd.com/",
    "https://nightly.repo.amd.com/",
    "https://rocm.nightlies.amd.com/",
    "https://rocm.prereleases.amd.com/",
    "https://rocm.devreleases.amd.com/",
    "https://download.pytorch.org/whl/",
)
PACKAGES = (
    *("torch", "torchvision", "torchaudio", "triton", "numpy", "jax", "jaxlib", "tensorflow-rocm", "amdsmi"),
    *("transformers", "accelerate", "diffusers"),
)


class PlanSettings(Settings):
    #: Shell-style patterns. A reporter's own image is used only when its repository matches one.
    allowed_images: tuple[str, ...] = ("rocm/*", "lmsysorg/sglang", "lmsysorg/sglang-rocm", "vllm/vllm-openai-rocm")
    allowed_variables: tuple[str, ...] = VARIABLES  #: Patterns for the reporter's variables that a run gets.
    model_hub: str = Field(default="https://huggingface.co", pattern=_ADDRESS)  #: Where set-up fetches models.
    allowed_models: tuple[str, ...] = ("*",)  #: Patterns for the models that it may fetch, such as `Qwen/*`.
    max_model_mb: int = Field(default=5000, gt=0)  #: The most that it fetches of one model.
    github: str = Field(default="https://github.com", pattern=_ADDRESS)  #: Where it fetches tests and llama.cpp.
    #: The indexes and repositories from which a reported install is replayed. Each allows all that lies under it.
    allowed_sources: tuple[str, ...] = SOURCES
    #: The packages that a replayed install may ask for where pip also looks in its default index.
    allowed_packages: tuple[str, ...] = PACKAGES
    queue_minutes: float = Field(default=240, gt=0)  #: How long a job may wait to start.
    run_minutes: float | None = Field(default=None, gt=0)  #: A job's time limit, in place of its runner's.
    silence_minutes: float = Field(default=10, ge=0)  #: How long a job's runner may be unreachable.
    try_newest: bool = True  #: After a failure, run the newest release too.
    verify_fixes: bool = True  #: When a reproduced issue is closed, run it again on later releases.
    bisect_steps: int = Field(default=24, gt=0)  #: The most builds that one bisection may try.
