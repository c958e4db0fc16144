"""Climb the ladder: choose the mode, run each case in the worker, repeat failures. Needs no torch."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from . import host, peaks, probe
from .catalog import LADDER, PROBE, Rung
from .child import Child
from .results import FAILURES, Result
from .settings import Settings, fitting_sizes
from .targets import INTERPRETED

ATTEMPTS = 5
ATTEMPTS_AFTER_TIMEOUT = 2
HANGS_PER_OP = 3  # then its other cases are skipped
AITER_DEADLINE_FACTOR = 10  # it builds its kernels with hipcc on first use
VERIFY_SECONDS = 900.0  # an fp64 reference on a slow host
LOAD_SECONDS = 120.0  # importing Triton, or starting the GPU runtime


@dataclass(frozen=True)
class Request:
    device: str
    compile_for: str | None
    ops: Sequence[str]
    patterns: Sequence[str]
    profile: str
    timeout: float
    soak_minutes: float


class Run:
    """Creating it inspects the machine; `results()` then runs the cases."""

    def __init__(self, request: Request, child: Child) -> None:
        self._request, self._child = request, child
        self._ops_that_lost_a_worker: set[str] = set()
        self.system: dict[str, Any] = {**host.describe(), "torch": None, "hip": None, "triton": None, "gpus": []}
        self._startup = self._learn("versions")
        if self._startup["status"] == "pass" and request.device != "cpu" and not request.compile_for:
            self._startup = self._learn("devices")
        mode = self._choose_mode()
        reported = self.system["gpus"][0]["gfx"] if self.system["gpus"] else None
        sizes = fitting_sizes(mode, request.profile, self.system.get("free_memory_bytes", 0))
        self.settings = Settings(mode, request.profile, request.compile_for or reported or INTERPRETED, sizes)
        self.system["gfx"] = probe.real_gfx(self.system) if mode == "gpu" else request.compile_for
        self.system["reported_gfx"] = reported

    def _learn(self, question: str) -> dict[str, Any]:
        reply = self._child.ask(question, LOAD_SECONDS)
        if reply["status"] != "pass":
            return reply
        status = {key: reply.pop(key) for key in ("status", "reason")}
        self.system.update(reply)
        return status

    def _choose_mode(self) -> str:
        if self._request.compile_for:
            return "compile"
        if self._request.device != "auto":
            return self._request.device
        # A GPU that torch cannot use is the very fault to report; passing on the CPU would hide it.
        runtime_died = self.system["torch"] and self._startup["status"] != "pass"
        return "gpu" if self.system["gpus"] or runtime_died or probe.amd_gpu_present(self.system) else "cpu"

    def results(self) -> Iterator[Result]:
        """Raises ValueError if the request's patterns match no case."""
        blocked = None
        if self._startup["status"] != "pass":
            blocked = "torch did not start"
        elif self.settings.mode == "gpu" and not self.system["gpus"]:
            blocked = "torch sees no GPU"
        findings = probe.findings(self.system, self.settings.mode, self._startup)
        if not blocked:  # otherwise the probe is the answer, whatever was asked for
            findings = {name: findings[name] for name in self._chosen(PROBE, list(findings))}
        for name, finding in findings.items():
            yield self._result(PROBE, name, finding)
        listings = {rung: self._list(rung, blocked) for rung in LADDER[1:] if self._may_match(rung)}
        chosen = {rung: self._chosen(rung, listing.get("names", [])) for rung, listing in listings.items()}
        count = sum(map(len, chosen.values()))
        if not findings and not count and (not listings or any("names" in listing for listing in listings.values())):
            raise ValueError(
                f"no case of the {self.settings.profile} profile matches {' or '.join(self._request.patterns)}"
            )
        if self.settings.mode == "gpu" and any(rung.layer == "triton" for rung in listings):
            self._child.close()  # listing loaded Triton's LLVM, which must have no part in a failure further down
        soak_seconds = self._request.soak_minutes * 60 / max(count, 1) if self.settings.profile == "soak" else 0
        hangs: Counter[str] = Counter()
        for rung, listing in listings.items():
            if listing["status"] != "pass":
                yield self._result(rung, rung.layer, listing)
            for name in chosen[rung]:
                excuse = blocked or (hangs[rung.op] >= HANGS_PER_OP and f"{HANGS_PER_OP} cases of this operation hung")
                reply = {"status": "skipped", "reason": excuse} if excuse else self._run_case(rung, name, soak_seconds)
                yield self._result(rung, name, reply)
                if reply["status"] == "timeout":
                    hangs[rung.op] += 1
                    if self.settings.mode == "gpu" and self._child.ask("ping", LOAD_SECONDS)["status"] != "pass":
                        blocked = f"the GPU stopped answering after {rung.op}/{name}"

    def _may_match(self, rung: Rung) -> bool:
        """Whether the rung is worth loading: a pattern that spells out another operation cannot match it."""
        heads = [pattern.partition("/")[0] for pattern in self._request.patterns or ["*"]]
        return rung.op in self._request.ops and any(head == rung.op or set(head) & set("*?[") for head in heads)

    def _chosen(self, rung: Rung, names: list[str]) -> list[str]:
        patterns = (self._request.patterns or ["*"]) if rung.op in self._request.ops else []
        return [name for name in names if any(fnmatchcase(f"{rung.op}/{name}", pattern) for pattern in patterns)]

    def _list(self, rung: Rung, blocked: str | None) -> dict[str, Any]:
        """The `names` of the rung's cases; or, if it cannot be loaded, one reply for all of it."""
        if blocked is None and self.settings.mode == "compile" and rung.layer != "triton":
            blocked = "only Triton kernels can be compiled without a GPU"
        if blocked:
            return {"status": "skipped", "reason": blocked}
        return self._child.ask("list_cases", LOAD_SECONDS, settings=asdict(self.settings), rung=asdict(rung))

    def _run_case(self, rung: Rung, name: str, soak_seconds: float) -> dict[str, Any]:
        """The first failure stands, or else the first marginal miss, however many attempts pass before or after it."""
        started = time.monotonic()
        attempts = [self._attempt(rung, name, timed=True)]
        while self._needs_repeat(rung, attempts, soaking=time.monotonic() - started < soak_seconds):
            # A fault that shows only under the load of a timing needs that load to show again.
            attempts.append(self._attempt(rung, name, timed=attempts[0]["status"] != "pass"))
        failures = [attempt for attempt in attempts if attempt["status"] in FAILURES]
        if any(failure.get("restart") for failure in failures):
            self._ops_that_lost_a_worker.add(rung.op)
        marginal = [attempt for attempt in attempts if attempt["status"] == "marginal"]
        reply = (failures or marginal or attempts)[0]
        counts = {"attempts": len(attempts), "failures": len(failures)} if reply["status"] != "skipped" else {}
        return {**reply, **counts, "seconds": round(time.monotonic() - started, 3)}

    def _needs_repeat(self, rung: Rung, attempts: list[dict[str, Any]], soaking: bool) -> bool:
        statuses = {attempt["status"] for attempt in attempts}
        if "skipped" in statuses:
            return False
        if any(attempt.get("restart") for attempt in attempts):
            # Each attempt costs a new process, so only an operation's first such case is repeated.
            limit = ATTEMPTS_AFTER_TIMEOUT if "timeout" in statuses else ATTEMPTS
            return rung.op not in self._ops_that_lost_a_worker and len(attempts) < limit
        return soaking or (statuses != {"pass"} and len(attempts) < ATTEMPTS)

    def _attempt(self, rung: Rung, name: str, timed: bool) -> dict[str, Any]:
        deadline = self._request.timeout * (AITER_DEADLINE_FACTOR if rung.layer == "aiter" else 1)
        ask = partial(self._child.ask, settings=asdict(self.settings), rung=asdict(rung), name=name)
        ran = ask("run_case", deadline)
        if ran["status"] != "pass" or self.settings.mode == "compile":
            return ran
        checked = ask("verify", VERIFY_SECONDS)
        if checked["status"] in ("error", "crash", "timeout"):
            return {**checked, "reason": f"in the CPU reference, not on the device: {checked['reason']}"}
        if checked["status"] != "pass" or not timed or "timed" not in checked:
            return checked
        timing = ask("time_case", deadline)
        if timing["status"] != "pass":
            return {**checked, **timing, "reason": f"while being timed: {timing['reason']}"}
        speed = checked["speed"] = peaks.speed(timing, self.system["gpus"][0]["name"])
        if "library" in checked["timed"]:
            library = ask("time_library", deadline)
            if library["status"] == "pass":
                speed["library_rate"] = speed["rate"] * timing["milliseconds"] / library["milliseconds"]
            else:
                checked["warnings"] = [f"torch's own path could not be timed: {library['reason']}"]
        return checked

    def _result(self, rung: Rung, name: str, reply: dict[str, Any]) -> Result:
        kept = {key: value for key, value in reply.items() if key not in ("timed", "restart")}
        return Result(id=f"{rung.op}/{name}", op=rung.op, layer=rung.layer, mode=self.settings.mode, **kept)
