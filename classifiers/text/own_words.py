"""What the reporter wrote in a thread, without what they quote from other people."""

import functools
import re
from dataclasses import dataclass

from rocm_triage.classifiers.text.blocks import Block, split_blocks
from rocm_triage.data.signatures.phrases import Text
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.issues import Comment, Issue

_MAIL_QUOTE = re.compile(r"^(?:On .{5,200}wrote:|_{20,}+|-{3,9} ?Original Message ?-{3,9})$", re.MULTILINE)
_HIDDEN = re.compile(r"<!--(?:[^<-]|-(?!->))*+-->")  # a template's instructions
_NOT_LETTER = re.compile(r"[\W_]+")
_MAX_QUOTES = 20  # in one comment; each costs a search of the thread


@dataclass(frozen=True)
class OwnWords:
    posts: tuple[tuple[Comment | None, tuple[Block, ...]], ...]  # oldest first; None is the opening post
    raw: str
    text: Text
    title: Text


@functools.lru_cache(maxsize=4)
def own_words(issue: Issue) -> OwnWords:
    # An opening post has nobody to quote: there, people use the quote mark for logs.
    opening = [_unquoted(block) for block in split_blocks(_HIDDEN.sub("", clean_text(issue.body)))]
    posts: list[tuple[Comment | None, tuple[Block, ...]]] = [(None, tuple(opening))]
    others = None
    for comment in issue.reporter_comments:
        blocks = split_blocks(_MAIL_QUOTE.split(clean_text(comment.body), maxsplit=1)[0])
        quotes = [block for block in blocks if block.kind == "quote"][:_MAX_QUOTES]
        if quotes and others is None:
            own = set(issue.reporter_comments)
            others = _letters(" ".join(other.body for other in issue.comments if other not in own))
        logs = [block for block in quotes if _letters(block.text)[:40] not in (others or "")]
        posts.append((comment, tuple(_unquoted(block) for block in blocks if block.kind != "quote" or block in logs)))
    title = clean_text(issue.title)
    # The title comes last, so that a line of the log is quoted where both have the error.
    raw = "\n".join([*(block.text for _, blocks in posts for block in blocks), title])
    return OwnWords(tuple(posts), raw, Text(raw), Text(title))


def _unquoted(block: Block) -> Block:
    if block.kind != "quote":
        return block
    return Block("prose", "\n".join(line[2:] for line in block.text.split("\n")), block.heading)


def _letters(text: str) -> str:
    return _NOT_LETTER.sub("", text).lower()
