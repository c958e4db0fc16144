"""The one reader of CSV as spreadsheets save it: exports of issues, label files and users' tables."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rocm_triage.data.errors import InputError
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.files.problems import Problem
from rocm_triage.data.text import clean_text

Columns = Mapping[str, Sequence[str]]  # each column's key, and its other names, best first
Check = Callable[[str], str]  # gives a cell in its usual spelling, or raises InputError

_HEAD_CHARACTERS = 2**16
_ROWS_ABOVE_HEADER = 20
_MAX_BROKEN_ROWS = 100  # each may cost a pass over the rest of the file
_COMMENT = re.compile(r"#(?![0-9]+\s*[,;\t|])")  # #12 is an issue's number
_KEY_COLUMNS = ("html_url", "number", "id", "ref")
_KEY = re.compile(r"(?:\S*[/#'])?[0-9][0-9.,]*")
_UNCLOSED = "a quotation mark is not closed, or is followed by more text; reading goes on at the next full row"


@dataclass(frozen=True)
class Header:
    delimiter: str
    line: int
    names: list[str]
    columns: dict[str, int]

    def has_key(self, cells: Sequence[str]) -> bool:
        """Whether an issue's URL or number, or a post's id, stands where it should."""
        places = (self.columns[key] for key in _KEY_COLUMNS if key in self.columns)
        return any(at < len(cells) and _KEY.fullmatch(cells[at].strip()) for at in places)


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # of the columns that the file has


def plain_name(text: str) -> str:
    """Letter case, spaces and punctuation do not tell names apart."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", text).lower())


def find_columns(names: Sequence[str], columns: Columns) -> dict[str, int]:
    plain = [plain_name(name) for name in names]
    found = {key: [plain.index(n) for n in (plain_name(key), *others) if n in plain] for key, others in columns.items()}
    return {key: positions[0] for key, positions in found.items() if positions}


def find_header(text: str, columns: Columns, comments: bool = False) -> Header:
    """The row near the top, and the delimiter, that name the most columns."""
    headers = [Header(",", 1, [], {})]
    for delimiter in ",;\t|":
        for line, names in islice(_split(text[:_HEAD_CHARACTERS], delimiter, comments), _ROWS_ABOVE_HEADER):
            headers.append(Header(delimiter, line, names or [], find_columns(names or [], columns)))
    return max(headers, key=lambda header: (len(header.columns), -header.line))


def read_rows(text: str, file: object, header: Header, comments: bool = False) -> Iterator[Row | Problem]:
    """The rows under the header, without empty ones and repeats of the header."""
    plain = [plain_name(name) for name in header.names]
    if twice := [header.names[at] for at in header.columns.values() if plain.count(plain[at]) > 1]:
        raise InputError(f"{file}, line {header.line}: two columns are named {twice[0]!r}; remove or rename one")
    width, broken = len(plain), 0
    for line, cells in _split(text, header.delimiter, comments, header):
        if cells is None:
            yield Problem(line, _UNCLOSED)
            if (broken := broken + 1) >= _MAX_BROKEN_ROWS:
                raise InputError(f"{file}: gave up at line {line}, after {broken} rows with unpaired quotation marks")
        elif any(cells[width:]):
            yield Problem(
                line, f"{len(cells)} cells under {width} headings; quote text with {header.delimiter!r} in it"
            )
        elif cells != header.names:
            yield Row(line, {key: cells[at] if at < len(cells) else "" for key, at in header.columns.items()})


def checked_rows(
    path: Path, columns: Sequence[str], required: Sequence[str], checks: Mapping[str, Check]
) -> tuple[list[Row], list[Problem]]:
    """The good rows of a table that may have # comments, with a cell for every column, and all its mistakes."""
    text = read_text(path)
    if not any(_split(text, ",", comments=True)):
        return [], []
    header = find_header(text, dict.fromkeys(columns, ()), comments=True)
    if absent := [column for column in required if column not in header.columns]:
        raise InputError(f"{path}: the first row must name the columns, and lacks {', '.join(absent)}")
    rows, problems = [], []
    for row in read_rows(text, path, header, comments=True):
        if isinstance(row, Problem):
            problems.append(row)
            continue
        cells = dict.fromkeys(columns, "") | row.cells
        for column, check in checks.items():
            try:
                cells[column] = check(cells[column])
            except InputError as error:
                problems.append(Problem(row.line, f"{column} {error}"))
        if not problems or problems[-1].line != row.line:
            rows.append(Row(row.line, cells))
    return rows, problems


def _split(
    text: str, delimiter: str, comments: bool, below: Header | None = None
) -> Iterator[tuple[int, list[str] | None]]:
    """Each row that is not empty, with its first line; None for one whose quotation marks do not pair."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    lines = io.StringIO(text, newline="").readlines()
    at, broken = 0, None
    while at < len(lines):
        start, at = at, at + 1
        if comments and _COMMENT.match(lines[start].lstrip(' "')):
            continue
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = [clean_text(cell).strip() for cell in next(reader)]
        except csv.Error:
            cells = None
        if below and start < below.line:
            at = start + reader.line_num if cells and start + 1 == below.line else at
        elif cells is None or (below and _swallows_a_row(lines[start : start + reader.line_num], below)):
            broken = lines[start]
            yield start + 1, None
        elif any(cells) and (broken is None or not below or _is_a_row(cells, broken, below)):
            at, broken = start + reader.line_num, None
            yield start + 1, cells


def _swallows_a_row(lines: Sequence[str], header: Header) -> bool:
    """An unclosed quotation mark may pair with a stray one further down, whose line is then a row in itself."""
    closing = [line for line in lines[1:] if line.count('"') % 2]
    return any(_is_a_row(_alone(line, header), lines[0], header) for line in closing) and _is_keyed(lines[0], header)


def _is_a_row(cells: Sequence[str], broken: str, header: Header) -> bool:
    """As opposed to a line of the text that began on the broken line."""
    return len(cells) == len(header.names) and (header.has_key(cells) or not _is_keyed(broken, header))


def _is_keyed(broken: str, header: Header) -> bool:
    """The key may stand before the open quotation mark, or after it."""
    from_the_end = broken.split(header.delimiter)[-len(header.names) :]
    return header.has_key(_alone(broken, header)) or header.has_key(from_the_end)


def _alone(line: str, header: Header) -> list[str]:
    return next(csv.reader([line], delimiter=header.delimiter, skipinitialspace=True))
