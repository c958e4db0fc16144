"""A Python program, or a file of tests. The witness finds its places."""

from __future__ import annotations

import importlib.util
import re
import sys

from ..capture import Finished
from ..trial import Trial


def run(trial: Trial) -> Finished:
    is_tests = _only_defines_tests(trial.code) and importlib.util.find_spec("pytest")
    return trial.run([sys.executable, *(["-m", "pytest", "-x", "-s"] if is_tests else []), trial.source.name])


def _only_defines_tests(code: str) -> bool:
    """Run as a script, such a file would pass without having done anything."""
    names = re.findall(r"(?m)^[ \t]*def (test_\w+)", code)
    calls_them = re.search(r"__main__|\b(?:pytest|unittest)\.main\(", code)
    return bool(names) and not calls_them and len(re.findall(r"\btest_\w+\(", code)) == len(names)
