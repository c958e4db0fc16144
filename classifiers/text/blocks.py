"""A post's Markdown, cut into prose, code and quotation under the headings of its issue form.

A line scanner rather than a CommonMark parser: reporters indent, glue and forget to close their fences, and a
quarter of a megabyte of log must take milliseconds.
"""

import re
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from rocm_triage.data.types.issues import Attachment

Kind = Literal["prose", "code", "quote"]

_FENCE = re.compile(r"[ \t]{0,12}(`{3,}+|~{3,}+)([^`]*)")
_HEADING = re.compile(r"#{1,6} +(\S.*)")
_FORM_HEADING = re.compile(r"### (?:Operating System|CPU|GPU|ROCm Version|ROCm Component|Steps to Reproduce)")


@dataclass(frozen=True)
class Block:
    kind: Kind
    text: str
    heading: str = ""  # the nearest one above, in lower case
    language: str = ""  # of a fenced block, in lower case
    was_quoted: bool = False  # the reporter's own text, most often a log, with its quote marks taken off
    attachment: Attachment | None = None  # whose text it is; such a block is code, and follows its post's own

    @property
    def is_pasted(self) -> bool:
        return self.kind != "prose" or self.was_quoted


def split_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    lines: list[str] = []
    heading = fence = language = ""

    def flush() -> None:
        if fence:
            blocks.append(Block("code", "\n".join(lines), heading, language))
        else:
            for quoted, group in groupby(lines, key=lambda line: line.startswith("> ") or line == ">"):
                blocks.append(Block("quote" if quoted else "prose", "\n".join(group).strip("\n"), heading))
        lines.clear()

    for line in text.split("\n"):
        if fence and line.rstrip().endswith(fence) and (fence[0] == "`" or not line.strip(" \t~")):
            if glued := line.rstrip().rstrip(fence[0]).rstrip():
                lines.append(glued)
            flush()
            fence = ""
        elif (found := _HEADING.match(line)) and (not fence or _FORM_HEADING.match(line)):
            flush()
            heading, fence = found[1].strip(" *:").lower(), ""
        elif not fence and (found := _FENCE.fullmatch(line)) and not found[2].strip().startswith(("^", "~")):
            flush()
            fence, info = found[1], found[2].strip()
            is_language = bool(re.fullmatch(r"[\w+#-]{0,12}", info))
            language = info.lower() if is_language else ""
            if not is_language:
                lines.append(info)
        else:
            lines.append(line)
    flush()
    return [block for block in blocks if block.text.strip()]
