"""The hidden parts of the comment, which let the bot carry on from GitHub alone if its store is lost.

Anyone with write access can alter them, so they authorise nothing unless the bot was the comment's last editor.
"""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from rocm_triage.bot.comment.rendered import item_lines
from rocm_triage.data.store.standing import Click
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.issues import COMMENT_MARKER

SUITE = "suite"  # the box that runs the suite alone; the other is named by its reproducer's hash

_BOX = re.compile(r"\[([ xX])\] .*<!-- box ([0-9]{1,6}) (suite|[0-9a-f]{64}) -->")
_HEADER = re.compile(
    rf"(?:{COMMENT_MARKER}\n)?(?:<!-- runs (?P<seal>[0-9a-f]{{16}}) (?P<keys>[a-z0-9 -]*) -->\n)?"
    r"(?P<stamp><!-- written (?P<text>[0-9a-f]{16}) (?P<section>[0-9a-f]{16})(?P<ticks>[^<>\n]*) -->\n)?"
)
_TICK = re.compile(r" ([0-9]{1,6}):(suite|[0-9a-f]{64}):([^\s:]{1,60}):([0-9]{1,10})")
_EDGE = re.compile(r"<!-- ([0-9a-f]{16}) -->")


@dataclass(frozen=True)
class Box:
    round: int  # rises whenever the bot clears a tick, so that each tick is a request of its own
    choice: str
    ticked: bool = False


@dataclass(frozen=True)
class SettledRuns:
    keys: frozenset[str]
    markdown: str


@dataclass(frozen=True)
class Stamp:
    """Hashes of what the bot last wrote, by which a person's edit shows."""

    text: str
    section: str  # the runs' part of it


def box_line(box: Box, text: str) -> str:
    return f"- [ ] {text} <!-- box {box.round} {box.choice} -->"


def read_boxes(body: str) -> list[Box]:
    """Parsed as Markdown, since the reporter's code and logs in the comment may imitate a box."""
    if "<!-- box " not in body:
        return []
    found = filter(None, map(_BOX.fullmatch, item_lines(body)))
    return [Box(int(each[2]), each[3], each[1] != " ") for each in found]


def header(settled: SettledRuns | None) -> str:
    """The comment's first lines: the one place that no text of a reporter's can come before."""
    if not settled:
        return COMMENT_MARKER
    return f"{COMMENT_MARKER}\n<!-- runs {_hash(settled.markdown)} {' '.join(sorted(settled.keys))} -->"


def sealed(markdown: str) -> str:
    """The section between two copies of its own hash, which no log excerpt inside it can contain."""
    edge = f"<!-- {_hash(markdown)} -->"
    return f"{edge}\n\n{markdown}\n\n{edge}" if markdown else ""


def sealed_sections(body: str) -> dict[str, str]:
    """Those that nobody has altered, by their hashes."""
    between = {seal: body.split(f"<!-- {seal} -->") for seal in _EDGE.findall(body)[:20]}
    found = {seal: parts[1].strip() for seal, parts in between.items() if len(parts) == 3}
    return {seal: markdown for seal, markdown in found.items() if _hash(markdown) == seal}


def read_settled(body: str) -> SettledRuns | None:
    """The runs that have ended, and their section unless another run was under way."""
    found = _read_header(body)
    if not found["seal"]:
        return None
    return SettledRuns(frozenset(found["keys"].split()), sealed_sections(body).get(found["seal"], ""))


def without_header(body: str) -> str:
    return body[_read_header(body).end() :]


def stamp_of(body: str, section: str = "") -> Stamp:
    """Ticking a box is no edit, and nor is what a browser does to line ends."""
    text = re.sub(r"(?m)^- \[[xX]\] (?=.*<!-- box )", "- [ ] ", without_header(clean_text(body))).strip()
    return Stamp(_hash(text), _hash(section))


def stamped(body: str, stamp: Stamp, ticks: Sequence[Click]) -> str:
    """`ticks` are those whose runs are under way. Their boxes are cleared, so nothing else on GitHub has them."""
    noted = "".join(f" {each.round}:{each.choice}:{each.sender}:{each.at.timestamp():.0f}" for each in ticks)
    at = _read_header(body).end()
    return f"{body[:at]}<!-- written {stamp.text} {stamp.section}{noted} -->\n{body[at:]}"


def read_stamp(body: str) -> Stamp | None:
    found = _read_header(body)
    return Stamp(found["text"], found["section"]) if found["stamp"] else None


def is_as_stamped(body: str) -> bool:
    stamp = read_stamp(body)
    return stamp is not None and stamp.text == stamp_of(body).text


def read_ticks(body: str, comment_id: int) -> list[Click]:
    return [
        Click(comment_id, int(round_), choice, sender, datetime.fromtimestamp(int(at), UTC))
        for round_, choice, sender, at in _TICK.findall(_read_header(body)["ticks"] or "")
    ]


def _read_header(body: str) -> re.Match[str]:
    found = _HEADER.match(body)
    assert found  # every part is optional
    return found


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
