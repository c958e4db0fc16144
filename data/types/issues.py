"""What people wrote: GitHub issues with their threads, and posts on X."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

_REPO = r"(?P<repo>[A-Za-z0-9_-]{1,100}/[A-Za-z0-9_.-]{1,100})"
_SHORT_REF = re.compile(rf"{_REPO}#(?P<number>[0-9]{{1,10}})")
_URL_REF = re.compile(rf"https?://[^/\s]+/(?:api/v3/)?(?:repos/)?{_REPO}/issues/(?P<number>[0-9]{{1,10}})(?:[/?#]\S*)?")

# Opens the bot's own comment. Anyone can type it, so it identifies the comment only together with its author.
COMMENT_MARKER = "<!-- rocm-triage -->"
# In the issues that the bot opens. A week, or a post's id, and " -->" follow.
REPORT_MARKER = "<!-- rocm-triage weekly "
POST_MARKER = "<!-- rocm-triage:post "

AttachmentKind = Literal["file", "job", "screenshot"]


@dataclass(frozen=True)
class Author:
    login: str = "ghost"  # GitHub's name for a deleted account
    association: str = "NONE"  # a hint for reading threads, never a permission
    is_bot: bool = False

    @property
    def is_staff(self) -> bool:
        return self.association in {"OWNER", "MEMBER", "COLLABORATOR"}


@dataclass(frozen=True)
class Comment:
    body: str
    author: Author = Author()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    id: int | None = None  # exports may have none

    @property
    def is_automated(self) -> bool:
        """Written by an app, or by this bot under a person's token."""
        return self.author.is_bot or self.body.startswith(COMMENT_MARKER)

    @property
    def was_edited(self) -> bool:
        return bool(self.created_at and self.updated_at and self.updated_at - self.created_at > timedelta(seconds=2))


@dataclass(frozen=True)
class Event:
    """An entry in an issue's history."""

    kind: str  # as GitHub names it: closed, reopened, labeled, unlabeled, comment_deleted
    at: datetime
    actor: Author = Author()
    label: str | None = None
    id: int | None = None


@dataclass(frozen=True)
class Attachment:
    """A text behind one of the reporter's links. An archive gives one for each of its files."""

    url: str
    name: str  # untrusted; "logs.zip/dmesg.txt" for a file in an archive
    kind: AttachmentKind
    text: str  # untrusted
    comment_id: int | None = None  # of the post that links it; None for the opening post
    is_whole: bool = True  # the file's exact text: not an excerpt, nor read from a picture
    problem: str | None = None  # why it has no text
    tries: int = 1
    retry_at: datetime | None = None  # where the problem may pass


@dataclass(frozen=True)
class Issue:
    """A GitHub issue, or a text that could become one."""

    ref: str  # owner/repo#123; for a text with no issue behind it, the name of its file
    title: str = ""
    body: str = ""
    author: Author = Author()
    created_at: datetime | None = None
    updated_at: datetime | None = None
    closed_at: datetime | None = None  # exports may leave it out even for a closed issue
    state: str = "open"
    state_reason: str | None = None
    locked: bool = False
    labels: tuple[str, ...] = ()
    assignees: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()  # oldest first
    events: tuple[Event, ...] = ()  # oldest first
    attachments: tuple[Attachment, ...] = ()
    omitted: tuple[str, ...] = field(default=(), compare=False, repr=False)  # fields that its source did not give
    # As its source counted them. They are no part of its text, so the store gives them apart.
    reactions: int | None = field(default=None, compare=False, repr=False)

    @property
    def repo(self) -> str | None:
        found = parse_ref(self.ref)
        return found[0] if found else None

    @property
    def number(self) -> int | None:
        found = parse_ref(self.ref)
        return found[1] if found else None

    @property
    def reporter_comments(self) -> tuple[Comment, ...]:
        """Other commenters have other machines, and two deleted accounts are not one person."""
        if self.author.login == Author().login:
            return ()
        return tuple(c for c in self.comments if c.author.login == self.author.login and not c.is_automated)

    def with_staff(self, is_staff: Callable[[str], bool]) -> "Issue":
        """With these logins marked as staff, whatever GitHub called them."""

        def placed(author: Author) -> Author:
            return replace(author, association="MEMBER") if not author.is_staff and is_staff(author.login) else author

        comments = tuple(replace(each, author=placed(each.author)) for each in self.comments)
        return replace(self, author=placed(self.author), comments=comments)

    def may_be(self, other: "Issue") -> bool:
        """False if the two were opened on different days. An export may round a time, or give it in another zone."""
        return not (self.created_at and other.created_at) or abs(self.created_at - other.created_at) < timedelta(days=2)


@dataclass(frozen=True)
class Post:
    """A post on X."""

    id: str
    text: str
    author_id: str | None = None
    created_at: datetime | None = None
    conversation_id: str | None = None
    first_id: str | None = None  # every edit gets a new id; this is the original's
    lang: str | None = None
    links: tuple[str, ...] = ()  # where its t.co links lead
    reach: int | None = None  # its views, or what its reactions suggest; None if its source gave no figures

    @property
    def ref(self) -> str:
        return f"x:{self.id}"


def parse_ref(text: str) -> tuple[str, int] | None:
    """The repository and number in `owner/repo#123` or in an issue's URL."""
    found = _SHORT_REF.fullmatch(text) or _URL_REF.fullmatch(text)
    return (found["repo"], int(found["number"])) if found else None


def make_ref(repo: str, number: int) -> str:
    return f"{repo}#{number}"
