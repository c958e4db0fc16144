"""The closest environment that is known to exist."""

from collections.abc import Iterator
from dataclasses import replace

from rocm_triage.data.tables.images import BASE, Image, covers, images
from rocm_triage.data.tables.releases import find_release, release_of_hip, releases, version_key
from rocm_triage.data.tables.wheels import Wheel, has_expired, therock_indexes, therock_pythons, wheels
from rocm_triage.data.types.runs import Stack
from rocm_triage.repro.planning.install import (
    SYSTEM_PACKAGES,
    numpy_command,
    therock_commands,
    torch_command,
    triton_command,
)
from rocm_triage.repro.planning.wanted import Wanted

_OLDEST_PYTHON = (3, 9, 0)  # the suite's
_FIRST_THEROCK = (7, 9, 0)
_USUAL_PYTHON = "3.12"


def closest_stack(wanted: Wanted, own: Image | None = None) -> Stack | None:
    """The reporter's image, else their nightly, else the nearest release: as an image if there is one, or as wheels."""
    nightly = None if wanted.needs_framework else wanted.nightly  # its wheels are only torch's
    stack = (own and _from_image(own, wanted)) or _from_therock(wanted, nightly) or _nearest(wanted)
    return with_triton(stack, wanted.triton) if stack and wanted.triton else stack


def with_triton(stack: Stack, version: str) -> Stack:
    """Always the last layer, so that a bisection builds everything under it once."""
    under = stack.setup[:-1] if stack.triton else stack.setup
    return replace(stack, setup=(*under, triton_command(version)), triton=version)


def rocm_releases() -> list[str]:
    """Oldest first. A refreshed image table may know a release before the release table does."""
    known = {release.version for release in releases()} | {image.rocm for image in images()}
    return sorted((version for version in known if version.count(".") == 2), key=version_key)


def same_release(held: str, asked: str) -> bool:
    """An issue's 6.4 is met by 6.4.0 or 6.4.1, but its 6.4.1 is not met by a wheel for 6.4."""
    parts = asked.count(".") + 1
    return "." in held and version_key(held)[:parts] == version_key(asked)[:parts]


def is_exact(stack: Stack, wanted: Wanted) -> bool:
    """It holds the very build of ROCm, and the framework."""
    same_build = stack.rocm == wanted.nightly if wanted.nightly else same_release(stack.rocm, wanted.rocm)
    return same_build and has_framework(stack, wanted)


def has_framework(stack: Stack, wanted: Wanted) -> bool:
    # Every stack has torch, and AMD's images have the HIP compiler.
    return wanted.framework in {"pytorch", stack.framework} or (
        wanted.framework == "hip" and stack.image.startswith("rocm/")
    )


def _nearest(wanted: Wanted) -> Stack | None:
    # TheRock's builds were numbered 7.15 until they were released as 10.0, and HIP still counts that way.
    renamed = None if find_release(wanted.rocm) else release_of_hip(wanted.rocm)
    target = renamed if renamed and not same_release(wanted.rocm, renamed) else wanted.rocm
    held = {*rocm_releases(), *(wheel.rocm for wheel in wheels()), *(image.rocm for image in images())}
    in_major = {version_key(each): each for each in held if version_key(each)[0] == version_key(target)[0]}
    for key in sorted(in_major, key=lambda key: gap(in_major[key], target)):
        found = [(stack, is_image) for stack, is_image in _candidates(wanted, key) if stack]
        found = [each for each in found if not wanted.needs_framework or has_framework(each[0], wanted)]
        if found:
            return _with_own_wheel(min(found, key=lambda each: _distance(each[0], each[1], wanted))[0], wanted)
    return None


def _candidates(wanted: Wanted, release: tuple[int, int, int]) -> Iterator[tuple[Stack | None, bool]]:
    """Each with whether it is an image made for the purpose. Among equals the first wins: the later tag, if AMD's."""
    of_release = [image for image in reversed(images()) if image.rocm and version_key(image.rocm) == release]
    for image in sorted(of_release, key=lambda image: not image.evidence.startswith("amd")):
        if image.framework in {wanted.framework, "pytorch", "hip"} and covers(image.gpus, wanted.gfx):
            yield _from_image(image, wanted), image.framework != "hip" or _has_libraries(image, wanted)
    for wheel in reversed(wheels()):
        if wheel.form != "therock" and version_key(wheel.rocm) == release and wheel.brings_rocm and not wheel.planned:
            yield _from_wheel(wheel, wanted), False
    if known := find_release(".".join(map(str, release))):
        yield _from_therock(wanted, known.version), False


def _has_libraries(image: Image, wanted: Wanted) -> bool:
    """A development image is the first choice only for plain HIP, and only with the maths libraries."""
    return wanted.framework == "hip" and image.name.endswith(("-complete", "-full"))


def _distance(stack: Stack, is_image: bool, wanted: Wanted) -> tuple[object, ...]:
    same_framework = stack.framework == wanted.framework
    return (
        not has_framework(stack, wanted),
        not is_image,
        not same_framework,
        gap(stack.framework_version, wanted.framework_version if same_framework else None),
        gap(stack.torch, wanted.torch),
        stack.os != wanted.os,
        gap(stack.python, wanted.python),
        _newest_first(stack.framework_version or ""),
        stack.python != _USUAL_PYTHON,
    )


def gap(held: str | None, asked: str | None) -> tuple[int, ...]:
    """The older of two equally near versions wins, since the newer may have the fix."""
    if not asked:
        return (0,)
    if not held:
        return (1, 0)
    pairs = zip(version_key(held), version_key(asked), strict=True)
    for place, (have, want) in enumerate(pairs):
        if have != want:
            # Below the place that differs, the end of an older series and the start of a newer one are nearest.
            rest = [part if have > want else -part for part in version_key(held)[place + 1 :]]
            return (3 - place, abs(have - want), have > want, *rest)
    return (0,)


def _from_image(image: Image, wanted: Wanted) -> Stack | None:
    python = image.python or next((base.python for base in _bases() if base.os == image.os), None)
    if (python and version_key(python) < _OLDEST_PYTHON) or (not python and image.os and not image.has_torch):
        return None
    stack = Stack(
        image.name,
        image.rocm,
        os=image.os or None,
        python=python,
        framework=image.framework or None,
        framework_version=image.framework_version or None,
        torch=image.framework_version or None if image.framework == "pytorch" else None,
    )
    return stack if image.has_torch else _with_torch(stack, wanted)


def _with_torch(stack: Stack, wanted: Wanted) -> Stack | None:
    """The suite needs torch, in an image that has none."""
    rocm = stack.rocm or wanted.rocm
    tools = (SYSTEM_PACKAGES,) if stack.framework in {"hip", None} else ()
    if version_key(rocm) >= _FIRST_THEROCK:
        if stack.python and stack.python not in therock_pythons(rocm):
            return None
        layer = _from_therock(replace(wanted, python=stack.python), "{}.{}.{}".format(*version_key(rocm)))
        return layer and replace(stack, setup=(*tools, *layer.setup[1:]), torch=layer.torch)
    has_all_of_rocm = stack.image.endswith("-complete")
    fitting = [
        wheel
        for wheel in reversed(wheels())
        if version_key(wheel.rocm)[:2] == version_key(rocm)[:2]
        and (not wheel.pythons or stack.python in wheel.pythons)
        and (wheel.brings_rocm or has_all_of_rocm)
    ]
    if not fitting:
        return None
    wheel = min(fitting, key=lambda each: (gap(each.rocm, rocm), gap(each.torch, wanted.torch), each.planned))
    note = f"PyTorch comes from a wheel that brings its own ROCm {wheel.rocm} libraries"
    notes = () if version_key(wheel.rocm) == version_key(rocm) or not wheel.brings_rocm else (note,)
    return replace(
        stack, setup=(*tools, numpy_command(wheel), torch_command(wheel)), torch=_public(wheel.torch), notes=notes
    )


def _from_wheel(wheel: Wheel, wanted: Wanted) -> Stack | None:
    # Wheels with no Python on record are surest to exist for the oldest that we have a base for.
    early = ("3.10", "3.11") if version_key(wheel.torch) < (2, 5, 0) else ("3.10", "3.11", "3.12")
    base = base_for(wanted, wheel.pythons or early)
    commands = (numpy_command(wheel), torch_command(wheel))
    return _on_base(base, wheel.rocm, commands, _public(wheel.torch)) if base else None


def _from_therock(wanted: Wanted, build: str | None) -> Stack | None:
    indexes = therock_indexes(build, wanted.gfx) if build else []
    if not build or not indexes or has_expired(build):
        return None
    index = next((each for each in indexes if each.url == wanted.nightly_index), indexes[0])
    listed = [wheel for wheel in wheels() if wheel.form == "therock" and wheel.rocm == build]
    wheel = min(listed, key=lambda each: (gap(each.torch, wanted.torch), _newest_first(each.torch)), default=None)
    torch = wheel.torch if wheel else _reported_torch(wanted, build)
    base = base_for(wanted, (wheel.pythons if wheel else ()) or therock_pythons(build))
    if not base:
        return None
    compiler = wanted.framework == "hip"
    commands = therock_commands(index, wheel.rocm_build if wheel else build, wanted.gfx, torch, compiler=compiler)
    stack = _on_base(base, build, commands, torch and _public(torch))
    return replace(stack, framework="hip", framework_version=None) if compiler else stack


def _newest_first(version: str) -> list[int]:
    return [-part for part in version_key(version)]


def _reported_torch(wanted: Wanted, build: str) -> str | None:
    """The reporter's wheel where it was built for this ROCm; its series where the issue leaves that open."""
    torch = wanted.own_wheel
    if torch and "+" in torch:
        return torch if torch.endswith(f"+rocm{build}") else None
    # A nightly's version pins its torch closely; beside a release, the issue may mean a torch from elsewhere.
    return "{}.{}".format(*version_key(torch)) if torch and build == wanted.nightly else None


def _with_own_wheel(stack: Stack, wanted: Wanted) -> Stack:
    """PyTorch's own wheels run ahead of AMD's images, and bring the very libraries that the reporter used."""
    torch = wanted.own_wheel or ""
    series = version_key(torch)[:2]
    if stack.setup or stack.framework != "pytorch" or version_key(stack.torch or "")[:2] == series:
        return stack
    for wheel in wheels():
        is_theirs = torch == "{}.{}.{}+rocm{}".format(*version_key(torch), wheel.rocm)
        if wheel.form == "index" and is_theirs and version_key(wheel.torch)[:2] == series:
            setup = (torch_command(replace(wheel, torch=torch)),)
            return replace(stack, setup=setup, torch=_public(torch), framework_version=_public(torch))
    return stack


def _bases() -> list[Image]:
    return [image for image in images() if image.framework == BASE]


def base_for(wanted: Wanted, pythons: tuple[str, ...]) -> Image | None:
    fitting = [base for base in _bases() if not pythons or base.python in pythons]
    return min(
        fitting,
        key=lambda base: (base.python != wanted.python, base.os != wanted.os, base.python != _USUAL_PYTHON),
        default=None,
    )


def _on_base(base: Image, rocm: str, commands: tuple[str, ...], torch: str | None) -> Stack:
    return Stack(base.name, rocm, (SYSTEM_PACKAGES, *commands), base.os, base.python, "pytorch", torch, torch)


def _public(version: str) -> str:
    return version.partition("+")[0].removesuffix(".*")
