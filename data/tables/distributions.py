"""The systems on which an install can be replayed, and what AMD's guides do on each."""

from dataclasses import dataclass

from rocm_triage.data.tables import cached_table, matching, one_of, read_table
from rocm_triage.data.tables.releases import version_key

_MANAGER = one_of(("apt", "dnf", "zypper"))
_FIELD = r"\{(?:release|series|version|suite|folder)\}"


@dataclass(frozen=True)
class Distribution:
    os: str
    version: str
    image: str
    manager: str
    python: str
    packages: str
    suite: str
    folder: str


@dataclass(frozen=True)
class Guide:
    manager: str
    first: str
    last: str
    repository: str  # a template, like `package`
    key: str
    package: str

    def covers(self, release: str) -> bool:
        return version_key(self.first)[:2] <= version_key(release)[:2] <= version_key(self.last or release)[:2]


@cached_table
def distributions() -> tuple[Distribution, ...]:
    python = matching(r"3\.[0-9]{1,2}", "a version such as 3.12")
    rows = read_table(
        "distributions.csv", "os", "version", "image", "manager", "python", manager=_MANAGER, python=python
    )
    return tuple({(row["os"], row["version"]): Distribution(**row) for row in rows}.values())


@cached_table
def guides() -> tuple[Guide, ...]:
    template = matching(rf"(?:[^{{}}]|{_FIELD})*", "text whose fields are release, series, version, suite or folder")
    checks = {"manager": _MANAGER, "repository": template, "package": template}
    return tuple(
        Guide(**row) for row in read_table("install-guides.csv", "manager", "first", "repository", "key", **checks)
    )
