"""The switches that may work around a failure, and the submodules of TheRock that may have caused it."""

from dataclasses import dataclass

from rocm_triage.data.tables import cached_table, matching, read_table
from rocm_triage.data.tables.hardware import list_items
from rocm_triage.data.types.searches import Switch

_ASSIGNMENT = r"[A-Z][A-Z0-9_]{0,79}=[A-Za-z0-9_.:,+-]{1,120}"


@dataclass(frozen=True)
class KnownSwitch:
    switch: Switch
    words: tuple[str, ...]  # in lower case
    symptoms: tuple[str, ...]
    software: tuple[str, ...]


@dataclass(frozen=True)
class Submodule:
    name: str
    components: tuple[str, ...]
    words: tuple[str, ...]


@cached_table
def switches() -> tuple[KnownSwitch, ...]:
    """A user's row replaces the bundled one of the same name."""
    name = matching(r"\w[\w '-]{0,59}", "a name of up to 60 letters, digits and spaces")
    variables = matching(rf"{_ASSIGNMENT}(?: +{_ASSIGNMENT})*", "NAME=value, or several with spaces between them")
    rows = read_table("switches.csv", "name", "variables", name=name, variables=variables)
    return tuple(
        KnownSwitch(
            Switch(row["name"], dict(each.split("=") for each in row["variables"].split())),
            *(list_items(row[column].lower()) for column in ("words", "symptoms", "software")),
        )
        for row in {row["name"].lower(): row for row in rows}.values()
    )


@cached_table
def submodules() -> tuple[Submodule, ...]:
    return tuple(
        Submodule(row["submodule"].lower(), list_items(row["components"].lower()), list_items(row["words"].lower()))
        for row in read_table("submodules.csv", "submodule")
    )
