"""How the planned environment differs from the reporter's machine, the weightiest difference first."""

import re
from collections.abc import Iterator

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.tables.wheels import NIGHTLY_DAYS, has_expired
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.runs import Stack
from rocm_triage.repro.planning.stacks import has_framework, same_release
from rocm_triage.repro.planning.wanted import OWN_IMAGES, Wanted, safe_version

_NAMES = {
    "vllm": "vLLM",
    "sglang": "SGLang",
    "jax": "JAX",
    "tensorflow": "TensorFlow",
    "comfyui": "ComfyUI",
    "ollama": "Ollama",
    "rhel": "RHEL",
    "suse": "SUSE",
    "wsl": "WSL",
    "centos": "CentOS",
    "almalinux": "AlmaLinux",
}
_SYSTEM = re.compile(r"([a-z]+)(.*)")
NOT_LINUX = ("windows", "wsl")


def list_differences(environment: Environment, wanted: Wanted, stack: Stack, *, own_image: bool) -> list[str]:
    """In the reporter's own image, what the tables do not know is no difference, and nor is the host's Linux."""
    return [
        *_gpu(environment, wanted),
        *(() if own_image else _rocm(environment, wanted, stack)),
        *missing_software(wanted, stack),
        *_versions(wanted, stack, doubts=not own_image),
        *(() if own_image else _surroundings(environment, wanted, stack)),
        *stack.notes,
        _host(environment),
    ]


def compiler_differences(environment: Environment, wanted: Wanted, stack: Stack) -> Iterator[str]:
    """Neither the GPU nor the host bears on a build."""
    yield from _rocm(environment, wanted, stack)
    if wanted.os and not (stack.os or "").startswith(wanted.os):
        used = system_name(stack.os or "linux")
        yield f"{used}, with its C++ library and linker, instead of {system_name(wanted.os)}"


def framework_name(framework: str) -> str:
    return _NAMES.get(framework, framework)


def _instead(what: str, held: str, reported: str) -> str:
    return f"{what} {held} instead of {reported}".strip()


def _gpu(environment: Environment, wanted: Wanted) -> Iterator[str]:
    if wanted.os in NOT_LINUX:
        yield f"Linux instead of {system_name(wanted.os)}, whose driver and runtime cannot be matched"
    others = ", ".join(gfx for gfx in environment.gfx if gfx != wanted.gfx)
    if others and wanted.gfx in environment.gfx:
        yield f"only {wanted.gfx} is tried; the report also names {others}"
    elif others:
        yield _instead("", wanted.gfx, others)


def _rocm(environment: Environment, wanted: Wanted, stack: Stack) -> Iterator[str]:
    reported = safe_version(environment.rocm)
    if wanted.nightly and stack.rocm != wanted.nightly:
        yield _instead("ROCm", stack.rocm, f"the nightly {wanted.nightly}")
        if has_expired(wanted.nightly):
            yield f"that nightly is no longer published, since they are kept for about {NIGHTLY_DAYS} days"
    elif not same_release(stack.rocm, reported or wanted.rocm):
        yield _instead("ROCm", stack.rocm, reported or wanted.rocm)
    elif reported and reported.count(".") == 1 and stack.rocm.count(".") == 2 and not wanted.nightly:
        yield f"the report says only ROCm {reported}; this is {stack.rocm}"
    if environment.rocm and environment.rocm.inferred and reported == wanted.rocm:
        yield f"ROCm {reported} was worked out from the report, which does not state it"


def missing_software(wanted: Wanted, stack: Stack) -> Iterator[str]:
    """An application's own image carries its name, as rocm/llama.cpp does."""
    for name in wanted.software:
        if name not in {"pytorch", "triton", "hip", stack.framework} and name not in stack.image:
            yield f"{framework_name(name)} is not installed"
    if wanted.framework == "hip" and not has_framework(stack, wanted):
        yield "the HIP compiler is not installed"


def _versions(wanted: Wanted, stack: Stack, *, doubts: bool) -> Iterator[str]:
    pairs = {"PyTorch": (stack.torch, wanted.torch), "Python": (stack.python, wanted.python)}
    if wanted.framework == stack.framework and wanted.framework in OWN_IMAGES:
        pairs = {_NAMES[wanted.framework]: (stack.framework_version, wanted.framework_version)} | pairs
    for name, (held, reported) in pairs.items():
        if reported and held:
            parts = min(held.count("."), reported.partition("+")[0].count(".")) + 1
            if version_key(held)[:parts] != version_key(reported)[:parts]:
                yield _instead(name, held, reported)
        elif reported and doubts:
            yield f"{name} may not be the reported {reported}"


def _surroundings(environment: Environment, wanted: Wanted, stack: Stack) -> Iterator[str]:
    if (triton := safe_version(environment.triton)) and not stack.triton:
        yield f"Triton is the one that comes with this PyTorch; the report has {triton}"
    if wanted.os and wanted.os not in NOT_LINUX and not (stack.os or "").startswith(wanted.os):
        yield _instead("", system_name(stack.os) if stack.os else "the image's Linux", system_name(wanted.os))


def system_name(system: str) -> str:
    found = _SYSTEM.fullmatch(system)
    return f"{_NAMES.get(found[1], found[1].capitalize())} {found[2]}".strip() if found else system


def _host(environment: Environment) -> str:
    facts = {"kernel": environment.kernel, "driver": environment.driver, "firmware": environment.firmware}
    reported = ", ".join(f"{name} {version}" for name, fact in facts.items() if (version := safe_version(fact)))
    return "host kernel, driver and firmware are the runner's" + (f" (reported: {reported})" if reported else "")
