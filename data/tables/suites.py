"""Other projects' tests, which an issue may name as its reproducer."""

import re
from dataclasses import dataclass

from rocm_triage.data.tables import cached_table, matching, read_table
from rocm_triage.data.tables.images import covers

_NAME = matching(r"[A-Za-z][\w-]*", "a name")
_FAMILY = re.compile(r"/v2/(gfx[\w-]+)/$")


@dataclass(frozen=True)
class Suite:
    name: str
    title: str
    package: str
    sources: tuple[str, ...]
    paths: tuple[str, ...]
    requirements: tuple[str, ...]


@dataclass(frozen=True)
class Library:
    name: str
    program: str
    artifacts: str
    packages: tuple[str, ...]
    options: tuple[str, ...]
    target: str  # empty where no way to build its tests is known


@cached_table
def suites() -> dict[str, Suite]:
    lists = ("sources", "paths", "requirements")
    rows = read_table("test-suites.csv", "title", "package", *lists, name=_NAME)
    return {
        row["name"]: Suite(row["name"], row["title"], row["package"], *(tuple(row[each].split()) for each in lists))
        for row in rows
    }


@cached_table
def libraries() -> dict[str, Library]:
    """By name, in lower case."""
    return {
        row["name"].lower(): Library(
            row["name"],
            row["program"],
            row["artifacts"],
            tuple(row["packages"].split()),
            tuple(row["options"].split()),
            row["target"],
        )
        for row in read_table("library-tests.csv", "artifacts", name=_NAME)
    }


def therock_families(gfx: str) -> list[str]:
    """What TheRock has called the builds that serve a GPU, such as gfx94X-dcgpu. The latest name comes first."""
    return [family for family, gpus in _families() if covers(gpus, gfx)]


@cached_table
def _families() -> list[tuple[str, str]]:
    rows = sorted(read_table("therock-indexes.csv", "url"), key=lambda row: "-all" not in row["url"])
    found = ((_FAMILY.search(row["url"]), row["gpus"]) for row in rows)
    return [(family[1], gpus) for family, gpus in found if family]
