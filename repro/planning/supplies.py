"""Set-up for a reproducer that needs tests or a model. It has the network, so it takes only checked values."""

import re
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from shlex import join, quote

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.tables.suites import Library, Suite, libraries, suites, therock_families
from rocm_triage.data.tables.wheels import therock_indexes
from rocm_triage.data.types.runs import Plan
from rocm_triage.data.types.supplies import Sources, Supplies
from rocm_triage.data.types.triage import Reproducer, Triage
from rocm_triage.repro.inside import fetch, supplied
from rocm_triage.repro.planning.settings import PlanSettings

MAX_GPUS = 8
ONE_GPU = "a job has one GPU, and the report may need several"

_PART = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,159}"
_MODEL = re.compile(rf"{_PART}/{_PART}")
_WEIGHTS = re.compile(rf"(?:{_PART}/){{0,3}}{_PART}")
_SPLIT = re.compile(r"-[0-9]{5}-of-[0-9]{5}\.gguf$")
_LLAMA_CPP = re.compile(r"b[0-9]{4,5}|master")
_FIRST_THEROCK = (7, 9, 0)
_PIP = "PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir"
_APT = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends"
_CMAKE = f"{_PIP} 'cmake<4'"  # distributions' are too old for --test-dir, and 4 refuses older projects
_ROCM = 'export ROCM_PATH="$(rocm-sdk path --root 2>/dev/null || echo /opt/rocm)" && PATH="$ROCM_PATH/bin:$PATH"'
# From the address of TheRock's wheels to that of its tarballs.
_TARBALLS = (
    ("/(?:v2|whl)/gfx.*", "/tarball/"),
    ("/whl-multi-arch/", "/tarball-multi-arch/"),
    ("/whl-next/", "/core/tarball/"),
)


def with_sources(plan: Plan, triage: Triage, settings: PlanSettings) -> Plan:
    """It then says where the reproducer's supplies come from, or why the reproducer cannot be run."""
    if not (wanted := triage.reproducer and triage.reproducer.supplies):
        return replace(plan, lacking=triage.lacking)
    sources = Sources(settings.model_hub.rstrip("/"), settings.github.rstrip("/"), settings.max_model_mb)
    return replace(plan, sources=sources, lacking=_what_is_lacking(wanted, plan, settings))


def with_reproducer(plan: Plan, reproducer: Reproducer | None) -> Plan:
    if not reproducer or plan.lacking:
        return plan
    wanted = reproducer.supplies or Supplies()
    kept = (each for each in plan.differences if each != ONE_GPU or wanted.gpus == 1)
    return replace(plan, reproducer=reproducer, differences=(*kept, *_differences(wanted, plan)))


def _what_is_lacking(wanted: Supplies, plan: Plan, settings: PlanSettings) -> str | None:
    if wanted.gpus > MAX_GPUS:
        return f"The reproducer needs more than the {MAX_GPUS} GPUs that a job can have."
    if not _is_checked(wanted):
        return "The reproducer names tests, a model or a version in a form that set-up does not take."
    if wanted.model and not any(fnmatchcase(wanted.model, pattern) for pattern in settings.allowed_models):
        return "The reproducer's model is not among those that the operator allows."
    if _SPLIT.search(wanted.weights or ""):
        return "The reproducer's weights come in several files, and only one small file is fetched."
    if wanted.model and not wanted.weights and plan.symptom == "wrong-result":
        return "Wrong output takes the model's real weights, and a server is run only with dummy ones."
    library = libraries().get(wanted.tests or "")
    if library and not _tarballs(plan) and not _can_be_built(library, plan):
        return f"No tests of {library.name} are published for this release, and the bot cannot build them."
    return None


def _differences(wanted: Supplies, plan: Plan) -> list[str]:
    library = libraries().get(wanted.tests or "")
    found = {
        "the server gets dummy weights, and one short request": wanted.model and not wanted.weights,
        "the report gives no build of llama.cpp, so its master branch is built": wanted.llama_cpp == "master",
        f"{library and library.name}'s tests are built here, with other options than AMD's": library
        and not _tarballs(plan),
    }
    return [difference for difference, holds in found.items() if holds]


def supply_commands(plan: Plan) -> tuple[str, ...]:
    """They go on top of the stack's own, so each release of a bisection gets the tests that belong to it."""
    wanted, sources = plan.reproducer and plan.reproducer.supplies, plan.sources
    if not wanted or not sources or not _is_checked(wanted):
        return ()
    commands: list[str] = []
    if suite := suites().get(wanted.tests or ""):
        commands += _suite(suite, sources)
    if library := libraries().get(wanted.tests or ""):
        commands += _library(library, plan, sources)
    if wanted.model:
        weights = [f"--weights={wanted.weights}"] if wanted.weights else []
        limit = f"--max-mb={sources.max_model_mb}"
        commands.append(_fetch("models", f"--hub={sources.model_hub}", f"--model={wanted.model}", *weights, limit))
    if wanted.llama_cpp:
        commands += _llama_cpp(wanted.llama_cpp, plan.gfx, sources)
    return (_write_fetcher(), *commands) if commands else ()


def _is_checked(wanted: Supplies) -> bool:
    forms = ((_MODEL, wanted.model), (_WEIGHTS, wanted.weights), (_LLAMA_CPP, wanted.llama_cpp))
    is_known = wanted.tests in {None, *suites(), *libraries()}
    return is_known and all(value is None or pattern.fullmatch(value) for pattern, value in forms)


def _write_fetcher() -> str:
    """A Containerfile stands alone, and copies nothing in."""
    lines = Path(fetch.__file__).read_text(encoding="utf-8").splitlines()
    return f"mkdir -p {_at('')} && printf '%s\\n' {join(filter(None, lines))} > {_at('fetch.py')}"


def _at(name: str) -> str:
    return quote(str(supplied.SUPPLIES / name))


def _fetch(folder: str, *arguments: str) -> str:
    return f"python3 {_at('fetch.py')} {_at(folder)} {join(arguments)}".rstrip()


def _archive(sources: Sources, source: str) -> str:
    repository, _, revision = source.partition("@")
    return f"{sources.github}/{repository}/archive/{revision}.tar.gz"


def _suite(suite: Suite, sources: Sources) -> list[str]:
    urls = [_archive(sources, source) for source in suite.sources]
    fetched = _fetch("tests", *urls, f"--package={suite.package}", "--keep", *suite.paths)
    return [f"{_PIP} {join(suite.requirements)}", fetched]


def _library(library: Library, plan: Plan, sources: Sources) -> list[str]:
    if not _can_be_built(library, plan):
        return [_CMAKE, _fetch("tests", *_tarballs(plan))]
    tag = "rocm-{}.{}.{}".format(*version_key(plan.stack.rocm))
    options = ["-DCMAKE_CXX_COMPILER=hipcc", "-DCMAKE_PREFIX_PATH=/opt/rocm", *library.options]
    return [
        f"{_APT} git make {join(library.packages)} && {_CMAKE}",
        _fetch("tests", _archive(sources, f"ROCm/{library.name}@{tag}")),
        _build("tests", join(options), library.target, plan.gfx),
    ]


def _can_be_built(library: Library, plan: Plan) -> bool:
    is_classic = bool(plan.stack.rocm) and version_key(plan.stack.rocm) < _FIRST_THEROCK and not _tarballs(plan)
    return is_classic and bool(library.target)


def _tarballs(plan: Plan) -> list[str]:
    """TheRock's. The plain one held the tests until they got one of their own, and a family's is the smaller."""
    build = plan.stack.rocm
    indexes = therock_indexes(build, plan.gfx) if build else []
    folders = [
        re.sub(f"{old}$", new, each.url) for each in indexes for old, new in _TARBALLS if re.search(old, each.url)
    ]
    return [
        f"{folder}therock-dist-linux-{family}{kind}-{build}.tar.gz"
        for kind in ("-tests", "")
        for folder in dict.fromkeys(folders)
        for family in dict.fromkeys([*therock_families(plan.gfx), "multiarch"])
    ]


def _llama_cpp(version: str, gfx: str, sources: Sources) -> list[str]:
    options = '-DGGML_HIP=ON -DGGML_NATIVE=OFF -DLLAMA_CURL=OFF -DCMAKE_PREFIX_PATH="$ROCM_PATH"'
    options += ' -DCMAKE_HIP_COMPILER="$(hipconfig -l)/clang"'
    # A bare b12345 is also the start of a commit's hash, and GitHub serves any fork's commit under this name.
    revision = "refs/heads/master" if version == "master" else f"refs/tags/{version}"
    return [
        f"{_APT} make && {_CMAKE}",
        _fetch("llama.cpp", _archive(sources, f"ggml-org/llama.cpp@{revision}")),
        _build("llama.cpp", options, "llama-bench", gfx),
    ]


def _build(folder: str, options: str, target: str, gfx: str) -> str:
    targets = join(f"-D{name}={gfx}" for name in ("GPU_TARGETS", "AMDGPU_TARGETS"))
    configure = f"cmake -S . -B build -DCMAKE_BUILD_TYPE=Release {targets} {options}"
    build = f'cmake --build build --parallel "$(nproc)" --target {quote(target)}'
    return f"test -e {_at('lacking')} || (cd {_at(folder)} && {_ROCM} && {configure} && {build})"
