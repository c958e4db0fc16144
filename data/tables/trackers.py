"""Which repository a name means, and whether that one is public. A name can pass on; GitHub's number never does."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from rocm_triage.data.tables import cached_table, read_table


@dataclass(frozen=True)
class Naming:
    """One name under which a repository has been seen."""

    known_as: str
    id: int | None  # None for one that GitHub was never asked about
    name: str  # its present one
    public: bool | None
    since: datetime | None = None  # when it was first seen under `known_as`


@dataclass(frozen=True)
class Trackers:
    namings: Sequence[Naming] = ()  # oldest first

    def holders(self, name: str) -> list[Naming]:
        """The repositories that have had this name, the earliest first."""
        return self._by_name.get(name.lower(), [])

    def holder(self, name: str) -> Naming | None:
        """The repository that this name leads to now: the one that bears it, else the last that did."""
        holders = self.holders(name)
        return next((each for each in holders if each.name.lower() == name.lower()), holders[-1] if holders else None)

    def key(self, ref: str, written_at: datetime | None = None) -> str:
        """Equal for two refs of one issue, and only then. Give `written_at` for a ref that is cited in a text."""
        name, _, number = ref.lower().partition("#")
        holder = self.holder(name)
        if written_at and holder and holder.since and written_at < holder.since:
            earlier = [each for each in self.holders(name) if not each.since or each.since <= written_at]
            holder = earlier[-1] if earlier else None if former_holder(name) else self.holders(name)[0]
        return f"{self._tracker_key(holder) if holder else _listed().get(name, name).lower()}#{number}"

    def may_show(self, ref: str, in_repo: str | None) -> bool:
        """An issue stays in its own repository unless that is known to be public. None is any public place."""
        name = ref.partition("#")[0].lower()
        if in_repo and self.key(name) == self.key(in_repo):
            return True
        holder = self.holder(name)
        return holder.public if holder and holder.public is not None else name in _listed()

    def public_names(self) -> set[str]:
        """In lower case, and former ones too."""
        names = {*_listed(), *self._by_name, *(each.name.lower() for each in self.namings)}
        return {name for name in names if self.may_show(name, None)}

    def _tracker_key(self, holder: Naming) -> str:
        names = [each.known_as for each in self.namings if each.id == holder.id] if holder.id else [holder.name]
        listed = (name for name in names if name.lower() in _listed() and not former_holder(name))
        name = next(listed, holder.name).lower()
        if successor := former_holder(name):
            return str(holder.id or successor).lower()
        return name

    @cached_property
    def _by_name(self) -> dict[str, list[Naming]]:
        found: dict[str, list[Naming]] = {}
        for each in self.namings:
            found.setdefault(each.known_as.lower(), []).append(each)
        return found


def is_listed(name: str) -> bool:
    """Whether it is one of ROCm's own trackers, or once was the name of one."""
    return name.lower() in _listed()


def rocm_trackers() -> list[str]:
    return list(dict.fromkeys(_listed().values()))


def former_holder(name: str) -> str | None:
    """The listed tracker that gave up this name."""
    present = _listed().get(name.lower(), name)
    return None if present.lower() == name.lower() else present


@cached_table
def _listed() -> dict[str, str]:
    rows = read_table("trackers.csv", "name")
    return {name.lower(): row["name"] for row in rows for name in (row["name"], *row["former_names"].split())}
