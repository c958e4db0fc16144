"""The whole source files that a post holds, with the names that it gives them."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rocm_triage.classifiers.snippets.roles import role_of
from rocm_triage.classifiers.text.blocks import Block

CMAKE_LISTS = "CMakeLists.txt"
FILE_NAME = r"\w[\w+-]{0,60}(?:\.\w{1,10})?\.(?:cpp|cc|cxx|c|cu|hip|h|hpp|cuh|cl|ll|[fF]90)"
ROCM_HEADER = re.compile(r"hip|roc|hsa|miopen|rccl|amd_|thrust/|ck/|ck_tile/")

_NAME = re.compile(rf"(?<![\w.+-])({FILE_NAME})(?![\w+-]|\.\w|:[0-9])")
_WRITTEN = re.compile(r"(?ms)^[^\n]{0,80}\bcat ([^\n]{0,100}<<-? ?['\"]?(\w{1,30})[^\n]{0,100})\n(.*?)\n\2$")
_PROMPT = re.compile(r"(?m)^(?:\S{0,80} ?\$|>) ")
_STARTS = re.compile(
    r"(?m)^[ \t]*+(?:#[ \t]*+(?:include|define|if|pragma)|//|/\*|template\b|typedef |using |struct |extern |namespace "
    r"|(?:static |inline |constexpr )?(?:__(?:global|device|host|kernel|attribute)|kernel |void |int ))"
)
_INCLUDE = re.compile(r'(?m)^[ \t]*+#[ \t]*+include[ \t]*+[<"]([^>"\n]++)')
_SYSTEM_HEADER = re.compile(r"[a-z_]+|(?:sys|bits|linux|CL)/.*|(?:std\w+|math|string|assert|unistd|omp|time|float)\.h")
_OTHER_SYSTEM_HEADERS = {"limits.h", "complex.h", "pthread.h", "dlfcn.h", "inttypes.h", "errno.h", "fcntl.h"}
_COMMENT_OR_STRING = re.compile(r'//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?|"(?:[^"\\\n]|\\.)*+"?')
_NOT_SOURCE = re.compile(r"(?m)^[ \t]*+(?:(?:\.\.\.|…)[ \t]*+$|[0-9]++ \||@@ )|:[0-9]++: (?:fatal )?(?:error|note):")
_LOG_STARTS = re.compile(r"(?m)^(?:In file included from |\S{1,200}:[0-9]++:[0-9]++: |CMake Error|-- )")
_MAX_CHARACTERS = 40_000


class SourceFile(NamedTuple):
    name: str | None
    suffix: str  # for one that has no name
    text: str


def source_files(blocks: Sequence[Block]) -> Iterator[SourceFile]:
    for at, block in enumerate(blocks[:60]):
        if block.kind != "code" or len(block.text) > _MAX_CHARACTERS or block.language in {"diff", "patch"}:
            continue
        lead_in = blocks[at - 1].text.strip().split("\n")[-1] if at and blocks[at - 1].kind == "prose" else ""
        for label, text in _pieces(textwrap.dedent(block.text), lead_in[-300:] or block.heading):
            if (found := _whole_file(text)) and role_of(blocks, at) != "remedy":
                first_line = text.strip().split("\n")[0]
                names = _NAME.findall(first_line if first_line.startswith("//") else "") or _NAME.findall(label)
                yield found._replace(name=found.name or (names[-1] if names else None))


def has_its_headers(file: SourceFile, given: Sequence[str]) -> bool:
    """Without one, it would fail for a cause of our making."""
    return all(
        ROCM_HEADER.match(name) or _SYSTEM_HEADER.fullmatch(name) or name in _OTHER_SYSTEM_HEADERS or name in given
        for name in _INCLUDE.findall(_without_comments(file.text))
    )


def is_for_rocm(file: SourceFile) -> bool:
    return any(map(ROCM_HEADER.match, _INCLUDE.findall(file.text))) or bool(re.search("__global__|amdgcn", file.text))


def has_main(file: SourceFile) -> bool:
    return file.suffix == ".f90" or bool(re.search(r"\bmain\s{0,20}\(", _without_comments(file.text)))


def _without_comments(text: str) -> str:
    return _COMMENT_OR_STRING.sub(lambda found: found[0] if found[0][0] == '"' else "", text)


def _pieces(text: str, label: str) -> Iterator[tuple[str, str]]:
    """Each with the words that may name it. A session shows a file with `cat`, or writes it so."""
    if "<<" in text and 0 < text.count("cat ") < 10 and (written := _WRITTEN.findall(text)):
        yield from ((command, content) for command, _, content in written)
        return
    before, *commands = _PROMPT.split(text)
    yield label, before
    yield from ((line, shown) for line, _, shown in (each.partition("\n") for each in commands) if line[:4] == "cat ")


def _whole_file(text: str) -> SourceFile | None:
    if re.search(r"(?im)^[ \t]*+project ?\(", text):
        text = _LOG_STARTS.split(text)[0]
        is_whole = not _NOT_SOURCE.search(text) and not re.search(r"(?i)\badd_subdirectory ?\(", text)
        return SourceFile(CMAKE_LISTS, "", text[: text.rfind(")") + 1].strip("\n")) if is_whole else None
    if re.search(r"(?m)^define .{0,200}@", text) and text.count("{") == text.count("}"):
        return SourceFile(None, ".ll", text.strip("\n"))
    if re.search(r"(?im)^[ \t]*+program \w", text) and re.search(r"(?i)\bend(?: program[ \w]*+)?\s*+\Z", text):
        return SourceFile(None, ".f90", text.strip("\n"))
    if not (start := _STARTS.search(text)):
        return None
    code = text[start.start() :]
    # The compiler's answer may follow in the same block; one that is quoted in a comment is part of the file.
    masked = _COMMENT_OR_STRING.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), code)
    bare = _LOG_STARTS.split(masked)[0]
    ends = [found.end() for found in re.finditer(r"(?m)[;}]|^[ \t]*+#[^\n]*+", bare)]
    if not ends or bare.count("{") != bare.count("}") or _NOT_SOURCE.search(bare[: ends[-1]]):
        return None
    return SourceFile(None, ".hip", code[: ends[-1]].strip("\n"))
