"""What moved between the two ends of a bisection, by their manifests."""

from dataclasses import dataclass

from rocm_triage.data.tables.releases import version_key
from rocm_triage.data.tables.searches import submodules
from rocm_triage.data.types.runs import Result, Run
from rocm_triage.data.types.searches import Pin

# A job wrote the address, and the bot's comment must not lead to a stranger's repository.
_LINKED_OWNERS = ("rocm/", "iree-org/")
_IN_ANY_ERROR = {"hip", "llvm", "rdc", "rocr"}  # as part of a path or of a longer word


@dataclass(frozen=True)
class Change:
    submodule: str
    before: str | None  # None for one that was added
    after: str | None  # None for one that was removed
    url: str | None
    suspected: str | None  # why


def changes_of(run: Run) -> list[Change] | None:
    """The suspected first, and TheRock's own commits last. None unless both ends of a range had a manifest."""
    ends = _ends(run)
    if not ends or not all(end.pins for end in ends):
        return None
    before, after = ({pin.name: pin for pin in end.pins} for end in ends)
    suspects = _suspects(run)
    changes = []
    for name in dict.fromkeys([*(name for name in before if name not in after), *after]):
        old, new = before.get(name), after.get(name)
        commits = [pin.commit if pin else None for pin in (old, new)]
        if commits[0] != commits[1]:
            changes.append(Change(name, commits[0], commits[1], _compare_url(old, new), suspects.get(name.lower())))
    order = [*suspects]
    return sorted(changes, key=lambda each: order.index(each.submodule.lower()) if each.suspected else len(order))


def torch_change(run: Run) -> tuple[str, str] | None:
    """PyTorch's versions at the two ends, if they differ. No manifest has them."""
    found = [version_key(end.versions.get("torch", "")) for end in _ends(run) or ()]
    if len(set(found)) < 2 or (0, 0, 0) in found:
        return None
    return "{}.{}.{}".format(*found[0]), "{}.{}.{}".format(*found[1])


def _ends(run: Run) -> tuple[Result, Result] | None:
    found = run.bisection
    if not found or not found.last_good or not run.plan or run.plan.axis != "rocm":
        return None
    results = {job.release: job.result for job in run.jobs if job.result and job.result.built}
    good, bad = results.get(found.last_good), results.get(found.first_bad)
    return (good, bad) if good and bad else None


def _compare_url(old: Pin | None, new: Pin | None) -> str | None:
    if not (old and new and old.repository and new.repository) or old.repository.lower() != new.repository.lower():
        return None
    is_linked = new.repository.lower().startswith(_LINKED_OWNERS)
    return f"https://github.com/{new.repository}/compare/{old.commit}...{new.commit}" if is_linked else None


def _suspects(run: Run) -> dict[str, str]:
    """By submodule, in our own words. What the run saw outweighs what the issue says."""
    first, named = run.jobs[0].result, run.plan.components if run.plan else ()
    errors = " ".join(each.line for each in first.signatures).lower() if first else ""
    suspects: dict[str, str] = {}
    for each in submodules():
        components = (name for name in each.components if name not in _IN_ANY_ERROR)
        if word := max((word for word in (*components, *each.words) if word in errors), key=len, default=None):
            suspects.setdefault(each.name, f"the error mentions {word}")
    for each in submodules():
        if component := next((name for name in named if name in each.components), None):
            suspects.setdefault(each.name, f"the issue is about {component}")
    return suspects
