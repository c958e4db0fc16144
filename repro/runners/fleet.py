"""The configured runners, and which of them gets a job."""

from collections.abc import Mapping
from typing import NamedTuple

from rocm_triage.data.types.runs import Plan
from rocm_triage.repro.runners.job import Runner, RunnerError


class Placement(NamedTuple):
    runner_name: str
    on_gpu: bool


class Fleet:
    def __init__(self, runners: Mapping[str, Runner]) -> None:
        self._runners = runners

    @property
    def is_empty(self) -> bool:
        """Then nobody has looked for a GPU, which is not the same as finding none."""
        return not self._runners

    def choose(self, gfx: str) -> Placement | None:
        """The first runner with that GPU; else the first that may do no-GPU checks, one with a sandbox if any has."""
        runners = sorted(self._runners.items(), key=lambda item: not item[1].sandboxed)
        able = (Placement(name, bool(gpu)) for gpu in (gfx, None) for name, runner in runners if runner.can_run(gpu))
        return next(able, None)

    def choose_for(self, plan: Plan) -> Placement | None:
        """A build or an install needs a sandbox, and takes a GPU only where no runner will do without."""
        if plan.needs == "gpu":
            return self.choose(plan.gfx)
        sandboxed = {name: runner for name, runner in self._runners.items() if runner.sandboxed}
        able = (
            Placement(name, bool(gpu)) for gpu in (None, plan.gfx) for name in sandboxed if sandboxed[name].can_run(gpu)
        )
        return next(able, None)

    def emulator_of(self, gfx: str) -> str | None:
        return next((name for name, runner in self._runners.items() if gfx in runner.emulates), None)

    def runner(self, name: str) -> Runner:
        if name not in self._runners:
            raise RunnerError(f"the runner {name} is no longer in the configuration")
        return self._runners[name]

    def problems(self) -> list[str]:
        """A runner with no sandbox is left out while it would never be chosen."""
        has_sandbox = any(runner.sandboxed and runner.can_run(None) for runner in self._runners.values())
        needed = {name: runner for name, runner in self._runners.items() if runner.sandboxed or not has_sandbox}
        return [f"runner {name}: {problem}" for name, runner in needed.items() for problem in runner.problems()]
