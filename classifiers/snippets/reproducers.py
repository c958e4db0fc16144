"""The self-contained snippet in a thread. It is run as it stands, with no network, so it must need nothing else."""

import ast
import builtins
import re
import sys
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rocm_triage.classifiers.snippets.roles import Role, role_of
from rocm_triage.classifiers.snippets.shell import shell_script, unwrap_python
from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.types.triage import Reproducer

_MAX_CHARACTERS = 40_000  # somebody has to read it before they approve it
_MAX_BLOCKS = 60
_NOT_A_REPRODUCER = re.compile(
    r"rocminfo|workaround|solution|\bfix|operating system|^[cg]pu$|rocm version|environment|system info"
)

_IMPORT = re.compile(r"^[ \t]*+(?:>>> |In \[[0-9]++\]: )?(?:import [A-Za-z_]|from [\w.]++ import )", re.MULTILINE)
_SESSION_START = re.compile(r">>> |In \[[0-9]++\]: ")
_SESSION_LINE = re.compile(r"(?:>>>|\.\.\.|In \[[0-9]++\]:| {1,8}\.\.\.:) (.*)")
_GPU_PACKAGES = {
    *("torch", "torchvision", "torchaudio", "triton", "jax", "jaxlib", "flax", "tensorflow", "keras", "cupy", "numba"),
    *("amdsmi", "hip", "aiter", "flash_attn", "xformers", "vllm", "sglang", "transformers", "bitsandbytes", "apex"),
    *("onnxruntime", "migraphx", "pyopencl", "rocm_sdk", "diffusers", "deepspeed", "transformer_engine", "tilelang"),
}
_OTHER_PACKAGES = {"numpy", "scipy", "pandas", "matplotlib", "tqdm", "pytest", "einops", "packaging", "psutil", "onnx"}
_NEEDS_DATA = re.compile(
    r"from_pretrained\(|load_dataset\(|load_data\(|hub\.load|download=True|pretrained=True|\bLLM\(|\bpipeline\("
    r"|\b(?:Image\.open|read_csv|ImageFolder|imread|urlopen)\(|/path/to|sys\.argv\[|required=True|\binput\("
)
_EDGE_TICKS = re.compile(r"^`++|(?<!`)`++$", re.MULTILINE)
_PROSE = re.compile(r"\n\n(?=[A-Z][a-z']*+[ ,:]{1,2}[A-Za-z])")
_PREDEFINED = {*dir(builtins), "__file__"}

_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+([<"])([^>"\n]++)', re.MULTILINE)
_ROCM_HEADER = re.compile(r"hip|roc|hsa|miopen|rccl|amd_|thrust/|ck/|ck_tile/")
_MAIN = re.compile(r"\b(?:int|auto)\s{1,20}main\s{0,20}\(")
_C_COMMENT_OR_STRING = re.compile(r'//[^\n]*+|/\*(?:[^*]|\*(?!/))*+(?:\*/)?|"(?:[^"\\\n]|\\.)*+"?')
_C_START = re.compile(r"^[ \t]*+(?:#[ \t]*+(?:include|define|if|pragma)|//|/\*)", re.MULTILINE)
_ELISION = re.compile(r"^[ \t]*+(?:\.\.\.|…)[ \t]*+$", re.MULTILINE)
_PROMPT = re.compile(r"^(?:\S{0,80}\$|>) ", re.MULTILINE)


def find_reproducer(text: IssueText) -> Reproducer | None:
    """The reporter's first snippet, a program before commands, until they plainly say that another fails."""
    chosen: Reproducer | None = None
    posts = [(comment, list(_snippets(blocks, text.issue.title))) for comment, blocks in text.posts]
    hashes = tuple(Reproducer(each.language, each.code).sha256 for _, found in posts for each in found)
    for comment, found in posts:
        # An opening post may say "this works on 6.3" of its reproducer. A reply that says so shows a way out.
        unwanted = {"remedy", "way-out"} if comment else {"remedy"}
        snippets = [each for each in found if each.role not in unwanted]
        if not snippets:
            continue
        best = max(snippets, key=lambda each: (each.role != "way-out", each.language != "shell", _does_work(each.code)))
        if not chosen or _replaces(best, chosen):
            chosen = Reproducer(best.language, best.code, comment.id if comment else None, hashes)
    return chosen


class _Snippet(NamedTuple):
    language: str
    code: str
    role: Role


def _replaces(later: _Snippet, chosen: Reproducer) -> bool:
    """It takes the reporter's word. A look at versions or devices is no reproducer."""
    if later.language == "shell":
        return False
    if chosen.language != "shell" and not _does_work(chosen.code):
        return later.role == "fails" or _does_work(later.code)
    return later.role == "fails" and _does_work(later.code)


def _snippets(blocks: Sequence[Block], title: str) -> Iterator[_Snippet]:
    for at, block in enumerate(blocks[:_MAX_BLOCKS]):
        if block.attachment and not block.attachment.is_whole:
            continue
        if len(block.text) > _MAX_CHARACTERS or block.language in {"diff", "patch", "dockerfile", "yaml", "cmake"}:
            continue
        text = textwrap.dedent(block.text).strip("\n")
        unfenced = _unfenced_python(text) if block.kind == "prose" else None
        if code := _python(text) or _python(unwrap_python(text) or "") or unfenced:
            if not _NOT_A_REPRODUCER.search(block.heading) or _does_work(code):
                yield _Snippet("python", code, role_of(blocks, at))
        elif not _NOT_A_REPRODUCER.search(block.heading) and (code := shell_script(block, title)):
            yield _Snippet("shell", code, role_of(blocks, at))  # before HIP, since a script may write its own source
        elif code := _hip(text):
            yield _Snippet("hip", code, role_of(blocks, at))


def _does_work(code: str) -> bool:
    """More than a look at versions and devices."""
    calls = re.findall(r"\b(\w++)\(", code)
    return any(not re.match(r"print|is_|get_|device|current_|list_|version|range|len|format", call) for call in calls)


def _python(text: str) -> str | None:
    if not _IMPORT.search(text):
        return None
    lines = text.split("\n")
    if any(map(_SESSION_START.match, lines)):
        lines = [typed[1] for line in lines if (typed := _SESSION_LINE.match(line)) and typed[1] != "exit()"]
    elif _PROMPT.match(text):  # `$ cat repro.py`, the file, then the command that runs it
        lines = _PROMPT.split(text)[1].split("\n")[1:]
    code = "\n".join(lines).split("\nTraceback (most recent call last)")[0].strip("\n").rstrip() + "\n"
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return code if _is_complete(tree) and not _NEEDS_DATA.search(code) and not _ELISION.search(code) else None


def _unfenced_python(text: str) -> str | None:
    """A program among sentences: from its first import to the first paragraph that is plainly prose."""
    text = _EDGE_TICKS.sub("", text)
    if not (start := _IMPORT.search(text)):
        return None
    code = _python(_PROSE.split(text[start.start() :], maxsplit=1)[0])
    return code if code and "(" in code else None


def _is_complete(tree: ast.Module) -> bool:
    """It uses the GPU, imports nothing of the reporter's own, defines every name, and runs something."""
    packages: set[str] = set()
    used: set[str] = set()
    defined = set(_PREDEFINED)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            packages |= {alias.name.split(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            packages.add("." if node.level else (node.module or "").split(".")[0])
        if isinstance(node, ast.alias):
            defined.add(node.asname or node.name.split(".")[0])
        elif isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else defined).add(node.id)
        elif isinstance(node, ast.arg):
            defined.add(node.arg)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.ExceptHandler):
            defined.add(node.name or "")
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    runs = any(not isinstance(node, ast.Import | ast.ImportFrom) and node not in definitions for node in tree.body)
    return (
        bool(packages & _GPU_PACKAGES)
        and packages <= _GPU_PACKAGES | _OTHER_PACKAGES | sys.stdlib_module_names
        and (used <= defined or "*" in defined)
        and (runs or not definitions)  # an import alone can be the failure
    )


def _hip(text: str) -> str | None:
    start = _C_START.search(text)
    if not start or not _MAIN.search(text):
        return None
    code = _PROMPT.split(text[start.start() :])[0]
    code = code[: code.rfind("}") + 1] + "\n"
    includes = _INCLUDE.findall(code)
    bare = _C_COMMENT_OR_STRING.sub("", code)
    complete = (
        _MAIN.search(bare)
        and bare.count("{") == bare.count("}")
        and not _ELISION.search(bare)
        and (any(_ROCM_HEADER.match(name) for _, name in includes) or "__global__" in bare)
        and not any(name.startswith(("cuda", "mpi.h")) for _, name in includes)
        and all(mark == "<" or _ROCM_HEADER.match(name) or name.startswith("std") for mark, name in includes)
    )
    return code if complete else None
