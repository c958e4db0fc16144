"""What every form reads, and what it may answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from rocm_triage.classifiers.text.blocks import Block


@dataclass(frozen=True)
class Post:
    title: str
    blocks: Sequence[Block]  # of one post, less those that show a way out
    thread: str  # all that the reporter wrote
    programs: Sequence[tuple[Block, str]] = ()  # its whole Python programs, whether or not they take arguments

    @cached_property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks)

    @cached_property
    def words(self) -> str:
        """The thread, in lower case."""
        return self.thread.lower()

    def program_called(self, name: str) -> str | None:
        """The attachment of that name, or else the post's only program, unless that is known by another."""
        named = {file_name(block): code for block, code in self.programs}
        return named.get(name) or (named.get(None) if len(self.programs) == 1 else None)


@dataclass(frozen=True)
class Lacking:
    """It has this form, and cannot be run."""

    sentence: str  # trusted Markdown


def written_out(files: Mapping[str, str]) -> str:
    """The commands that make these files, with nothing in them expanded."""
    parts = []
    for name, text in files.items():
        mark = "EOF"
        while mark in text.split("\n"):
            mark += "_"
        parts.append(f"cat > {name} <<'{mark}'\n{text.rstrip(chr(10))}\n{mark}\n")
    return "".join(parts)


def file_name(block: Block) -> str | None:
    # GitHub takes a program only under a name such as repro.py.txt.
    return re.sub(r"^.*/|\.txt$", "", block.attachment.name) if block.attachment else None
