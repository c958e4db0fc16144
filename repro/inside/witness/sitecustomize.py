"""The witness in Python, which loads it at its start. It notes the reporter's lines that ran, and what they raised."""

from __future__ import annotations

import contextlib
import importlib.machinery
import importlib.util
import mmap
import os
import struct
import sys
import threading
import time
from types import FrameType
from typing import Any

_FLOW = (StopIteration, StopAsyncIteration)
_MAX_NOTES = 10_000


def _watch(folder: str) -> None:
    home = os.path.dirname(folder)
    with open(os.path.join(folder, "pulse"), "r+b") as file:
        pulse = mmap.mmap(file.fileno(), 0)  # outlives a crash
    write_time, write_line, now = struct.Struct("<d").pack_into, struct.Struct("<q").pack_into, time.time
    noted: set[object] = set()
    own_files = {"<stdin>": True}

    def note(key: object, kind: str, place: object, text: str = "") -> None:
        if key not in noted and len(noted) < _MAX_NOTES:
            noted.add(key)
            with contextlib.suppress(OSError), open(os.path.join(folder, "notes"), "ab") as notes:
                notes.write(f"{kind}\t{place}\t{' '.join(text[:600].split())}\n".encode("utf-8", "replace"))

    def is_own(frame: FrameType) -> bool:
        name = frame.f_code.co_filename
        if name == "<string>":  # `python -c`, but also whatever a library builds with exec()
            return sys.argv[:1] == ["-c"] and frame.f_globals.get("__name__") == "__main__"
        if name not in own_files:
            own_files[name] = not name.startswith("<") and os.path.dirname(os.path.realpath(name)) == home
        return own_files[name]

    def in_own_code(frame: FrameType, event: str, value: Any) -> Any:
        line = frame.f_lineno if frame.f_code.co_filename.endswith("reproducer.py") else 0
        if event == "line":
            write_time(pulse, 0, now())
            if line:
                write_line(pulse, 8, line)
                note(line, "line", line)
        elif event == "exception" and isinstance(value[1], Exception) and not isinstance(value[1], _FLOW):
            with contextlib.suppress(Exception):
                message = str(value[1]).strip().split("\n")[0]
                note((line, value[0]), "raised", line, f"{value[0].__name__}: {message}")
        return in_own_code

    def in_is_available(_frame: FrameType, event: str, value: Any) -> Any:
        if event == "return" and value is False:
            note("no-gpu", "no-gpu", "")
        return in_is_available

    def on_call(frame: FrameType, _event: str, _value: Any) -> Any:
        if is_own(frame):
            return in_own_code
        if frame.f_code.co_name == "is_available" and frame.f_globals.get("__name__") == "torch.cuda":
            return in_is_available if frame.f_back and is_own(frame.f_back) else None
        return None

    def on_call_in_main_thread(frame: FrameType, event: str, value: Any) -> Any:
        write_time(pulse, 0, now())  # a library's own loop is progress; a helper thread's is not
        code = frame.f_code
        if own_files.get(code.co_filename) is False and code.co_name != "is_available":
            return None
        return on_call(frame, event, value)

    threading.settrace(on_call)
    sys.settrace(on_call_in_main_thread)


def _load_the_hidden_one() -> None:
    """The image may have a sitecustomize of its own."""
    here = os.path.dirname(__file__)
    found = importlib.machinery.PathFinder.find_spec("sitecustomize", [each for each in sys.path if each != here])
    if found and found.loader:
        found.loader.exec_module(importlib.util.module_from_spec(found))


if __name__ == "sitecustomize" and "ROCM_TRIAGE_WITNESS" in os.environ:
    try:
        _load_the_hidden_one()
    finally:
        _watch(os.path.realpath(os.environ["ROCM_TRIAGE_WITNESS"]))
