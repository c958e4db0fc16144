"""A program of several attached files, or an attached shell script. A lone program is read as if it had been pasted."""

import re
from collections.abc import Mapping

from rocm_triage.classifiers.snippets.forms.post import Lacking, Post, file_name, written_out
from rocm_triage.classifiers.snippets.python import python_program
from rocm_triage.classifiers.snippets.shell import commands_in, script_of
from rocm_triage.data.types.triage import Reproducer

HINTS = ()  # any attachment

_SOURCE = re.compile(r"\w[\w.-]{0,80}\.(?:py|sh|hip|cu|cpp|cc|c|h|hpp)", re.ASCII)
_MAX_CHARACTERS = 40_000  # somebody has to read it before they approve it


def find(post: Post) -> Reproducer | Lacking | None:
    attached = {name: block for block in post.blocks if _SOURCE.fullmatch(name := file_name(block) or "")}
    files = {name: block.text for name, block in attached.items() if block.attachment and block.attachment.is_whole}
    if sum(map(len, files.values())) > _MAX_CHARACTERS:
        files = {}
    sources = {name: text for name, text in files.items() if not name.endswith(".sh")}
    for name in (name for name in files if name.endswith(".sh")):
        if script_of(commands_in(attached[name]), made=sources):
            return Reproducer("shell", written_out(_used(files[name], sources)) + files[name].strip("\n") + "\n")
    for name in (name for name in sources if name.endswith(".py")):
        used = {each: text for each, text in _used(files[name], sources).items() if each != name}
        modules = {each.removesuffix(".py"): text for each, text in used.items() if each.endswith(".py")}
        if modules and python_program(files[name], beside=modules) and not python_program(files[name]):
            return Reproducer("shell", f"{written_out({**used, name: files[name]})}python3 {name}\n")
    if len(files) < len(attached):
        return Lacking("The attached program is too long to be read and approved.")
    return Lacking("The attached program needs a file, a package or data that the report lacks.") if files else None


def _used(text: str, sources: Mapping[str, str]) -> dict[str, str]:
    """The files that the text names, and those that they name."""
    used: dict[str, str] = {}
    unread = [text]
    while unread:
        words = set(re.findall(r"[\w-]+", unread.pop()))
        named = {name: each for name, each in sources.items() if name.split(".")[0] in words and name not in used}
        used |= named
        unread += named.values()
    return used
