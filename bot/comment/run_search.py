"""What a run's search found, as Markdown: the switches that work around the failure, and the commits behind it."""

from collections.abc import Iterator

from rocm_triage.bot.markdown import code, fenced, plain
from rocm_triage.data.types.runs import Run
from rocm_triage.repro.planning.nightlies import is_nightly
from rocm_triage.repro.runs import workarounds
from rocm_triage.repro.runs.changes import Change, changes_of

_CHANGES = 30


def search_blocks(run: Run) -> Iterator[str]:
    if cures := workarounds.found(run):
        ways = (f"{plain(switch.name)}:\n\n{fenced(f'export {switch.assignments}', 'sh')}" for switch in cures)
        yield "**Workaround.** Run it with " + "\n\nOr with ".join(ways)
    found, changes = run.bisection, changes_of(run)
    if changes:
        more = [f"- and {len(changes) - _CHANGES} more"] if changes[_CHANGES:] else []
        yield "\n".join(["**What changed between the two builds:**\n", *map(_line, changes[:_CHANGES]), *more])
    elif changes is not None:
        yield "The manifests of the two builds name the same commits, so they differ in something else."
    elif found and found.last_good and is_nightly(found.first_bad):
        yield "One of the two builds has no manifest that can be read, so their commits are not known."


def _line(change: Change) -> str:
    if change.before and change.after:
        commits = code(f"{change.before[:7]}...{change.after[:7]}")
        what = f"[{commits}]({change.url})" if change.url else commits
    else:
        what = "added" if change.after else "removed"
    why = f" (**suspected**, since {plain(change.suspected)})" if change.suspected else ""
    return f"- {code(change.submodule)}: {what}{why}"
