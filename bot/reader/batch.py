"""Requests and results in OpenAI's batch format, which `vllm run-batch` also reads and writes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlite_utils import Database

from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.reader.calls import answered, awaited
from rocm_triage.bot.reader.replies import NoReading, error_words
from rocm_triage.bot.reader.requests import Request
from rocm_triage.data.files.decoding import open_binary, text_pieces
from rocm_triage.data.files.json_stream import json_values
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.store.readings import load_reading, save_reading

_EXPORTED = re.compile(rb'\{"custom_id": "\w+", "method": |\s*\Z')


@dataclass
class Imported:
    stored: int = 0
    known: int = 0  # their readings were there already, and stay as they are
    tokens: int = 0
    problems: list[str] = field(default_factory=list)


def exported(db: Database, requests: Iterable[Request]) -> Iterator[dict[str, Any]]:
    """The store keeps what each id stands for, so the results must come back to it."""
    seen = set()
    for request in requests:
        if (key := request.key) not in seen:
            seen.add(key)
            if not load_reading(db, key):
                save_reading(db, awaited(request))
            yield {"custom_id": key, "method": "POST", "url": "/v1/chat/completions", "body": request.body}


def import_results(db: Database, path: Path) -> Imported:
    """A bad line costs only itself, and its issue is exported again next time."""
    result, failed = Imported(), list[tuple[Any, str]]()
    with open_binary(path) as file:
        for found in json_values(text_pieces(file, str(path)), str(path)):
            if isinstance(found, Problem):
                failed.append((None, f"{path}: {found}"))
                continue
            try:
                _import(db, found[1], result)
            except NoReading as error:
                key = found[1].get("custom_id") if isinstance(found[1], dict) and "body" not in found[1] else None
                failed.append((key, f"{path}: {Problem(found[0], str(error))}"))
    result.problems = [words for key, words in failed if not _is_answered(db, key)]  # by a later line
    return result


def _is_answered(db: Database, key: Any) -> bool:
    row = load_reading(db, one_line(key)) if isinstance(key, str) else None
    return bool(row and row.reply)


def may_replace(path: Path) -> bool:
    """Only an earlier export: results were paid for, and `--export` is easily typed for `--import`."""
    if not path.is_file():
        return True
    with path.open("rb") as file:
        return bool(_EXPORTED.match(file.read(100)))


def _import(db: Database, line: Any, result: Imported) -> None:
    if not isinstance(line, dict) or not isinstance(line.get("custom_id"), str):
        raise NoReading("it has no custom_id, so it is no result of a batch")
    if "body" in line and "response" not in line:
        raise NoReading("this is a request; import the file of results")
    if not (row := load_reading(db, one_line(line["custom_id"]))):
        raise NoReading(f"{line['custom_id'][:40]} was not exported from this store, or its issue was deleted")
    if row.reply:
        result.known += 1
        return
    response = line["response"] if isinstance(line.get("response"), dict) else {}
    if line.get("error") or response.get("status_code") not in (None, 200, "200"):
        raise NoReading(f"{row.ref}: the request failed: {error_words(line.get('error') or response.get('body'))}")
    try:
        row = answered(row, response.get("body", response), None)  # vLLM once gave the completion with no wrapper
    except NoReading as error:
        raise NoReading(f"{row.ref}: {error}") from None
    save_reading(db, row)
    result.stored, result.tokens = result.stored + 1, result.tokens + row.tokens
