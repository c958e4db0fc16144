"""Exports whose fields people named and spreadsheets rewrote, turned into records of the REST API's shape."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from typing import Any

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.dates import common_orders, parse_date
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.files.records import FLAGS, Record
from rocm_triage.data.files.rows import Row, find_columns, find_header, read_rows
from rocm_triage.data.times import to_text
from rocm_triage.data.types.issues import Issue, Post

_WHOSE = ("issue", "github", "current", "latest", "final", "ticket", "bug", "workflow")
_COLUMNS = {
    "title": ("issuetitle", "summary", "subject"),
    "body": ("issuebody", "description"),
    "html_url": ("url", "issueurl", "link", "ref"),
    "number": ("issuenumber", "issue", "no"),
    "repository": ("repo", "repositoryfullname"),
    "repository_url": (),
    "user": ("userlogin", "author", "authorlogin", "reporter", "createdby"),
    "author_association": (),
    "state": tuple(f"{whose}state" for whose in _WHOSE),
    "status": tuple(f"{whose}status" for whose in _WHOSE),
    "open": ("isopen", "stillopen", "openclosed"),
    "state_reason": (),
    "created_at": ("created", "createddate", "createdon", "datecreated", "opened", "openedat"),
    "updated_at": ("updated", "updateddate", "updatedon", "lastupdated"),
    "closed_at": ("closeddate", "closedon", "dateclosed", "resolvedat", "resolvedon", "resolveddate", "resolutiondate"),
    "closed": ("isclosed", "resolved", "isresolved"),  # yes or no, or a date
    "labels": ("label",),
    "assignees": ("assignee",),
    "reactions": ("reactionstotalcount", "upvotes", "thumbsup"),
    "id": ("postid", "tweetid"),
    "text": (),
}
_TEXTS = ("title", "body", "text")
_DATES = ("created_at", "updated_at", "closed_at", "closed")
_NO_VALUE = {"", "-", "n/a", "#n/a", "na", "null", "none", "nan"}
_NUMBER = re.compile(r"[0-9]{1,3}(?:[.,' ][0-9]{3})+|[0-9]+")

_ROUNDED = re.compile(r"[0-9.,]+[eE]\+?[0-9]+|[0-9]{16,}[.,][0-9]+|[0-9]{9,12}0{7}")
_FITS_15_DIGITS = re.compile(r"[0-9]{15}0{3,}")  # so does one real id in hundreds
_CURE = "export it again, with the ids as text"


def looks_like_export(text: str) -> bool:
    """For a file whose name does not say. An issue's prose may hold "title, body" too, hence three columns."""
    header = find_header(text, _COLUMNS)
    is_of_posts = header.line == 1 and {"id", "text"} <= header.columns.keys()
    return is_of_posts or (header.line <= 2 and len(header.columns) >= 3 and _has_texts(header.columns))


def with_usual_keys(record: Record) -> Record:
    """A JSON object may name its fields as a spreadsheet's columns."""
    return {key: record[name] for key, name in _other_names(tuple(record))} | dict(record)


@lru_cache(maxsize=64)
def _other_names(names: tuple[str, ...]) -> list[tuple[str, str]]:
    # In GitHub's own objects these hold something else.
    others = [name for name in names if name not in {"issue", "assignee", "label"}]
    return [(key, others[at]) for key, at in find_columns(others, _COLUMNS).items()]


def spreadsheet_records(text: str, name: str) -> Iterator[tuple[int, Any] | Problem]:
    header = find_header(text, _COLUMNS)
    if not _has_texts(header.columns):
        raise InputError(f"{name}: no header row with a title or a body column (or id and text, for posts)")
    rows = list(read_rows(text, name, header))
    orders = common_orders(row.cells.get(key, "") for row in rows if isinstance(row, Row) for key in _DATES)
    for row in rows:
        try:
            yield (row.line, _record(row.cells, orders)) if isinstance(row, Row) else row
        except InputError as error:
            yield Problem(row.line, str(error))


def _has_texts(columns: Collection[str]) -> bool:
    return "title" in columns or "body" in columns or ("id" in columns and "text" in columns)


def _record(cells: dict[str, str], orders: set[str]) -> dict[str, Any]:
    if not any(cells.get(key) for key in _TEXTS):
        raise InputError("the row has neither a title nor a body")
    record: dict[str, Any] = dict(cells)
    for key in (key for key in cells if key not in _TEXTS):
        record[key] = cell = "" if cells[key].lower() in _NO_VALUE else cells[key]
        if key in _DATES and cell and not (key == "closed" and cell.lower() in FLAGS):
            record[key] = to_text(parse_date(cell, orders))
        elif key in {"labels", "assignees"}:
            record[key] = [part.strip() for part in re.split(r"[,;\n]", cell)]
        elif key in {"number", "id"}:
            record[key] = digits = _digits(cell)
            if key == "number" and cell and not (digits.isdecimal() and len(digits) <= 10):
                raise InputError(f"the number is {cell[:40]!r}, not an issue's number")
    return record


def _digits(cell: str) -> str:
    """A whole number without its format: 5.238 can only be grouped digits, and 5238.00 only has needless zeros."""
    bare = re.sub(r"(?<![0-9]{16})[.,]0{1,2}$", "", unicodedata.normalize("NFKC", cell).lstrip("#'=\"").rstrip('"'))
    return re.sub(r"\D", "", bare) if _NUMBER.fullmatch(bare) else cell


def with_sound_ids(items: Iterable[tuple[int, Issue | Post] | Problem]) -> Iterator[Issue | Post | Problem]:
    """A post's id is too long for a spreadsheet's numbers, and rounding it merges different posts.

    An id that may be rounded waits for the end of the file, which shows whether there are too many for chance.
    """
    texts: dict[str, int] = {}
    doubtful: list[tuple[int, Post]] = []
    for item in items:
        line, found = (item.line, item) if isinstance(item, Problem) else item
        if not isinstance(found, Post):
            yield found
        elif _ROUNDED.fullmatch(found.id):
            yield Problem(line, f"the id {found.id[:40]} was rounded; {_CURE}")
        elif texts.setdefault(found.id, hash(found.text)) != hash(found.text):
            yield Problem(line, f"the id {found.id[:40]} came with another text above; if it was rounded, {_CURE}")
        elif _FITS_15_DIGITS.fullmatch(found.id):
            doubtful.append((line, found))
        else:
            yield found
    count = len({post.id for _, post in doubtful})
    by_chance = count < len(texts) and count <= 1 + len(texts) / 100
    for line, post in doubtful:
        yield post if by_chance else Problem(line, f"the id {post.id[:40]} was rounded to 15 digits; {_CURE}")
