"""An install that an issue says fails, as values. They are untrusted until planning has checked them."""

from dataclasses import dataclass

PYTHON_TOOLS = ("pip", "uv")
# A pattern for the programs of TheRock's wheels that start without a GPU.
WHEEL_TOOLS = (
    r"amd-smi|rocm-smi|hipcc|hipconfig|amdclang(?:\+\+)?|amdflang|offload-arch|hipify-(?:perl|clang)"
    r"|rocprofv3|rocpd|rocgdb"
)
FOLLOWS_AN_INSTALL = ("python", "shell")  # the forms of reproducer that can be approved with one


@dataclass(frozen=True)
class InstallStep:
    tool: str  # pip, uv, apt, dnf or zypper
    packages: tuple[str, ...]  # each with its extras and its version
    options: tuple[tuple[str, str], ...] = ()  # by their long names; a switch has an empty value


@dataclass(frozen=True)
class Install:
    steps: tuple[InstallStep, ...] = ()
    guide: str | None = None  # with no steps, the one that it followed: "wheels" or "packages"
    repositories: tuple[str, ...] = ()  # of system packages: an address, and for apt its suite and components
    checks: tuple[str, ...] = ()  # what it ran afterwards, such as `import torch` or `rocm-sdk test`
    is_whole: bool = True  # false where what fails may lie outside these, so that a pass says nothing
