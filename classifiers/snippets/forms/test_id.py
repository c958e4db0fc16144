"""A test of PyTorch or JAX, by its id. Set-up fetches the tests of the installed version."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import NamedTuple

from rocm_triage.classifiers.snippets.forms.post import Lacking, Post
from rocm_triage.classifiers.snippets.typed import command_line, typed_commands
from rocm_triage.data.types.supplies import Supplies
from rocm_triage.data.types.triage import Reproducer

HINTS = ("test_", "_test.py", "::test")

_MAX_TESTS = 10
_PATH = r"(?<![\w./\\-])[\w./\\-]{1,300}?\.py"
_ID = re.compile(rf"({_PATH})::((?:\w{{1,200}}::)?test\w{{1,400}}+(?:\[[^\]\s]{{1,200}}\])?)")
_WENT_WELL = re.compile(r"\b(?:PASSED|SKIPPED|XFAIL|XPASS)\b")
_FAILED = re.compile(r"\b(?:FAILED|ERROR)\b|\w(?:Error|Exception)\b")
_METHOD = re.compile(r"(?<![\w.])([A-Z]\w{1,200}+)(?:\.|::)(test\w{1,400}+)")
_TITLED = re.compile(r"\btest(?:_|[A-Z])\w++")
_UNITTEST = re.compile(r"\b(test\w{1,400}+) \(__main__\.(\w{1,200})")
_FRAME = re.compile(r'File "([^"\n]{1,300}\.py)", line [0-9]+,? in (test\w{1,400})')
_RUNNER = re.compile(r"\b(?:pytest|python[0-9.]{0,5})(?=(?: ++[^\s`]++){0,8}? ++\S{0,300}?test\w{0,200}\.py)")
_FILES = {
    "pytorch": re.compile(r"(?:\./|(?:.*/)?(?:py)?torch/)?(test/(?:\w+/)*test_\w+\.py)"),
    "jax": re.compile(r"(?:\./|(?:.*/)?jax/)?(tests/(?:\w+/)*\w+_test\.py)"),
    "smoke": re.compile(r"(?:.*/)?(external-builds/pytorch/smoke-tests/\w+\.py)"),
}
_INSIDE_PYTORCH = re.compile(r"(?!.*tests?/)(?:\w+/){0,3}test_\w+\.py")
_PYTORCH_NAME = re.compile(r"(?:CUDA|CPU)(?:::| and )|_cuda(?:_|$)")  # as its tests are made for each device
_MENTIONS = {"pytorch": "torch", "jax": "jax", "smoke": "torch"}
_HEADERS = {
    "pytorch": "# In PyTorch's sources, of the installed version.\nexport PYTORCH_TEST_WITH_ROCM=1\n",
    "jax": "# In JAX's sources, of the installed version.\n",
    "smoke": "# In TheRock's sources.\n",
}


class _Test(NamedTuple):
    path: str  # as it was written
    name: str  # Class::test, or with `by_keyword` an expression for -k
    variables: tuple[tuple[str, str], ...] = ()
    by_keyword: bool = False


def find(post: Post) -> Reproducer | Lacking | None:
    """What the reporter typed, or else what the log says has failed. A log may list more than the issue is about."""
    sources = (_typed(post), _logged(post, failed=True), _traced(post), _logged(post, failed=False))
    found = [[placed for test in dict.fromkeys(source) if (placed := _place(test, post))] for source in sources]
    titled = tuple(_TITLED.findall(post.title))
    about = [[each for each in tests if each[1].name.rpartition("::")[2].startswith(titled)] for tests in found]
    if tests := next(filter(None, [*about, *found]), None):
        return _reproducer(tests[0][0], [test for suite, test in tests if suite == tests[0][0]])
    if _METHOD.search(post.title) and "torch" in post.title.lower():
        return Lacking("The report names a PyTorch test, but not the file that holds it.")
    return None


def failed_ids(post: Post) -> list[str]:
    """Of any project's tests, as file.py::Class::test."""
    tests = list(_logged(post, failed=True)) or [test for test in _traced(post) if not test.by_keyword]
    ids = (f"{PureWindowsPath(test.path).name}::{test.name}" for test in tests or _logged(post, failed=False))
    return list(dict.fromkeys(ids))[:_MAX_TESTS]


def _typed(post: Post) -> Iterator[_Test]:
    for command in typed_commands(post.blocks, _RUNNER):
        variables = tuple(each for each in command.variables.items() if each[0] != "PYTORCH_TEST_WITH_ROCM")
        words = command.without(options={"-k", "--deselect", "--ignore"})
        paths = [word for word in words if word.endswith(".py")]
        yield from (_Test(found[1], found[2], variables) for word in words if (found := _ID.fullmatch(word)))
        if len(paths) == 1:
            methods = [word.replace(".", "::") for word in words if _METHOD.fullmatch(word)]
            yield from (_Test(paths[0], method, variables) for method in methods)
            if not methods and (keyword := command.option("-k")) and "$" not in keyword:
                yield _Test(paths[0], keyword.replace(".", " and "), variables, by_keyword=True)


def _logged(post: Post, *, failed: bool) -> Iterator[_Test]:
    """A test that took the process down has no word after it."""
    lines = [line[:2000] for line in [post.title, *post.text.split("\n")] if ".py::" in line]
    passed = {found[0] for line in lines if _WENT_WELL.search(line) for found in _ID.finditer(line)}
    for line in lines:
        if bool(_FAILED.search(line)) == failed and not _WENT_WELL.search(line) and "--deselect" not in line:
            yield from (_Test(found[1], found[2]) for found in _ID.finditer(line) if failed or found[0] not in passed)


def _traced(post: Post) -> Iterator[_Test]:
    """A test's name stands alone. A traceback gives its file, or the id of another test of its class does."""
    lines = [line[:2000] for line in [post.title, *post.text.split("\n")] if "test" in line]
    frames = list(dict.fromkeys(_FRAME.findall("\n".join(lines))))[:50]
    said = "\n".join(line for line in lines if not _WENT_WELL.search(line) and ".py::" not in line)
    named = [*_METHOD.findall(said), *((owner, method) for method, owner in _UNITTEST.findall(said))]
    files = {name.split("::")[0]: path for line in lines if ".py::" in line for path, name in _ID.findall(line)}
    for owner, method in list(dict.fromkeys(named))[:50]:
        paths = [path for path, function in frames if method.startswith(function)]
        for path in paths or filter(None, [files.get(owner)]):
            if not owner.endswith("CUDA") or "_cuda" in method:
                yield _Test(path, f"{owner}::{method}")
            elif not any(other.startswith(f"{method}_") for _, other in named):
                # PyTorch makes a test of it for each device and type, and adds those to the name.
                yield _Test(path, f"{owner} and {method}", by_keyword=True)


def _place(test: _Test, post: Post) -> tuple[str, _Test] | None:
    """Its suite, and the test with its path in that suite's sources."""
    path = test.path.replace("\\", "/")
    is_pytorch = _PYTORCH_NAME.search(test.name) or ("::" in test.name and "pytorch" in post.title.lower())
    if is_pytorch and _INSIDE_PYTORCH.fullmatch(path):
        path = f"pytorch/test/{path}"
    for suite, pattern in _FILES.items():
        if (found := pattern.fullmatch(path)) and (is_pytorch or _MENTIONS[suite] in post.words):
            return suite, test._replace(path=found[1])
    return None


def _reproducer(suite: str, tests: list[_Test]) -> Reproducer:
    tests = list(dict.fromkeys(tests))[:_MAX_TESTS]
    commands: dict[object, list[_Test]] = {}
    for test in tests:
        commands.setdefault(test if test.by_keyword else (test.path, test.variables), []).append(test)
    lines = []
    for first, *others in commands.values():
        ids = [f"{test.path}::{test.name}" for test in (first, *others)]
        chosen = [first.path, "-k", first.name] if first.by_keyword else ids
        lines.append(command_line(dict(first.variables), ["python3", "-m", "pytest", "-v", *chosen]))
    gpus = 2 if any(test.path.startswith("test/distributed/") for test in tests) else 1
    return Reproducer("test_id", _HEADERS[suite] + "\n".join(lines) + "\n", supplies=Supplies(suite, gpus=gpus))
