"""Reference tables: the bundled files, extended by files of the same name in a folder of the user's."""

import csv
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.dates import parse_date
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.files.problems import refusal
from rocm_triage.data.files.records import FLAGS
from rocm_triage.data.files.rows import Check, checked_rows, plain_name

BUNDLED = Path(__file__).parent

T = TypeVar("T")

_folders: list[Path | None] = [None]


@contextmanager
def using_tables(folder: Path | None) -> Iterator[None]:
    """Each way in calls this once. It holds for all threads, since nearly every reader of text looks up a table."""
    if folder and not folder.is_dir():
        raise InputError(f"{folder}: the tables folder does not exist")
    _folders.append(folder)
    try:
        yield
    finally:
        _folders.pop()


def user_folder() -> Path | None:
    return _folders[-1]


def table_files(name: str) -> list[Path]:
    """The bundled file, then the user's, whose entries should win."""
    folder = user_folder()
    own = sorted(path for path in folder.iterdir() if path.name.lower() == name and path.is_file()) if folder else []
    return [BUNDLED / name, *own]


def read_table(table: str, /, *required: str, **checks: Check) -> list[dict[str, str]]:
    """Rows of a CSV table, the user's last, with the named columns checked. Columns left out are empty."""
    bundled, *own = table_files(table)
    # The bundled file is read at every start, so its checks are left to a test.
    reader = csv.DictReader((line for line in read_text(bundled).splitlines() if not line.startswith("#")), restval="")
    rows: list[dict[str, str]] = list(reader)
    for path in own:
        found, problems = checked_rows(path, reader.fieldnames or (), required, checks)
        if problems:
            raise refusal(path, problems)
        rows += [row.cells for row in found]
    return rows


def matching(pattern: str, what: str, lower: bool = False) -> Check:
    def check(cell: str) -> str:
        if not re.fullmatch(pattern, cell := cell.lower() if lower else cell):
            raise InputError(f"{cell!r} is not {what}")
        return cell

    return check


def flag(cell: str) -> str:
    """A no is an empty cell."""
    if cell and cell.lower() not in FLAGS:
        raise InputError(f"is {cell!r}, but must be yes or no")
    return "yes" if FLAGS.get(cell.lower()) else ""


def day(cell: str) -> str:
    return cell and parse_date(cell).date().isoformat()


def one_of(allowed: Sequence[str]) -> Check:
    def check(cell: str) -> str:
        for each in allowed:
            if plain_name(each) == plain_name(cell):
                return each
        raise InputError(f"is {cell!r}, but must be one of {', '.join(each or 'empty' for each in allowed)}")

    return check


def cached_table(build: Callable[[], T]) -> Callable[[], T]:
    """Build something from the tables once for each user folder."""
    cached = functools.cache(lambda _folder: build())

    @functools.wraps(build)
    def get() -> T:
        return cached(user_folder())

    return get
