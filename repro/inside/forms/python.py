"""A Python program, whose places are its lines, or a file of tests, whose places are the tests."""

from __future__ import annotations

import dataclasses
import importlib.util
import re
import sys
from xml.etree import ElementTree

from ..trial import Ending, Trial
from .python_lines import Program

_TESTS_FILE = "tests.xml"


def run(trial: Trial) -> Ending:
    is_tests = _only_defines_tests(trial.code) and importlib.util.find_spec("pytest")
    command = [sys.executable, *(["-m", "pytest", "-x", "-s"] if is_tests else []), trial.source.name]
    # As a variable, it also reaches a program that calls pytest itself.
    finished = trial.run(command, PYTEST_ADDOPTS=f"--junitxml='{trial.folder / _TESTS_FILE}'")
    try:
        program = Program(trial.code, [int(line) for line, _ in trial.notes("line")])
    except (SyntaxError, ValueError, RecursionError):
        return Ending(finished, shortfall="stopped-early")
    raised = [(int(line), text) for line, text in trial.notes("raised") if line.isdigit()]
    # A program may well go on without a package that it only tried to import.
    raised = [(line, text) for line, text in raised if finished.code != 0 or not program.only_tries_import(line)]
    last_line = trial.pulse()[1]
    died = finished.code is None or finished.code < 0
    failed_at = program.places([*(line for line, _ in raised), *([last_line] if died else [])])
    ending = Ending(
        finished,
        shortfall=program.shortfall(),
        reached=program.reached(),
        failed_at=failed_at,
        errors=[text for _, text in raised],
        waiting=program.waits_at(last_line),
    )
    return _by_tests(ending, trial.read(_TESTS_FILE)) if is_tests or trial.read(_TESTS_FILE) else ending


def _only_defines_tests(code: str) -> bool:
    """Run as a script, such a file would pass without having done anything."""
    names = re.findall(r"(?m)^[ \t]*def (test_\w+)", code)
    calls_them = re.search(r"__main__|\b(?:pytest|unittest)\.main\(", code)
    return bool(names) and not calls_them and len(re.findall(r"\btest_\w+\(", code)) == len(names)


def _by_tests(ending: Ending, report: bytes) -> Ending:
    """A line may run for one of a test's parameters and be skipped for the one that matters."""
    try:
        cases = list(ElementTree.fromstring(report).iter("testcase"))
    except ElementTree.ParseError:
        cases = []
    endings = {f"{case.get('classname')}.{case.get('name')}": {part.tag for part in case} for case in cases}
    failed = [name for name, tags in endings.items() if tags & {"failure", "error"}]
    passed = [name for name, tags in endings.items() if not tags & {"failure", "error", "skipped"}]
    return dataclasses.replace(
        ending,
        shortfall=ending.shortfall if endings and len(passed) + len(failed) == len(endings) else "tests-skipped",
        reached=[*passed, *ending.reached],
        # After a crash there is no report, and so no name: then only a run that skips nothing will do.
        failed_at=[*failed, *ending.failed_at] if failed else [],
        errors=[*ending.errors, *(f"the test {name} failed" for name in failed)],
    )
