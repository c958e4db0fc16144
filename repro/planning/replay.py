"""The plan for an install that fails: the same steps, on the reported system and Python."""

import re
from collections.abc import Iterator
from dataclasses import replace
from statistics import mode

from rocm_triage.data.tables.distributions import Distribution, distributions, guides
from rocm_triage.data.tables.hardware import is_integrated, products
from rocm_triage.data.tables.releases import find_release, newest_release, version_key
from rocm_triage.data.tables.wheels import has_expired, therock_indexes, wheels
from rocm_triage.data.types.environment import Environment, value_of
from rocm_triage.data.types.installs import FOLLOWS_AN_INSTALL, PYTHON_TOOLS, Install, InstallStep
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Plan, Stack
from rocm_triage.data.types.triage import Reproducer, Triage
from rocm_triage.repro.planning.checked_install import SOURCES, check_install, imported_by, name_of, runnable_checks
from rocm_triage.repro.planning.differences import NOT_LINUX, system_name
from rocm_triage.repro.planning.replay_recipe import Repository, checks_script, replay_setup
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.supplies import with_reproducer
from rocm_triage.repro.planning.wanted import Refusal

UNPINNED = "latest"  # in place of a release, where the index decides
_USUAL_GPU = "gfx942"
_FAMILY = re.compile(r"(?i)(?<![a-z0-9])(gfx(?:9[0-9]|1[0-9]{2}))x(?![a-z0-9])")
_RELEASE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}(?:\.[0-9]{1,2})?")
_BUILD = re.compile(r"(?:^rocm[\w-]*(?:\[.*\])?==|\+rocm|/rocm(?:-rel-)?)([0-9]{1,2}\.[0-9][0-9.]*(?:(?:a|rc)[0-9]+)?)")
_PYTHON = re.compile(r"3\.(?:[89]|1[0-9])(?![0-9])")


class NoRelease(Exception):
    """Each release has a repository of its own, and the report names none."""


def plan_replay(
    issue: Issue,
    triage: Triage,
    asked: Install,
    settings: PlanSettings,
    gfx: str | None,
    release: str | None,
    nightly: str | None,
) -> Plan:
    """Raises NoRelease, or Refusal with what is lacking."""
    environment = triage.environment
    install, notes = check_install(asked, settings)
    is_wheels = install.guide == "wheels" or any(step.tool in PYTHON_TOOLS for step in install.steps)
    system = _system(environment, None if is_wheels or not install.steps else install.steps[0].tool)
    reported = _PYTHON.match(value_of(environment.python) or "") if is_wheels else None
    python = reported[0] if reported else system.python
    repositories: list[Repository] = []
    if is_wheels:
        if not install.steps:
            install = _wheel_guide(install, gfx or _assumed_gpu(issue, nightly or release, notes), release, nightly)
        install = _pinned(install, nightly)
        install = replace(
            install, checks=runnable_checks(install) if install.checks or install.is_whole else _usual_checks(install)
        )
        build = _build_of(install)
    else:
        registered = _registered_release(install, system)
        followed = registered if registered and registered != UNPINNED else release
        install, repositories = _with_repositories(install, system, _version(environment), followed)
        build = (registered or release or UNPINNED) if repositories else UNPINNED
    if release and build != UNPINNED and not _agree(build, release):
        notes.insert(0, f"the report says ROCm {release}, but its commands install {build}")
    if value_of(environment.os) in NOT_LINUX:
        install = replace(install, is_whole=False)  # Linux has other packages and another loader
    if not asked.steps:
        notes.append("the report gives no commands, so those of AMD's guide are run")
    if build == UNPINNED:
        notes.append("no version is pinned, so it installs what is published today")
    elsewhere = list(_other_system(environment, system))
    errors = " ".join(signature.text for signature in triage.signatures)
    setup = replay_setup(install, system, python, repositories, errors)
    return Plan(
        gfx or "",
        release or "",
        Stack(system.image, build, setup, f"{system.os}{system.version}", python if is_wheels else None),
        cases=(),
        exact=not elsewhere and not notes,
        differences=(*elsewhere, *notes, "the system is a fresh one, with nothing of an earlier install and no driver"),
        signatures=triage.signatures,
        symptom=triage.symptom.label,
        reproducer=Reproducer("install", checks_script(install.checks)),
        needs="cpu",
        install=install,
    )


def replay_stack(plan: Plan, install: Install, release: str) -> Stack | None:
    """The same install of another release, where a release is all that would change."""
    system = next((each for each in distributions() if f"{each.os}{each.version}" == plan.stack.os), None)
    packages = " ".join(package for step in install.steps for package in step.packages)
    if not system or plan.stack.python or install.repositories or re.search(r"[0-9]\.[0-9]", packages):
        return None
    repositories = list(_documented(system, None, release))
    same_names = _guide_package(system, release) == _guide_package(system, plan.stack.rocm)
    if not repositories or not same_names or system.manager != "apt":  # the others' need the system's minor version
        return None
    return replace(plan.stack, rocm=release, setup=replay_setup(install, system, system.python, repositories, ""))


def with_approved(plan: Plan, approved: Reproducer | None) -> Plan:
    """After an install, the approved code follows our own checks, like them without the network."""
    if not (plan.install and plan.reproducer):
        return with_reproducer(plan, approved)
    if not approved:
        return plan
    if approved.language not in FOLLOWS_AN_INSTALL:
        raise Refusal(
            "the install can be replayed, but only Python or shell code can follow it: leave out the approval"
        )
    end = f"END_{approved.sha256[:12]}"
    code = approved.code if approved.language == "shell" else f"python - <<'{end}'\n{approved.code}{end}\n"
    return replace(plan, reproducer=Reproducer("install", plan.reproducer.code + code))


def _version(environment: Environment) -> str | None:
    found = re.match(r"[0-9]{1,2}(?:\.[0-9]{1,2})?", value_of(environment.os_version) or "")
    return found[0] if found else None


def _is_version(system: Distribution, version: str | None) -> bool:
    return f"{version}.".startswith(f"{system.version}.")


def _system(environment: Environment, manager: str | None) -> Distribution:
    """The tool that was typed outweighs the host's system, under which there may have been a container."""
    able = [each for each in distributions() if manager in {None, each.manager}]
    family = [each for each in able if each.os == value_of(environment.os)]
    family = family or [each for each in able if each.os == able[0].os]
    return next((each for each in reversed(family) if _is_version(each, _version(environment))), family[-1])


def _other_system(environment: Environment, system: Distribution) -> Iterator[str]:
    used, name, version = system_name(system.os + system.version), value_of(environment.os), _version(environment)
    if not name or not name.isalpha() or name == "linux":
        yield f"the report names no system that can be replayed, so this is {used}"
    elif name in NOT_LINUX:
        yield f"{used} instead of {system_name(name)}"
    elif name != system.os or not _is_version(system, version):
        yield (
            f"{used} instead of {system_name(name + version)}"
            if version
            else f"{used} is taken for {system_name(name)}"
        )
    elif system.os in {"rhel", "suse"}:
        yield f"{system.image} stands in for {used}"


def _assumed_gpu(issue: Issue, build: str | None, notes: list[str]) -> str:
    """TheRock names its packages after families, such as gfx120X-all, and many a report says no more."""
    for family in _FAMILY.findall(f"{issue.title}\n{issue.body}"):
        if members := [each.gfx for each in products() if each.gfx and each.gfx[:-1] == family.lower()]:
            served = [gfx for gfx in members if build and therock_indexes(build, gfx)] or members
            gfx = mode([gfx for gfx in served if not is_integrated(gfx)] or served)
            notes.append(f"the report names only the family {family.lower()}X, so the packages are those for {gfx}")
            return gfx
    notes.append(f"the report names no GPU, so the packages are those for {_USUAL_GPU}")
    return _USUAL_GPU


def _wheel_guide(install: Install, gfx: str, release: str | None, nightly: str | None) -> Install:
    """TheRock's RELEASES.md, and AMD's guide for a release."""
    newest = newest_release()
    builds = [nightly, release, f"{release}a00000000", newest and f"{newest.version}a00000000"]
    build, indexes = next(((b, found) for b in builds if b and (found := therock_indexes(b, gfx))), (None, []))
    if not build:
        raise Refusal("the report gives no install command, and no documented index is known for its GPU")
    device = [] if indexes[0].gpus else [f"device-{gfx}"]
    published = next((each.rocm_build for each in wheels() if each.form == "therock" and each.rocm == build), build)
    pin = f"=={published}" if build == release and find_release(build) else ""
    torches = [name for name in ("torch", "torchvision", "torchaudio") if name in map(imported_by, install.checks)]
    extra = f"[{device[0]}]" if device else ""
    packages = (f"rocm[{','.join(['libraries', 'devel', *device])}]{pin}", *(name + extra for name in torches))
    return replace(install, steps=(InstallStep("pip", packages, (("--index-url", indexes[0].url),)),))


def _usual_checks(install: Install) -> tuple[str, ...]:
    """Those with which the guides end. They may meet the error that the reporter met later."""
    names = [name_of(package) for step in install.steps for package in step.packages]
    imports = [f"import {name}" for name in ("torch", "torchvision", "torchaudio", "jax") if name in names]
    return (*imports, *(["rocm-sdk test"] if "rocm" in names else []))


def _pinned(install: Install, nightly: str | None) -> Install:
    """The reporter's command got the nightly of their day. Beside an open torch, a pin would make pip try each."""
    if not nightly or has_expired(nightly) or _build_of(install) != UNPINNED:
        return install
    steps = [
        replace(step, packages=(f"{step.packages[0]}=={nightly}",))
        if len(step.packages) == 1 and re.fullmatch(r"rocm(?:\[.*\])?", step.packages[0])
        else step
        for step in install.steps
    ]
    has_torch = any(name_of(package).startswith("torch") for step in steps for package in step.packages)
    return install if has_torch else replace(install, steps=tuple(steps))


def _build_of(install: Install) -> str:
    packages = [package for step in install.steps for package in step.packages]
    sources = [value for step in install.steps for name, value in step.options if name in SOURCES]
    return next((found[1].rstrip(".") for word in [*packages, *sources] if (found := _BUILD.search(word))), UNPINNED)


def _agree(build: str, release: str) -> bool:
    """As far as both go: the index rocm6.4 serves 6.4.1."""
    parts = min(build.count("."), release.count(".")) + 1
    return version_key(build)[:parts] == version_key(release)[:parts]


def _own_repositories(install: Install, system: Distribution) -> list[str]:
    return [each for each in install.repositories if (" " in each) == (system.manager == "apt")]


def _registered_release(install: Install, system: Distribution) -> str | None:
    """What the reporter's repositories give, whatever the report says. Of several, the newest is installed."""
    templates = [each.repository.partition(" ")[0].split("/") for each in guides() if each.package]
    folders = [
        folder
        for line in _own_repositories(install, system)
        for template in templates
        if template[2:4] == _kind_of(line)
        for field, folder in zip(template, line.partition(" ")[0].split("/"), strict=False)
        if field == "{release}"
    ]
    if not all(map(_RELEASE.fullmatch, folders)):
        return UNPINNED  # such as apt/latest
    return "{}.{}.{}".format(*max(map(version_key, folders))) if folders else None


def _with_repositories(
    install: Install, system: Distribution, version: str | None, release: str | None
) -> tuple[Install, list[Repository]]:
    own = _own_repositories(install, system)
    repositories = [Repository(line, _key_of(line)) for line in own]
    if not system.suite and install.steps:  # Fedora packages ROCm itself
        return install, repositories
    if not release and not (own and install.steps):
        raise NoRelease
    # A report seldom shows all that the guide had it register.
    kinds = [_kind_of(line) for line in own]
    repositories += [each for each in _documented(system, version, release or "") if _kind_of(each.line) not in kinds]
    package = _guide_package(system, release or "")
    if not repositories or not (install.steps or package):
        raise Refusal(
            f"no documented repository is known for ROCm {release} on {system_name(system.os + system.version)}"
        )
    return replace(install, steps=install.steps or (InstallStep(system.manager, (package,)),)), repositories


def _kind_of(repository: str) -> list[str]:
    """The host and the first folder, which tell ROCm's own from that of its graphics libraries."""
    return repository.partition(" ")[0].split("/")[2:4]


def _key_of(repository: str) -> str:
    for guide in reversed(guides()):
        if _kind_of(guide.repository)[0] == _kind_of(repository)[0]:
            return guide.key
    raise Refusal("the key that signs the report's repository is not known (`install-guides.csv`)")


def _documented(system: Distribution, version: str | None, release: str) -> Iterator[Repository]:
    major, minor, patch = version_key(release)
    fields = {
        "release": f"{major}.{minor}" + (f".{patch}" if patch else ""),
        "series": f"{major}.{minor}",
        "version": version if version and "." in version and _is_version(system, version) else "",
        "suite": system.suite,
        "folder": system.folder,
    }
    for guide in guides():
        is_whole = all(fields[name] for name in re.findall(r"\{(\w+)\}", guide.repository))
        if guide.manager == system.manager and guide.covers(release) and is_whole:
            yield Repository(guide.repository.format(**fields), guide.key)


def _guide_package(system: Distribution, release: str) -> str:
    named = [
        each.package for each in guides() if each.manager == system.manager and each.covers(release) and each.package
    ]
    return named[-1].replace("{series}", "{}.{}".format(*version_key(release))) if named else ""
