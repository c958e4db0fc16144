"""The machine and software on which an issue says that something fails."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Fact:
    value: str
    line: str  # the reporter's line that gave it: untrusted text
    inferred: bool = False  # worked out ("latest", a HIP build number), not stated


@dataclass(frozen=True)
class Gpu:
    gfx: str | None  # the physical chip
    line: str
    name: str | None = None  # the product, spelled as in the GPU table
    reported_gfx: str | None = None  # what the runtime calls it, where that differs from the chip
    claimed_gfx: str | None = None  # what the reporter typed, where the product contradicts it
    integrated: bool = False
    failing: bool = True  # false for a GPU that works, or an idle one beside the failing card


@dataclass(frozen=True)
class Environment:
    gpus: tuple[Gpu, ...] = ()
    rocm: Fact | None = None  # the release on which it fails, as precisely as given
    rocm_system: Fact | None = None
    rocm_wheel: Fact | None = None
    rocm_image: Fact | None = None
    rocm_nightly: Fact | None = None  # the full version of a TheRock build, such as 7.10.0a20251101
    rocm_working: Fact | None = None  # the last release on which it worked
    os: Fact | None = None  # the host's: ubuntu, debian, rhel, fedora, suse, arch, linux, wsl or windows
    os_version: Fact | None = None
    kernel: Fact | None = None
    driver: Fact | None = None  # the amdgpu or Adrenalin version
    firmware: Fact | None = None
    python: Fact | None = None
    framework: Fact | None = None  # pytorch, vllm, sglang, jax, tensorflow, triton, llama.cpp, comfyui, ...
    framework_version: Fact | None = None
    torch: Fact | None = None  # the version, also under a framework built on it
    triton: Fact | None = None
    image: Fact | None = None
    container: Fact | None = None  # set when it runs in one, whether or not the image is named
    variables: Mapping[str, Fact] = field(default_factory=dict)  # those that are set, not merely mentioned
    components: tuple[Fact, ...] = ()  # the ROCm libraries and tools that the issue blames, in lower case
    regression: Fact | None = None  # set when it used to work

    @property
    def gfx(self) -> tuple[str, ...]:
        """The real targets on which it fails."""
        return tuple(dict.fromkeys(gpu.gfx for gpu in self.gpus if gpu.failing and gpu.gfx))


def value_of(fact: Fact | None) -> str | None:
    return fact.value if fact else None
