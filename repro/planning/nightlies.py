"""The nightlies that TheRock's indexes still hold, and a plan's environment on each of them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from urllib.parse import unquote

from rocm_triage.data.errors import TriageError
from rocm_triage.data.tables.releases import releases, version_key
from rocm_triage.data.tables.wheels import NIGHTLY_DAYS, therock_indexes
from rocm_triage.data.times import now
from rocm_triage.data.types.runs import Plan, Stack
from rocm_triage.data.types.searches import Nightly
from rocm_triage.repro.planning.compiling import compiler_on
from rocm_triage.repro.planning.stacks import closest_stack, is_exact
from rocm_triage.repro.planning.wanted import Wanted

_VERSION = r"[0-9]{1,2}\.[0-9]{1,2}\.[0-9]{1,2}"
_NIGHTLY = rf"{_VERSION}(?:a|rc)[0-9]{{8}}"
_ROCM_FILE = re.compile(rf"\brocm-({_NIGHTLY})(?:\.tar\.gz|-py3)")
_TORCH_FILE = re.compile(
    rf"\btorch-({_VERSION}[a-z0-9.]{{0,20}}\+rocm({_NIGHTLY}))-(\w{{1,9}})-\w{{1,9}}-(?:any|\w{{0,9}}linux)"
)
_TIMEOUT_SECONDS = 30
_MAX_PAGE_BYTES = 2**26


def is_nightly(build: str) -> bool:
    return bool(re.fullmatch(_NIGHTLY, build))


def build_order(build: str) -> tuple[tuple[int, int, int], str]:
    """A nightly comes before the release that it is named after."""
    return version_key(build), build[-8:] if is_nightly(build) else "release"


def list_nightlies(plan: Plan, after: str | None, before: str, torch: str | None) -> tuple[Nightly, ...]:
    """Those between two builds on which the plan can run, oldest first. Raises TriageError if an index does not answer.

    Each comes with the PyTorch that is nearest to `torch`, so that as little as possible changes beside ROCm.
    """
    found: list[Nightly] = []
    for index in dict.fromkeys(filter(None, (_index_of(plan, series) for series in _recent_series(after, before)))):
        builds = set(_ROCM_FILE.findall(_page(index, "rocm")))
        if plan.needs == "cpu":
            found += [Nightly(build, index) for build in builds]
        else:
            torches = _torches(_page(index, "torch"), plan.stack.python, torch)
            found += [Nightly(build, index, torches[build]) for build in builds if build in torches]
    between = (each for each in found if build_order(after or "") < build_order(each.version) < build_order(before))
    usable = (each for each in between if each.index == _index_of(plan, each.version) and nightly_stack(plan, each))
    return tuple(sorted(usable, key=lambda each: build_order(each.version)))


def nightly_stack(plan: Plan, nightly: Nightly) -> Stack | None:
    first, build = plan.stack, nightly.version
    if plan.needs == "cpu" and not plan.install and not is_nightly(first.rocm):
        return compiler_on(plan, build)
    if plan.needs == "cpu":
        # Its set-up has no torch to match, and names the build itself.
        if not is_nightly(first.rocm) or not _sets_up(first, first.rocm) or not _sets_up(first, nightly.index):
            return None
        return replace(first, rocm=build, setup=tuple(each.replace(first.rocm, build) for each in first.setup))
    wanted = Wanted(
        plan.gfx,
        "{}.{}.{}".format(*version_key(build)),
        build,
        nightly.index,
        os=first.os,
        python=first.python,
        framework=first.framework or "pytorch",
        own_wheel=nightly.torch,
    )
    stack = closest_stack(wanted)
    return stack if stack and is_exact(stack, wanted) else None


def _recent_series(after: str | None, before: str) -> Iterator[str]:
    """Those that may still have nightlies. With none, no index need be asked."""
    oldest = (now() - timedelta(days=NIGHTLY_DAYS)).date()
    recent = [release.version for release in releases() if release.date and release.date >= oldest]
    yield from (each for each in recent if version_key(after or "") < version_key(each) <= version_key(before))
    if is_nightly(before):
        yield before


def _index_of(plan: Plan, series: str) -> str | None:
    """The plan's own where it serves that series, since two indexes may hold different builds of one name."""
    urls = [index.url for index in therock_indexes("{}.{}.{}a00000000".format(*version_key(series)), plan.gfx)]
    return next((url for url in urls if _sets_up(plan.stack, url)), urls[0] if urls else None)


def _sets_up(stack: Stack, word: str) -> bool:
    return any(word.rstrip("/") in command for command in stack.setup)


def _torches(page: str, python: str | None, wanted: str | None) -> dict[str, str]:
    """For each build. Of two that are as near the older wins, and with none wanted the newest."""
    tags = {"py3", f"cp{(python or '3.12').replace('.', '')}"}
    major, minor, patch = version_key(wanted or "99.99.99")

    def distance(torch: str) -> tuple[object, ...]:
        held = version_key(torch)
        return abs(held[0] - major), abs(held[1] - minor), abs(held[2] - patch), held, torch

    fitting = {(torch, build) for torch, build, tag in _TORCH_FILE.findall(page) if tag in tags}
    return {build: torch for torch, build in sorted(fitting, key=lambda each: distance(each[0]), reverse=True)}


def _page(index: str, package: str) -> str:
    """The package's list of files (PEP 503)."""
    import requests

    url = f"{index.rstrip('/')}/{package}/"
    page = bytearray()
    try:
        with requests.get(url, headers={"Accept": "text/html"}, stream=True, timeout=_TIMEOUT_SECONDS) as answer:
            answer.raise_for_status()
            for chunk in answer.iter_content(2**16):
                page += chunk
                if len(page) > _MAX_PAGE_BYTES:
                    raise TriageError(f"{url} is larger than {_MAX_PAGE_BYTES // 2**20} MiB")
    except requests.RequestException as error:
        raise TriageError(f"{url} cannot be read: {error}") from error
    return unquote(page.decode(errors="replace"))
