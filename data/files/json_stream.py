"""The objects in JSON, JSON Lines, or arrays written one after another as `gh api --paginate` does.

The standard library parses each object. Taking them one by one from between the brackets and commas keeps memory
flat, gives each its line, and lets a broken one cost only itself, which a streaming parser cannot do.
"""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.problems import Problem

MAX_RECORD_CHARACTERS = 32 * 2**20

_BETWEEN = re.compile(r"[\s,\[\]\ufeff\x1a]*")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)  # pandas writes NaN for no value


def json_values(pieces: Iterator[str], name: str) -> Iterator[tuple[int, Any] | Problem]:
    """Each value with its first line."""
    text, at, line, depth, ended, damaged = "", 0, 1, 0, False, False
    while at < len(text) or not ended:
        gap = _BETWEEN.match(text, at)
        assert gap
        first_line = line + gap[0].count("\n")
        end = len(text) if ended else None  # of what this round has dealt with; None if it needs more text
        try:
            if gap.end() < len(text):
                value, end = _DECODER.raw_decode(text, gap.end())
                yield first_line, value
        except (ValueError, RecursionError) as error:
            # Go on at the next line that opens a value as deep as the broken one, or less.
            indent = re.match(r"[ \t]*", gap[0].rpartition("\n")[2][:64])
            after = re.compile(rf"\n(?:{indent and indent[0]})?[{{\[]").search(text, gap.end())
            if ended or (after and not _is_cut_off(error, text)):
                end, damaged = after.start() if after else len(text), True
                yield Problem(first_line, _cause(error, first_line + text.count("\n", gap.end(), _place(error))))
        if end is not None:
            depth += gap[0].count("[") - gap[0].count("]")
            line, at = line + text.count("\n", at, end), end
        elif len(text) - at > MAX_RECORD_CHARACTERS:
            limit = f"{MAX_RECORD_CHARACTERS:,} characters"
            raise InputError(f"{name}, line {first_line}: a record is broken, or longer than the limit of {limit}")
        else:
            more = list(islice(pieces, 1 + (len(text) - at) // 2**16))  # doubling, so a long record is parsed seldom
            text, at, ended = "".join([text[at:], *more]), 0, not more
    if depth and not damaged:
        yield Problem(line, "malformed JSON: the brackets do not balance, so the file may be cut short")


def _place(error: Exception) -> int:
    return getattr(error, "pos", 0)


def _is_cut_off(error: Exception, text: str) -> bool:
    return str(error).startswith("Unterminated") or _place(error) >= len(text) - 16


def _cause(error: Exception, line: int) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"malformed JSON: {error.msg.removesuffix(' at')} on line {line}"
    return "nested too deeply" if isinstance(error, RecursionError) else "malformed JSON: a number is too long"
