"""How people, and how programs, name ROCm and the platforms that it is not. All patterns are for lower-case text."""

from dataclasses import dataclass
from enum import Enum, auto

from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern


class Kind(Enum):
    ROCM = auto()
    AMD = auto()  # a GPU, whatever drives it
    VENDOR = auto()  # other hardware
    BACKEND = auto()  # another way to use what may be AMD's hardware


class Spellings:
    """Patterns by the words with which they begin, so that a long log is searched only where such a word stands."""

    def __init__(self, **endings: str) -> None:
        self._endings = endings

    def find(self, thread: Thread) -> list[Mention]:
        present = thread.words & self._endings.keys()
        return list(thread.find_at_words({word: pattern(f"{word}(?:{self._endings[word]})") for word in present}))


@dataclass(frozen=True)
class Platform:
    name: str  # completes "it is about ..."
    kind: Kind
    backends: frozenset[str]  # as a form's choice, or in an application's log
    said: Spellings  # counts in the reporter's own words only: logs name every platform that a program knows
    shown: Spellings  # counts in a log too


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_HARDWARE = r"(?:'s)? (?:[di]?gpus?|cards?|graphics|hardware|accelerators?|devices?)\b"
_BARE_MODEL = r"(?: ?ti|s)?\b(?:(?<=[ (]\d{4})|(?<=\dx\d{4})|(?<=[is]))(?! ?(?:[kmg]i?b|tokens|ms|x ?\d)\b)"

ROCM = Platform(
    "ROCm",
    Kind.ROCM,
    _words("rocm hip hipblas migraphx zluda"),
    said=Spellings(
        **dict.fromkeys(("rocm", "therock", "zluda", "hipcc", "hipify", "miopen", "migraphx", "rccl", "aiter"), ""),
        **dict.fromkeys(("rocminfo", "aotriton", "rocr", "roctx"), ""),
        hip=r"(?![\w-]*_devices)",
    ),
    shown=Spellings(
        rocm=r"(?:(?<=[+:/-]rocm)-?\d|(?<=/opt/rocm)|(?<=:rocm)|(?<=-rocm)\b(?![-_/])|/[\w-]+:\w|[-_]sdk|\d\b| error"
        r"|[ _]?(?:version)?[ :=(]{1,40}\d|(?<=ggml_rocm)=(?:on|1)|(?<=use_rocm)=(?:on|1))",
        hip=r"(?:(?:(?<=ggml_hip)|(?<=use_hip))=(?:on|1)|/hip_runtime| (?:error|out of memory)"
        r"|(?: runtime)? version[ :]{1,40}\d|(?<=version\.hip)[ :=]{1,9}\d| gpus are)",
        hsa=r"(?:_status_error|_override_gfx_version[=:] ?[\"']?\d)",
        amdgpu="-(?:dkms|install)",
        amd="-smi",
        repo=r"\.radeon\.com",
        memory=" access fault by gpu",
        pytorch=r"(?:_rocm_arch=\W?gfx|(?<=rocm used to build pytorch) {0,40}: \d)",
        miopen=r"\(hip\)",
        rocblas=r"(?: error|_status_)",
        hipblas="_status_",
        **dict.fromkeys(("libamdhip", "amdhip", "hipcc", "amdgcn", "rocminfo", "tensilelibrary"), ""),
    ),
)
AMD = Platform(
    "an AMD GPU",
    Kind.AMD,
    frozenset(),
    said=Spellings(
        **dict.fromkeys(("radeon", "amdgpu", "rdna", "cdna", "adrenalin"), ""),
        instinct=r"(?:(?<=amd instinct)| (?:mi|gpu|card|acc))",
        amd=r"(?! ?64|[ ®]{1,3}(?:ryzen|epyc|threadripper|athlon|zen|cpu|processor|npu|xdna|fx\b|eng"
        r"|x86|modules?|loader"
        r"|r[357] ?\d|\d{4}(?:x|x3d|wx|[ghu]s?)\b))(?<!cpu is amd)\b",
        rx=r" ?\d{3,4}\b",
        gfx=r"\d{2,4}[a-z]?\b",
    ),
    shown=Spellings(radeon="", amd=" instinct", amdgpu=r"(?: 0000:|: )"),
)
NVIDIA = Platform(
    "NVIDIA",
    Kind.VENDOR,
    _words("nvidia tensorrt"),
    said=Spellings(
        **dict.fromkeys(("jetson", "hopper", "blackwell", "ampere", "tensorrt"), ""),
        **dict.fromkeys(("2060", "2070", "2080", "3060", "3070", "3080", "3090"), _BARE_MODEL),
        **dict.fromkeys(("4060", "4070", "4080", "4090", "5060", "5070", "5080", "5090"), _BARE_MODEL),
        nvidia=r"(?![-_.]| driver on your system| gpu and installed)",
        a=r"(?:100|10g|40|800|[456]000)s?\b",
        h=r"(?:100|200|800|20)s?\b",
        b="[23]00s?\\b",
        **dict.fromkeys(("gb", "gh"), r"(?:10|[23]00)\b"),
        v=r"100s?\b",
        l=r"40s?\b",
        dgx="",
    ),
    shown=Spellings(
        geforce="",
        quadro="",
        **dict.fromkeys(("rtx", "gtx"), r"[ -]?(?:pro |a)?\d{3,4}"),
        tesla=r" [a-z]\d",
        nvidia=r"(?: (?:[ahblt]|g[bh])\d| driver version {0,40}: \d|-smi \d)",
    ),
)
APPLE = Platform(
    "Apple",
    Kind.BACKEND,  # older Macs have Radeons, and no ROCm
    _words("metal mps coreml mlx"),
    said=Spellings(
        **dict.fromkeys(("mps", "mlx", "coreml", "imac"), r"\b"),
        metal=r"(?<!bare metal)(?<!bare-metal)\b",
    ),
    shown=Spellings(mps=r"(?<=[\"']mps)[\"':]| backend", macos=r"(?<=: macos) \d", ggml="_metal_"),
)
MAC = Platform(
    "Apple",
    Kind.VENDOR,  # it may only be the laptop from which a server is used
    _words("apple"),
    said=Spellings(
        **dict.fromkeys(("macos", "macbook", "osx", "ios"), r"\b"),
        mac=r"\b(?! address)",
        apple=r" (?:silicon|gpu)",
        m=r"[1-5] (?:pro|max|ultra|mac|air|chip)",
    ),
    shown=Spellings(apple=r" m\d"),
)
INTEL = Platform(
    "Intel",
    Kind.VENDOR,
    _words("sycl xpu openvino intel hpu onednn"),
    said=Spellings(**dict.fromkeys(("xpu", "ipex", "gaudi", "openvino", "battlemage", "oneapi"), ""), intel=_HARDWARE),
    shown=Spellings(
        arc=r"(?:(?<=intel arc)| {1,6}(?:pro )?[ab]\d{2,3}\b| {1,6}graphics)",
        xpu=r"(?:(?<=[\"']xpu)[\"':]|(?<=\+xpu))",
        ggml="_sycl_",
    ),
)
OTHER_VENDOR = Platform(
    "another maker's accelerator",
    Kind.VENDOR,
    _words("cann musa tpu hexagon zdnn neuron nnapi snpe qnn"),
    said=Spellings(**dict.fromkeys(("tpu", "ascend", "adreno", "snapdragon", "mali", "trainium", "musa"), r"\b")),
    shown=Spellings(torch="_npu"),
)
CPU = Platform(
    "the CPU alone",
    Kind.VENDOR,
    _words("cpu blas amx zendnn"),
    said=Spellings(cpu=r"(?:[ -]only\b| backend| inference)"),
    shown=Spellings(),
)
VULKAN = Platform(
    "Vulkan",
    Kind.BACKEND,
    _words("vulkan webgpu"),
    said=Spellings(vulkan=r"(?!_)", radv="", amdvlk="", webgpu=""),
    shown=Spellings(vk=r"::\w*error|_error_"),
)
DIRECTML = Platform(
    "DirectML",
    Kind.BACKEND,
    _words("directml dml privateuseone"),
    said=Spellings(directml="", dml=r"\b"),
    shown=Spellings(directml=r"(?:(?<=--directml)|(?<=-use-directml)|(?<=import torch_directml))", privateuseone=":"),
)
NPU = Platform(
    "an NPU",
    Kind.BACKEND,
    _words("npu vitis vitisai"),
    said=Spellings(**dict.fromkeys(("npu", "npus", "xdna", "amdxdna", "vitis", "vitisai", "fastflowlm"), "")),
    shown=Spellings(vitisaiexecutionprovider="", xrt="-smi"),
)
OTHERS = (VULKAN, DIRECTML, NPU, NVIDIA, APPLE, MAC, INTEL, OTHER_VENDOR, CPU)
