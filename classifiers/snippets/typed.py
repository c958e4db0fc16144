"""A command that starts a given program, wherever it was pasted: after a prompt, in a CI log, or in a sentence."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from rocm_triage.classifiers.text.blocks import Block

_MAX_LINE = 6_000
_MAX_COMMANDS = 20
_CONTINUATION = re.compile(r"\\[ \t]*+\n")
_LIST = re.compile(r"\[((?:['\"][^'\"\n]{0,4000}+['\"](?:, )?){1,60}+)\]")  # as Python and Dockerfiles write a command
_VALUE = r"(?:\"[^\"\n]*+\"|'[^'\n]*+'|[^\s;'\"`]*+)"
_ASSIGNMENT = re.compile(rf"(?<![\w-])([A-Za-z_]\w{{0,79}}+)=({_VALUE})")
_ONLY_ASSIGNS = re.compile(rf"\W{{0,4}}+(?:export )?(?:\w{{1,80}}+={_VALUE} *+)++")
_REFERENCE = re.compile(r"\$\{?(\w++)\}?")
_SWITCH = re.compile(r"[A-Z][A-Z0-9_]*")
# These name the reporter's own devices, hosts or secrets.
_OF_THEIR_MACHINE = re.compile(r"VISIBLE_DEVICES|TOKEN$|KEY|SECRET|PASSWORD|PROXY|IFNAME|^MASTER_|^HF_|_IP$")
_LEADS_IN = re.compile(r"(?:^|[$#>:`]|^\W{0,4}[0-9]{0,2}[.)]?|\w=\S*+)\s*+$")
_OPERATOR = re.compile(r"[;&|<>()]+")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]  # from the program on, which is without its folder
    variables: Mapping[str, str]  # the switches that were set for it

    def option(self, *names: str) -> str | None:
        """The value that it was last given."""
        found = [value for name, value in _options(self.words) if name in names]
        return found[-1] if found else None

    def without(self, *, options: Collection[str] = (), flags: Collection[str] = ()) -> list[str]:
        """Its arguments, less those options with their values, and less those flags."""
        kept, words = [], iter(self.words[1:])
        for word in words:
            name = _spelled(word.partition("=")[0])
            if name in options and "=" not in word:
                next(words, None)
            elif name not in options and name not in flags:
                kept.append(word)
        return kept


def typed_commands(blocks: Sequence[Block], program: re.Pattern[str]) -> Iterator[Command]:
    """`program` matches from the command's first letter."""
    for block in (block for block in blocks if program.search(block.text)):
        known: dict[str, str] = {}
        left = _MAX_COMMANDS
        for line in _CONTINUATION.sub(" ", block.text).split("\n"):
            if len(line) > _MAX_LINE or not left:
                continue
            if _ONLY_ASSIGNS.fullmatch(line):
                known.update(_assignments(line))
            elif program.search(line) and (command := _read(line, program, known, is_prose=not block.is_pasted)):
                left -= 1
                yield command


def command_line(variables: Mapping[str, str], words: Sequence[str]) -> str:
    return " ".join([*(f"{name}={shlex.quote(value)}" for name, value in variables.items()), shlex.join(words)])


def _read(line: str, program: re.Pattern[str], known: dict[str, str], *, is_prose: bool) -> Command | None:
    if (listed := _LIST.search(line)) and program.search(listed[1]):
        line = shlex.join(word[1:-1] for word in re.findall(r"['\"][^'\"]*+['\"]", listed[1]))
    if not (found := program.search(line)):
        return None
    before, rest = line[: found.start()], line[found.start() :]
    known = {**known, **_assignments(before)}
    lexer = shlex.shlex(re.sub(r" [12]>", " >", rest.split("`")[0]), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        typed = list(takewhile(lambda word: not _OPERATOR.fullmatch(word), lexer))
    except ValueError:
        return None
    words = [_REFERENCE.sub(lambda name: known.get(name[1], name[0]), word) for word in typed]
    if is_prose and before.count("`") % 2 == 0 and not _stands_out(before, words):
        return None
    switches = {
        name: value
        for name, value in known.items()
        if _SWITCH.fullmatch(name) and not _OF_THEIR_MACHINE.search(name) and not re.search(r"[/\\$<]", value)
        if f"${name}" not in rest.replace("{", "")
    }
    return Command(tuple(words), switches)


def _stands_out(before: str, words: Sequence[str]) -> bool:
    """In a sentence, nothing shows where a command ends."""
    has_sentence = any(first.isalpha() and second.isalpha() for first, second in pairwise(words[1:]))
    return bool(_LEADS_IN.search(re.sub(r"\S*/$", "", before[-200:]))) and not has_sentence


def _assignments(text: str) -> dict[str, str]:
    return {name: value.strip("'\"") for name, value in _ASSIGNMENT.findall(text)}


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    for word, following in pairwise([*words, ""]):
        name, equals, value = word.partition("=")
        if word.startswith("-"):
            yield _spelled(name), value if equals else following


def _spelled(option: str) -> str:
    """argparse's users take either mark."""
    return option.replace("_", "-")
