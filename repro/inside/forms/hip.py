"""A HIP program. Its places are its calls of ROCm, and the kernels that it launches."""

from __future__ import annotations

import re
import shutil

from ..capture import Finished
from ..spec import Spec
from ..trial import WITNESSES, Trial

_CALL = re.compile(r"\b((?:hip|roc|miopen|nccl)\w{1,80}|system)\s{0,8}\(")
# These return no status, or one that is no error.
_NO_STATUS = re.compile(r"(?i)string|name|query|version|channeldesc|last_?error|deviceid|sizeof|is_|roctx|initialize")
_LAUNCHES = {"__hipPushCallConfiguration", "hipLaunchKernel"}
_LAUNCH = re.compile(r"<<<|\bhipLaunchKernel(?:GGL)?\b")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_LIBRARIES = {
    **{name: name for name in ("hipblas", "hipblaslt", "hipfft", "hiprand", "hiprtc", "hipsolver", "hipsparse")},
    **{name: name for name in ("rccl", "rocblas", "rocfft", "rocrand", "rocsolver", "rocsparse")},
    "miopen": "MIOpen",
    "hsa": "hsa-runtime64",
    "amdsmi": "amd_smi",
    "rocm_smi": "rocm_smi64",
}


def run(trial: Trial) -> Finished:
    command = hip_command(trial.spec, trial.code)
    is_program = "-c" not in command
    code = _COMMENT.sub("", trial.code)
    # A kernel that is launched in another way, as by a graph or as a cooperative one, is not seen.
    has_kernel = "__global__" in code and not re.search(r"hip\w*(?:Launch|KernelNode)", code)
    if has_kernel or _LAUNCH.search(code) or not is_program:
        trial.note("planned", "hipLaunchKernel")
    built = trial.build([*command, *_witness_options(trial, code)] if is_program else command)
    if not trial.built or not is_program:
        return built
    finished = trial.run(["./reproducer"])
    trial.stalled &= not re.search(r"sleep\w*\s*\(|\bpause\s*\(", code)
    return finished


def hip_command(spec: Spec, code: str) -> list[str]:
    targets = {spec.gfx}
    override = re.fullmatch(r"(\d\d?)\.(\d\d?)\.(\d\d?)", spec.variables.get("HSA_OVERRIDE_GFX_VERSION", ""))
    if override:
        targets.add("gfx{}{:x}{:x}".format(*map(int, override.groups())))
    compiler = shutil.which("hipcc") or shutil.which("/opt/rocm/bin/hipcc") or "hipcc"
    command = [compiler, *(f"--offload-arch={target}" for target in sorted(targets)), "reproducer.hip"]
    if not re.search(r"\bmain\s{0,8}\(", code):
        return [*command, "-c"]  # a kernel alone, as reports of compiler faults give it
    headers = re.findall(r'#include ?[<"](?:\w{1,20}/)?(\w{1,20})\.h', code)
    return [*command, "-o", "reproducer", *sorted({f"-l{_LIBRARIES[name]}" for name in headers if name in _LIBRARIES})]


def _witness_options(trial: Trial, code: str) -> list[str]:
    calls = sorted({call for call in _CALL.findall(code) if not _NO_STATUS.search(call)} | _LAUNCHES)
    lines = [f"WATCH({call}, {'hipGetErrorName' if re.match('_*hip[A-Z]', call) else 'nullptr'})\n" for call in calls]
    (trial.folder / "calls.hip").write_text((WITNESSES / "calls.hip").read_text() + "".join(lines))
    # Exported symbols name the kernels. The wrapper of what turns out to be a macro is unused, and must be dropped.
    linker = ["--export-dynamic", "--gc-sections", *(f"--wrap={call}" for call in [*calls, "wait", "waitpid"])]
    return [str(trial.folder / "calls.hip"), "-ffunction-sections", "-ldl", "-Wl," + ",".join(linker)]
