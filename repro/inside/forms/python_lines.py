"""A Python program beside the lines of it that ran: what did it leave undone?"""

from __future__ import annotations

import ast
import re
from typing import Iterable, Iterator

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_LOOK = re.compile(r"print|exit|quit|is_|get_|device|current_|list_|version|range$|len$|format|skip|warn|info$")
_ABOUT_THE_MACHINE = re.compile(r"avail|support|capab|version|device_count|environ|getenv|arch|platform|\bhas|\bhave")
_WAIT = re.compile(r"sleep|pause|input|join|acquire|accept|serve_forever|wait$")


class Program:
    def __init__(self, code: str, lines_run: Iterable[int]) -> None:
        self._tree = ast.parse(code)
        self._compiles = "torch.compile" in code
        self._parents = {child: node for node in ast.walk(self._tree) for child in ast.iter_child_nodes(node)}
        # By statement, because Python's releases disagree on which of a statement's lines run. Inner ones come last.
        statements = [node for node in ast.walk(self._tree) if isinstance(node, ast.stmt)]
        self._at = {line: node for node in statements for line in range(node.lineno, (node.end_lineno or 0) + 1)}
        ran = [self._at[line] for line in lines_run if line in self._at]
        self._ran: set[ast.AST] = {*ran, *(outer for node in ran for outer in self._around(node))}

    def reached(self) -> list[str]:
        return [str(line) for line in sorted({node.lineno for node in self._ran if isinstance(node, ast.stmt)})]

    def places(self, lines: Iterable[int]) -> list[str]:
        """The places that a run without these failures must reach: no handler, and for a `raise`, its condition."""
        nodes = [self._at[line] for line in lines if line in self._at and not self._in_handler(self._at[line])]
        lifted = (self._parents[node] if isinstance(node, ast.Raise) else node for node in nodes)
        return [str(node.lineno) for node in lifted if isinstance(node, ast.stmt)]

    def only_tries_import(self, line: int) -> bool:
        node = self._at.get(line)
        packages = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        packages += [node.module or ""] if isinstance(node, ast.ImportFrom) else []
        # If more than imports was in the `try`, that was lost with it.
        body = getattr(self._parents[node], "body", []) if node and packages else None
        return body is not None and not any(map(_is_work, body))

    def waits_at(self, line: int) -> bool:
        return line in self._at and any(_WAIT.match(name) for name in _calls(self._at[line]))

    def shortfall(self) -> str | None:
        if not self._tree.body or self._tree.body[-1] not in self._ran:
            return "stopped-early"
        live, unused = self._live()
        if any(self._work(definition) for definition in unused):
            return "never-called"
        launches = any(isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript) for node in live)
        if not launches and any(map(_is_kernel, self._tree.body)):
            return "compiled-only"
        work = [node for node in self._work(self._tree) if self._is_traced(node)]
        if 2 * len(self._ran.intersection(work)) < len(work) or any(map(self._turned_away, self._ran)):
            return "work-skipped"
        return None

    def _live(self) -> tuple[list[ast.AST], list[ast.stmt]]:
        """The expressions that ran, and the definitions that none uses. A compiled function runs no lines."""
        live = [part for node in self._ran if isinstance(node, ast.stmt) for part in _own_parts(node)]
        unused = [node for node in self._tree.body if isinstance(node, _DEFINITIONS) and not self._was_entered(node)]
        while True:
            names = {node.id for node in live if isinstance(node, ast.Name)}
            used = [node for node in unused if node.name in names]
            if not used:
                return live, list(unused)
            live += [part for node in used for part in ast.walk(node)]
            unused = [node for node in unused if node not in used]

    def _was_entered(self, definition: ast.AST) -> bool:
        functions = (node for node in ast.walk(definition) if isinstance(node, _FUNCTIONS))
        return any(self._ran.intersection(function.body) for function in functions)

    def _is_traced(self, node: ast.AST) -> bool:
        functions = [outer for outer in self._around(node) if isinstance(outer, _FUNCTIONS)]
        return not functions or (not self._compiles and self._was_entered(functions[0]))

    def _turned_away(self, node: ast.AST) -> bool:
        """An `if` about the machine, after which the work that it guards was not done."""
        if not isinstance(node, ast.If) or not self._is_traced(node):
            return False
        words = (getattr(part, "id", "") or getattr(part, "attr", "") for part in ast.walk(node.test))
        if not _ABOUT_THE_MACHINE.search(" ".join(words).lower()):
            return False
        guarded = self._work(node)
        if self._ran.intersection(guarded):
            return False
        leaves = any(_leaves(part) for part in (*node.body, *node.orelse) if part in self._ran)
        return bool(guarded) or (leaves and any(each.lineno > node.lineno for each in self._work(self._parents[node])))

    def _work(self, root: ast.AST) -> list[ast.stmt]:
        statements = (node for node in ast.walk(root) if isinstance(node, ast.stmt))
        return [node for node in statements if _is_work(node) and not self._in_handler(node)]

    def _in_handler(self, node: ast.AST) -> bool:
        return any(isinstance(outer, ast.ExceptHandler) for outer in self._around(node))

    def _around(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            yield node


def _own_parts(statement: ast.AST) -> Iterator[ast.AST]:
    """Without the statements inside it."""
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt):
            yield child
            yield from _own_parts(child)


def _calls(statement: ast.AST) -> list[str]:
    called = (part.func for part in _own_parts(statement) if isinstance(part, ast.Call))
    return [getattr(function, "id", "") or getattr(function, "attr", "") for function in called]


def _is_work(statement: ast.stmt) -> bool:
    """More than a look at the machine, a message or an ending."""
    if hasattr(statement, "body") or isinstance(statement, ast.Raise):
        return False
    multiplies = any(isinstance(part, ast.MatMult) for part in _own_parts(statement))
    return multiplies or any(not _LOOK.match(name) for name in _calls(statement))


def _is_kernel(statement: ast.stmt) -> bool:
    decorators = getattr(statement, "decorator_list", ())
    return any(re.search(r"'triton'.*'jit'", ast.dump(decorator)) for decorator in decorators)


def _leaves(statement: ast.stmt) -> bool:
    is_jump = isinstance(statement, (ast.Return, ast.Raise, ast.Continue, ast.Break))
    return is_jump or bool({"exit", "quit", "_exit"} & set(_calls(statement)))
