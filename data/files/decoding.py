"""Bytes to text, a piece at a time, gzipped or not, within bounds on size."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import webencodings
from chardetng_py import detect

from rocm_triage.data.errors import InputError

MAX_FILE_BYTES = 2**30  # after decompression
MAX_WHOLE_CHARACTERS = 64 * 2**20  # for what must be in memory at once
_PIECE_BYTES = 2**16
_HEAD_PIECES = 16  # what the detector sees
# Any other answer of the detector is too often wrong on a short file.
_ENCODINGS = {"utf-8", "utf-16le", "utf-16be", "windows-1252", "gb18030"}
_NOT_TEXT = "not a text file in a known encoding; unpack an archive, and save a workbook or a text as UTF-8 (CSV UTF-8)"


def open_binary(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error


def read_text(path: Path) -> str:
    with open_binary(path) as file:
        return join_pieces(text_pieces(file, str(path)), str(path))


def join_pieces(pieces: Iterable[str], name: str, limit: int = MAX_WHOLE_CHARACTERS) -> str:
    kept, size = [], 0
    for piece in pieces:
        kept.append(piece)
        if (size := size + len(piece)) > limit:
            raise InputError(f"{name}: longer than the limit of {limit:,} characters")
    return "".join(kept)


def text_pieces(stream: IO[bytes], name: str) -> Iterator[str]:
    """Decoded as a browser would for a Western site, but strictly."""
    pieces = _byte_pieces(stream, name)
    head = list(islice(pieces, _HEAD_PIECES))
    # Up to a line's end, so that the detector is not shown half a character.
    sample = b"".join(head) if len(head) < _HEAD_PIECES else b"".join(head).rpartition(b"\n")[0]
    try:
        text, encoding = webencodings.iter_decode(
            chain(head, pieces), detect(sample, allow_utf8=True, tld=b"de"), "strict"
        )
        first = next(text, "")
        if encoding.name not in _ENCODINGS or "\0" in first[:64]:
            raise InputError(f"{name}: {_NOT_TEXT}")
        yield from chain([first], text)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{name}: {_NOT_TEXT}") from error


def _byte_pieces(stream: Any, name: str) -> Iterator[bytes]:
    source = stream if hasattr(stream, "peek") else io.BufferedReader(stream)
    if source.peek(2).startswith(b"\x1f\x8b"):
        source = gzip.GzipFile(fileobj=source, mode="rb")
    size = 0
    try:
        while piece := source.read(_PIECE_BYTES):
            if (size := size + len(piece)) > MAX_FILE_BYTES:
                raise InputError(f"{name}: larger than the limit of {MAX_FILE_BYTES // 2**20:,} MiB; split it")
            yield piece
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{name}: damaged gzip file ({error})") from error
