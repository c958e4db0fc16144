"""Telling when two refs name one issue."""

import re
from datetime import datetime

from rocm_triage.classifiers.text.blocks import split_blocks
from rocm_triage.data.tables.trackers import Trackers

# A number after # at the start of a line is a stack frame.
_CITATION = re.compile(
    r"(?:github\.com/|(?<![\w/.-]))([\w-]{1,40}+/[\w.-]{1,100}+)(?:/issues/|#)(\d{1,9}+)\b|(?<=[ (])#(\d{2,9}+)\b"
)
_CHARACTERS = 20_000


def issue_key(ref: str) -> str:
    return Trackers().key(ref)


def cited_refs(text: str) -> set[str]:
    """The issues that a post links, as it names them: `#12` is in its own repository, whatever that is called."""
    if "#" not in text and "/issues/" not in text:
        return set()
    prose = "\n".join(block.text for block in split_blocks(text[:_CHARACTERS]) if block.kind == "prose")
    return {f"{other.lower()}#{number or own}" for other, number, own in _CITATION.findall(prose)}


def cited_key(trackers: Trackers, cited: str, citing: str, written_at: datetime | None) -> str:
    return trackers.key(citing.partition("#")[0] + cited) if cited.startswith("#") else trackers.key(cited, written_at)
