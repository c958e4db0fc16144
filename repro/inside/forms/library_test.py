"""A library's tests, under GoogleTest or CTest. Each case, and each of CTest's programs, is a place."""

from __future__ import annotations

import contextlib
import os
import re
from collections import Counter
from pathlib import Path
from typing import Iterable, Iterator
from xml.etree import ElementTree

from .. import supplied
from ..capture import Finished
from ..trial import Trial

_CASE = re.compile(r"\[ +(RUN|OK|SKIPPED|FAILED) +\] ([\w/]+\.[\w/.-]+)")
_PROGRAM = re.compile(r"^ *[0-9]+/[0-9]+ Test +#[0-9]+: (\S+) \.+ *(?:\*\*\*)?(\w+)")
_ENDINGS = {"RUN": "began", "OK": "passed", "Passed": "passed", "SKIPPED": "skipped", "Skipped": "skipped"}
_ENDINGS["Not"] = "skipped"  # CTest's "Not Run"


def run(trial: Trial) -> Finished:
    if not supplied.is_ready(trial):
        return supplied.NOT_RUN
    root, reports = supplied.SUPPLIES / "tests", trial.folder / "reports"
    folders = _set_out(trial, root)
    if not folders:
        trial.lacking = "test"
        return supplied.NOT_RUN
    # Some libraries print only the cases that fail, and a crash leaves no report: so both are read.
    variables = {"GTEST_OUTPUT": f"xml:{reports}/", "GTEST_COLOR": "no"}
    if (root / "bin" / "hipcc").exists():  # TheRock's tests come with their ROCm
        variables.update(ROCM_PATH=str(root), LD_LIBRARY_PATH=str(root / "lib"))
    finished, lines = supplied.run_logged(trial, supplied.script(variables, folders))
    programs: dict[str, str] = {}
    cases = {**dict(_printed(lines, programs)), **dict(_reported(reports))}
    for name, ending in {**programs, **cases}.items():
        trial.note("planned" if ending == "skipped" else "reached", name[-200:])
    counts = Counter([*programs.values(), *cases.values()])
    # CTest passes a program whose filter matched nothing.
    passed = list((cases if reports.exists() else programs).values()).count("passed")
    supplied.settle_tests(trial, finished, passed=passed, skipped=counts["skipped"], failed=counts["failed"])
    if finished.code == 0 and not trial.lacking and not _named_cases(trial.code) <= set(cases):
        trial.lacking = "test"
    return finished


def _set_out(trial: Trial, root: Path) -> list[Path]:
    """Put what the commands name where they look for it. Returns the folders of the tests, or none if they lack."""
    words, here = set(re.findall(r"[\w.-]+", trial.code)), trial.source.parent
    ctest = re.search(r"--test-dir (\w+)", trial.code)
    found: list[Path] = []
    for folder, _, files in (each for top in ("bin", "build") for each in os.walk(root / top)):
        path = Path(folder)
        if ctest and "CTestTestfile.cmake" in files and path.name.lower() in (ctest[1].lower(), "build") and not found:
            # CTest writes its log in the folder that it is given, and the image is read-only.
            (here / ctest[1]).mkdir()
            (here / ctest[1] / "CTestTestfile.cmake").write_text(f'subdirs("{path}")\n')
            found.append(path)
        for name in words.intersection(files):
            if name.endswith(".yaml"):
                with contextlib.suppress(FileExistsError):
                    (here / name).symlink_to(path / name)
            elif not ctest and os.access(path / name, os.X_OK):
                found.append(path)
    return found


def _printed(lines: Iterable[str], programs: dict[str, str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        if case := _CASE.search(line):
            yield case[2], _ENDINGS.get(case[1], "failed")
        elif program := _PROGRAM.match(line):
            programs[program[1]] = _ENDINGS.get(program[2], "failed")


def _reported(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(path for path in folder.glob("*.xml") if path.is_file()):
        with contextlib.suppress(OSError, ElementTree.ParseError):
            for case in ElementTree.parse(path).iter("testcase"):
                ran = case.get("status") == "run" and case.get("result", "completed") == "completed"
                ending = "failed" if case.find("failure") is not None else "passed" if ran else "skipped"
                yield f"{case.get('classname')}.{case.get('name')}", ending


def _named_cases(code: str) -> set[str]:
    """Those that the filter gives in full. GoogleTest is silent about one that it does not have."""
    chosen = re.search(r"(?i)gtest_filter='?([^\s'-]*)", code)
    return {name for name in (chosen[1] if chosen else "").split(":") if name and not re.search(r"[*?]", name)}
