"""Rows to and from dataclasses. Each field has the column of its name, and a time is stored as text."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter
from sqlite_utils import Database

from rocm_triage.data.times import to_text

T = TypeVar("T")
adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def select(db: Database, kind: type[T], sql: str, *values: object) -> list[T]:
    return [adapter(kind).validate_python(row) for row in db.query(sql, list(map(_stored, values)))]


def select_one(db: Database, kind: type[T], sql: str, *values: object) -> T | None:
    return next(iter(select(db, kind, sql, *values)), None)


def insert(db: Database, table: str, row: Mapping[str, object], verb: str = "INSERT", upsert: str = "") -> None:
    sql = f"{verb} INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))}) {upsert}"
    db.execute(sql, list(map(_stored, row.values())))


def _stored(value: object) -> object:
    return to_text(value) if isinstance(value, datetime) else value
