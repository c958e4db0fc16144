"""The catalogue's conditions, requests and placeholders, applied to one issue."""

import functools
import re
from collections.abc import Iterable, Iterator, Mapping

from packaging.specifiers import SpecifierSet

from rocm_triage.classifiers.failures.traits import GFX, TRAITS, foreign_overrides
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.tables.applications import in_own_terms
from rocm_triage.data.tables.catalogue import PLACEHOLDER, Conditions, Request, load_catalogue
from rocm_triage.data.types.environment import Environment, Fact, Gpu, value_of

_NUMBERS = re.compile(r"[0-9]{1,5}(?:\.[0-9]{1,5}){0,3}")
_PRODUCT = re.compile(r"[A-Za-z0-9][A-Za-z0-9 +()-]{0,60}")


def checks(conditions: Conditions, text: IssueText, environment: Environment) -> Iterator[bool]:
    """Whether each stated condition holds, the cheap ones first."""
    if conditions.os:
        yield value_of(environment.os) in conditions.os
    if conditions.gfx:
        yield any(gfx in conditions.gfx for gfx in environment.gfx)
    if conditions.framework:
        yield value_of(environment.framework) in conditions.framework
    if conditions.known:
        yield any(getattr(environment, name) for name in conditions.known)
    if conditions.variable:
        values = {f"{name}={fact.value}" for name, fact in environment.variables.items()}
        yield any(wanted in environment.variables or wanted in values for wanted in conditions.variable)
    for name in ("rocm", "kernel", "os_version"):
        if ranges := getattr(conditions, name):
            version = _version(getattr(environment, name))
            yield version is not None and any(_in_range(version, wanted) for wanted in ranges)
    if conditions.title:
        yield bool(text.title_lines.find(conditions.title))
    if conditions.text:
        yield bool(text.lines.find(conditions.text))
    if conditions.trait:
        yield any(TRAITS[trait](text, environment) for trait in conditions.trait)


def open_requests(ids: Iterable[str], text: IssueText, environment: Environment) -> dict[str, str]:
    """The wording of those requests that apply here and that the thread has not answered."""
    catalogue = load_catalogue()
    # A run's page has the machine, the versions and the log, and whoever promises a fix needs no questions.
    if text.lines.find(catalogue.phrases["ci-run"] + catalogue.phrases["release-note"]):
        return {}
    return _open_items(catalogue.requests, ids, text, environment)


def open_causes(ids: Iterable[str], text: IssueText, environment: Environment) -> tuple[str, ...]:
    """The wording of those causes that the issue does not rule out."""
    return tuple(_open_items(load_catalogue().causes, ids, text, environment).values())


def _open_items(
    requests: Mapping[str, Request], ids: Iterable[str], text: IssueText, environment: Environment
) -> dict[str, str]:
    wanted = {
        key: requests[key]
        for key in ids
        if all(checks(requests[key].only, text, environment))
        and not any(checks(requests[key].given, text, environment))
    }
    covered = {key for request in wanted.values() for key in request.covers}
    on_windows = value_of(environment.os) == "windows"
    wordings: dict[str, str] = {}
    for key, request in wanted.items():
        wording = in_own_terms(key, request.windows if on_windows and request.windows else request.text, environment)
        if wording and key not in covered and (filled := fill(wording, environment)) not in wordings.values():
            wordings[key] = filled
    return wordings


def fill(message: str, environment: Environment) -> str:
    """Fill placeholders. The result is posted as Markdown, so only table names and bare numbers get in."""
    if not PLACEHOLDER.search(message):
        return message
    gpus = [gpu for gpu, _ in foreign_overrides(environment)] or [gpu for gpu in environment.gpus if gpu.failing]
    gpu = next((gpu for gpu in gpus if GFX.fullmatch(gpu.gfx or "")), None)
    rocm, kernel = _version(environment.rocm), _version(environment.kernel)
    values = {
        "gpu": f"your {_describe(gpu)}" if gpu else "your GPU",
        "gfx": gpu.gfx if gpu else "gfxNNNN",
        "release": f"ROCm {rocm}" if rocm else "your ROCm release",
        "kernel": f"kernel {kernel}" if kernel else "your kernel",
        "override": next((f"`{shown}`" for _, shown in foreign_overrides(environment)), "another GPU"),
    }
    return PLACEHOLDER.sub(lambda found: str(values[found[1]]), message)


def _describe(gpu: Gpu) -> str:
    return f"{gpu.name} (`{gpu.gfx}`)" if gpu.name and _PRODUCT.fullmatch(gpu.name) else f"`{gpu.gfx}` GPU"


def _version(fact: Fact | None) -> str | None:
    found = _NUMBERS.match(fact.value) if fact else None
    return found[0] if found else None


@functools.lru_cache(maxsize=1024)
def _in_range(version: str, wanted: str) -> bool:
    return version in SpecifierSet(wanted)
