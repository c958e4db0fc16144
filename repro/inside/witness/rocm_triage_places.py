"""The places in a Python program: each name and constant on each line. Its own name must hide no module of an image's.

Finer than lines, they tell the two sides of `a if b else c` apart. Unlike bytecode, they are alike in every release of
Python. What runs only when something went wrong has no places, so a run that went well misses none of a failed one's.
"""

from __future__ import annotations

import ast
import dis
import re
import zlib
from types import CodeType
from typing import Iterator

_MESSAGE = re.compile(r"print|exit$|quit$|skip|warn|info$|error$")
_LOOK = re.compile(r"is_|get_|getenv|device|current_|list_|version|format|(?:range|len|str|int|float|repr)$")
_ABOUT_THE_MACHINE = re.compile(r"avail|support|capab")
_WAIT = re.compile(r"(?:sleep|pause|input|acquire)$")


class Program:
    def __init__(self, code: str) -> None:
        self.work: list[str] = []  # the places that a run must reach to have done all of it
        self.waits: set[int] = set()  # the lines on which it stands still by its own choice
        self.arguments: dict[str, str] = {}  # the places where a variable goes into its work, and the variable
        self._name = f"{zlib.crc32(code.encode()):08x}"
        self._places: dict[tuple[int, str], str] = {}
        self._compiles = bool(re.search(r"torch\.compile|\bjit\.\w+\(|\bjit\(", code))
        self._nodes = list(ast.walk(ast.parse(code)))
        self._words = set(map(_word, self._nodes))
        self._asserts = {line for node in self._nodes if isinstance(node, ast.Assert) for line in _lines(node)}
        self._read(self._nodes[0], is_traced=True, in_message=False)

    def places_in(self, code: CodeType) -> dict[int, list[str]]:
        """By the offset of the instruction that loads them."""
        found: dict[int, list[str]] = {}
        starts, line, asserted = dict(dis.findlinestarts(code)), 0, set()
        for instruction in dis.get_instructions(code):
            line = starts.get(instruction.offset) or line
            if "LOAD_" in instruction.opname and "CLEAR" not in instruction.opname:
                loaded = instruction.argval if isinstance(instruction.argval, tuple) else (instruction.argval,)
                loaded = loaded[1:] if instruction.opname.startswith("STORE_") else loaded  # two instructions in one
                places = (self._places.get((line, str(word)[:40])) for word in loaded)
                found[instruction.offset] = [place for place in places if place and place not in asserted]
                if line in self._asserts:  # pytest loads each name again to explain a failure
                    asserted.update(found[instruction.offset])
        return found

    def choice(self, value: object) -> str | None:
        """A size, a name or a type that the program itself spells out. Any other value may differ in each run."""
        parts = value if type(value) is tuple and len(value) < 9 else (value,)
        if not all(type(part) in (int, str) or type(part).__name__ == "dtype" for part in parts):
            return None
        words = [str(part).rpartition(".")[2] for part in parts]
        return ",".join(words) if self._words.issuperset(words) else None

    def _read(self, node: ast.AST, is_traced: bool, in_message: bool) -> None:
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            is_traced = self._is_traced(node)
        if _word(node) and not in_message:
            self._place(node)
        work: list[ast.AST] = []
        if isinstance(node, ast.Call):
            called = node.func.value if isinstance(node.func, ast.Subscript) else node.func  # as in kernel[grid]()
            self.waits.update(_lines(node) if _WAIT.match(_word(called)) else ())
            if _MESSAGE.match(_word(called)):
                in_message = True
            elif not _LOOK.match(_word(called)):
                work, in_message = [called], False
                passed = [*node.args, *(keyword.value for keyword in node.keywords)]
                self.arguments.update({self._place(each): each.id for each in passed if isinstance(each, ast.Name)})
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            work, in_message = [node.left, node.right], False
        elif isinstance(node, ast.IfExp) and not in_message and not isinstance(node.test, ast.UnaryOp):
            work = [node.body] if _ABOUT_THE_MACHINE.search(ast.dump(node.test)) else []  # the other is a fallback
        self.work += [self._place(each) for each in work if is_traced and _word(each)]
        for child in _when_all_is_well(node):
            self._read(child, is_traced, in_message)

    def _is_traced(self, function: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
        """A compiled function runs none of its lines. Its work is the call of it, which is missed if there is none."""
        decorators = " ".join(map(ast.dump, function.decorator_list))
        if not re.search(r"'(?:jit|compile)'", decorators):
            return not self._compiles or bool(re.match(r"main$|test_", function.name))
        if "'triton'" in decorators:
            is_used = any(isinstance(each, ast.Call) and isinstance(each.func, ast.Subscript) for each in self._nodes)
        else:
            is_used = function.name in self._words or function.name == "forward"
        self.work += [] if is_used else [f"{self._name}:{function.lineno} call"]
        return False

    def _place(self, node: ast.AST) -> str:
        """Python's releases disagree on which of an expression's lines an instruction has."""
        lines, word = _lines(node), _word(node)
        for line in lines:
            self._places.setdefault((line, word), f"{self._name}:{lines[0]} {' '.join(word.split())}")
        return self._places[lines[-1], word]


def _when_all_is_well(node: ast.AST) -> Iterator[ast.AST]:
    if isinstance(node, ast.If):
        yield node.test
        yield from (each for arm in (node.body, node.orelse) if arm and not _gives_up(arm[-1]) for each in arm)
    elif isinstance(node, ast.Assert):
        yield node.test
    elif isinstance(node, ast.Return) and isinstance(node.value, ast.Constant):
        return  # a status for its caller
    elif not isinstance(node, (ast.ExceptHandler, ast.Raise)):
        yield from ast.iter_child_nodes(node)


def _gives_up(statement: ast.stmt) -> bool:
    call = statement.value if isinstance(statement, ast.Expr) else None
    if isinstance(call, ast.Call) and _word(call.func) == "exit":
        return any(isinstance(status, ast.Constant) and status.value for status in call.args)
    return isinstance(statement, ast.Raise)


def _word(node: ast.AST) -> str:
    if isinstance(node, ast.Constant):
        return "" if node.value is None else str(node.value)[:40]
    return str(getattr(node, "id", "") or getattr(node, "attr", ""))[:40]


def _lines(node: ast.AST) -> range:
    return range(getattr(node, "lineno", 0), getattr(node, "end_lineno", 0) + 1)
