"""Searching releases for the first bad one. Pure: the jobs so far say what comes next."""

from collections.abc import Mapping, Sequence

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.tables.wheels import triton_releases
from rocm_triage.data.types.runs import Bisection, Comparison, Plan, Stack
from rocm_triage.repro.planning.compiling import compiler_on
from rocm_triage.repro.planning.replay import replay_stack
from rocm_triage.repro.planning.stacks import closest_stack, is_exact, rocm_releases, with_triton
from rocm_triage.repro.planning.wanted import Wanted


def stack_for(plan: Plan, release: str) -> Stack | None:
    """The plan's environment on another release, with as little else changed as the tables allow."""
    first = plan.stack
    if plan.needs == "cpu":
        return replay_stack(plan, plan.install, release) if plan.install else compiler_on(plan, release)
    if plan.axis == "triton":
        return with_triton(first, release)
    wanted = Wanted(
        plan.gfx,
        release,
        os=first.os,
        python=first.python,
        framework=first.framework or "pytorch",
        framework_version=first.framework_version,
        torch=first.torch,
    )
    stack = closest_stack(wanted)
    return stack if stack and is_exact(stack, wanted) else None


def older_releases(plan: Plan, release: str) -> list[str]:
    """Oldest first, whether or not they can be built."""
    return [each for each in _releases(plan) if version_key(each) < version_key(release)]


def newest_after(plan: Plan, release: str) -> tuple[str, Stack] | None:
    """The newest release that can be built. A nightly comes before the release that it is named after."""
    is_nightly = release == plan.nightly
    for each in reversed(_releases(plan)):
        is_later = version_key(each) > version_key(release) or (is_nightly and release.startswith(each))
        if is_later and (stack := stack_for(plan, each)):
            return each, stack
    return None


def next_probe(releases: Sequence[str], seen: Mapping[str, Comparison], hint: str | None = None) -> str | None:
    """`releases` are oldest first, and the last one fails. None when nothing is left to learn."""
    good, bad = _bounds(releases, seen)
    untried = [at for at in range(good + 1, bad) if releases[at] not in seen]
    if not untried:
        return None
    hinted = [at for at in untried if hint and version_key(releases[at]) == version_key(hint)]
    if hinted and good < 0:
        return releases[min(hinted, key=lambda at: releases[at] != hint)]
    # With no good release yet, one that fails in another way may be too old for the GPU, so look above it first.
    floor = good if good >= 0 else max((at for at in range(bad) if seen.get(releases[at]) == "differs"), default=-1)
    if floor >= 0 and (between := [at for at in untried if at > floor]):
        return releases[min(between, key=lambda at: abs(2 * at - floor - bad))]
    # Otherwise step back in growing strides, since most regressions are recent.
    stride = 2 ** sum(comparison != "untested" for comparison in seen.values())
    return releases[min(untried, key=lambda at: abs(bad - stride - at))]


def conclude(releases: Sequence[str], seen: Mapping[str, Comparison]) -> Bisection:
    good, bad = _bounds(releases, seen)
    if good < 0:
        return Bisection(releases[bad], None)
    return Bisection(releases[bad], releases[good], tuple(releases[good + 1 : bad]))


def _bounds(releases: Sequence[str], seen: Mapping[str, Comparison]) -> tuple[int, int]:
    """The newest that passes (-1 for none), and the oldest after it that fails."""
    last = len(releases) - 1
    good = max((at for at in range(last) if seen.get(releases[at]) == "passes"), default=-1)
    return good, next((at for at in range(good + 1, last) if seen.get(releases[at]) == "fails"), last)


def _releases(plan: Plan) -> Sequence[str]:
    return triton_releases() if plan.axis == "triton" else rocm_releases()
