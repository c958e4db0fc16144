"""All that was read of the reporter's machine, where the comment gives only the main facts."""

from dataclasses import fields

from rocm_triage.bot.comment.facts import gpu_name
from rocm_triage.bot.markdown import one_line
from rocm_triage.data.types.environment import Environment, Fact, Gpu

LINE_CHARACTERS = 100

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


def facts_read(environment: Environment) -> list[tuple[str, list[tuple[str, Fact]]]]:
    """Each line once, with the facts that it gave and their names."""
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
    by_line: dict[str, list[tuple[str, Fact]]] = {}
    for name, fact in dict.fromkeys(rows):
        by_line.setdefault(fact.line, []).append((name, fact))
    return [(one_line(_around(line, named[0][1].value), LINE_CHARACTERS), named) for line, named in by_line.items()]


def _around(line: str, value: str) -> str:
    """The part of a long line that holds the value."""
    at = line.lower().find(value.lower())
    return f"…{line[at - LINE_CHARACTERS // 4 :]}" if at > LINE_CHARACTERS * 3 // 4 else line


def _gpu(gpu: Gpu) -> Fact:
    asides = {"runs as": gpu.reported_gfx, "though the report says": gpu.claimed_gfx}
    return Fact(", ".join([gpu_name(gpu), *(f"{words} {gfx}" for words, gfx in asides.items() if gfx)]), gpu.line)
