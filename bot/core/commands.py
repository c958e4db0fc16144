"""Slash commands in comments. Parsing only: whether the author may give them is decided elsewhere."""

import re
from dataclasses import dataclass

from rocm_triage.bot.comment.rendered import said_lines
from rocm_triage.bot.markdown import code
from rocm_triage.data.types.issues import make_ref, parse_ref

MAX_COMMENT_CHARACTERS = 65_536  # GitHub's limit
MAX_COMMANDS = 5  # in one comment

_COMMAND = re.compile(r"/(repro|triage)(?:\s|$)", re.IGNORECASE)
_RUN_OPTIONS = {
    "gpu": re.compile(r"[A-Za-z0-9_-]{1,40}"),
    "rocm": re.compile(r"[A-Za-z0-9.]{1,40}"),
    "approve": re.compile(r"[0-9a-fA-F]{64}"),
}
_RUN_USAGE = "`/repro [gpu=gfx942] [rocm=7.2] [bisect] [workarounds] [approve=SHA256]` or `/repro cancel`"
_TRIAGE_USAGE = (
    "`/triage`, `/triage mute`, `/triage unmute`, `/triage same ISSUE`, `/triage different ISSUE`,"
    " `/triage remember`, `/triage forget` or `/triage outcome OUTCOME`"
)


@dataclass(frozen=True)
class StartRun:
    gpu: str | None = None
    rocm: str | None = None
    bisect: bool = False
    approve: str | None = None
    workarounds: bool = False


@dataclass(frozen=True)
class CancelRuns:
    pass


@dataclass(frozen=True)
class LookHere:
    """Look at this issue, however old it is."""


@dataclass(frozen=True)
class Mute:
    muted: bool


@dataclass(frozen=True)
class SetEnding:
    ending: str
    duplicate_of: str | None = None  # a ref, or "#123" in the same repository


@dataclass(frozen=True)
class SetSameness:
    is_same: bool
    other: str  # a ref, or "#123" in the same repository

    @property
    def verb(self) -> str:
        return "same" if self.is_same else "different"


@dataclass(frozen=True)
class Remember:
    code: str | None = None  # of the draft to switch on; without one, a draft is shown
    comment_id: int | None = None  # the one that the draft is to quote


@dataclass(frozen=True)
class Forget:
    pass


@dataclass(frozen=True)
class NotUnderstood:
    message: str  # safe Markdown


Command = StartRun | CancelRuns | LookHere | Mute | SetEnding | SetSameness | Remember | Forget | NotUnderstood


def parse_commands(body: str) -> list[Command]:
    """A command is a line of its own that a reader sees as the author's words: not code, a quotation or hidden."""
    body = body[:MAX_COMMENT_CHARACTERS]
    if not _COMMAND.search(body):
        return []
    lines = [line for line in said_lines(body) if _COMMAND.match(line)]
    return [_parse(line) for line in lines[:MAX_COMMANDS]]


def _parse(line: str) -> Command:
    name, *words = line.split()
    return _parse_repro(words) if name.lower() == "/repro" else _parse_triage(words)


def _parse_repro(words: list[str]) -> Command:
    if [word.lower() for word in words] == ["cancel"]:
        return CancelRuns()
    options: dict[str, str] = {}
    for word in words:
        key, _, value = word.partition("=")
        key = key.lower()
        valid = word.lower() in {"bisect", "workarounds"} or (
            key in _RUN_OPTIONS and _RUN_OPTIONS[key].fullmatch(value)
        )
        if not valid or key in options:
            hint = "Give all 64 digits of the hash." if key == "approve" else f"Use {_RUN_USAGE}."
            return NotUnderstood(f"{code(word, 80)} was not understood. {hint}")
        options[key] = value
    approve = options.get("approve", "").lower() or None
    return StartRun(options.get("gpu"), options.get("rocm"), "bisect" in options, approve, "workarounds" in options)


def _parse_triage(words: list[str]) -> Command:
    match [word.lower() for word in words]:
        case []:
            return LookHere()
        case ["mute" | "unmute" as verb]:
            return Mute(verb == "mute")
        case ["remember"]:
            return Remember()
        case ["remember", draft] if re.fullmatch(r"[0-9a-f]{12}", draft):
            return Remember(draft)
        case ["remember", link] if chosen := re.fullmatch(r"\S*#issuecomment-([0-9]{1,15})", link):
            return Remember(comment_id=int(chosen[1]))
        case ["forget"]:
            return Forget()
        case ["outcome", ending]:
            return SetEnding(ending)
        case ["outcome", "duplicate", _] if parent := _issue_named(words[2]):
            return SetEnding("duplicate", parent)
        case ["same", _] | ["same", "as", _] if other := _issue_named(words[-1]):
            return SetSameness(True, other)
        case ["different", _] | ["different", "from", _] if other := _issue_named(words[-1]):
            return SetSameness(False, other)
    return NotUnderstood(f"{code(' '.join(words), 80)} was not understood. Use {_TRIAGE_USAGE}.")


def _issue_named(word: str) -> str | None:
    word = word.removeprefix("`").removesuffix(".")  # as a link or as code, it has a backtick
    if re.fullmatch(r"#[0-9]{1,10}", word):
        return word
    return make_ref(*found) if (found := parse_ref(word)) else None
