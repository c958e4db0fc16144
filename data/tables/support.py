"""What AMD's own tables say about a GPU on a release and a platform."""

from dataclasses import dataclass

from rocm_triage.data.errors import InputError
from rocm_triage.data.tables import cached_table, one_of, read_table
from rocm_triage.data.tables.hardware import find_product, list_items
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.environment import Gpu

NIGHTLY = "nightly"
_STATUSES = ("supported", "deprecated", "runtime-only", "unsupported", "unlisted", "nightly-tested", "nightly-builds")
_PLATFORMS = ("linux", "wsl", "windows")


@dataclass(frozen=True)
class Support:
    status: str  # one of _STATUSES; `unlisted` is absent from AMD's table, which is weaker than `unsupported`
    date: str  # when the source was read
    source: str


def _release_name(rocm: str) -> str:
    return rocm if rocm == NIGHTLY else ".".join(map(str, version_key(rocm)))


@cached_table
def _entries() -> dict[tuple[str, str], dict[str, Support]]:
    """For each release and platform, the entries of targets and of products."""
    entries: dict[tuple[str, str], dict[str, Support]] = {}
    checks = {"status": one_of(_STATUSES), "os": one_of(_PLATFORMS), "gpus": _table_names}
    for row in read_table("support.csv", "rocm", "os", "status", "gpus", **checks):
        support = Support(row["status"], row["date"], row["source"])
        names = [_table_name(item) for item in list_items(row["gpus"])]
        for rocm in list_items(row["rocm"]):
            entries.setdefault((_release_name(rocm), row["os"]), {}).update(dict.fromkeys(names, support))
    return entries


def _table_names(cell: str) -> str:
    return "; ".join(map(_table_name, list_items(cell)))


def _table_name(item: str) -> str:
    if item.lower().startswith("gfx"):
        return item.lower()
    if product := find_product(item):
        return product.name
    raise InputError(f"{item!r} is neither a target nor a product in gpus.csv")


def support_status(gpu: Gpu, rocm: str, os: str) -> Support | None:
    """None when the table does not say. `rocm` may be "nightly", and `os` is a value of `Environment.os`."""
    entries = _entries().get((_release_name(rocm), os if os in _PLATFORMS else "linux"), {})
    if gpu.name in entries:
        return entries[gpu.name]
    of_target = entries.get(gpu.gfx or "")
    if gpu.name is None:
        # AMD lists the W6800 but not the RX 6800, so "gfx1030" alone has no answer.
        of_products = (support for name, support in entries.items() if (p := find_product(name)) and p.gfx == gpu.gfx)
        if of_target and any(support.status != of_target.status for support in of_products):
            return None
    return of_target


def first_supporting_release(gpu: Gpu, os: str, after: str = "0.0") -> str | None:
    later = {rocm for rocm, _ in _entries() if rocm != NIGHTLY and version_key(rocm) > version_key(after)}
    entries = ((rocm, support_status(gpu, rocm, os)) for rocm in sorted(later, key=version_key))
    return next((rocm for rocm, entry in entries if entry and entry.status == "supported"), None)
