"""ROCm's releases, in three streams: classic (to 7.2), TheRock's previews (7.9 to 7.13) and its production releases."""

import re
from dataclasses import dataclass
from datetime import date

from rocm_triage.data.tables import cached_table, day, matching, one_of, read_table
from rocm_triage.data.tables.hardware import list_items

PREVIEW = "therock-preview"
_VERSION = re.compile(r"([0-9]{1,6})(?:\.([0-9]{1,6}))?(?:\.([0-9]{1,8}))?")


@dataclass(frozen=True)
class Release:
    version: str  # always three parts
    date: date | None  # None for one that is missing from AMD's release history
    stream: str  # classic, therock-preview or therock-production
    hip_versions: tuple[str, ...] = ()


def version_key(version: str) -> tuple[int, int, int]:
    """Orders versions: 7.10 follows 7.9, 7.1 equals 7.1.0, a nightly equals its release, and other text comes first."""
    found = _VERSION.match(version)
    return (int(found[1]), int(found[2] or 0), int(found[3] or 0)) if found else (0, 0, 0)


def _parse_release(row: dict[str, str]) -> Release:
    out = date.fromisoformat(row["date"]) if row["date"] else None
    version = ".".join(map(str, version_key(row["rocm"])))
    stream = row["stream"] or "therock-production"
    return Release(version, out, stream, list_items(row["hip_version"]))


@cached_table
def _releases_by_key() -> dict[tuple[int, int, int], Release]:
    version = matching(r"[0-9]{1,2}\.[0-9]{1,2}(?:\.[0-9]{1,2})?", "a release such as 7.2.1")
    stream = one_of(("classic", PREVIEW, "therock-production", ""))
    parsed = map(_parse_release, read_table("releases.csv", "rocm", "date", rocm=version, date=day, stream=stream))
    return dict(sorted({version_key(release.version): release for release in parsed}.items()))


def releases() -> tuple[Release, ...]:
    """In the order of their versions, which is not that of their dates."""
    return tuple(_releases_by_key().values())


def find_release(version: str) -> Release | None:
    return _releases_by_key().get(version_key(version))


def newest_release(on: date | None = None) -> Release | None:
    """The highest release, previews apart, that was out on that day. With no day, the highest in the table."""
    out = [r for r in releases() if r.date and r.stream != PREVIEW and (on is None or r.date <= on)]
    return out[-1] if out else None


@cached_table
def _releases_by_hip() -> dict[tuple[int, ...], str]:
    """By whole HIP versions, and by their first two numbers."""
    found: dict[tuple[int, ...], str] = {}
    for release in releases():
        series = release.version.rpartition(".")[0]
        for hip in map(version_key, release.hip_versions):
            found[hip] = series if hip in found else release.version
            found.setdefault(hip[:2], series)
    # AMD's matrix gives 6.0.0 the HIP version 6.1.32830, but any other HIP 6.1 is ROCm 6.1.
    return found | {version_key(r.version)[:2]: r.version.rpartition(".")[0] for r in releases()}


def release_of_hip(hip_version: str) -> str | None:
    """The release that a HIP version such as 6.4.43484 belongs to, in two parts when several share it.

    The third part is a build number. From ROCm 10 the first two differ as well: HIP 7.15 is ROCm 10.0.
    """
    key = version_key(hip_version)
    return _releases_by_hip().get(key) or _releases_by_hip().get(key[:2])
