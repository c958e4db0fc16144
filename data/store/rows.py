"""A query's rows as dataclasses."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlite_utils import Database

T = TypeVar("T")
adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def select(db: Database, kind: type[T], sql: str, *values: object) -> list[T]:
    """Each field is read from the column of its name."""
    return [adapter(kind).validate_python(row) for row in db.query(sql, values)]
