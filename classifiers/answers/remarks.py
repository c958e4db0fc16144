"""A thread as people's remarks, each cut into the sentences and code blocks that could be quoted."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache

from rocm_triage.classifiers.endings.cues import cues_of
from rocm_triage.classifiers.text.authored import authored
from rocm_triage.classifiers.text.blocks import split_blocks
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.answers import Piece
from rocm_triage.data.types.issues import Comment, Issue

_CHARACTERS = 6_000  # of a comment
_MOST_REMARKS = 60  # of a longer thread, the first and the last are read
_MOST_PIECES = 40
_IMAGE = re.compile(r"!\[[^\]\[\n]*+\]\([^()\n]*+\)|<img [^<>]*+>|</?(?:details|summary|br|b|p)\b[^<>]*+>")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!^\d\.) ++(?=[^a-z])")
_ADDRESS = re.compile(r"^(?:(?:hi|hello|hey)\b[ ,]*+)?(?:@[\w/-]++[ ,.:!]*+(?:and (?=@))?)++", re.I)
_NOT_WORDS = re.compile(r"https?://\S++|@[\w-]++|`[^`\n]{0,200}+`|[*_]")
_COMMAND = re.compile(r"^ *+/(?:triage|repro)\b.*", re.M)


@dataclass(frozen=True)
class Remark:
    position: int  # among the issue's comments
    comment: Comment
    role: str  # reporter, staff or other
    pieces: tuple[Piece, ...]
    prose: str  # in lower case, without links and code
    cues: frozenset[str]


def as_it_stood(issue: Issue, moment: datetime | None) -> Issue:
    """Without what was said or done from that moment on."""
    if moment is None:
        return issue
    comments = tuple(each for each in issue.comments if not each.created_at or each.created_at < moment)
    issue = replace(issue, comments=comments, events=tuple(each for each in issue.events if each.at < moment))
    if issue.closed_at and issue.closed_at >= moment:
        return replace(issue, state="open", state_reason=None, closed_at=None)
    return issue


def read_remarks(issue: Issue) -> list[Remark]:
    said = [(at, each) for at, each in enumerate(issue.comments) if not each.is_automated]
    del said[_MOST_REMARKS // 3 : -_MOST_REMARKS * 2 // 3]
    reporters = issue.reporter_comments
    return [
        Remark(at, each, "reporter" if each in reporters else "staff" if each.author.is_staff else "other", *read)
        for at, each in said
        if (read := _read(each.body[:_CHARACTERS]))[0]
    ]


def plain_words(text: str) -> str:
    return _NOT_WORDS.sub(" ", text.lower().replace("’", "'"))


@lru_cache(maxsize=4096)  # the threads of a wave are read again for each new issue in it
def _read(body: str) -> tuple[tuple[Piece, ...], str, frozenset[str]]:
    pieces: list[Piece] = []
    for block in split_blocks(authored(clean_text(body))):
        if block.kind == "code":
            pieces.append(Piece(block.text.strip("\n"), is_code=True))
        elif block.kind == "prose":
            for line in _IMAGE.sub("", _COMMAND.sub("", block.text)).split("\n"):
                if not line.lstrip().startswith(">"):
                    pieces += _sentences(_ADDRESS.sub("", line.strip()))
    del pieces[_MOST_PIECES:]
    prose = plain_words("\n".join(piece.text for piece in pieces if not piece.is_code))
    return tuple(pieces), prose, frozenset(cues_of(prose))


def _sentences(line: str) -> list[Piece]:
    sentences = [each for each in _SENTENCE_END.split(line) if any(map(str.isalnum, each))]
    return [Piece(each, opens_line=at == 0) for at, each in enumerate(sentences)]
