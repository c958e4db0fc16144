"""The plan for a build that fails: the smallest environment with that release's compiler. It needs no torch."""

import re
from collections.abc import Iterator
from dataclasses import replace

from rocm_triage.data.tables.hardware import TARGET
from rocm_triage.data.tables.images import Image, images
from rocm_triage.data.tables.releases import newest_release, version_key
from rocm_triage.data.tables.wheels import has_expired, therock_indexes, wheels
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.runs import Plan, Stack
from rocm_triage.data.types.triage import Reproducer, Triage
from rocm_triage.repro.planning.differences import compiler_differences
from rocm_triage.repro.planning.install import CMAKE, SYSTEM_PACKAGES, compiler_commands
from rocm_triage.repro.planning.stacks import base_for, gap, same_release
from rocm_triage.repro.planning.wanted import Refusal, Wanted, read_wanted, safe_version

_ANY_TARGET = "gfx90a"  # every release since 4.3 compiles for it
_NOT_TAKEN = "the reporter's variables, and flags that name their own folders, are left out"
_WRITTEN = re.compile(r"(?ms)^cat > \S+ <<'(\w+)'\n.*?^\1$")
_TARGETS = re.compile(rf"(?:offload-arch|amdgpu-target|mcpu|march|ARCHITECTURES|GPU_TARGETS)[= ]['\"]?({TARGET})\b")
_LIBRARY = re.compile(
    r"(?i)(?:include ?[<\"]|find_package ?\( ?| -l)(?:hip(?!/|rtc|[ )-]|_runtime)|roc|miopen|rccl|thrust|ck[/_])"
)


def plan_build(
    issue: Issue,
    triage: Triage,
    build: Reproducer,
    gfx: str | None,
    release: str | None,
    nightly: str | None,
    *,
    chosen: bool,
) -> Plan:
    """`chosen` says that a person asked for `gfx`. Raises Refusal with what is lacking."""
    environment = triage.environment
    # A command in a source file's comment may be another than the one that is run.
    own = _TARGETS.findall(build.code if "cmake -S" in build.code else _WRITTEN.sub("", build.code))
    if chosen and own and gfx not in own:
        raise Refusal(f"the reporter's command names its own target, {own[0]}")
    target = gfx if gfx and (gfx in own or not own) else own[0] if own else _ANY_TARGET
    guesses = [] if gfx or own else [f"the report names no GPU, so it is compiled for {target}"]
    if not release:
        current = newest_release(issue.created_at.date() if issue.created_at else None)
        if not current:
            raise Refusal("the report names no ROCm release, and is older than any that is known")
        release = current.version
        guesses.append(f"the report names no ROCm release, so this is {release}, the newest when it was filed")
    wanted = read_wanted(issue, triage, target, release, nightly)
    stack = compiler_stack(wanted, build.code)
    if not stack:
        raise Refusal(f"no image or wheel with the compiler of ROCm {release} is known")
    differences = (*guesses, *compiler_differences(environment, wanted, stack), _NOT_TAKEN)
    return Plan(
        target,
        release,
        stack,
        cases=(),
        nightly=nightly,
        exact=not guesses and _is_exact(stack, wanted) and wanted.os != "windows",
        differences=differences,
        signatures=triage.signatures,
        symptom=triage.symptom.label,
        last_good=safe_version(environment.rocm_working),
        needs="cpu",
    )


def compiler_on(plan: Plan, release: str) -> Stack | None:
    """That very release or nightly, for the plan's build."""
    nightly = release if re.search("a|rc", release) else None
    wanted = Wanted(plan.gfx, re.split("a|rc", release)[0], nightly, os=plan.stack.os)
    stack = compiler_stack(wanted, plan.reproducer.code if plan.reproducer else "")
    return stack if stack and _is_exact(stack, wanted) else None


def compiler_stack(wanted: Wanted, script: str) -> Stack | None:
    libraries = bool(_LIBRARY.search(script))
    found = [*_from_wheels(wanted, wanted.nightly)] or [
        *_from_images(wanted, libraries),
        *_from_wheels(wanted, wanted.rocm),
    ]
    # Among equals the first wins.
    stack = min(
        found, key=lambda each: () if _is_exact(each, wanted) else (1, *gap(each.rocm, wanted.rocm)), default=None
    )
    if stack and re.search(r"(?m)^cmake -S", script):
        return replace(stack, setup=(*stack.setup, CMAKE))
    return stack


def _is_exact(stack: Stack, wanted: Wanted) -> bool:
    return stack.rocm == wanted.nightly if wanted.nightly else same_release(stack.rocm, wanted.rocm)


def _from_images(wanted: Wanted, libraries: bool) -> Iterator[Stack]:
    def is_whole(image: Image) -> bool:
        return image.framework == "pytorch" or image.name.endswith(("-complete", "-full"))

    # The steps need Python 3.8. From TheRock on, PyTorch's images hold no development files.
    usable = [
        image
        for image in reversed(images())
        if image.repository.startswith("rocm/")
        and version_key(image.rocm)[0] == version_key(wanted.rocm)[0]
        and (image.framework == "hip" or (image.framework == "pytorch" and version_key(image.rocm) < (7, 9, 0)))
        and (is_whole(image) or not libraries)
        and image.os >= "ubuntu20.04"
        and version_key(image.python or "3.8") >= (3, 8, 0)
    ]
    for image in sorted(usable, key=lambda each: (each.framework != "hip", each.os != wanted.os, is_whole(each))):
        yield Stack(image.name, image.rocm, os=image.os, framework="hip")


def _from_wheels(wanted: Wanted, build: str | None) -> Iterator[Stack]:
    indexes = therock_indexes(build, wanted.gfx) if build and not has_expired(build) else []
    base = base_for(wanted, ())
    if build and indexes and base:
        index = next((each for each in indexes if each.url == wanted.nightly_index), indexes[0])
        build = "{}.{}.{}".format(*version_key(build)) if build == wanted.rocm else build
        published = next((each.rocm_build for each in wheels() if each.form == "therock" and each.rocm == build), build)
        setup = (SYSTEM_PACKAGES, *compiler_commands(index, published, wanted.gfx))
        yield Stack(base.name, build, setup, base.os, framework="hip")
