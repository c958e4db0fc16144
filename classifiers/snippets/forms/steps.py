"""Shell steps, spread over a post: a program in one block or attachment, and the commands that run it in others."""

import re

from rocm_triage.classifiers.snippets.forms.post import Lacking, Post, written_out
from rocm_triage.classifiers.snippets.installs import SDK_TEST_ON_THE_GPU
from rocm_triage.classifiers.snippets.python import python_program
from rocm_triage.classifiers.snippets.shell import commands_in, is_in_steps, script_of, unwrap_python
from rocm_triage.classifiers.snippets.typed import command_line, typed_commands
from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.types.triage import Reproducer

HINTS = ("python", "import ", "rocm_sdk", "-bench", "Driver", "Profiler")

_STARTS = re.compile(
    r"(.*?)\bpython[0-9.]{0,5} (?:-u )?(?:\S{0,200}/)?(\w[\w.-]{0,80}\.py)\b(.*)", re.ASCII | re.DOTALL
)
_VARIABLES = re.compile(r"(?:\w++=[\w.,:+-]*+ ++)*+")
_EXPORT = re.compile(r"export (?!\w*VISIBLE_DEVICES)\w+=[\w.,:+-]*")
# The planned environment stands in for these.
_ENTERS = re.compile(
    r"(?:sudo )?(?:docker|podman) (?:pull |run .*(?:-it\b|-ti\b)|exec -it )|(?:source|\.) \S*activate$|conda activate "
    r"|python[0-9.]* -m venv |cd [\w./~-]+$",
    re.DOTALL,
)
_CLIENT = re.compile(r"\b(?:(?:roc|hip)[a-z]{3,9}-bench|MIOpenDriver|ckProfiler)(?:\.exe)?(?= )")
_OF_A_LINK = re.compile(r"^-Wl,|^-Xlinker|\.(?:lib|obj|so[.0-9]*|[ao])$")  # then the client is what is being built
_SETS_UP = re.compile(
    r"(?:py|python[0-9.]*|uv) (?:-\S+ )*venv\b|\S*[\\/][Aa]ctivate(?:\.bat|\.ps1)?$|mkdir [\w./-]+$"
    r"|(?:python[0-9.]* -m |uv )?pip3? (?:install|list|show|freeze)\b"
)
_IMPORTS = re.compile(r"(?:import [\w.]++|from [\w.]++ import \w++)")
_OWN_DEVICES = re.compile(r"\b\w*VISIBLE_DEVICES=\S* +")


def find(post: Post) -> Reproducer | Lacking | None:
    own = {id(block) for block, _ in post.programs}
    blocks = [block for block in post.blocks if id(block) not in own and not block.attachment]
    typed = [(block, commands_in(block)) for block in blocks]
    if code := _program_and_command(post, [command for _, commands in typed for command in commands]):
        return Reproducer("shell", code)
    if post.programs:
        return None
    steps = [command for block, commands in typed if _is_step(block) for command in commands]
    code = script_of([command for command in steps if not _ENTERS.match(command)])
    if not code and not any(script_of(commands) for _, commands in typed):
        code = _client(post)
    if code or SDK_TEST_ON_THE_GPU.search(post.text):
        return Reproducer("shell", code or "rocm-sdk test\n")
    code = _after_the_install(steps) or _lone_import(post)
    return Reproducer("python", code) if code else None


def _after_the_install(steps: list[str]) -> str | None:
    """The planned environment stands in for the install, so the program may import only what that has."""
    rest = [command for command in steps if not _ENTERS.match(command) and not _SETS_UP.match(command)]
    return python_program(unwrap_python(rest[0]) or "") if len(rest) == 1 else None


def _lone_import(post: Post) -> str | None:
    """The title says that an import goes wrong, and a step is that very import."""
    steps = (command for block in post.blocks if is_in_steps(block) for command in commands_in(block))
    return next((python_program(each) for each in steps if _IMPORTS.fullmatch(each) and each in post.title), None)


def _is_step(block: Block) -> bool:
    """Between the steps stand sentences, and after them what they printed."""
    if not is_in_steps(block):
        return False
    return ("$ " in block.text or not find_signatures(block.text[:5000])) if block.is_pasted else "`" in block.text


def _client(post: Post) -> str | None:
    """A library's benchmark client, among its own output. The libraries also log each call as one, up to the fault."""
    found = [each for each in typed_commands(post.blocks, _CLIENT) if sum(word[:1] == "-" for word in each.words) > 1]
    found = [each for each in found if not any(map(_OF_A_LINK.search, each.words))]
    if not found:
        return None
    program, *arguments = found[-1].words
    return script_of([command_line(found[-1].variables, [program.removesuffix(".exe"), *arguments])])


def _program_and_command(post: Post, commands: list[str]) -> str | None:
    """Only where the command adds something: a program alone is watched as well, and read more easily."""
    for at, command in enumerate(commands):
        if not (started := _STARTS.fullmatch(command)) or not (program := post.program_called(started[2])):
            continue
        before, arguments = _OWN_DEVICES.sub("", started[1]), re.split(r" 2?[>|]", started[3])[0].rstrip()
        exports = [each for each in dict.fromkeys(commands[:at]) if _EXPORT.fullmatch(each)]
        if (
            _VARIABLES.fullmatch(before)
            and re.fullmatch(r"[\w =,.:+-]*", arguments)
            and (before or arguments or exports)
        ):
            lines = [*exports, f"{before}python3 {started[2]}{arguments}"]
            return written_out({started[2]: program}) + "\n".join(lines) + "\n"
    return None
