"""The configured runners, and which of them gets a job."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from rocm_triage.repro.runners.job import Runner, RunnerError


class Member(Runner, Protocol):
    """A runner that can say what it is good for."""

    sandboxed: bool

    def has_gpu(self, gfx: str) -> bool: ...

    def checks_without_gpu(self) -> bool: ...

    def problems(self) -> list[str]:
        """What is missing or unreachable, a line each."""


@dataclass(frozen=True)
class Placement:
    runner_name: str
    on_gpu: bool
    sandboxed: bool = True  # False: the suite runs in the bot's own Python, without the recipe or the reproducer


class Fleet:
    def __init__(self, runners: Mapping[str, Member]) -> None:
        self._runners = runners

    @property
    def is_empty(self) -> bool:
        """Then nobody has looked for a GPU, which is not the same as finding none."""
        return not self._runners

    def choose(self, gfx: str) -> Placement | None:
        """The first runner with that GPU; else the first that may do no-GPU checks, one with a sandbox if any has."""
        for name, runner in self._runners.items():
            if runner.has_gpu(gfx):
                return Placement(name, on_gpu=True)
        for name, runner in sorted(self._runners.items(), key=lambda item: not item[1].sandboxed):
            if runner.checks_without_gpu():
                return Placement(name, on_gpu=False, sandboxed=runner.sandboxed)
        return None

    def offers(self, gfx: str) -> bool:
        """Whether a job can run on that very GPU."""
        return any(runner.has_gpu(gfx) for runner in self._runners.values())

    def runner(self, name: str) -> Runner:
        if name not in self._runners:
            raise RunnerError(f"the runner {name} is no longer in the configuration")
        return self._runners[name]

    def problems(self) -> list[str]:
        """A runner with no sandbox is left out while it would never be chosen."""
        has_sandbox = any(runner.sandboxed and runner.checks_without_gpu() for runner in self._runners.values())
        needed = {name: runner for name, runner in self._runners.items() if runner.sandboxed or not has_sandbox}
        return [f"runner {name}: {problem}" for name, runner in needed.items() for problem in runner.problems()]
