"""Issues and posts from files, in whichever form people have them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain
from pathlib import PurePath
from typing import IO, Any

from rocm_triage.data.errors import InputError
from rocm_triage.data.files import records
from rocm_triage.data.files.decoding import join_pieces, text_pieces
from rocm_triage.data.files.json_stream import json_values
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.files.spreadsheet import looks_like_export, spreadsheet_records, with_sound_ids, with_usual_keys
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.issues import Issue, Post, make_ref, parse_ref

MAX_PROBLEMS = 1000
_JSON_START = re.compile(r'[\s\[]*+(?:\{\s*+["}]|\]\s*$)')
_JSON_SUFFIXES = {".json", ".jsonl", ".ndjson"}

MAX_TITLE_CHARACTERS = 256  # GitHub's limit
_TITLE = re.compile(r"(?:#{1,2} +|title:\s)(.*)", re.IGNORECASE)


def read_stream(stream: IO[bytes], name: str, repo: str | None = None) -> Iterator[Issue | Post | Problem]:
    """A bad record becomes a Problem and reading goes on. A file that cannot be read at all raises InputError.

    `repo` is the repository of issues that give a number and no URL.
    """
    pieces = text_pieces(stream, name)
    head = next(pieces, "")
    text = chain([head], pieces)
    path = PurePath(name)
    suffix = PurePath(name.lower().removesuffix(".gz")).suffix
    if suffix in _JSON_SUFFIXES or (suffix != ".md" and _JSON_START.match(head)):
        if len(head) < 2**15 and not head.strip():
            raise InputError(f"{name}: the file is empty")
        found = json_values(text, name)
    elif suffix in {".csv", ".tsv"} or (suffix != ".md" and looks_like_export(head)):
        found = spreadsheet_records(join_pieces(text, name), name)
    else:
        yield _parse_text(join_pieces(text, name, records.MAX_TEXT_CHARACTERS), path.name)
        return
    problems = 0
    for item in with_sound_ids(_items(found, path.name, repo)):
        yield item
        if (problems := problems + isinstance(item, Problem)) >= MAX_PROBLEMS:
            raise InputError(f"{name}: gave up after {MAX_PROBLEMS:,} bad records")


def _items(
    found: Iterator[tuple[int, Any] | Problem], file_name: str, repo: str | None
) -> Iterator[tuple[int, Issue | Post] | Problem]:
    last_line = index = 0  # a record with no number is named by its line, and its place on that line
    for each in found:
        if isinstance(each, Problem):
            yield each
            continue
        line, value = each
        for record in _unwrapped(value):
            index, last_line = index + 1 if line == last_line else 0, line
            try:
                if item := _item(record, file_name, f"{file_name}:{line}" + (f".{index}" if index else ""), repo):
                    yield line, item
            except (InputError, RecursionError) as error:
                yield Problem(line, str(error) if isinstance(error, InputError) else "nested too deeply")


def _unwrapped(value: Any) -> list[Any]:
    """The records inside a page of search results, or of X's API."""
    if isinstance(value, Mapping) and "title" not in value:
        inner = value.get("items", value.get("data"))
        if isinstance(inner, list):
            return inner
        if isinstance(inner, Mapping):
            return [inner]
        if isinstance(value.get("meta"), Mapping) and "errors" not in value:
            return []
    return [value]


def _item(record: Any, file_name: str, unnamed: str, repo: str | None) -> Issue | Post | None:
    if not isinstance(record, Mapping):
        raise InputError("expected an object that holds an issue or a post")
    if isinstance(record.get("issue"), Mapping):
        return _from_webhook(record, file_name, unnamed, repo)
    record = with_usual_keys(record)
    if "title" not in record:
        if "text" in record:
            return records.parse_post(record)
        if "message" in record:
            raise InputError(f"an error from the API, not an issue: {str(record['message'])[:100]}")
        if "issue_url" in record:
            raise InputError("a comment without its issue; export the issues with their comments")
    if records.is_pull_request(record):
        return None
    if number := clean_text(records.issue_number(record)[:20]):
        issue = parse_ref(f"{repo}#{number}")
        unnamed = make_ref(*issue) if issue else f"{file_name}#{number}"
    return records.parse_issue(record, unnamed)


def _from_webhook(payload: records.Record, file_name: str, unnamed: str, repo: str | None) -> Issue | Post | None:
    item = _item({"repository": payload.get("repository"), **payload["issue"]}, file_name, unnamed, repo)
    if isinstance(item, Issue) and payload.get("comment") and payload.get("action") != "deleted":
        return replace(item, comments=(*item.comments, records.parse_comment(payload["comment"])))
    return item


def _parse_text(text: str, ref: str) -> Issue:
    """One issue, in Markdown or text. The title is a top heading, or a short first line that stands alone."""
    text = clean_text(text).strip()
    first, _, rest = text.partition("\n")
    if first.startswith("title:\t") and "\n--\n" in text:  # `gh issue view`: fields, a rule, then the body
        rest = text.partition("\n--\n")[2]
    if len(first) <= MAX_TITLE_CHARACTERS:
        if marked := _TITLE.match(first):
            return Issue(ref, marked[1].strip(), rest.strip())
        if not first.startswith(("#", "```", "~~~", "<", "![")) and not rest.partition("\n")[0].strip():
            return Issue(ref, first.strip(), rest.strip())
    return Issue(ref, "", text)
