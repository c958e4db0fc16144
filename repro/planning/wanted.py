"""From an issue's facts to values that are safe to build with. Nothing else of the reporter's passes this point."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rocm_triage.data.errors import InputError
from rocm_triage.data.tables.applications import applications
from rocm_triage.data.tables.hardware import TARGET, find_product, known_targets, nicknames
from rocm_triage.data.tables.images import images
from rocm_triage.data.tables.releases import find_release, newest_release, version_key
from rocm_triage.data.tables.wheels import release_published_as, therock_indexes, triton_releases
from rocm_triage.data.types.environment import Environment, Fact, value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage
from rocm_triage.repro.planning.settings import PlanSettings

OWN_IMAGES = ("vllm", "sglang", "jax", "tensorflow")  # frameworks that come in images of their own
_WITHOUT_TORCH = ("jax", "tensorflow")

_RELEASE = re.compile(r"[0-9]{1,2}\.[0-9]{1,2}(?:\.[0-9]{1,2})?")
_NIGHTLY = re.compile(r"([0-9]{1,2}\.[0-9]{1,2}\.[0-9]{1,2})(?:a|rc)[0-9]{1,8}")
_VERSION = re.compile(r"[0-9][0-9A-Za-z.+_-]{0,79}")
_SHORT_VERSION = re.compile(r"[0-9]{1,2}(?:\.[0-9]{1,2})?")
_NAME = re.compile(r"[a-z][a-z0-9.+-]{0,39}")
_VARIABLE_NAME = re.compile(r"[A-Z][A-Z0-9_]{0,79}")
_VARIABLE_VALUE = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.:,+-]{0,119}")
_STATEMENT = r"(?:^|[;:\"'])[ \t]{0,32}"
_USES = re.compile(
    rf"{_STATEMENT}import[ \t]([\w., \t]{{1,500}})|{_STATEMENT}from[ \t]{{1,8}}([\w.]{{1,200}})[ \t]{{1,8}}import\b"
    r"|(?:import_module|__import__|importorskip)\([\"'](\w{1,20})|-m (\w{1,20})|\b(vllm) (?:serve|bench)",
    re.MULTILINE,
)
_BUILT_ON = {"jaxlib": "jax", "flax": "jax", "optax": "jax", "equinox": "jax", "haiku": "jax", "tf_keras": "tensorflow"}


class Refusal(InputError):
    """A reason in our own words, which may be published. Another error's text may name the operator's files."""


@dataclass(frozen=True)
class Wanted:
    """The software to search the tables for. Each value has a checked form, so it is safe in a command."""

    gfx: str
    rocm: str  # as precisely as given: 6.4 or 6.4.1
    nightly: str | None = None
    nightly_index: str | None = None  # the index of our table that the issue names
    os: str | None = None  # as the image table spells it: ubuntu24.04
    python: str | None = None
    framework: str = "pytorch"  # pytorch, vllm, sglang, jax, tensorflow or hip
    framework_version: str | None = None
    needs_framework: bool = False  # a stack without it says nothing: torch is no part of it, or the reproducer calls it
    software: tuple[str, ...] = ()  # every framework and application that the issue names or the reproducer calls
    torch: str | None = None
    own_wheel: str | None = None  # `torch` again, where the release is the reported one and that wheel belongs with it
    triton: str | None = None  # a release to install over the one that comes with torch


def choose_gfx(environment: Environment, override: str | None) -> str | None:
    if override is None:
        return next((gfx for gfx in environment.gfx if re.fullmatch(TARGET, gfx)), None)
    product = find_product(override)
    by_nickname = {_squeezed(name): gfx for name, gfx in nicknames().items()}
    gfx = (product.gfx if product else None) or by_nickname.get(_squeezed(override), override.lower())
    if gfx not in known_targets():
        raise Refusal("the GPU is not in the table; give a target such as gfx1100, or a product such as MI300X")
    return gfx


def choose_rocm(environment: Environment, override: str | None) -> tuple[str | None, str | None]:
    """The release, and the full version where it is one of TheRock's nightlies or candidates."""
    if override is None:
        release = _matching(_RELEASE, environment.rocm)
        nightly = _matching(_NIGHTLY, environment.rocm_nightly)
        nightly = None if nightly and release_published_as(nightly) else nightly
        # A nightly that is merely mentioned beside the failing release is not the one to run.
        return release, nightly if release and nightly and version_key(nightly) == version_key(release) else None
    if found := _NIGHTLY.fullmatch(override):
        return found[1], None if release_published_as(override) else override
    if override == "latest" and (newest := newest_release()):
        return newest.version, None
    if _RELEASE.fullmatch(override) and (
        find_release(override) or any(version_key(image.rocm) == version_key(override) for image in images())
    ):
        return override, None
    raise Refusal("the ROCm release is not in the table; give one such as 7.2.1, 7.13.0a20260514 or latest")


def read_wanted(issue: Issue, triage: Triage, gfx: str, rocm: str, nightly: str | None) -> Wanted:
    environment = triage.environment
    framework, used = _framework(triage), _used(triage)
    called = sorted(used & applications().keys())
    torch = safe_version(environment.torch)
    own_version = safe_version(environment.framework_version) if value_of(environment.framework) == framework else None
    text = "\n".join([issue.body, *(comment.body for comment in issue.reporter_comments)])
    named = (index.url for index in therock_indexes(nightly, gfx) if index.url.rstrip("/") in text) if nightly else ()
    return Wanted(
        gfx,
        rocm,
        nightly,
        nightly_index=next(iter(named), None),
        os=_system(environment),
        python=_first_parts(environment.python),
        framework=framework,
        framework_version=torch if framework == "pytorch" else own_version,
        needs_framework=framework in _WITHOUT_TORCH or (framework in OWN_IMAGES and framework in used),
        software=tuple(dict.fromkeys(filter(None, [_matching(_NAME, environment.framework), framework, *called]))),
        torch=torch,
        own_wheel=torch if (rocm, nightly) == choose_rocm(environment, None) else None,
        triton=_triton(triage),
    )


def carried_variables(
    environment: Environment, settings: PlanSettings, *, other_gpu: bool
) -> tuple[dict[str, str], list[str]]:
    """The variables to set, and the names of those left out. The reporter's override would break another GPU."""
    named = {name: fact.value for name, fact in sorted(environment.variables.items()) if _VARIABLE_NAME.fullmatch(name)}
    carried = {
        name: value
        for name, value in named.items()
        if any(fnmatchcase(name, pattern) for pattern in settings.allowed_variables)
        and _VARIABLE_VALUE.fullmatch(value)
        and not (other_gpu and name == "HSA_OVERRIDE_GFX_VERSION")
    }
    return carried, [name for name in named if name not in carried]


def safe_version(fact: Fact | None) -> str | None:
    return _matching(_VERSION, fact)


def _matching(pattern: re.Pattern[str], fact: Fact | None) -> str | None:
    return fact.value if fact and pattern.fullmatch(fact.value) else None


def _first_parts(fact: Fact | None) -> str | None:
    found = _SHORT_VERSION.match(value_of(fact) or "")
    return found[0] if found else None


def _squeezed(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _system(environment: Environment) -> str | None:
    name = value_of(environment.os)
    if name == "ubuntu":
        return f"ubuntu{_first_parts(environment.os_version) or ''}"
    return name if name and name.isalpha() and name != "linux" else None


def _framework(triage: Triage) -> str:
    if triage.reproducer and triage.reproducer.language in {"hip", "library_test", "llama_bench"}:
        return "hip"
    named = value_of(triage.environment.framework)
    used = _used(triage)
    if called := [name for name in OWN_IMAGES if name in used]:
        return named if named in called else called[0]
    # Whatever else the issue is about, the suite needs torch.
    return named if named in OWN_IMAGES else "pytorch"


def _used(triage: Triage) -> set[str]:
    """The packages that the reproducer imports or starts."""
    code = triage.reproducer.code.replace("\\\n", " ") if triage.reproducer else ""
    named = (name for groups in _USES.findall(code) for name in re.findall(r"(?:^|,)\s*(\w+)", "".join(groups)))
    supplies = triage.reproducer and triage.reproducer.supplies
    return {_BUILT_ON.get(name, name) for name in named} | ({"jax"} if supplies and supplies.tests == "jax" else set())


def _triton(triage: Triage) -> str | None:
    """Set where Triton itself is the subject. A vendor's build of it comes with its torch, and is left alone."""
    environment = triage.environment
    is_framework = value_of(environment.framework) == "triton"
    if not is_framework and "triton" not in _used(triage):
        return None
    version = _matching(_RELEASE, environment.triton or (environment.framework_version if is_framework else None))
    return next((each for each in triton_releases() if version_key(each) == version_key(version or "")), None)
