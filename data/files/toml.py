"""TOML files that people write: the configuration and the known failures."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.text import clean_text

_UNKNOWN_KEY = {"extra_forbidden", "unexpected_keyword_argument"}  # in a model, and in a dataclass


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(clean_text(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def mistakes_in(error: ValidationError) -> list[str]:
    found = []
    # Misspelled keys first, since they are the likely cause of missing ones.
    for each in sorted(error.errors(), key=lambda each: each["type"] not in _UNKNOWN_KEY):
        key = ".".join(map(str, each["loc"]))
        if each["type"] in _UNKNOWN_KEY:
            found.append(f"unknown key {key}")
        elif not (each["type"] == "too_short" and each["input"]):  # a list is counted without its bad items
            found.append(": ".join(filter(None, (key, each["msg"].removeprefix("Value error, ")))))
    return found
