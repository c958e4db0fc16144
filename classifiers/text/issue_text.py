"""What the reporter wrote and attached, assembled once for every reader: nothing hidden, and nobody else's words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rocm_triage.classifiers.text.blocks import Block, split_blocks
from rocm_triage.data.signatures import errors_in, find_signatures
from rocm_triage.data.signatures.phrases import Lines
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.issues import Attachment, Comment, Issue

_MAIL_QUOTE = re.compile(r"^(?:On .{5,200}wrote:|_{20,}+|-{3,9} ?Original Message ?-{3,9})$", re.MULTILINE)
_HIDDEN = re.compile(r"<!--(?:(?!<!--|-->).)*+-->", re.S)  # a template's instructions
_NOT_LETTER = re.compile(r"[\W_]+")
_MAX_QUOTES = 20  # in one comment; each costs a search of the thread

_Post = tuple[Comment | None, tuple[Block, ...]]


@dataclass(frozen=True)
class IssueText:
    issue: Issue
    title: str
    body: str  # the opening post, with its headings and fences
    posts: tuple[_Post, ...]  # oldest first; None is the opening post

    @property
    def as_filed(self) -> "IssueText":
        """Without the replies."""
        return replace(self, posts=self.posts[:1]) if self.replies else self

    @property
    def without_screenshots(self) -> "IssueText":
        """Itself, if it has none."""
        if not any(map(_is_screenshot, self.blocks)):
            return self
        posts = ((post, tuple(each for each in blocks if not _is_screenshot(each))) for post, blocks in self.posts)
        return replace(self, posts=tuple(posts))

    @property
    def blocks(self) -> list[Block]:
        return [block for _, blocks in self.posts for block in blocks]

    @property
    def replies(self) -> list[Block]:
        return [block for _, blocks in self.posts[1:] for block in blocks]

    @cached_property
    def whole(self) -> str:
        """The title comes last, so that a line of the log is quoted where both have the error."""
        return "\n".join([*(block.text for block in self.blocks), self.title])

    @cached_property
    def lines(self) -> Lines:
        return Lines(self.whole)

    @cached_property
    def title_lines(self) -> Lines:
        return Lines(self.title)


def assemble(issue: Issue) -> IssueText:
    body = _visible(issue.body)
    # An opening post has nobody to quote: there, people use the quote mark for logs.
    opening = tuple(map(_unquoted, split_blocks(body)))
    posts: Iterable[_Post] = [(None, opening), *_replies(issue)]
    return IssueText(issue, clean_text(issue.title), body, tuple(_with_attached(issue, posts)))


def own_blocks(reply: str) -> list[Block]:
    """Without the mail that it answers."""
    return split_blocks(_MAIL_QUOTE.split(_visible(reply), maxsplit=1)[0])


def _with_attached(issue: Issue, posts: Iterable[_Post]) -> Iterator[_Post]:
    said = [issue.title]
    for comment, blocks in posts:
        own = [each for each in issue.attachments if each.text and each.comment_id == (comment and (comment.id or 0))]
        blocks += tuple(_block_of(each, clean_text(each.text)) for each in own if each.kind != "screenshot")
        said += [block.text for block in blocks]
        yield comment, blocks + tuple(_pictured(each, said) for each in own if each.kind == "screenshot")


def _pictured(screenshot: Attachment, said: Sequence[str]) -> Block:
    """Its letters may be misread, so its errors count only while no text has given one."""
    lines = clean_text(screenshot.text).split("\n")
    if find_signatures("\n".join(said)):
        lines = [line for line in lines if not errors_in(line)]
    return _block_of(screenshot, "\n".join(lines))


def _block_of(attachment: Attachment, text: str) -> Block:
    return Block("code", text, attachment=attachment)


def _is_screenshot(block: Block) -> bool:
    return block.attachment is not None and block.attachment.kind == "screenshot"


def _replies(issue: Issue) -> Iterator[tuple[Comment, tuple[Block, ...]]]:
    others = None
    for comment in issue.reporter_comments:
        blocks = own_blocks(comment.body)
        quotes = [block for block in blocks if block.kind == "quote"][:_MAX_QUOTES]
        if quotes and others is None:
            own = set(issue.reporter_comments)
            others = _letters(" ".join(other.body for other in issue.comments if other not in own))
        logs = [block for block in quotes if _letters(block.text)[:40] not in (others or "")]
        yield comment, tuple(_unquoted(block) for block in blocks if block.kind != "quote" or block in logs)


def _visible(text: str) -> str:
    return _HIDDEN.sub("", clean_text(text))


def _unquoted(block: Block) -> Block:
    if block.kind != "quote":
        return block
    return Block("prose", "\n".join(line[2:] for line in block.text.split("\n")), block.heading, was_quoted=True)


def _letters(text: str) -> str:
    return _NOT_LETTER.sub("", text).lower()
