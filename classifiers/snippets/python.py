"""A Python program that is whole, from a block that may also hold a prompt, a session or a traceback."""

import ast
import builtins
import re
import sys
import warnings
from collections.abc import Mapping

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
    r"|\b(?:Image\.open|read_csv|ImageFolder|imread|urlopen)\(|/path/to|\binput\("
)
_NEEDS_ARGUMENTS = re.compile(r"sys\.argv\[|required=True")
_EDGE_TICKS = re.compile(r"^`++|(?<!`)`++$", re.MULTILINE)
_PROSE = re.compile(r"\n\n(?=[A-Z][a-z']*+[ ,:]{1,2}[A-Za-z])")
_PREDEFINED = {*dir(builtins), "__file__"}
ELISION = re.compile(r"^[ \t]*+(?:\.\.\.|…)[ \t]*+$", re.MULTILINE)
PROMPT = re.compile(r"^(?:\S{0,80}\$|>) ", re.MULTILINE)


def python_program(text: str, *, with_arguments: bool = False, beside: Mapping[str, str] | None = None) -> str | None:
    """`beside` has the text of the reporter's own modules, by name."""
    if not _IMPORT.search(text):
        return None
    lines = text.split("\n")
    if any(map(_SESSION_START.match, lines)):
        lines = [typed[1] for line in lines if (typed := _SESSION_LINE.match(line)) and typed[1] != "exit()"]
    elif PROMPT.match(text):  # `$ cat repro.py`, the file, then the command that runs it
        lines = PROMPT.split(text)[1].split("\n")[1:]
    code = "\n".join(lines).split("\nTraceback (most recent call last)")[0].strip("\n").rstrip() + "\n"
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
            modules = {name: ast.parse(each) for name, each in (beside or {}).items()}
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    whole = "\n".join([code, *(beside or {}).values()])
    lacks = _NEEDS_DATA.search(whole) or ELISION.search(code) or (not with_arguments and _NEEDS_ARGUMENTS.search(code))
    return code if _is_complete(tree, modules) and not lacks else None


def unfenced_python(text: str) -> str | None:
    """A program among sentences: from its first import to the first paragraph that is plainly prose."""
    text = _EDGE_TICKS.sub("", text)
    if not (start := _IMPORT.search(text)):
        return None
    code = python_program(_PROSE.split(text[start.start() :], maxsplit=1)[0])
    return code if code and "(" in code else None


def _is_complete(tree: ast.Module, modules: Mapping[str, ast.Module]) -> bool:
    """It uses the GPU, imports nothing that is not there, defines every name, and runs something."""
    packages: set[str] = set()
    used: set[str] = set()
    defined = set(_PREDEFINED)
    for node in (node for each in (tree, *modules.values()) for node in ast.walk(each)):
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
        and packages <= _GPU_PACKAGES | _OTHER_PACKAGES | sys.stdlib_module_names | set(modules)
        and (used <= defined or "*" in defined)
        and (runs or not definitions)  # an import alone can be the failure
    )
