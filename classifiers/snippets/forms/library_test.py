"""Tests of one of ROCm's libraries, by `--gtest_filter` or `ctest`. Set-up fetches or builds them."""

import re
from collections import Counter
from collections.abc import Sequence

from rocm_triage.classifiers.snippets.forms.post import Lacking, Post
from rocm_triage.classifiers.snippets.typed import Command, command_line, typed_commands
from rocm_triage.data.tables.suites import Library, libraries
from rocm_triage.data.types.supplies import Supplies
from rocm_triage.data.types.triage import Reproducer

HINTS = ("gtest_filter", "ctest", "FAILED ]", "FAILED  ]", "[ RUN ", " test", "Test", "test_hip_api")

_MAX_TESTS = 10
_GTEST = re.compile(r"(?<![\w.-])(?:\w{1,30}[-_]g?tests?|test_\w{1,80}+)(?:\.exe)?(?=['\", ].{0,400}?--gtest_filter)")
_INSTALL_CHECK = "test_hip_api"  # one of rocPRIM's, which AMD's guide has people run after they install
_NAMED_PROGRAM = re.compile(r"`(\w{1,80}\.hip|(?:rocprim|hipcub)\.\w{1,80})`(?=[^.\n]{0,3}(?:test|and `))")
_CTEST = re.compile(r"(?<![\w.-])ctest(?![\w./-])")
_CASE = r"([\w/]{1,300}+\.[\w/.-]{1,600}+)"
_FAILED_CASE = re.compile(rf"\[ +FAILED +\] {_CASE}")
_CASE_EVENT = re.compile(rf"\[ +(RUN|OK|SKIPPED|FAILED) +\] {_CASE}")
# Without GoogleTest's marks, only the name of a parameterised case is told from a file's: Prefix/Suite.Case/value.
_NAMED_CASE = re.compile(r"(?m)(?:^|[\s\"'`])(\w{1,99}+/\w{1,99}+\.\w{1,99}+/\w{1,400}+)(?=$|[\s\"'`,])")
_TESTS_FAIL = re.compile(
    r"(?i)^(?=.*\bg?tests?\b)(?=.*(?:fail|flak|hang|crash|fault|time[sd]? ?out))(?!.*(?:build|compil))"
)
_FAILED_PROGRAM = re.compile(
    r"\b[0-9]{1,5} - (\S{1,200}) \((?:Failed|Timeout|SEGFAULT|ILLEGAL|Subprocess|Child|Exit code|Not Run)"
    r"|Test +#[0-9]{1,5}: (\S{1,200}) \.++ ?(?:\*\*\*(?:Failed|Timeout|Exception|Not Run)|Subprocess)"
)
_WORD = re.compile(r"[a-z]{6,12}")
_SELECTS = ("-R", "--tests-regex", "-L", "--label-regex", "-E", "--exclude-regex")


def find(post: Post) -> Reproducer | Lacking | None:
    """Only what the log says has failed, if it says: a library's whole suite takes hours."""
    gtest = next((each for each in typed_commands(post.blocks, _GTEST) if each.option("--gtest-filter")), None)
    ctest = next(typed_commands(post.blocks, _CTEST), None)
    cases, programs = _failed_cases(post.text), _failed_programs(post.text)
    if _INSTALL_CHECK in post.title or (cases and _INSTALL_CHECK in post.text):
        return _reproducer(libraries()["rocprim"], _INSTALL_CHECK)
    if not (cases or programs) and "fail" in post.title.lower():
        programs = list(dict.fromkeys(_NAMED_PROGRAM.findall(post.text)))[:_MAX_TESTS]
    if not (gtest or ctest or cases or programs) and _TESTS_FAIL.match(post.title):
        cases = list(dict.fromkeys(_NAMED_CASE.findall(post.text)))[:_MAX_TESTS]
    if not (gtest or ctest or cases or programs) or not (library := tested_library(post, gtest or ctest)):
        return None
    if programs:
        line = _ctest(library, ctest, ["-R", f"^({'|'.join(map(_escaped, programs))})$"], ())
    elif gtest or (cases and library.program):
        line = _gtest(gtest or Command((library.program,), {}), cases)
    elif cases or (ctest and ctest.option(*_SELECTS[:4])):
        chosen = [word for name in _SELECTS if ctest and (value := ctest.option(name)) for word in (name, value)]
        line = _ctest(library, ctest, chosen, cases)
    else:
        return Lacking(f"The report runs all of {library.name}'s tests, and does not say which one fails.")
    if "$" in line.replace("$'", ""):
        return Lacking(f"The command for {library.name}'s tests uses a variable that the report does not set.")
    return _reproducer(library, line)


def _reproducer(library: Library, line: str) -> Reproducer:
    code = f"# With the tests of {library.name}.\n{line}\n"
    return Reproducer("library_test", code, supplies=Supplies(library.name.lower()))


def tested_library(post: Post, command: Command | None = None) -> Library | None:
    """The one that the command names, or else the title, or else most of the text."""
    known = libraries()
    named = f"{command.words[0]} {command.option('--test-dir') or ''}" if command else ""
    for text in (named, post.title, post.text):
        if counts := Counter(word for word in _WORD.findall(text.lower()) if word in known):
            return known[counts.most_common(1)[0][0]]
    return None


def has_failed_tests(text: str) -> bool:
    return bool(_FAILED_CASE.search(text) or _FAILED_PROGRAM.search(text))


def failed_ids(text: str) -> list[str]:
    """GoogleTest's cases, or else CTest's programs."""
    return _failed_cases(text) or _failed_programs(text)


def _failed_cases(text: str) -> list[str]:
    """Or the one that began last and never ended."""
    events = _CASE_EVENT.findall(text)
    unended = [name for event, name in events[-1:] if event == "RUN"]
    return list(dict.fromkeys(name.rstrip(".") for name in _FAILED_CASE.findall(text) or unended))[:_MAX_TESTS]


def _failed_programs(text: str) -> list[str]:
    return list(dict.fromkeys(map("".join, _FAILED_PROGRAM.findall(text))))[:_MAX_TESTS]


def _gtest(command: Command, cases: Sequence[str]) -> str:
    chosen = ":".join(cases) or command.option("--gtest-filter")
    others = command.without(options={"--gtest-filter", "--gtest-output", "--gtest-color"})
    # A list of cases, such as rocblas_smoke.yaml, comes with the tests.
    others = [re.sub(r"^.*[/\\](?=[\w-]+\.yaml$)", "", word) for word in others]
    variables = {name: value for name, value in command.variables.items() if "SHARD" not in name}
    return command_line(variables, [command.words[0].removesuffix(".exe"), f"--gtest_filter={chosen}", *others])


def _ctest(library: Library, command: Command | None, chosen: Sequence[str], cases: Sequence[str]) -> str:
    variables = {name: value for name, value in (command.variables if command else {}).items() if "SHARD" not in name}
    variables |= {"GTEST_FILTER": ":".join(cases)} if cases else {}
    return command_line(variables, ["ctest", "--test-dir", library.name, "--output-on-failure", *chosen])


def _escaped(name: str) -> str:
    return re.sub(r"[.+*?()\[\]|^$\\]", r"\\\g<0>", name)
