"""The reproducer in a thread. It is run as it stands, with no network, so it needs nothing that set-up cannot fetch."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rocm_triage.classifiers.snippets.forms import FORMS
from rocm_triage.classifiers.snippets.forms.post import Lacking, Post
from rocm_triage.classifiers.snippets.python import ELISION, PROMPT, python_program, unfenced_python
from rocm_triage.classifiers.snippets.roles import Role, role_of
from rocm_triage.classifiers.snippets.shell import shell_script, unwrap_python
from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.types.triage import Reproducer

_MAX_CHARACTERS = 40_000  # somebody has to read it before they approve it
_MAX_BLOCKS = 60
_PROGRAMS = {"python", "hip"}
_NOT_A_REPRODUCER = re.compile(
    r"rocminfo|workaround|solution|\bfix|operating system|^[cg]pu$|rocm version|environment|system info"
)

_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+([<"])([^>"\n]++)', re.MULTILINE)
_ROCM_HEADER = re.compile(r"hip|roc|hsa|miopen|rccl|amd_|thrust/|ck/|ck_tile/")
_MAIN = re.compile(r"\b(?:int|auto)\s{1,20}main\s{0,20}\(")
_C_COMMENT_OR_STRING = re.compile(r'//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?|"(?:[^"\\\n]|\\.)*+"?')
_C_START = re.compile(r"^[ \t]*+(?:#[ \t]*+(?:include|define|if|pragma)|//|/\*)", re.MULTILINE)


def find_reproducer(text: IssueText) -> Reproducer | None:
    return read_reproducer(text)[0]


def read_reproducer(text: IssueText) -> tuple[Reproducer | None, str | None]:
    """The reporter's first, until they plainly say that another program fails. Or else what one lacks."""
    chosen: Reproducer | None = None
    hashes: list[str] = []
    lacking: list[str] = []
    for comment, blocks in text.posts:
        # An opening post may say "this works on 6.3" of its reproducer. A reply that says so shows a way out.
        unwanted = {"remedy", "way-out"} if comment else {"remedy"}
        found = list(_snippets(blocks, text.issue.title))
        for each in _in_forms(text, blocks, unwanted):
            if isinstance(each, Lacking):
                lacking.append(each.sentence)
            else:
                found.append(_Snippet(each, "unsaid", is_form=True))
        hashes += [each.reproducer.sha256 for each in found]
        best = max((each for each in found if each.role not in unwanted), key=_worth, default=None)
        if best and (not chosen or _replaces(best, chosen)):
            chosen = replace(best.reproducer, comment_id=comment.id if comment else None)
    return (replace(chosen, in_thread=tuple(hashes)), None) if chosen else (None, next(iter(lacking), None))


class _Snippet(NamedTuple):
    reproducer: Reproducer
    role: Role
    is_form: bool = False


def _worth(snippet: _Snippet) -> tuple[bool, ...]:
    """A program with the command that runs it; a program that works; a form; any other program; commands."""
    language, code = snippet.reproducer.language, snippet.reproducer.code
    is_program = language in _PROGRAMS
    return (
        snippet.role != "way-out",
        snippet.is_form and code.startswith("cat > "),
        is_program and _does_work(code),
        snippet.reproducer.supplies is not None,
        is_program,
        snippet.is_form,
    )


def _replaces(later: _Snippet, chosen: Reproducer) -> bool:
    """It takes the reporter's word. A look at versions or devices is no reproducer."""
    if later.reproducer.language not in _PROGRAMS:
        return False
    if chosen.language in _PROGRAMS and not _does_work(chosen.code):
        return later.role == "fails" or _does_work(later.reproducer.code)
    return later.role == "fails" and _does_work(later.reproducer.code)


def _in_forms(text: IssueText, blocks: Sequence[Block], unwanted: set[str]) -> Iterator[Reproducer | Lacking]:
    said = "\n".join([text.title, *(block.text for block in blocks)])
    is_attached = any(block.attachment for block in blocks)
    forms = [form for form in FORMS if any(hint in said for hint in form.HINTS) or (is_attached and not form.HINTS)]
    if not forms:
        return
    # What works is often shown beside what fails, so it counts only where the post has nothing else.
    roles = [(block, role_of(blocks, at)) for at, block in enumerate(blocks[:_MAX_BLOCKS]) if not _is_pictured(block)]
    kept = [block for block, role in sorted(roles, key=lambda each: each[1] == "way-out") if role not in unwanted]
    programs = [
        (block, code)
        for block in kept
        if _is_readable(block) and (code := python_program(textwrap.dedent(block.text), with_arguments=True))
    ]
    post = Post(text.title, kept, text.whole, programs)
    yield from filter(None, (form.find(post) for form in forms))


def _is_pictured(block: Block) -> bool:
    return block.attachment is not None and block.attachment.kind == "screenshot"


def _is_readable(block: Block) -> bool:
    return len(block.text) <= _MAX_CHARACTERS and (not block.attachment or block.attachment.is_whole)


def _snippets(blocks: Sequence[Block], title: str) -> Iterator[_Snippet]:
    for at, block in enumerate(blocks[:_MAX_BLOCKS]):
        if not _is_readable(block) or block.language in {"diff", "patch", "dockerfile", "yaml", "cmake"}:
            continue
        text = textwrap.dedent(block.text).strip("\n")
        unfenced = unfenced_python(text) if block.kind == "prose" else None
        if code := python_program(text) or python_program(unwrap_python(text) or "") or unfenced:
            if not _NOT_A_REPRODUCER.search(block.heading) or _does_work(code):
                yield _Snippet(Reproducer("python", code), role_of(blocks, at))
        elif not _NOT_A_REPRODUCER.search(block.heading) and (code := shell_script(block, title)):
            # Before HIP, since a script may write its own source.
            yield _Snippet(Reproducer("shell", code), role_of(blocks, at))
        elif code := _hip(text):
            yield _Snippet(Reproducer("hip", code), role_of(blocks, at))


def _does_work(code: str) -> bool:
    """More than a look at versions and devices."""
    calls = re.findall(r"\b(\w++)\(", code)
    return any(not re.match(r"print|is_|get_|device|current_|list_|version|range|len|format", call) for call in calls)


def _hip(text: str) -> str | None:
    start = _C_START.search(text)
    if not start or not _MAIN.search(text):
        return None
    code = PROMPT.split(text[start.start() :])[0]
    code = code[: code.rfind("}") + 1] + "\n"
    includes = _INCLUDE.findall(code)
    bare = _C_COMMENT_OR_STRING.sub("", code)
    complete = (
        _MAIN.search(bare)
        and bare.count("{") == bare.count("}")
        and not ELISION.search(bare)
        and (any(_ROCM_HEADER.match(name) for _, name in includes) or "__global__" in bare)
        and not any(name.startswith(("cuda", "mpi.h")) for _, name in includes)
        and all(mark == "<" or _ROCM_HEADER.match(name) or name.startswith("std") for mark, name in includes)
    )
    return code if complete else None
