"""What the bot read from an issue, in words, and what the tables have to say about it."""

from rocm_triage.bot.markdown import code, plain
from rocm_triage.data.tables.releases import newest_release
from rocm_triage.data.tables.support import NIGHTLY, support_status
from rocm_triage.data.types.environment import Environment, Fact, Gpu

_NAMES = {
    "rhel": "RHEL",
    "suse": "SUSE",
    "wsl": "WSL",
    "pytorch": "PyTorch",
    "vllm": "vLLM",
    "sglang": "SGLang",
    "jax": "JAX",
    "tensorflow": "TensorFlow",
    "llama.cpp": "llama.cpp",
    "comfyui": "ComfyUI",
    "onnxruntime": "ONNX Runtime",
    "lm-studio": "LM Studio",
    "sdnext": "SD.Next",
}
_MOST_GPUS = 4


def stated_facts(environment: Environment) -> list[Fact]:
    """The main facts as a reader would name them, each with its line."""
    failing = {gpu_name(gpu): gpu.line for gpu in reversed(environment.gpus) if gpu.failing and (gpu.name or gpu.gfx)}
    facts = [Fact(name, line) for name, line in reversed(failing.items())][:_MOST_GPUS]
    if rocm := environment.rocm:
        nightly = environment.rocm_nightly
        shown = nightly if nightly and nightly.value.startswith(rocm.value) else rocm
        facts.append(
            Fact(f"ROCm {shown.value.partition('+')[0]}" + (" (inferred)" if shown.inferred else ""), shown.line)
        )
    if working := environment.rocm_working:
        facts.append(Fact(f"worked on ROCm {working.value}", working.line))
    if (system := environment.os) and not system.inferred:
        facts.append(_system(system, environment.os_version))
    if framework := environment.framework:
        facts.append(_named(framework, environment.framework_version))
    return facts


def gpu_name(gpu: Gpu) -> str:
    return f"{gpu.name} ({gpu.gfx})" if gpu.name and gpu.gfx else gpu.name or gpu.gfx or "GPU"


def facts_table(facts: list[Fact]) -> str:
    rows = (f"| {plain(fact.value)} | {code(fact.line, 120, in_table=True)} |" for fact in facts)
    return "\n".join(["| Read | From |", "| --- | --- |", *rows])


def target_conflicts(environment: Environment) -> list[str]:
    return [
        f"The report says {code(gpu.claimed_gfx)}, but the {plain(gpu.name)} is {code(gpu.gfx)}. "
        "If you chose packages or a build target by that name, they are for another GPU."
        for gpu in environment.gpus
        if gpu.failing and gpu.name and gpu.gfx and gpu.claimed_gfx
    ][:1]


def support_notes(environment: Environment) -> list[str]:
    """Said only when every failing GPU is outside the table for a stated release, and then with a way forward."""
    gpus = [gpu for gpu in environment.gpus if gpu.failing]
    rocm, system = environment.rocm, environment.os
    if not gpus or not rocm or not system or rocm.inferred or system.inferred or environment.rocm_nightly:
        return []
    entries = [support_status(gpu, rocm.value, system.value) for gpu in gpus]
    entry = entries[0]
    if not entry or not all(each and each.status in {"unsupported", "unlisted"} for each in entries):
        return []
    platform = {"wsl": "WSL", "windows": "Windows"}.get(system.value, "Linux")
    table = f"AMD's support table for ROCm {plain(rocm.value)} on {platform}"
    name = plain(("the " if gpus[0].name else "") + gpu_name(gpus[0]))
    alternative = _alternative(gpus[0], system.value)
    if entry.status == "unsupported":
        return [f"{table} marks {name} as unsupported. {alternative}".strip()]
    # Absence from a table is common and often harmless, so it is worth saying only with something to try.
    return [f"{table} does not list {name}. {alternative}"] if alternative else []


def _alternative(gpu: Gpu, system: str) -> str:
    newest = newest_release()
    if newest and (entry := support_status(gpu, newest.version, system)) and entry.status == "supported":
        return f"The table for ROCm {newest.version} lists {plain(gpu.gfx or 'it')} as supported."
    if entry := support_status(gpu, NIGHTLY, system):
        tested = {"nightly-tested": "built and tested", "nightly-builds": "built, though not tested,"}.get(entry.status)
        if tested:
            return f"TheRock's nightly packages are {tested} for it (as of {plain(entry.date)})."
    return ""


def _system(system: Fact, version: Fact | None) -> Fact:
    """Mint counts as Ubuntu and Rocky as RHEL, but neither is it, nor has its version numbers."""
    named = _named(system, None)
    if system.value in {"wsl", "linux"}:
        return named
    if system.value == "windows" or system.value in system.line.lower():
        return _named(system, version)
    return Fact(f"{named.value} or a relative", system.line)


def _named(fact: Fact, version: Fact | None) -> Fact:
    name = _NAMES.get(fact.value, fact.value.capitalize())
    return Fact(f"{name} {version.value}", version.line) if version else Fact(name, fact.line)
