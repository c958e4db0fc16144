"""A long log cut down to what tells of its failure. It is cut between lines, so a credential keeps what marks it."""

import re
from collections.abc import Iterable

from rocm_triage.data.redaction import without_key_blocks
from rocm_triage.data.text import clean_text

_LINE_CHARACTERS = 2_000
_END_LINES = 200_000  # are read at each end, since a small archive can hold fifty million empty ones
_BEFORE, _AFTER = 3, 5  # the lines that are kept round an error
_ERROR = re.compile(
    r"error\b(?![.=-])|failed|failure|fatal|fault\b(?<!default)|abort|exception|assert|undefined|unable to|cannot "
    r"|not found|no such|timeout|timed out|gpu reset|out of memory|illegal|unmet dep|core dumped"
)
_TIME = re.compile(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]++Z ?")
_NUMBER = re.compile(r"0x[0-9a-f]++|\d++")
_STEP, _END_OF_SCRIPT, _FAILED = "##[group]Run ", "##[endgroup]", "##[error]"
_STEP_FAILED = re.compile(r"(?m)^##\[error\](?:Process completed with exit code|The (?:operation|action) ).*")


def excerpt(log: str, characters: int) -> str:
    """The start, which names the machine; the end; and the first of each kind of error between them."""
    lines = [_shortened(line) for line in _lines(without_key_blocks(clean_text(log)))]
    kept: set[int] = set()

    def keep(numbers: Iterable[int], room: int) -> int:
        """Gives the room that is left."""
        for number in numbers:
            if 0 <= number < len(lines) and number not in kept:
                if len(lines[number]) >= room:
                    break
                kept.add(number)
                room -= len(lines[number]) + 1
        return room

    first: dict[str, int] = {}
    for number, lower in enumerate(map(str.lower, lines)):
        if _ERROR.search(lower):
            first.setdefault(_NUMBER.sub("", lower), number)
    # From both ends inwards: a build's first error is its cause, and a kernel's last.
    errors = [number for pair in zip(first.values(), reversed(first.values()), strict=True) for number in pair]
    quarter = characters // 4
    room = keep(errors, 2 * quarter)
    room = keep((near for number in errors for near in range(number - _BEFORE, number + _AFTER + 1)), room)
    room = keep(range(len(lines)), quarter + room // 2) + room // 2
    keep(reversed(range(len(lines))), quarter + room)
    return "\n".join(lines[number] for number in sorted(kept)).strip("\n")


def failing_step(job_log: str) -> str:
    """What the first failed step of an Actions job printed, without its script. Empty if none failed."""
    log = _TIME.sub("", clean_text(job_log))
    # A step that goes on to succeed can print errors too, so the runner's own word comes first.
    failed = _STEP_FAILED.search(log) or re.search(rf"(?m)^{re.escape(_FAILED)}.*", log)
    if not failed:
        return ""
    _, opened, step = log[: failed.end()].rpartition(_STEP)
    return step.partition(_END_OF_SCRIPT)[2].strip("\n") or step if opened else step


def _lines(log: str) -> list[str]:
    *first, rest = log.split("\n", _END_LINES)
    return first + rest.rsplit("\n", _END_LINES)[-_END_LINES:]


def _shortened(line: str) -> str:
    return line if len(line) <= _LINE_CHARACTERS else line[:_LINE_CHARACTERS].rpartition(" ")[0]
