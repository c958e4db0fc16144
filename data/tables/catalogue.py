"""known-failures.toml: its format, and the bundled file merged with the user's."""

import re
from collections.abc import Iterator
from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from packaging.specifiers import SpecifierSet
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from rocm_triage.data.files.problems import refusal
from rocm_triage.data.files.toml import mistakes_in, read_toml
from rocm_triage.data.settings import Settings
from rocm_triage.data.signatures.phrases import spellings
from rocm_triage.data.tables import cached_table, table_files
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import parse_ref

PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z_]+)\}")
_PLACEHOLDERS = ("gpu", "gfx", "release", "kernel", "override")
_LINKS = (
    ("requests", "covers", "requests"),
    ("causes", "covers", "causes"),
    ("failures", "ask", "requests"),
    ("failures", "causes", "causes"),
    ("failures", "supersedes", "failures"),
)


def _phrase(text: str) -> str:
    spellings(text)
    return text


def _versions(text: str) -> str:
    if not SpecifierSet(text):
        raise ValueError("give a range such as '>=6.4,<7'")
    return text


def _message(text: str) -> str:
    if unknown := set(PLACEHOLDER.findall(text)) - set(_PLACEHOLDERS):
        raise ValueError(f"{{{min(unknown)}}} is not one of the placeholders {', '.join(_PLACEHOLDERS)}")
    if not text.strip():
        raise ValueError("is empty")
    return text.strip()


def _ref(value: object) -> str:
    ref = f"ROCm/legacy-rocm-build#{value}" if isinstance(value, int) else str(value)
    if not (found := parse_ref(ref)):
        raise ValueError(f"{ref!r} is neither the number of an issue of ROCm/legacy-rocm-build nor owner/repo#123")
    return f"{found[0]}#{found[1]}"


def _environment_field(name: str) -> str:
    if name != "gfx" and name not in {field.name for field in fields(Environment)}:
        raise ValueError(f"{name!r} is not a field of the environment")
    return name


_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Message = Annotated[str, AfterValidator(_message)]
Names = Annotated[tuple[str, ...], _OneOrMore]
Phrases = Annotated[tuple[Annotated[str, AfterValidator(_phrase)], ...], _OneOrMore]
Versions = Annotated[tuple[Annotated[str, AfterValidator(_versions)], ...], _OneOrMore]
System = Literal["ubuntu", "debian", "rhel", "fedora", "suse", "arch", "linux", "wsl", "windows"]
Trait = Literal[
    "foreign-override",
    "igpu-beside-card",
    "second-gpu",
    "error-names-igpu",
    "built-for-others",
    "built-for-it",
    "old-release",
    "service",
    "gpu-seen",
    "gpu-answered",
    "rocm-answered",
    "attachment",
    "output",
    "steps",
    "kernel-log",
    "long-kernel-log",
]


class Conditions(Settings):
    """Each holds when any of its values does. None holds for something that the issue does not say."""

    text: Phrases = ()
    title: Phrases = ()
    os: Annotated[tuple[System, ...], _OneOrMore] = ()
    gfx: Names = ()
    framework: Names = ()
    rocm: Versions = ()
    kernel: Versions = ()
    os_version: Versions = ()
    variable: Names = ()  # NAME or NAME=value
    known: Annotated[tuple[Annotated[str, AfterValidator(_environment_field)], ...], _OneOrMore] = ()
    trait: Annotated[tuple[Trait, ...], _OneOrMore] = ()


class Case(Conditions):
    """One way to recognise a failure: a line to quote, and conditions that must all hold."""

    match: Phrases = ()
    diagnosis: Names = ()  # ids of rocm-cli
    unless: Conditions = Conditions()

    @model_validator(mode="after")
    def _has_a_line(self) -> Self:
        if bool(self.match) == bool(self.diagnosis):
            raise ValueError("give either match or diagnosis")
        return self


class Request(Settings):
    """An item of a list in the comment: a question, or one of an error's several causes."""

    text: Message
    windows: Message | None = None  # the wording for Windows
    given: Conditions = Conditions()  # any of these means that it is answered, or does not apply
    only: Conditions = Conditions()  # all of these must hold
    covers: Names = ()  # requests that its answer also answers


class KnownFailure(Settings):
    title: Message
    explanation: Message
    checked: date
    when: tuple[Case, ...] = Field(min_length=1)
    unless: Conditions = Conditions()
    until: date | None = None  # a later issue matches only if it names its release
    remedy: Message | None = None
    quotation: str | None = None  # follows the remedy as it stands: braces in it are no placeholders
    warning: Message | None = None
    undo: Message | None = None
    causes: Names = ()
    ask: Names = ()
    supersedes: Names = ()
    basis: Literal["user-confirmed", "staff-stated"] | None = None
    evidence: tuple[Annotated[str, BeforeValidator(_ref)], ...] = ()
    enabled: bool = True

    @model_validator(mode="after")
    def _is_useful_and_safe(self) -> Self:
        if not (self.remedy or self.causes or self.ask):
            raise ValueError("give a remedy, or the requests to ask, or several causes")
        if bool(self.warning) != bool(self.undo) or (self.warning and not self.remedy):
            raise ValueError("warning and undo go together, and with a remedy")
        return self


class Catalogue(Settings):
    phrases: dict[str, Phrases] = Field(default_factory=dict)
    requests: dict[str, Request] = Field(default_factory=dict)
    causes: dict[str, Request] = Field(default_factory=dict)
    failures: dict[str, KnownFailure] = Field(default_factory=dict)  # the user's new ones first


@cached_table
def load_catalogue() -> Catalogue:
    merged: dict[str, Any] = {}
    for path in table_files("known-failures.toml"):
        merged = _merge(merged, read_toml(path))
        catalogue = _validate(merged, path)
    return catalogue


def _merge(old: dict[str, Any], new: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """Section, entry, key: the user's keys replace those of a bundled entry, and the rest of it stays."""
    merged = {key: value for key, value in new.items() if key not in old} | old
    for key in new.keys() & old.keys():
        both_tables = isinstance(old[key], dict) and isinstance(new[key], dict)
        merged[key] = _merge(old[key], new[key], depth - 1) if both_tables and depth > 1 else new[key]
    return merged


def _validate(raw: dict[str, Any], path: Path) -> Catalogue:
    mistakes = list(_bad_names(raw))
    try:
        catalogue = Catalogue.model_validate(_expand(raw, _section(raw, "phrases"), mistakes))
    except ValidationError as error:
        raise refusal(path, mistakes_in(error) + mistakes) from error
    if mistakes:
        raise refusal(path, mistakes)
    return catalogue


def _section(table: Any, name: str) -> dict[str, Any]:
    """Empty if it has another type, which validation reports."""
    return table[name] if isinstance(table.get(name), dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _bad_names(raw: dict[str, Any]) -> Iterator[str]:
    for key in _section(raw, "failures"):
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", key):
            yield f"failures.{key!r}: an id has only lower-case letters, digits, dots and hyphens"
    for section, link, target in _LINKS:
        for key in (entries := _section(raw, section)):
            for name in _listed(_section(entries, key).get(link)):
                if isinstance(name, str) and name not in _section(raw, target):
                    yield f"{section}.{key}.{link}: there is no {name!r} under [{target}]"


def _expand(value: Any, named: dict[str, Any], mistakes: list[str], key: str = "") -> Any:
    """Replace each "@name" among phrases with that list from [phrases]."""
    if isinstance(value, dict):
        return {name: _expand(item, named, mistakes, name) for name, item in value.items()}
    if key in {"match", "text", "title"} and isinstance(value, str) and value.startswith("@"):
        value = [value]
    if not isinstance(value, list):
        return value
    expanded: list[Any] = []
    for item in value:
        if isinstance(item, str) and item.startswith("@"):
            if item[1:] not in named:
                mistakes.append(f"there is no {item[1:]!r} under [phrases]")
            expanded += _listed(named.get(item[1:], item))
        else:
            expanded.append(_expand(item, named, mistakes))
    return expanded
