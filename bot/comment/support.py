"""What AMD's support table says of the GPU, where that explains the failure."""

from rocm_triage.bot.comment.facts import gpu_name
from rocm_triage.bot.markdown import plain
from rocm_triage.data.tables.hardware import known_targets
from rocm_triage.data.tables.support import NIGHTLY, first_supporting_release, support_status
from rocm_triage.data.types.environment import Gpu, value_of
from rocm_triage.data.types.triage import Triage

# The errors of software that has no code for a chip, or that refuses it.
_NO_CODE = (
    "HIP error: invalid device function",
    "HIP error: no kernel image",
    "HIP error: device kernel image is invalid",
    "rocBLAS: cannot read TensileLibrary",
    "HSA_STATUS_ERROR_INVALID_ISA",
)
_GPU_HANGS = ("HW Exception by GPU", "amdgpu: MES failed", "amdgpu: ring")
_NIGHTLIES = {"nightly-tested": "built and tested", "nightly-builds": "built, though not tested,"}


def support_line(triage: Triage) -> str:
    """Said only when every failing GPU is outside the table, and fails in the way that such a GPU does."""
    environment = triage.environment
    gpus = [gpu for gpu in environment.gpus if gpu.failing]
    if not gpus or not environment.os or environment.regression or any(each.remedy for each in triage.findings):
        return ""
    system = environment.os.value
    name = plain(("the " if gpus[0].name else "") + gpu_name(gpus[0]))
    if system == "wsl" and all(map(_is_never_listed_for_wsl, gpus)) and _fails_for_it(triage, gpus, "unlisted"):
        return (
            f"WSL has its own, shorter list of GPUs, and AMD's support table does not list {name} for it in any "
            "release. Such a GPU goes undetected there, or hangs at its first work. Native Linux is the alternative."
        )
    rocm = environment.rocm
    if not rocm or rocm.inferred or environment.os.inferred or environment.rocm_nightly:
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
    if any(error.startswith(_NO_CODE) for error in errors):
        return True
    if triage.area.label in {"install", "build-infra", "tools"}:
        return False
    if all(gpu.integrated for gpu in gpus) and any(error.startswith(_GPU_HANGS) for error in errors):
        return True
    system = value_of(triage.environment.os)
    if triage.symptom.label == "not-detected" and all(each.id != "driver-not-loaded" for each in triage.findings):
        # Linux shows the runtime any GPU that the driver knows, so an unlisted one goes missing for other reasons.
        return status == "unsupported" or system in {"wsl", "windows"}
    return triage.symptom.label == "hang" and system == "wsl"


def _way_forward(gpu: Gpu, rocm: str, system: str) -> str:
    if first := first_supporting_release(gpu, system, after=rocm):
        return f"The first later release that lists it as supported is ROCm {plain(first)}."
    if (entry := support_status(gpu, NIGHTLY, system)) and entry.status in _NIGHTLIES:
        return f"TheRock's nightly packages are {_NIGHTLIES[entry.status]} for it (as of {plain(entry.date)})."
    return ""
