"""Commands that can be run as they stand, as distinct from output and from install transcripts."""

import re
import shlex
from collections.abc import Collection, Sequence
from itertools import pairwise

from rocm_triage.classifiers.text.blocks import Block

_PROMPT = re.compile(
    r"(?:\([\w .-]{1,40}\) ?)?(?:(?:\[?[\w.-]{1,40}@[^$#\n]{1,120}[$#]|[\w~/.-]{0,60} ?\$|[❯➜%λ]) ++"
    r"|(?:PS )?[A-Za-z]:\\[^>\n]{0,200}> *+)"
)
_WINDOWS_PROGRAM = re.compile(r"\A(?:\.[\\/])?([\w-]{1,40})\.exe(?!\S)")
_WINDOWS_VARIABLE = re.compile(r"\A(?:set |\$[Ee]nv:)([A-Z][A-Z0-9_]{0,79}) ?= ?(\"?)([\w.,:+-]++)\2\Z")
_HEREDOC = re.compile(r"<<-? ?['\"]?(\w{1,30})")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*+=")
_CODE_SPAN = re.compile(r"`([^`\n]{3,500})`")
_LIST_ITEM = re.compile(r"^(?:(?:[0-9]{1,2}[.)]|[-*]) ++)?(?:(?:Run|run|Execute):? ++)?")
_PLACEHOLDER = re.compile(r"<[A-Za-z][\w -]{0,40}>|/path/to|\.\.\.|/home/|~/|https?://|[A-Z]:\\")
_SOURCE_FILE = re.compile(r"[^-].*\.(?:py|sh|cpp|cc|c|cu|hip|cl|ll|f90|F90|o|txt|yaml|json|onnx|gguf|csv)")
_PYTHON = re.compile(r"python[0-9.]*")
_WORKLOAD = re.compile(
    r"(?:roc|hip)[a-z]++(?:lt)?-(?:bench|test)|MIOpenDriver|ckProfiler|rocm-bandwidth-test|rocm-sdk|migraphx-driver"
)
_NEEDS_INPUT = re.compile(r"hipcc|(?:amd)?(?:clang|flang)(?:\+\+)?|llc|rocprof(?:v[23])?")
# Mostly pasted to describe the machine, so these count only among the steps of an issue about that tool.
_PROBE = re.compile(r"rocminfo|clinfo|(?:rocm|amd)-smi|hipconfig|rocm_agent_enumerator|(?:amdgpu|offload)-arch")
_HARMLESS = {"export", "unset", "set", "echo", "printf", "cat", "grep", "head", "tail", "mkdir", "cd", "tee", "chmod"}
_CHANGES_THE_GPU = re.compile(r"set$|reset$|-r$|--(?:set|reset|gpureset|load)")
_MAX_COMMANDS = 40


def shell_script(block: Block, title: str) -> str | None:
    return script_of(commands_in(block), subject=title.lower() if is_in_steps(block) else "")


def commands_in(block: Block) -> list[str]:
    if block.kind == "code":
        return _commands(block.text)
    if not is_in_steps(block):
        return []
    lines = [_LIST_ITEM.sub("", line, count=1) for line in block.text.split("\n")[:_MAX_COMMANDS]]
    return _commands("\n".join(_CODE_SPAN.findall(block.text) or lines))


def is_in_steps(block: Block) -> bool:
    return "repro" in block.heading or "steps" in block.heading


def script_of(commands: Sequence[str], *, made: Collection[str] = (), subject: str = "") -> str | None:
    """If they need no file but those `made`. A tool that only looks at the machine counts if `subject` names it."""
    if not 0 < len(commands) <= _MAX_COMMANDS:
        return None
    files = set(made)
    shows_something = False
    for command in commands:
        first_line = command.split("\n")[0] if _HEREDOC.search(command) else command
        if _PLACEHOLDER.search(first_line) or not (pipeline := _pipeline(first_line)):
            return None
        for words in pipeline:
            if not _stands_alone(words, files):
                return None
            program = words[0].rsplit("/", 1)[-1]
            if _PROBE.fullmatch(program):
                shows_something |= program in subject
            elif program not in _HARMLESS and words[1:] and not {"--version", "--help"} & set(words):
                shows_something = True
    return "\n".join(commands) + "\n" if shows_something else None


def unwrap_python(text: str) -> str | None:
    """The program in a lone `python -c` or `python <<EOF`. With variables or other commands, it stays a script."""
    commands = _commands(text) if "python" in text else []
    if len(commands) != 1:
        return None
    first, *rest = commands[0].split("\n")
    if _HEREDOC.search(first):
        is_plain = re.fullmatch(r"python[0-9.]* (?:- )?<< ?['\"]?\w+['\"]?", first)
        return "\n".join(rest[:-1]) if is_plain and "$" not in commands[0] else None
    words = _words(commands[0])
    is_plain_call = len(words) == 3 and _PYTHON.fullmatch(words[0]) and words[1] == "-c" and "$" not in words[2]
    return words[2] if is_plain_call else None


def _commands(text: str) -> list[str]:
    """Whole commands. Where some lines have a prompt, the others are output."""
    all_lines = text.split("\n")
    has_prompts = any(_PROMPT.match(line) for line in all_lines)
    lines = iter(all_lines)
    commands: list[str] = []
    for line in lines:
        prompt = _PROMPT.match(line)
        command = line[prompt.end() if prompt else 0 :].strip()
        if (has_prompts and not prompt) or not command or command.startswith("#"):
            continue
        parts = [_as_on_linux(command)]
        if heredoc := _HEREDOC.search(command):
            while parts[-1] != heredoc[1]:
                if (following := next(lines, None)) is None:
                    return []
                parts.append(following)
        else:
            quote = found[1] if (found := re.search(r" -c (['\"])", command)) else ""
            is_open = bool(quote) and command.count(quote) % 2 == 1
            while (is_open or parts[-1].endswith("\\")) and (following := next(lines, None)) is not None:
                parts.append(following.rstrip())
                is_open ^= bool(quote) and following.count(quote) % 2 == 1
        commands.append("\n".join(parts))
        if len(commands) > _MAX_COMMANDS:
            break
    return commands


def _as_on_linux(command: str) -> str:
    return _WINDOWS_VARIABLE.sub(r"export \1=\3", _WINDOWS_PROGRAM.sub(r"\1", command))


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(command.replace("\\\n", " "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return []


def _pipeline(command: str) -> list[list[str]]:
    """The simple commands in a line, each without the variables set before it."""
    simple: list[list[str]] = [[]]
    for word in _words(command):
        if word in {"|", "||", "&&", ";"}:
            simple.append([])
        elif simple[-1] or not (_ASSIGNMENT.match(word) or word in {"env", "time"}):
            simple[-1].append(word)
    return [words for words in simple if words] or ([["export"]] if _ASSIGNMENT.match(command) else [])


def _stands_alone(words: list[str], made: set[str]) -> bool:
    """Whether a ROCm image has the program and the script has made its inputs. Adds its outputs to `made`."""
    names = [word.removeprefix("./") for word in words]
    made |= {name for before, name in pairwise(names) if before in {">", ">>", "-o", "tee"}}
    program = words[0].rsplit("/", 1)[-1]
    if words[0].startswith(".") or names[0] in made:
        return names[0] in made or (names[0] == "a.out" and bool(made))
    if any(_SOURCE_FILE.fullmatch(name) and " " not in name and name not in made for name in names[1:]):
        return False
    if _PYTHON.fullmatch(program):
        inline = "-c" in words or "<<" in words
        return (inline or any(name in made for name in names)) and "from_pretrained" not in words[-1]
    if _NEEDS_INPUT.fullmatch(program):
        return "-" in names or any(_SOURCE_FILE.fullmatch(name) or f"./{name}" in words for name in made & set(names))
    if program in {"cd", "mkdir"}:
        made.update(names[1:] if program == "mkdir" else ())
        return names[-1] in made or names[-1] == "/tmp"
    if _PROBE.fullmatch(program):
        # Prose that starts with a tool's name is no command.
        is_sentence = len(words) > 1 and program != "amd-smi" and words[1][0].isalpha()
        return not is_sentence and not any(_CHANGES_THE_GPU.match(word) for word in words[1:])
    return program in _HARMLESS or bool(_WORKLOAD.fullmatch(program))
