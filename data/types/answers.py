"""What resolved an earlier issue, with its source."""

import hashlib
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.data.types.issues import Comment, Issue


@dataclass(frozen=True)
class Piece:
    """A sentence, or a block of code. Untrusted."""

    text: str
    is_code: bool = False
    opens_line: bool = True


@dataclass(frozen=True)
class Resolution:
    """The passage of a thread that someone with the same problem should read."""

    ref: str
    passage: tuple[Piece, ...]
    # One of fix, setup, workaround, unsupported, known (the cause or the state, with no cure yet) and advice.
    kind: str
    strength: float  # the chance that this is the thread's answer
    fingerprint: str  # of its source, by which an edit shows
    author: str = ""
    by: str = "maintainer"  # or reporter, outsider, or run: a run found it, and the passage is in our own words
    comment_id: int | None = None
    said_at: datetime | None = None
    confirmed: bool = False  # by that issue's reporter
    fixed_in: str | None = None  # the ROCm release that a maintainer says holds the fix
    pull_request: str | None = None  # owner/repo#123
    is_partial: bool = False  # the comment goes on with steps that the passage lacks

    @property
    def id(self) -> str:
        """Stays the same when the comment is edited. One with a number also survives a rename or a transfer."""
        source = self.comment_id or f"{self.ref.lower()} {self.by} {self.said_at and self.said_at.timestamp()}"
        return hashlib.sha256(str(source).encode()).hexdigest()[:12]

    @property
    def text(self) -> str:
        return "".join(("\n" if piece.opens_line else " ") + piece.text for piece in self.passage).strip()

    @property
    def may_quote(self) -> bool:
        """Anyone can plant advice in a thread."""
        return self.by in {"maintainer", "run"}


@dataclass(frozen=True)
class Answer:
    """A resolution, as it bears on a new issue."""

    resolution: Resolution
    title: str  # of its issue; untrusted
    is_open: bool
    confidence: float  # the chance that it solves the new issue or helps with it
    shown: bool
    shared: tuple[str, ...] = ()  # what the two issues have in common, from: error, gpu, wsl, windows
    other_gpu: bool = False
    agreeing: tuple[str, ...] = ()  # refs of other like issues that were answered in the same way
    withheld: str | None = None  # why it is not shown, where that is not for lack of confidence

    @property
    def is_sure(self) -> bool:
        """Enough to say "looks like" rather than "may be", and to ask nothing more."""
        return self.confidence >= 0.7 and not self.other_gpu


def fingerprint(title: str, comment: Comment | None = None) -> str:
    """With its author, so that a stranger's copy cannot stand in for a comment that is gone."""
    said = f"{comment.author.login.lower()}\n{comment.body}" if comment else ""
    return hashlib.sha256(f"{title}\n{said}".encode(errors="replace")).hexdigest()[:16]


def fingerprints(issue: Issue) -> set[str]:
    """Of all that could be quoted from it."""
    return {fingerprint(issue.title, each) for each in (None, *issue.comments)}
