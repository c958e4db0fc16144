"""What the bot read from an issue, in words."""

import re

from rocm_triage.bot.markdown import code, plain
from rocm_triage.data.tables.applications import application_title
from rocm_triage.data.types.environment import Environment, Fact, Gpu

_SYSTEMS = {"rhel": "RHEL", "suse": "SUSE", "wsl": "WSL"}
_MOST_GPUS = 4
_SAYS_IT_WORKED = re.compile(r"work|fine|\bok|good|pass|succe|correct|\bran\b|no (?:issue|problem)|正常|✅", re.I)
_OWN_NAMES = {"ubuntu": ("ubuntu", "04 lts", " lts ("), "rhel": ("rhel", "red hat"), "suse": ("suse", "sles")}


def stated_facts(environment: Environment) -> list[Fact]:
    """The main facts as a reader would name them, each with its line."""
    failing = {gpu_name(gpu): gpu.line for gpu in reversed(environment.gpus) if gpu.failing and (gpu.name or gpu.gfx)}
    facts = [Fact(name, line) for name, line in reversed(failing.items())][:_MOST_GPUS]
    # A release worked out from "latest" or a build number may not be the one that the reporter has.
    if (rocm := environment.rocm) and not rocm.inferred:
        nightly = environment.rocm_nightly
        shown = nightly if nightly and nightly.value.startswith(rocm.value) else rocm
        facts.append(Fact(f"ROCm {shown.value.partition('+')[0]}", shown.line))
    if (working := environment.rocm_working) and _SAYS_IT_WORKED.search(working.line):
        facts.append(Fact(f"worked on ROCm {working.value}", working.line))
    if (system := environment.os) and not system.inferred:
        facts.append(_system(system, environment.os_version))
    if (framework := environment.framework) and (environment.framework_version or not framework.inferred):
        facts.append(_named(framework, environment.framework_version))
    return facts


def gpu_name(gpu: Gpu) -> str:
    return f"{gpu.name} ({gpu.gfx})" if gpu.name and gpu.gfx else gpu.name or gpu.gfx or "GPU"


def facts_table(facts: list[Fact]) -> str:
    rows = (f"| {plain(fact.value)} | {code(fact.line, 120, in_table=True)} |" for fact in facts)
    return "\n".join(["| Read | From |", "| --- | --- |", *rows])


def target_conflicts(environment: Environment) -> list[str]:
    """Not for a sibling of the chip: packages are made for a whole family, so that slip explains nothing."""
    return [
        f"The report says {code(gpu.claimed_gfx)}, but the {plain(gpu.name)} is {code(gpu.gfx)}. "
        "If you chose packages or a build target by that name, they are for another GPU."
        for gpu in environment.gpus
        if gpu.failing and gpu.name and gpu.gfx and gpu.claimed_gfx and gpu.claimed_gfx[:-1] != gpu.gfx[:-1]
    ][:1]


def _system(system: Fact, version: Fact | None) -> Fact:
    """Mint counts as Ubuntu and Rocky as RHEL, but neither is it, nor has its version numbers."""
    named, own_names = _named(system, None), _OWN_NAMES.get(system.value, (system.value,))
    if system.value in {"wsl", "linux"}:
        return named
    if system.value == "windows" or any(name in system.line.lower() for name in own_names):
        return _named(system, version)
    return Fact(f"{named.value} or a relative", system.line)


def _named(fact: Fact, version: Fact | None) -> Fact:
    name = _SYSTEMS.get(fact.value) or application_title(fact.value)
    return Fact(f"{name} {version.value}", version.line) if version else Fact(name, fact.line)
