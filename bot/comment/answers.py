"""An earlier issue's answer in the comment: why it may apply, a marked quotation, and what is known of it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from rocm_triage.bot.comment.markers import without_header
from rocm_triage.bot.markdown import code, fenced, issue_link, issue_url, plain
from rocm_triage.data.redaction import redact
from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.types.answers import Answer, Piece, Resolution
from rocm_triage.data.types.environment import Environment
from rocm_triage.data.types.issues import parse_ref

_TITLE_CHARACTERS = 100
_LINE_CHARACTERS = 1_000
_NOTE = re.compile(r"<!-- answer ([0-9a-f]{12}) ([0-9a-f]{16}) ([\w./# -]+) -->\n")
_LINK = re.compile(r"\[([^\]\[\n]++)\]\([^()\s]++\)")
_LITERAL = re.compile(r"(`++)([^`]++)\1|(https?://[^\s<>()]*[^\s<>().,;:!?])")
_EMPHASIS = re.compile(r"\*\*|^#{1,6} ")
_RISKY = re.compile(
    r"\b(?:sudo(?! docker)|grub|dkms|modprobe|initramfs|firmware|v?bios|uefi|secure ?boot|udev|usermod"
    r"|chmod|purge|iommu|regedit"
    r"|amdgpu-(?:un)?install|rm -|(?:kernel|boot) (?:param|option|arg|command)|(?:amdgpu|ttm|amdttm)\.\w++="
    r"|(?:install|upgrad|downgrad|updat|remov|roll)\w*+ (?:[\w.-]++ ){0,4}(?:driver|kernel|adrenalin))"
    r"|/(?:etc|boot|sys|usr|lib|var)/",
    re.I,
)
_SHARED = {"error": "the same error", "gpu": "on the same GPU", "wsl": "under WSL", "windows": "on Windows"}


@dataclass(frozen=True)
class Shown:
    """What a comment's hidden line says of the answer in it."""

    id: str
    fingerprint: str  # of its source, when it was quoted
    refs: Sequence[str]  # its issue, then the others that it names


def hidden_line(answer: Answer | None) -> str:
    """It follows the header at once, where no text of a reporter's can imitate it."""
    if not answer:
        return ""
    found = answer.resolution
    refs = " ".join(filter(parse_ref, [found.ref, *answer.agreeing]))
    return f"<!-- answer {found.id} {found.fingerprint} {refs} -->\n" if parse_ref(found.ref) else ""


def read_shown(body: str) -> Shown | None:
    found = _NOTE.match(without_header(body.replace("\r\n", "\n")))
    return Shown(found[1], found[2], found[3].split()) if found else None


def without_answer(body: str, shown: Shown) -> str:
    edge = re.escape(_edge(shown.fingerprint))
    text = re.sub(rf"{edge}.*?{edge}\s*", "", body, count=1, flags=re.S)
    return re.sub(rf"<!-- answer {shown.id} .* -->\r?\n", "", text, count=1)


def headline(answer: Answer) -> str:
    cures = answer.resolution.kind not in {"known", "advice"}
    if answer.is_sure:
        return "this looks like a problem that was answered before." if cures else "this looks like a known problem."
    return "an earlier issue may have the answer." if cures else "this may be a known problem."


def source_url(resolution: Resolution, *, backlink: bool = False) -> str | None:
    url = issue_url(resolution.ref, backlink=backlink)
    return url and url + (f"#issuecomment-{resolution.comment_id}" if resolution.comment_id else "")


def quotation(resolution: Resolution) -> str | None:
    """As plain text. None for words that are only linked."""
    return redact(resolution.text) if resolution.may_quote else None


def render_answer(answer: Answer, environment: Environment, *, quoted: bool = True) -> str:
    found = answer.resolution
    quoted = quoted and found.may_quote
    parts = [
        f"{_why(answer)} {_who(found)}{':' if quoted else '.'}",
        _quote(found.passage) if quoted else "",
        " ".join(_what_is_known(answer, environment, quoted)),
    ]
    return "\n\n".join(filter(None, [_edge(found.fingerprint), *parts, _edge(found.fingerprint)]))


def render_quotation(found: Resolution) -> tuple[str, str]:
    """Who wrote it, and their words with what is known of them, for any reporter."""
    known = _what_is_known(Answer(found, "", is_open=False, confidence=1, shown=True), Environment(), quoted=True)
    return _who(found), f"{_quote(found.passage)}\n\n{' '.join(known)}".strip()


def _edge(fingerprint: str) -> str:
    """No quotation can hold the hash of its own source."""
    return f"<!-- quoted {fingerprint} -->"


def _why(answer: Answer) -> str:
    title = plain(re.sub(r"^\[\w+\]:? *", "", answer.title), _TITLE_CHARACTERS)
    named = issue_link(answer.resolution.ref) + (f" “{title}”" if title else "")
    verb = "looks like" if answer.is_sure else "may be"
    reasons = [] if "error" in answer.shared else ["a similar description"]
    reasons += [_SHARED[name] for name in answer.shared] + ["but on another GPU"] * answer.other_gpu
    return f"{named} {verb} the same problem: {', '.join(reasons)}."


def _who(found: Resolution) -> str:
    day = f" on {found.said_at.day} {found.said_at:%B %Y}" if found.said_at else ""
    if found.by == "run":
        return f"A run of its reproducer found a workaround{day}"
    who, did = {
        "maintainer": ("A maintainer", "wrote there"),
        "reporter": ("Its reporter", "described what worked"),
        "outsider": ("Another user", "gave advice there"),
    }[found.by]
    url = source_url(found)
    return f"{who} {f'[{did}]({url})' if url else did}{day}"


def _what_is_known(answer: Answer, environment: Environment, quoted: bool) -> Iterator[str]:
    found = answer.resolution
    if quoted and (found.is_partial or _LINK.search(found.text)):
        yield f"The whole comment has {'more' if found.is_partial else 'the links'}."
    if found.confirmed and found.by != "reporter":
        yield "That issue's reporter then said that it works."
    if not found.may_quote:
        yield "It is not from a maintainer, so read it with care."
    if found.fixed_in:
        yours = environment.rocm
        is_older = yours and not yours.inferred and version_key(yours.value) < version_key(found.fixed_in)
        comparison = f", and you have {plain(yours.value)}" if yours and is_older else ""
        yield f"A maintainer says that it is fixed in ROCm {found.fixed_in}{comparison}."
    if found.pull_request and found.may_quote and (url := issue_url(found.pull_request)):
        yield f"It names the pull request [{found.pull_request}]({url.replace('/issues/', '/pull/')})."
    if answer.is_open:
        yield "That issue is still open."
    if answer.agreeing:
        yield f"Maintainers answered in the same way in {' and '.join(map(issue_link, answer.agreeing))}."
    if _RISKY.search(found.text):
        yield "**Caution:** this touches drivers, boot options or system files, so note how to undo it first."


def _quote(passage: Sequence[Piece]) -> str:
    paragraphs: list[str] = []
    for is_code, pieces in groupby(passage, key=lambda piece: piece.is_code):
        if is_code:
            paragraphs += [fenced(_seen(piece.text)) for piece in pieces]
        else:
            text = "".join(("\n" if piece.opens_line else " ") + piece.text for piece in pieces)
            opening = "…" if not paragraphs and text.lstrip()[0].islower() else ""  # a greeting was cut off
            paragraphs.append(opening + "\n".join(map(_line, redact(text).strip().split("\n"))))
    return "\n".join(f"> {line}".rstrip() for line in "\n\n".join(paragraphs).split("\n"))


def _line(text: str) -> str:
    """Code and addresses can be copied, and nothing can be clicked."""
    text = _LINK.sub(r"\1", text)
    parts, at = [], 0
    for found in _LITERAL.finditer(text):
        parts += [_prose(text[at : found.start()], after_code=at > 0), code(found[2] or found[3], _LINE_CHARACTERS)]
        at = found.end()
    return "".join([*parts, _prose(text[at:], after_code=False)]).strip()


def _prose(text: str, *, after_code: bool) -> str:
    words = plain(_EMPHASIS.sub("", text), _LINE_CHARACTERS)
    if not words:
        return " " if text or after_code else ""  # two spans of code that touch would run together
    return " " * text[0].isspace() + words + " " * text[-1].isspace()


def _seen(text: str) -> str:
    """Control and direction characters could make a command look like another."""
    return "".join(char for char in text if char in "\n\t" or unicodedata.category(char) not in {"Cc", "Cf", "Cs"})
