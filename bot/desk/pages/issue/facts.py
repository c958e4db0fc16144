"""All that was read of the reporter's machine, where the comment gives only the main facts."""

from dataclasses import fields

from rocm_triage.bot.comment.facts import gpu_name
from rocm_triage.data.types.environment import Environment, Fact, Gpu

_NAMES = {
    "rocm": "ROCm",
    "rocm_system": "System’s ROCm",
    "rocm_wheel": "Wheel’s ROCm",
    "rocm_image": "Image’s ROCm",
    "rocm_nightly": "Nightly",
    "rocm_working": "Worked on",
    "os": "System",
    "torch": "PyTorch",
}
_VERSIONS = {"os": "os_version", "framework": "framework_version"}


def facts_read(environment: Environment) -> list[tuple[str, Fact]]:
    """Each with its name."""
    found = {
        each.name: fact for each in fields(environment) if isinstance(fact := getattr(environment, each.name), Fact)
    }
    for name, version_name in _VERSIONS.items():
        if name in found and (version := found.pop(version_name, None)):
            found[name] = Fact(f"{found[name].value} {version.value}", version.line, found[name].inferred)
    # These often only say again where a fact above them came from.
    for again, first in (
        ("rocm_system", "rocm"),
        ("rocm_wheel", "rocm"),
        ("rocm_image", "rocm"),
        ("torch", "framework"),
    ):
        if again in found and first in found and found[first].value.removeprefix("pytorch ") == found[again].value:
            del found[again]
    rows = [
        *(("GPU" if gpu.failing else "Other GPU", _gpu(gpu)) for gpu in environment.gpus),
        *((_NAMES.get(name, name.replace("_", " ").capitalize()), fact) for name, fact in found.items()),
        *(("Component", fact) for fact in environment.components),
        *(("Variable", Fact(f"{name}={fact.value}", fact.line)) for name, fact in environment.variables.items()),
    ]
    return list(dict.fromkeys(rows))


def _gpu(gpu: Gpu) -> Fact:
    asides = {"runs as": gpu.reported_gfx, "though the report says": gpu.claimed_gfx}
    return Fact(", ".join([gpu_name(gpu), *(f"{words} {gfx}" for words, gfx in asides.items() if gfx)]), gpu.line)
