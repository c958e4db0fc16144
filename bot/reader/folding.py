"""Fits a report into so many bytes. Logs give way first, and keep their start, their errors and their end."""

import re
from collections.abc import Iterator
from itertools import islice

from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.classifiers.text.issue_text import IssueText

GAP = "[…]"
_LONGEST_LOG_LINE = 400
_MOST_LINES = 20_000
_TELLING = re.compile(r"error|fail|fault|abort|assert|exception|timeout|reset|not found|cannot|marketing name", re.I)
_DIGITS = re.compile(r"0x[0-9a-f]+|[0-9]+")


def size(text: str) -> int:
    """Bytes follow tokens better than characters do, across scripts."""
    return len(text.encode(errors="replace"))


def cut(text: str, most: int) -> str:
    if size(text) <= most:
        return text
    data = text.encode(errors="replace")
    head, tail = data[: most * 2 // 3], data[len(data) - most // 3 :]
    return f"{head.decode(errors='ignore')} {GAP} {tail.decode(errors='ignore')}"


def whole_report(text: IssueText) -> str:
    return "\n".join(_parts(text, None))


def folded_report(text: IssueText, most: int) -> str:
    for each_block in (None, most // 2, most // 3, most // 5, most // 8, most // 14, most // 25):
        if size(report := "\n".join(_parts(text, each_block))) <= most:
            break
    return cut(report, most)


def _parts(text: IssueText, most: int | None) -> Iterator[str]:
    yield f"Title: {text.title}"
    for comment, blocks in text.posts:
        heading = ""
        if comment and blocks:
            yield "## A later reply by the reporter"
        for block in (each for each in blocks if each.text.strip() not in {"", "_No response_"}):
            if block.attachment:
                yield f"## An attached {block.attachment.kind}"
            elif block.heading != heading:
                yield f"## {(heading := block.heading)}"
            yield _block(block, most)


def _block(block: Block, most: int | None) -> str:
    said = re.sub(r"\n\s*\n", "\n", re.sub(r"(?<=\S)[ \t]{3,}+", "  ", block.text)).strip("\n")
    if most:
        said = _fold(said, most if block.is_pasted else 2 * most)
    return f"```\n{said}\n```" if block.kind == "code" else said


def _fold(text: str, most: int) -> str:
    if size(text) <= most:
        return text
    lines = text.split("\n")
    middle = slice(_MOST_LINES // 2, -_MOST_LINES // 2)
    lines[middle] = islice(filter(_TELLING.search, lines[middle]), _MOST_LINES)
    lines = [cut(line, min(most, max(_LONGEST_LOG_LINE, most // len(lines))) - len(GAP) - 6) for line in lines]
    first_of = {_DIGITS.sub("", lines[at]): at for at in reversed(range(len(lines)))}
    errors = sorted(at for at in first_of.values() if _TELLING.search(lines[at]))
    last = len(lines) - 1
    rest = sorted(first_of.values(), key=lambda at: min(at, 2 * (last - at)))
    kept, room = set[int](), most
    for at in dict.fromkeys([*errors[:1], 0, last, *errors[-2:], *errors[:8], *rest]):
        if (room := room - size(lines[at]) - 2) < 0 and kept:
            break
        kept.add(at)
    return "\n".join(
        lines[at] if at in kept else GAP for at in range(len(lines)) if at in kept or not at or at - 1 in kept
    )
