"""The text files in a download. Archives are opened in memory, and nothing is ever written to disk."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import webencodings

from rocm_triage.bot.github.attachments.download import Unread

MOST_FILES = 20  # text files
MOST_ENTRIES = 500  # of any kind
MOST_DEPTH = 2  # an archive in an archive
MOST_UNPACKED_BYTES = 50 * 2**20

_MOST_LISTED = 20_000  # zipfile reads its whole list of entries at once
_PATH_CHARACTERS = 500
_HEADER_BYTES = 4096
_LONG_HEADERS = {tarfile.GNUTYPE_LONGNAME, tarfile.GNUTYPE_LONGLINK, b"x", b"g", b"X"}  # the last three are pax's
_ZIP_ENTRY = b"PK\x01\x02"
_GZIP, _ZIP, _TAR, _TAR_AT = b"\x1f\x8b", b"PK\x03\x04", b"ustar", 257


def texts_in(name: str, data: bytes, check_time: Callable[[], object]) -> list[tuple[str, str]]:
    """Names and texts. What was read before a limit or a fault is kept."""
    unpacker, found = _Unpacker(check_time), []
    try:
        for each in unpacker.texts(name, data, MOST_DEPTH):
            found.append(each)
            if len(found) == MOST_FILES:
                break
    except Unread:
        if not found:
            raise
    if not found:
        raise Unread(unpacker.problem)
    return found


class _TarEntry(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. In older Pythons, one long pax header can keep it busy for hours."""
        if self.size < 0 or (self.type in _LONG_HEADERS and self.size > _HEADER_BYTES):
            raise tarfile.ReadError("a header of an impossible size")
        return super()._proc_member(archive)  # type: ignore[misc]


class _Unpacker:
    def __init__(self, check_time: Callable[[], object]) -> None:
        self.problem = "it holds no text"
        self._check_time, self._room, self._entries = check_time, MOST_UNPACKED_BYTES, 0

    def texts(self, name: str, data: bytes, depth: int) -> Iterator[tuple[str, str]]:
        with self._noting_damage():
            if data.startswith(_GZIP):
                name, data = name.removesuffix(".gz"), self._read(gzip.GzipFile(fileobj=io.BytesIO(data)))
            if not (data.startswith(_ZIP) or data.startswith(_TAR, _TAR_AT)):
                text, _ = webencodings.decode(data, "utf-8")  # PowerShell writes UTF-16, with its mark
                if text.strip() and not _is_binary(text[:4096]):
                    yield name, text
            elif depth:
                for inner, content in self._zip(data) if data.startswith(_ZIP) else self._tar(data):
                    yield from self.texts(f"{name}/{inner}", content, depth - 1)

    @contextmanager
    def _noting_damage(self) -> Iterator[None]:
        try:
            yield
        except Unread:
            raise
        except Exception:  # on a malformed file the libraries raise almost anything, IndexError and OverflowError too
            self.problem = "it is damaged"

    def _zip(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        if data.count(_ZIP_ENTRY) > _MOST_LISTED:
            raise Unread(f"it holds more than {MOST_ENTRIES} files")
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.infolist():
                # zipfile puts no bound on what a piece of bzip2 or LZMA unpacks to.
                is_bounded = entry.compress_type in {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}
                if self._is_wanted(entry.filename) and is_bounded and not entry.is_dir():
                    with self._noting_damage(), archive.open(entry) as file:  # or under a password
                        yield entry.filename, self._read(file)

    def _tar(self, data: bytes) -> Iterator[tuple[str, bytes]]:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", tarinfo=_TarEntry) as archive:
            for entry in archive:
                if self._is_wanted(entry.name) and entry.isfile() and (file := archive.extractfile(entry)):
                    yield entry.name.encode(errors="replace").decode().removeprefix("./"), self._read(file)

    def _is_wanted(self, path: str) -> bool:
        self._check_time()
        self._entries += 1
        if self._entries > MOST_ENTRIES:
            raise Unread(f"it holds more than {MOST_ENTRIES} files")
        is_hidden = any(part.startswith((".", "__MACOSX")) and part != "." for part in path.split("/"))
        return len(path) <= _PATH_CHARACTERS and not is_hidden

    def _read(self, file: IO[bytes] | gzip.GzipFile) -> bytes:
        self._check_time()
        data = file.read(self._room + 1)
        self._room -= len(data)
        if self._room < 0:
            raise Unread(f"it unpacks to more than {MOST_UNPACKED_BYTES // 2**20} MB")
        return data


def _is_binary(start: str) -> bool:
    """A log that a crash cut short can hold a few zeros, and one in a code page a few bytes that are not UTF-8."""
    return start.count("\0") > len(start) / 50 or start.count("\ufffd") > len(start) / 4
