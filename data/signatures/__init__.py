"""A log reduced to its errors, so that two logs of one fault give the same text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rocm_triage.data.signatures.rules import GENERIC, RULES, WRAPPER, Rule
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.triage import Signature

MAX_SIGNATURES = 8
_MAX_LINE = 700  # longer lines are logs that lost their line ends, and are read in pieces
_MAX_TEXT = 160
_SHORTEST_PREFIX = 40  # reporters cut long messages short; less than this says too little

_HINT = re.compile(
    r"c0000005|3221225477|1073741819|"
    r"error|fail|fault|assert|abort|not |no |timeout|timed out|undefined|unable|exception|\*\*\*|e: |depends|bug:"
    r"|reset|dumped|terminate|illegal|invalid|overwrite|keysig|no_pubkey|mismatch|unexpected|nothing|stopped|sig[sabi]"
    r"|t locate|t find|fatal|floating point|out of memory|cannot|what\(\):|(?:─▶|cause:) because"
)
# A traceback quotes the source, and a reproducer holds messages that it may never print.
_SOURCE = re.compile(
    r"(?:raise|except|throw|return|assert|if|echo|#define|//)[ (]"
    r"|(?:f?printf?|std::c(?:err|out)|logg(?:er|ing)\.\w+) ?[(<]"
)
_MARKUP = re.compile(r"^(?:> ?|[-*] |\[Issue\]:? ?|`++|\*\*(?!\*))++|(?:`++|\*\*|</\w++>)$")
# What CI, Docker, a super-build or a launcher puts before each line.
_PREFIX = re.compile(
    r"^(?:[0-9-]{10}T[0-9:.]{8,20}Z ?|#[0-9]++ [0-9.]++ |##\[error\]|\[[a-zA-Z][\w+.-]{1,40}(?: [a-z]++)?\](?::? |$))++"
)
_NOISE = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[`‘’\"]", "'"),
        (r"\bhttps?://[^\s']++", "URL"),
        (r"(?<![\w.+~:@%/\\-])(?:[A-Za-z]:)?[\w.+~@%-]*+(?:[/\\]++[\w.+~@%-]++){2,}+", lambda m: _file_name(m[0])),
        (r"(?<![\w.])\.{0,2}[/\\](?=\w)", ""),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "ID"),
        (r"\b(?:[0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]\b", "PCI"),
        (r"\b[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9:.,]{8,20}Z?", "TIME"),
        (r"\b0x[0-9a-fA-F]++|\b(?=[a-f]*+[0-9])[0-9a-f]{12,}+\b", "ADDR"),
        (r"\b(?:tmp|comgr-)(?=\w{0,7}[0-9_])\w{6,8}\b", "TMP"),
        (r"(?<=\.so)(?:\.[0-9]++)++", ""),
        (r"\bt[0-9]++\b", "tN"),  # LLVM's node numbers
        (r"(?<![\w.])-?[0-9]++(?:\.[0-9]++)*+(?:e[-+]?[0-9]++)?(?: ?(?:[KMGT]i?B|bytes)\b|m?s\b)?(?!\w)", "N"),
    )
)
# How loggers mark a line that the program goes on after.
_WARNING = re.compile(
    r"(?<![-\w])(?:\w*Warning|[Ww]arning|WARN(?:ING)?|INFO|DEBUG)(?: ?[:\]|]| \[| [-0-9])|^\[?[WI][0-9]{3,4} |^\[W "
    r"|Exception ignored|\((?:ignored|non-fatal)\)|\bwarnings\.warn\("
)
_CODE = re.compile(r"\b(?:code|status|errno|error|signal)[ :=(]{1,3}(-?[0-9]{1,5})\b(?!\.[0-9])", re.IGNORECASE)
_MEASURE = re.compile(
    r"(?<![\w.])([0-9]{1,30}(?:\.[0-9]++(?:e[-+]?[0-9]++)?|e[-+]?[0-9]++))(?![.%][0-9)]|\w)(?: ([KMGT])i?B)?"
)
_SAME_SCALE = 100  # two measurements of one fault differ by less than this factor
_FIGURE = re.compile(r"(?<![\w.])-?[0-9]++(?:\.[0-9]++)?(?:e[-+]?[0-9]++)?(?!\w)")


@dataclass(frozen=True)
class LoggedError:
    signature: Signature
    line: str  # whole, where the signature's may be cut


def find_signatures(text: str) -> tuple[Signature, ...]:
    """The errors in a log or a post, most telling first."""
    return tuple(_all_signatures(text)[:MAX_SIGNATURES])


def errors_in(log: str) -> list[LoggedError]:
    """In the order in which each was last printed, and without the warnings."""
    lines = reversed(dict.fromkeys(reversed(list(_lines(log)))))
    found = ((line, _read_line(line)) for line in lines if not is_warning(line))
    return [LoggedError(ranked[1], line) for line, ranked in found if ranked]


def is_warning(line: str) -> bool:
    """The mark must come before the error, whose own message may speak of warnings."""
    mark = _WARNING.search(line)
    return mark is not None and not re.search(r"(?:Error|error|ERROR):", line[: mark.start()])


def same_failure(reported: Sequence[Signature], log: str) -> Signature | None:
    """The issue's own signature, if the log shows it."""
    shown = {match_error(reported, error) for error in errors_in(log)}
    return next((own for own in reported if own in shown), None)


def match_error(reported: Sequence[Signature], error: LoggedError) -> Signature | None:
    """One that says only that something failed counts where the issue has nothing more telling."""
    telling = [signature for signature in reported if not WRAPPER.match(signature.text)]
    return next((own for own in telling or reported if _alike(own, error.signature)), None)


def figures(line: str) -> list[float]:
    return [float(figure) for figure in _FIGURE.findall(line)]


def _alike(own: Signature, shown: Signature) -> bool:
    if own.text != shown.text and not (len(own.text) >= _SHORTEST_PREFIX and shown.text.startswith(f"{own.text} ")):
        return False
    sizes = [size for size in (_measure(own.line), _measure(shown.line)) if size is not None]
    if len(sizes) == 2 and max(sizes) > _SAME_SCALE * min(sizes):
        return False
    if not re.search(r"\bN\b", own.text):
        return True
    # Most numbers are noise, but another code is another error, and a difference of 0 is no difference.
    ours, theirs = _CODE.findall(own.line), _CODE.findall(shown.line)
    measured = figures(shown.line)
    vanished = measured and not any(measured) and any(figures(own.line))
    return not (ours and theirs and ours[0] != theirs[0]) and not vanished


def _measure(line: str) -> float | None:
    """The first figure in an error that is no count and no id, such as a difference or the size of an allocation."""
    error = _match(line)
    found = _MEASURE.search(line, error[1].start() if error else 0)
    return float(found[1]) * 1024 ** " KMGT".index(found[2] or " ") if found else None


def _all_signatures(text: str) -> list[Signature]:
    found: dict[str, tuple[int, Signature]] = {}
    for ranked in filter(None, map(_read_line, dict.fromkeys(_lines(text)))):
        found.setdefault(ranked[1].text, ranked)
    return [signature for _, signature in sorted(found.values(), key=lambda ranked: ranked[0])]


def _read_line(line: str) -> tuple[int, Signature] | None:
    if not (found := _match(line)):
        return None
    signature = _signature(*found, line)
    return 9 if WRAPPER.match(signature.text) else found[0].rank, signature


def _match(line: str) -> tuple[Rule, re.Match[str]] | None:
    lower = line.lower()
    if not _HINT.search(lower) or _SOURCE.match(line):
        return None
    return next(((rule, m) for rule in RULES if rule.needle in lower and (m := rule.pattern.search(line))), None)


def _lines(text: str) -> Iterator[str]:
    """An error that is spread over several lines comes as one."""
    lines = [_PREFIX.sub("", " ".join(line.split())) for line in clean_text(text).split("\n")]
    for number, line in enumerate(lines):
        if line.endswith(":") and "CMake Error" in line:
            line = " ".join([line, *filter(None, lines[number + 1 : number + 3])][:2])
        elif line.endswith(" are not close!"):
            line = " ".join([line, *(each for each in lines[number + 1 : number + 5] if "bsolute difference" in each)])
        elif line == "AssertionError":  # only its condition tells it from another
            line = ": ".join([line, *(each for each in lines[max(0, number - 2) : number] if each[:7] == "assert ")])
        for start in range(0, len(line), _MAX_LINE - _MAX_TEXT):
            yield _MARKUP.sub("", line[start : start + _MAX_LINE]).strip()
            if start + _MAX_LINE >= len(line):
                break


def _signature(rule: Rule, match: re.Match[str], line: str) -> Signature:
    text = rule.template.format(*(_without_noise(group or "") for group in match.groups()))
    text = " ".join(text.split())
    if len(text) > _MAX_TEXT:
        text = text[:_MAX_TEXT].rsplit(" ", 1)[0]
    text = text.rstrip(" .!:,;…")
    # Keep the error in sight when the line is cut for quoting.
    quoted = line[match.start() :] if match.start() > 80 else line
    return Signature(text, quoted, generic=bool(WRAPPER.match(text) or GENERIC.match(text)))


def _without_noise(text: str) -> str:
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return text


def _file_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]
