"""The witness in pytest. It notes which tests were chosen, which began, and how each ended."""

from __future__ import annotations

import os
import sys
from typing import Any

_TRACE = sys.gettrace()  # the Python witness's


def _note(kind: str, test: str) -> None:
    with open(os.path.join(os.environ["ROCM_TRIAGE_WITNESS"], kind), "a", encoding="utf-8") as notes:
        notes.write(f"1\t{' '.join(test.split())[-200:]}\n")


def pytest_sessionstart() -> None:
    sys.settrace(None)  # making a framework's tens of thousands of tests is slow enough unwatched


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        _note("broken" if report.failed else "skipped", report.nodeid)


def pytest_collection_finish(session: Any) -> None:
    for item in session.items:
        _note("planned", item.nodeid)
    sys.settrace(_TRACE)


def pytest_runtest_logstart(nodeid: str) -> None:
    _note("reached", nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    """An expected failure counts as skipped."""
    if report.when == "call" or not report.passed:
        _note("broken" if report.failed and report.when != "call" else report.outcome, report.nodeid)
