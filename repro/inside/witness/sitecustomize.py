"""The witness in Python, which loads it at its start. It sees the reporter's own code in every thread and process."""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib.machinery
import importlib.util
import mmap
import opcode
import os
import re
import struct
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from types import CodeType, FrameType
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    from .rocm_triage_places import Program
elif __name__ == "sitecustomize":
    from rocm_triage_places import Program

_FLOW = (StopIteration, StopAsyncIteration)
_WAITS = re.compile(
    r"python[\d.]+/(?:threading|queue|selectors|socket|subprocess|multiprocessing|asyncio)\b|/sitecustomize"
)
_WATCHED_CALLS = {"is_available", "start", "run"}
_MAX_NOTES = 20_000
_PULSE = struct.Struct("<d?")


class _Witness:
    def __init__(self, source: Path, folder: Path) -> None:
        self.folder, self.home = folder, os.path.realpath(source.parent)
        self.words = set(re.findall(r"\w+", source.read_text("utf-8", "replace")))
        with open(folder / "pulse", "r+b") as file:
            self.beat = functools.partial(_PULSE.pack_into, mmap.mmap(file.fileno(), 0), 0)  # outlives a crash
        self.counts: Counter[tuple[str, str]] = Counter()
        self.started: set[object] = set()  # the threads that the reporter's code started
        self.typed = _typed_program()
        self.file = functools.lru_cache(maxsize=None)(self._read_file)
        self.places = functools.lru_cache(maxsize=None)(Program.places_in)

    def note(self, kind: str, text: str) -> int:
        """Each of the first 32 times, and then in steps of at most a sixteenth. Returns how often it was."""
        if len(self.counts) < _MAX_NOTES or (kind, text) in self.counts:
            self.counts[kind, text] += 1
        count = self.counts[kind, text]
        step = 1 << max(0, (count - 1).bit_length() - 5)
        if count and count % step == 0:
            with contextlib.suppress(OSError), open(self.folder / kind, "ab") as notes:
                notes.write(f"{step}\t{' '.join(text[:600].split())}\n".encode("utf-8", "replace"))
        return count

    def _read_file(self, name: str) -> tuple[Program | None, bool]:
        """The program in it if that is the reporter's, and whether it is where Python waits for something."""
        code = self.typed.get(name, "")
        with contextlib.suppress(OSError, ValueError, SyntaxError, RecursionError):
            if not code and os.path.realpath(name).startswith(self.home + os.sep):
                code = Path(name).read_text("utf-8")
            # Libraries, too, write programs and start them. A shell may have filled in a few words of the reporter's.
            words = set(re.findall(r"\w+", code))
            if 4 * len(words - self.words) < len(words):
                program = Program(code)
                for place in program.work:
                    self.note("planned", place)
                return program, False
        return None, bool(_WAITS.search(name))

    def is_own(self, frame: FrameType | None) -> bool:
        if frame is None or not self.file(frame.f_code.co_filename)[0]:
            return False
        # What a library builds with exec() has the same name as `python -c`.
        return frame.f_code.co_filename != "<string>" or frame.f_globals.get("__name__") == "__main__"

    def on_call(self, in_main_thread: bool, frame: FrameType, _event: str, _value: Any) -> Any:
        code = frame.f_code
        program, is_wait = self.file(code.co_filename)
        if in_main_thread:  # a library's own loop is progress; a helper thread's is not
            self.beat(time.time(), is_wait)
        if program and self.is_own(frame):
            return self.follow(frame, program, in_main_thread)
        if code.co_name not in _WATCHED_CALLS:
            return None
        if code is threading.Thread.start.__code__ and self.is_own(frame.f_back):
            self.started.add(frame.f_locals["self"])
        elif code is threading.Thread.run.__code__ and frame.f_locals["self"] in self.started:
            return self.follow(frame, Program(""), in_main_thread)
        elif code.co_name == "is_available" and frame.f_globals.get("__name__") == "torch.cuda":
            return self.in_is_available if self.is_own(frame.f_back) else None
        return None

    def follow(self, frame: FrameType, program: Program, in_main_thread: bool) -> Callable[..., Any]:
        places = self.places(program, frame.f_code)
        # The file stays if the thread hangs, or its process dies, before it has left the reporter's code.
        marker = f"{self.folder}/running-{os.getpid()}-{threading.get_ident()}"
        is_outermost = not os.path.exists(marker)
        if is_outermost:
            Path(marker).touch()

        def trace(frame: FrameType, event: str, value: Any) -> Any:
            if event == "opcode":
                for place in places.get(frame.f_lasti, ()):
                    self.reach(frame, program, place)
            elif event == "line":
                self.beat(time.time(), frame.f_lineno in program.waits or not in_main_thread)
            elif event == "exception":
                self.met(frame.f_code, frame.f_lasti, value[1])
            elif event == "return" and is_outermost:
                Path(marker).unlink(missing_ok=True)
            return trace

        frame.f_trace, frame.f_trace_opcodes = trace, True
        return trace

    def reach(self, frame: FrameType, program: Program, place: str) -> None:
        """A loop may skip just the size or the type that failed, so its first turns are told apart."""
        name = program.arguments.get(place) if self.note("reached", place) <= 256 else None
        if name and (choice := program.choice(frame.f_locals.get(name, frame.f_globals.get(name)))):
            self.note("reached", f"{place}={choice}")

    def met(self, code: CodeType, offset: int, error: BaseException) -> None:
        # A program may well go on without a package that it only tried to import.
        is_optional = isinstance(error, ModuleNotFoundError) and code.co_code[offset] == opcode.opmap["IMPORT_NAME"]
        if isinstance(error, Exception) and not isinstance(error, _FLOW) and not is_optional:
            with contextlib.suppress(Exception):
                self.note("errors", f"{type(error).__name__}: " + str(error).strip().split("\n")[0])

    def in_is_available(self, _frame: FrameType, event: str, value: Any) -> Any:
        if event == "return" and value is False:
            self.note("no-gpu", "")
        return self.in_is_available

    def watch_children(self, wait: Callable[..., Any]) -> Callable[..., Any]:
        """A child's status is seen even if the program ignores it. A library's probes may fail, and a pool kills."""

        def watched(*arguments: Any, **keywords: Any) -> Any:
            result = wait(*arguments, **keywords)
            status = result if isinstance(result, int) else result[1]
            caller: FrameType | None = sys._getframe(1)
            while caller and self.file(name := caller.f_code.co_filename)[1] and not name.endswith("/pool.py"):
                caller = caller.f_back
            if status and self.is_own(caller):
                self.note("exits", str(os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)))
            return result

        return watched


def _typed_program() -> dict[str, str]:
    """One that is in no file, by the name that its frames have."""
    if sys.argv[:1] == ["-c"]:
        return {"<string>": os.fsdecode(Path("/proc/self/cmdline").read_bytes().split(b"\0")[-len(sys.argv) - 1])}
    if sys.argv[:1] not in (["-"], [""]):
        return {}
    with open(0, "rb", closefd=False) as typed, tempfile.TemporaryFile() as copy:
        copy.write(code := typed.read())
        copy.seek(0)
        os.dup2(copy.fileno(), 0)  # for Python to read again
    return {"<stdin>": os.fsdecode(code)}


def _watch(witness: _Witness) -> None:
    os.system, os.waitpid = witness.watch_children(os.system), witness.watch_children(os.waitpid)
    sys._getframe().f_trace_opcodes = True  # Python 3.12 reports none unless a frame has asked before this
    atexit.register(sys.settrace, None)  # before Python takes the modules apart
    threading.settrace(functools.partial(witness.on_call, False))
    sys.settrace(functools.partial(witness.on_call, True))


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
        _watch(_Witness(Path(os.environ["ROCM_TRIAGE_SOURCE"]), Path(os.environ["ROCM_TRIAGE_WITNESS"])))
