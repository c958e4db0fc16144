"""The frameworks and applications of `applications.toml`, whose head explains the keys."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StringConstraints, TypeAdapter, ValidationError

from rocm_triage.data.files.problems import refusal
from rocm_triage.data.files.rows import checked_rows
from rocm_triage.data.files.toml import mistakes_in, read_toml
from rocm_triage.data.settings import Settings
from rocm_triage.data.tables import cached_table, matching, table_files
from rocm_triage.data.tables.hardware import list_items
from rocm_triage.data.types.environment import Environment, value_of

_NAME = r"[a-z0-9][a-z0-9.+_-]{0,39}"
_PLACEHOLDERS = ("{version}", "{build}", "{commit}", "{number}", "{backend}")
_ABOUT_THE_SYSTEMS_ROCM = {"rocm-version", "rocminfo", "build"}


def _line(text: str) -> str:
    if not re.match(r"\W*[a-zA-Z]", text) or text.startswith(("{", "...")):
        raise ValueError(f"{text!r} must begin with a word")
    found = re.findall(r"\{[^{}]*\}", text)
    if unknown := [each for each in found if each not in _PLACEHOLDERS]:
        raise ValueError(f"{unknown[0]} is not one of {', '.join(_PLACEHOLDERS)}")
    if any(found.count(each) > 1 for each in found if each != "{number}") or text.count("...") > 1:
        raise ValueError(f"{text!r} may repeat only {{number}}")
    return text


def _names_backend(text: str) -> str:
    if "{backend}" not in text:
        raise ValueError(f"{text!r} lacks {{backend}}")
    return text


def _one_for_each_request(wordings: Mapping[str, str]) -> Mapping[str, str]:
    return {request: wording for requests, wording in wordings.items() for request in requests.split()}


Line = Annotated[str, AfterValidator(_line)]
Wordings = Annotated[Mapping[str, str], AfterValidator(_one_for_each_request)]


class Application(Settings):
    title: str = ""
    spellings: tuple[str, ...] = ()
    layer: int = Field(default=3, ge=0, le=9)
    built_on: str = ""
    trackers: tuple[str, ...] = ()
    form: tuple[str, ...] = ()
    version_field: str = ""
    backend_field: str = ""
    package: tuple[Line, ...] = ()
    majors: tuple[int, ...] = ()
    banner: tuple[Line, ...] = ()
    backend: tuple[Annotated[Line, AfterValidator(_names_backend)], ...] = ()
    rocm: tuple[Line, ...] = ()
    chores: tuple[Line, ...] = ()
    bundles_rocm: bool = False
    ask: Wordings = Field(default_factory=dict)
    ask_on_windows: Wordings = Field(default_factory=dict)


@cached_table
def applications() -> Mapping[str, Application]:
    """By name. A user's entry changes only the keys that it gives."""
    adapter = TypeAdapter(dict[Annotated[str, StringConstraints(pattern=f"^{_NAME}$")], Application])
    found: dict[str, Application] = {}
    for path in [*table_files("applications.toml"), *table_files("frameworks.csv")[1:]]:
        try:
            entries = adapter.validate_python(_read_csv(path) if path.suffix.lower() == ".csv" else read_toml(path))
        except ValidationError as error:
            raise refusal(path, mistakes_in(error)) from error
        found |= {name: _extended(found.get(name, entry), entry) for name, entry in entries.items()}
    return found


def application_title(name: str) -> str:
    return applications().get(name, Application()).title or name.capitalize()


def in_own_terms(request: str, usual: str, environment: Environment) -> str | None:
    """How to word a request for a user of this issue's application. None if such a user has nothing to answer.

    One wording can serve several requests, so show it once.
    """
    application = applications().get(value_of(environment.framework) or "")
    if not application:
        return usual
    inherited = applications().get(application.built_on, application)
    on_windows = application.ask_on_windows if value_of(environment.os) == "windows" else {}
    if wording := {**inherited.ask, **application.ask, **on_windows}.get(request):
        return wording
    return None if application.bundles_rocm and request in _ABOUT_THE_SYSTEMS_ROCM else usual


def _extended(known: Application, entry: Application) -> Application:
    given = {key: getattr(entry, key) for key in entry.model_fields_set}
    added = {
        "spellings": tuple(dict.fromkeys((*known.spellings, *entry.spellings))),
        "ask": {**known.ask, **entry.ask},
        "ask_on_windows": {**known.ask_on_windows, **entry.ask_on_windows},
    }
    return known.model_copy(update=given | added)


def _read_csv(path: Path) -> dict[str, dict[str, Any]]:
    """The short form, for a user who adds only names."""
    checks = {"name": matching(_NAME, "a lower-case name without spaces"), "layer": matching("[0-9]?", "a digit")}
    rows, problems = checked_rows(path, ("name", "spellings", "layer"), ("name",), checks)
    if problems:
        raise refusal(path, problems)
    entries: dict[str, dict[str, Any]] = {}
    for cells in (row.cells for row in rows):
        entry = entries.setdefault(cells["name"], {"spellings": []})
        entry["spellings"] += list_items(cells["spellings"])
        entry |= {"layer": cells["layer"]} if cells["layer"] else {}
    return entries
