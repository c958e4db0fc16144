"""What AMD's support table says of the GPU, where that explains the failure."""

from rocm_triage.bot.comment.facts import gpu_name
from rocm_triage.bot.markdown import plain
from rocm_triage.data.signatures.rules import NO_CODE
from rocm_triage.data.tables.hardware import known_targets
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.tables.support import NIGHTLY, first_supporting_release, support_status
from rocm_triage.data.types.environment import Fact, Gpu, value_of
from rocm_triage.data.types.triage import SUPPORT, Triage

_GPU_HANGS = ("HW Exception by GPU", "amdgpu: MES failed", "amdgpu: ring")
_SMALL_INTEGRATED = {"gfx902", "gfx909", "gfx90c", "gfx1033", "gfx1035", "gfx1036", "gfx1103"}
_OLD_CARDS = {"gfx701", "gfx801", "gfx802", "gfx803", "gfx805", "gfx900"}
_OLD_CARDS_DROPPED = (5, 0, 0)
_GPU_FAULTS = {"memory-fault", "gpu-hang"}
_NOT_ON_THE_GPU = {"install", "build-infra", "tools"}
_OPENCL_PROGRAMS = {"darktable", "davinci-resolve", "hashcat"}  # they compile for whatever chip they find
_NIGHTLIES = {"nightly-tested": "built and tested", "nightly-builds": "built, though not tested,"}


def support_line(triage: Triage) -> str:
    """Said only when every failing GPU is outside the table, and fails in the way that such a GPU does."""
    environment = triage.environment
    gpus = [gpu for gpu in environment.gpus if gpu.failing]
    if not gpus or not environment.os or any(each.remedy for each in triage.findings):
        return ""
    if triage.reading and SUPPORT in triage.reading.struck:
        return ""
    name = plain(("the " if gpus[0].name else "") + gpu_name(gpus[0]))
    line = "" if environment.regression else _table_line(triage, gpus, name, environment.os)
    system = environment.os.value
    if line or system == "windows" or value_of(environment.framework) in _OPENCL_PROGRAMS:
        return line
    return _integrated_line(triage, gpus, name, system) or _unlisted_line(triage, gpus, name, system)


def _unlisted_line(triage: Triage, gpus: list[Gpu], name: str, system: str) -> str:
    """Chips that no library is built for fail in every way. A card that shares a listed chip's code mostly works."""
    environment = triage.environment
    if environment.regression or environment.rocm_nightly or triage.area.label in {"install", "build-infra"}:
        return ""
    if triage.symptom.label not in {"crash", "not-detected", "wrong-result"} or triage.findings:
        return ""
    if not all(gpu.gfx in _SMALL_INTEGRATED | _OLD_CARDS for gpu in gpus) or _is_listed_by_now(triage, gpus[0], system):
        return ""
    said = f"AMD's support table does not list {name} as supported"
    way_forward = _way_forward(gpus[0], value_of(environment.rocm) or "0", system)
    return f"{said}, so ROCm is not tested on it. {way_forward}".strip()


def _is_listed_by_now(triage: Triage, gpu: Gpu, system: str) -> bool:
    """Without a release in the issue, it may be the newest. The table begins after the old cards' time."""
    first, rocm = first_supporting_release(gpu, system), triage.environment.rocm
    if not rocm:
        return bool(first)
    return version_key(rocm.value) < _OLD_CARDS_DROPPED or bool(first and version_key(first) <= version_key(rocm.value))


def _integrated_line(triage: Triage, gpus: list[Gpu], name: str, system: str) -> str:
    """The libraries have no code for these chips, which explains a fault of the GPU but not any crash."""
    environment = triage.environment
    is_overridden = "HSA_OVERRIDE_GFX_VERSION" in environment.variables
    symptom, is_faulting = triage.symptom.label, any(each.id in _GPU_FAULTS for each in triage.findings)
    is_unstable = is_faulting or symptom == "hang" or (symptom == "crash" and is_overridden)
    if not is_unstable or triage.area.label in _NOT_ON_THE_GPU or environment.rocm_nightly:
        return ""
    if not all(gpu.gfx in _SMALL_INTEGRATED for gpu in gpus):
        return ""
    first = first_supporting_release(gpus[0], system)
    if first and not (environment.rocm and version_key(environment.rocm.value) < version_key(first)):
        return ""
    when = f"before ROCm {plain(first)}" if first else "in any release"
    sentences = [f"AMD's support table does not list {name} {when}, and such integrated GPUs often crash under ROCm."]
    if is_overridden:
        sentences.append("`HSA_OVERRIDE_GFX_VERSION` gives it code that was built for another chip, which can do that.")
    return " ".join([*sentences, _nightlies(gpus[0], system)]).strip()


def _table_line(triage: Triage, gpus: list[Gpu], name: str, os: Fact) -> str:
    environment, system = triage.environment, os.value
    if system == "wsl" and all(map(_is_never_listed_for_wsl, gpus)) and _fails_for_it(triage, gpus, "unlisted"):
        return (
            f"WSL has its own, shorter list of GPUs, and AMD's support table does not list {name} for it in any "
            "release. Such a GPU goes undetected there, or hangs at its first work. Native Linux is the alternative."
        )
    rocm = environment.rocm
    if not rocm or rocm.inferred or os.inferred or environment.rocm_nightly:
        return ""
    statuses = [entry.status if (entry := support_status(gpu, rocm.value, system)) else "" for gpu in gpus]
    if not set(statuses) <= {"unsupported", "unlisted"} or not _fails_for_it(triage, gpus, statuses[0]):
        return ""
    platform = {"wsl": "WSL", "windows": "Windows"}.get(system, "Linux")
    table = f"AMD's support table for ROCm {plain(rocm.value)} on {platform}"
    way_forward = _way_forward(gpus[0], rocm.value, system)
    if statuses[0] == "unsupported":
        return f"{table} marks {name} as unsupported. {way_forward}".strip()
    # Absence from a table is common and often harmless, so it is worth saying only with something to try.
    return f"{table} does not list {name}. {way_forward}" if way_forward else ""


def _is_never_listed_for_wsl(gpu: Gpu) -> bool:
    return gpu.gfx in known_targets() and not first_supporting_release(gpu, "wsl")


def _fails_for_it(triage: Triage, gpus: list[Gpu], status: str) -> bool:
    errors = [signature.text for signature in triage.signatures[:1]]
    found = {each.id for each in triage.findings}
    if "missing-kernel" in found or any(error.startswith(NO_CODE) for error in errors):
        return True
    if triage.area.label in _NOT_ON_THE_GPU:
        return False
    if all(gpu.integrated for gpu in gpus) and any(error.startswith(_GPU_HANGS) for error in errors):
        return True
    system = value_of(triage.environment.os)
    if triage.symptom.label == "not-detected" and "driver-not-loaded" not in found:
        # Linux shows the runtime any GPU that the driver knows, so an unlisted one goes missing for other reasons.
        return status == "unsupported" or system in {"wsl", "windows"}
    return triage.symptom.label == "hang" and system == "wsl"


def _way_forward(gpu: Gpu, rocm: str, system: str) -> str:
    if first := first_supporting_release(gpu, system, after=rocm):
        return f"The first later release that lists it as supported is ROCm {plain(first)}."
    return _nightlies(gpu, system)


def _nightlies(gpu: Gpu, system: str) -> str:
    if (entry := support_status(gpu, NIGHTLY, system)) and entry.status in _NIGHTLIES:
        return f"TheRock's nightly packages are {_NIGHTLIES[entry.status]} for it (as of {plain(entry.date)})."
    return ""
