"""Read the block that the kernel suite prints for a reporter to paste.

Anyone can type one, so it is reporter-supplied: bounded, and cut down to characters that carry no markup.
"""

import re
from dataclasses import dataclass

MAX_BLOCKS = 10
MAX_LINES = 120
MAX_BLOCK_CHARACTERS = 8000
MAX_FAILURES = 20
MODES = ("gpu", "cpu", "compile")
PROFILES = ("quick", "full", "soak")
LAYERS = ("setup", "memory", "launch", "library", "triton", "aiter")
_VERSIONS = ("rocm", "hip", "torch", "triton", "python", "kernel", "driver")
# About what a whole run passes on a GPU with little memory. A choice of a few operations stays far below.
WHOLE_RUN = {"quick": 100, "soak": 100, "full": 200}

_COUNTS = ("passed", "marginal", "skipped", "failed")
_NAMES = ("mode", "profile", "gfx", "reported-gfx", "gpu", "os", "firmware", "layer", "complete")
_KEYS = {*_NAMES, *_VERSIONS, *_COUNTS, "fail"}
_EXACT_OPS = ("copy", "large-alloc", "sort")  # they have no tolerance to miss
_HEADER = re.compile(r"rocm-triage-suite\s([0-9]{1,3})\b.{0,200}")
_QUOTED = re.compile(r"^[ \t]{0,16}>.*", re.MULTILINE)
_BEFORE_KEY = re.compile(rf"(?<=\S)[ \t]{{1,16}}(?=(?:{'|'.join(_KEYS)}): )")
# What is left of a result, however it was pasted: the last two counts, or a failing case in the block or the summary.
_LAST_COUNTS = r"skipped: [0-9]{1,5}[\s\\][\s\S]{0,200}?failed: "
_FAILING_CASE = r"(?:fail: |(?:wrong|error|crash) {4}|timeout {2})[a-z][a-z0-9-]{0,30}/[a-z0-9-]{1,60}[/\s]"
_REMAINS = re.compile(rf"{_LAST_COUNTS}[0-9]|{_FAILING_CASE}")
_FAILING = re.compile(rf"{_LAST_COUNTS}[1-9]|{_FAILING_CASE}")
_FENCE = re.compile(r"`{3,8}|~{3,8}")
_FIELD = re.compile(r"([a-z-]{1,20}): (.{1,160})")
_COUNT = re.compile(r"([0-9]{1,5})(\s[^0-9]*)?")  # with a second number in its note, either might be meant
_GFX = re.compile(r"gfx[0-9]{1,2}[0-9a-f]{2}|sm_[0-9]{2,3}")
_FAILURE = re.compile(
    r"([a-z][a-z0-9-]{0,30}(?:/[a-z0-9-]{1,60}){1,2}) (wrong|error|crash|timeout)(?: ([0-9]{1,7}) of ([0-9]{1,7}))?"
    r"(?:\s.*)?"
)


@dataclass(frozen=True)
class FailedCase:
    id: str
    status: str  # "inexact" is a `wrong` that may be only marginal
    failures: int | None = None  # of `attempts`; a probe check is not repeated and has neither
    attempts: int | None = None


@dataclass(frozen=True)
class SuiteBlock:
    mode: str
    passed: int
    skipped: int
    failed: int  # may exceed len(failures), which the suite cuts short
    failures: tuple[FailedCase, ...] = ()
    gfx: str | None = None  # the real chip
    reported_gfx: str | None = None  # what an override presents it as
    profile: str | None = None
    layer: str | None = None  # of the first failure
    marginal: int | None = None  # None where the suite (0.1.0) counts marginal misses as failed
    complete: bool = True  # false if it says that the run was cut short
    intact: bool = True  # it has its end, and nothing was written into it

    @property
    def covers_the_stack(self) -> bool:
        """Whether nearly all of the suite ran and passed, as against a few cases."""
        enough = WHOLE_RUN[self.profile or "full"]
        return self.complete and self.intact and self.passed >= max(enough, 3 * self.skipped)


def count_suite_blocks(post: str) -> int:
    """A quoted block is not counted: it is an earlier result, or somebody else's."""
    return len(_HEADER.findall(_QUOTED.sub(">", post)))


def shows_suite_failure(post: str) -> bool:
    """Anywhere, in a quotation or in what cannot be read too."""
    return bool(_FAILING.search(post))


def read_suite_block(post: str, later: str = "") -> SuiteBlock | None:
    """The block with the most failures, and the last among equals: one that passes may be there for comparison.

    None if the last cannot be read or has the remains of another after it, which may say the opposite.
    """
    # Each field gets a line of its own, whatever a log put before it, and even if the line breaks were lost.
    text = _BEFORE_KEY.sub("\n", _QUOTED.sub(">", post))
    blocks, rest = [], ""
    for header in list(_HEADER.finditer(text))[-MAX_BLOCKS:]:
        lines, ended = _own_lines(text[header.end() : header.end() + MAX_BLOCK_CHARACTERS])
        blocks.append(
            _read([line.strip() for line in lines if line.strip()], ended=ended) if header[1] == "1" else None
        )
        rest = text[header.end() + len("".join(lines)) :]
    if not blocks or not blocks[-1] or _REMAINS.search(rest + _QUOTED.sub(">", later)):
        return None
    return max(filter(None, reversed(blocks)), key=lambda block: (block.failed, not block.covers_the_stack))


def _own_lines(text: str) -> tuple[list[str], bool]:
    """The lines up to the block's end, and whether it has one."""
    lines: list[str] = []
    for line in text.splitlines(keepends=True)[:MAX_LINES]:
        if _FENCE.fullmatch(line.strip()):
            return lines, True
        lines.append(line)
        if line.strip() == "complete: yes":
            return lines, True
    return lines, False


def _read(lines: list[str], *, ended: bool) -> SuiteBlock | None:
    pairs = [(pair[1], pair[2]) for line in lines if (pair := _FIELD.fullmatch(line)) and pair[1] in _KEYS]
    fields = dict(reversed(pairs))
    found = {key: count for key in _COUNTS if (count := _COUNT.fullmatch(fields.get(key, "")))}
    counts = {key: int(count[1]) for key, count in found.items()}
    listed = [value for key, value in pairs if key == "fail"]
    # A block that lost its counts, or contradicts them, must not be read as a pass.
    if fields.get("mode") not in MODES or not counts.keys() >= {"passed", "skipped", "failed"}:
        return None
    if sum(key in _COUNTS for key, _ in pairs) != len(counts) or counts["failed"] < len(listed):
        return None
    if "layer" in fields and not counts["failed"]:
        return None

    gfx, reported_gfx = (
        fields[key] if _GFX.fullmatch(fields.get(key, "")) else None for key in ("gfx", "reported-gfx")
    )
    is_graded = "marginal" in counts
    failures = (_failure(text, certain=is_graded or fields["mode"] != "gpu") for text in listed[:MAX_FAILURES])
    has_notes = len(pairs) < len(lines) or any(count[2] for count in found.values())
    return SuiteBlock(
        mode=fields["mode"],
        passed=counts["passed"],
        skipped=counts["skipped"],
        failed=counts["failed"],
        failures=tuple(filter(None, failures)),
        gfx=gfx,
        reported_gfx=reported_gfx,
        profile=fields["profile"] if fields.get("profile") in PROFILES else None,
        layer=fields["layer"] if fields.get("layer") in LAYERS else None,
        marginal=counts.get("marginal"),
        complete=not fields.get("complete", "").startswith("no"),
        # Only the closing fence marks the end of a block from 0.1.0.
        intact=ended and not has_notes and fields.get("complete") in (("yes", "no") if is_graded else (None, "no")),
    )


def _failure(text: str, *, certain: bool) -> FailedCase | None:
    if not (found := _FAILURE.fullmatch(text)):
        return None
    case_id, status, *counts = found.groups()
    if status == "wrong" and not certain and case_id.partition("/")[0] not in _EXACT_OPS:
        status = "inexact"
    return FailedCase(case_id, status, *(int(count) for count in counts if count))
