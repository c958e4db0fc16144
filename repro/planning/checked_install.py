"""From an issue's install to values that may have the network. Nothing else of the reporter's passes this point."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rocm_triage.data.tables.wheels import NIGHTLY_DAYS, has_expired
from rocm_triage.data.types.installs import PYTHON_TOOLS, WHEEL_TOOLS, Install, InstallStep
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.wanted import Refusal

SOURCES = ("--index-url", "--extra-index-url", "--find-links")

_VERSION = r"[0-9][0-9A-Za-z.*+!_-]{0,99}"
_BOUND = rf"(?:[=!~<>]=|[<>]){_VERSION}"
_REQUIREMENT = re.compile(rf"([A-Za-z0-9][\w.-]{{0,79}})(\[[\w,-]{{1,200}}\])?({_BOUND}(?:,{_BOUND})?)?", re.ASCII)
_PACKAGE = re.compile(r"[A-Za-z0-9][\w.+-]{0,79}(?:=[0-9][\w.+:~-]{0,79})?", re.ASCII)
_FILE = re.compile(r"(?i)\.(?:whl|gz|tgz|zip|tar|bz2|xz|txt|deb|rpm)$")
_KERNEL = re.compile(r"linux-|kernel-|.*dkms|amdgpu$")
# No user, query, escape or step upwards, so that it lies where it seems to.
_ADDRESS = re.compile(r"https?://[a-z0-9.-]{1,100}(?::[0-9]{1,5})?(?:/\w[\w.+-]{0,99}){0,10}/?", re.ASCII)
_WHEEL = re.compile(r"[\w.+-]{1,200}\.(?:whl|tar\.gz)", re.ASCII)
_SUITE = re.compile(r"(?: [a-z][a-z0-9-]{0,30}){0,3}")
_CHECK = re.compile(
    r"import [A-Za-z]\w{0,39}(?:\.[A-Za-z_]\w{0,39}){0,3}"
    r"|rocm-sdk (?:test|init|targets|version|path --(?:root|bin|cmake))"
    rf"|(?:{WHEEL_TOOLS})"
    r" (?:--help|-{0,2}version)",
    re.ASCII,
)
_OPTIONS = {
    "pip": re.compile(r"--(?:pre|upgrade|no-deps|force-reinstall) "),
    "uv": re.compile(
        r"--(?:pre|upgrade|no-deps|force-reinstall) |--prerelease (?:allow|disallow|if-necessary|explicit)"
        r"|--index-strategy (?:first-index|unsafe-first-match|unsafe-best-match)"
    ),
    "apt": re.compile("--no-install-recommends "),
}
# Where TheRock published before it had names of its own.
_MOVED = {
    "https://d2awnip2yjpvqn.cloudfront.net/": "https://rocm.nightlies.amd.com/",
    "https://d25kgig7rdsyks.cloudfront.net/": "https://rocm.devreleases.amd.com/",
}
# It holds what torch depends on, and a ROCm build outranks its own build of the same version.
_DEPENDENCIES = "https://download.pytorch.org/whl/cpu"
# What comes with ROCm's wheels, under a name that no command gives.
_BROUGHT = {"rocm_sdk", "rocm_sdk_core", "rocm_sdk_devel", "amdsmi", "triton", "torch"}


def check_install(install: Install, settings: PlanSettings) -> tuple[Install, list[str]]:
    """With what had to be changed. It is refused where the change would leave another install."""
    notes: list[str] = []
    steps = [
        _python_step(s, settings, notes) if s.tool in PYTHON_TOOLS else _system_step(s, notes) for s in install.steps
    ]
    kept = tuple(_confined(step, settings, notes) for step in steps if step.packages)
    if steps and not kept:
        raise Refusal(
            "the install names no package that may be fetched: only files, the driver, or names off the allowlist"
        )
    repositories = tuple(_repositories(install.repositories, settings, notes))
    checks = tuple(check for check in install.checks if _CHECK.fullmatch(check))
    is_whole = install.is_whole and [len(step.packages) for step in steps] == [len(s.packages) for s in install.steps]
    is_whole = is_whole and list(kept) == steps  # the reported fault may lie in what the default index gave
    return Install(kept, install.guide, repositories, checks, is_whole), list(dict.fromkeys(notes))


def runnable_checks(install: Install) -> tuple[str, ...]:
    """An import of what was not installed would fail for a cause of our making."""
    names = " ".join(name_of(package).replace("-", "_") for step in install.steps for package in step.packages)
    known = {
        *names.split(),
        *re.split("[ _]", names),
        *(_BROUGHT if "torch" in names else _BROUGHT - {"torch", "triton"}),
    }
    checks = tuple(check for check in install.checks if imported_by(check) in {None, *known})
    if install.checks and not checks:
        raise Refusal(
            "the import that fails is of a package that the install does not bring, or that is off the allowlist"
        )
    return checks


def imported_by(check: str) -> str | None:
    """The package, where the check is an import."""
    return check.removeprefix("import ").partition(".")[0] if check.startswith("import ") else None


def name_of(package: str) -> str:
    """Of a requirement, or of a wheel's address."""
    name = package.rpartition("/")[2].partition("-")[0] if "://" in package else re.split(r"[\[=<>!~]", package)[0]
    return re.sub(r"[_.]", "-", name).lower()


def _allowed(address: str, settings: PlanSettings) -> bool:
    inside = (f"{address}/".startswith(f"{source.rstrip('/')}/") for source in settings.allowed_sources)
    return bool(_ADDRESS.fullmatch(address)) and any(inside)


def _python_step(step: InstallStep, settings: PlanSettings, notes: list[str]) -> InstallStep:
    options = []
    for name, value in step.options:
        if name in SOURCES:
            options.append((name, _source(value, settings, notes)))
        elif _OPTIONS[step.tool].fullmatch(f"{name} {value}"):
            options.append((name, value))
    named = dict(options)
    any_name = "--index-url" in named or ("--extra-index-url" in named and any(map(_is_therocks, step.packages)))
    packages = []
    for package in step.packages:
        found = _REQUIREMENT.fullmatch(package)
        address = package.replace("%2B", "+")
        if _allowed(address, settings) and _WHEEL.fullmatch(address.rpartition("/")[2]):
            packages.append(package)
        elif not found or _FILE.search(found[1]):
            notes.append("files, and addresses off the allowlist, are not installed")
        elif not any_name and name_of(package) not in settings.allowed_packages:
            notes.append(f"{name_of(package)} is not installed, since it is not on the allowlist")
        else:
            packages.append(_published(found, notes))
    return replace(step, packages=tuple(packages), options=tuple(options))


def _confined(step: InstallStep, settings: PlanSettings, notes: list[str]) -> InstallStep:
    """Anyone can publish a dependency's name on the default index. Even a wheel runs code, whenever Python starts."""
    options = list(step.options)
    names = [name for name, _ in options]
    if step.tool not in PYTHON_TOOLS or "--index-url" in names:
        return step
    why = "so that no stranger's package is installed"
    if extras := [at for at, name in enumerate(names) if name == "--extra-index-url"]:
        options[extras[-1]] = ("--index-url", options[extras[-1]][1])  # uv asks the main index last
        notes.append(f"the extra index takes the place of the default one, {why}")
    elif "--find-links" not in names and not any("://" in package for package in step.packages):
        options += [("--only-binary", ":all:"), ("--no-deps", "")]
        notes.append(f"the default index gives only wheels, without their dependencies, {why}")
    elif _allowed(_DEPENDENCIES, settings):
        options.append(("--index-url", _DEPENDENCIES))
        notes.append(f"PyTorch's index takes the place of the default one, {why}")
    else:
        options.append(("--no-index", ""))
        notes.append(f"the default index is not used, {why}")
    return replace(step, options=tuple(dict.fromkeys(options)))


def _is_therocks(package: str) -> bool:
    return name_of(package).partition("-")[0] == "rocm"


def _source(address: str, settings: PlanSettings, notes: list[str]) -> str:
    for old, new in _MOVED.items():
        if address.startswith(old):
            address = new + address.removeprefix(old)
            notes.append("the index is used at its present address")
    if not _allowed(address, settings):
        raise Refusal("the install uses an index that is not on the allowlist (`allowed_sources`)")
    return address


def _published(requirement: re.Match[str], notes: list[str]) -> str:
    """That an old nightly is gone must not pass for the reporter's "no matching distribution"."""
    if not has_expired(requirement[3] or ""):
        return requirement[0]
    notes.append(f"{requirement[0]} is no longer published, since nightlies are kept for about {NIGHTLY_DAYS} days")
    return requirement[1] + (requirement[2] or "")


def _system_step(step: InstallStep, notes: list[str]) -> InstallStep:
    named = [package for package in step.packages if _PACKAGE.fullmatch(package) and not _FILE.search(package)]
    packages = tuple(package for package in named if not _KERNEL.match(package))
    if packages != step.packages:
        notes.append("package files and the kernel's driver are not installed")
    allowed = _OPTIONS.get(step.tool)
    options = tuple(option for option in step.options if allowed and allowed.fullmatch(" ".join(option)))
    return replace(step, packages=packages, options=options)


def _repositories(named: Sequence[str], settings: PlanSettings, notes: list[str]) -> Iterator[str]:
    for repository in named:
        address = repository.partition(" ")[0]
        if _allowed(address, settings) and _SUITE.fullmatch(repository.removeprefix(address)):
            yield repository
        else:
            notes.append("a repository that is not on the allowlist is not registered")
