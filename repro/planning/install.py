"""The shell commands that put wheels on top of an image."""

import re
from shlex import quote

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.tables.wheels import Index, Wheel

# A container has no system to protect. Old pips lack the flag, but ignore the variable.
_PIP = "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip"
_INSTALL = f"{_PIP} install --no-cache-dir"

# Triton compiles a launcher with the C compiler and Python's headers; ROCm's wheels need the libraries.
# PyPI's Triton before 3.5 brings no linker.
SYSTEM_PACKAGES = (
    "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends"
    " ca-certificates g++ libatomic1 libgomp1 libnuma1 lld python3-dev python3-pip && rm -rf /var/lib/apt/lists/*"
)

CMAKE = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends cmake make g++"


def torch_command(wheel: Wheel) -> str:
    source = "--find-links" if wheel.form == "links" else "--index-url"
    return f"{_INSTALL} {source} {quote(wheel.url)} {quote(f'torch=={wheel.torch}')}"


def numpy_command(wheel: Wheel) -> str:
    # torch before 2.3 cannot load NumPy 2.
    return f"{_INSTALL} {quote('numpy<2' if version_key(wheel.torch) < (2, 3, 0) else 'numpy')}"


def therock_commands(index: Index, build: str, gfx: str, torch: str | None, *, compiler: bool) -> tuple[str, ...]:
    """ROCm and the torch built against it. `torch` is a full version, a series such as 2.9, or None for the newest."""
    device = [] if index.gpus else [f"device-{gfx}"]
    rocm = f"rocm[{','.join(['libraries', *(['devel'] if compiler else []), *device])}]=={build}"
    package = f"torch[{device[0]}]" if device else "torch"
    url = quote(index.url)
    if torch and "+" in torch:
        requirement = quote(f"{package}=={torch}")
    else:
        # Left to itself, pip would download one nightly torch after another until it met the one for this ROCm.
        pattern = (f"^{re.escape(torch)}\\..*" if torch else "") + f"[+]rocm{re.escape(build)}$"
        listing = f"python3 -m pip index versions --pre --index-url {url} torch | tr ', ' '\\n'"
        requirement = f'"{package}==$({listing} | grep -m1 {quote(pattern)})"'
    commands = (f"{_INSTALL} numpy", f"{_INSTALL} --index-url {url} {quote(rocm)} {requirement}")
    # The compiler unpacks itself on first use, which a read-only root would not allow.
    return (*commands, "rocm-sdk init") if compiler else commands


def compiler_commands(index: Index, build: str, gfx: str) -> tuple[str, ...]:
    """TheRock's compiler and libraries, under the path that reporters' commands name."""
    rocm = f"rocm[libraries,devel{'' if index.gpus else f',device-{gfx}'}]=={build}"
    link = 'rocm-sdk init && ln -s "$(rocm-sdk path --root)" /opt/rocm'
    return f"{_INSTALL} --index-url {quote(index.url)} {quote(rocm)}", link


def triton_command(version: str) -> str:
    # PyTorch's ROCm builds ship the same module under other names.
    remove = f"{_PIP} uninstall -y pytorch-triton-rocm triton-rocm triton"
    return f"{remove} && {_INSTALL} --no-deps {quote(f'triton=={version}')}"
