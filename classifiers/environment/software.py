"""The framework or application that an issue is about, and the ROCm components that it blames."""

from rocm_triage.classifiers.environment.names import Names
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.files.rows import Check
from rocm_triage.data.tables import cached_table, flag, matching, read_table
from rocm_triage.data.tables.hardware import list_items
from rocm_triage.data.types.environment import Fact

_MOST_COMPONENTS = 3  # a longer list is an inventory, not a suspicion
_APPLICATION_LAYER = 3
_RUNS_FRAMEWORK = pattern(r"(?:site|dist)-packages[\\/]+$|^\W{0,6}(?:import|from) $")
_TAG = pattern(r"\[[^\]]{0,30}$")
# A library that speaks for itself: `MIOpen(HIP): Error`, `rocBLAS error`, `HIPBLAS_STATUS_...`, `[rccl] FAILED`.
_OWN_ERROR = pattern(
    r"(?:\(hip\))?:? error\b|_status_(?!success|t\b|to_)[a-z]|(?: configure)?\] (?:failed|cmake error)"
)
_SAYS_IT_FAILS = pattern(
    r"[`*]{0,2} (?:\w+ ){0,2}?(?:fail|crash|hang|segfault|abort|(?:is|are) broken|(?:does not|doesn't) "
    r"(?:work|build|compile))"
)


def _rows_by_spelling(table: str, **checks: Check) -> dict[str, dict[str, str]]:
    name = matching(r"[a-z0-9][a-z0-9.+_-]{0,39}", "a lower-case name without spaces")
    rows = read_table(table, "name", name=name, **checks)
    return {spelling: row for row in rows for spelling in (row["name"], *list_items(row["spellings"]))}


@cached_table
def _frameworks() -> Names[tuple[str, int]]:
    rows = _rows_by_spelling("frameworks.csv", layer=matching("[0-9]?", "a digit"))
    return Names({spelling: (row["name"], int(row["layer"] or _APPLICATION_LAYER)) for spelling, row in rows.items()})


@cached_table
def _components() -> Names[dict[str, str]]:
    return Names(_rows_by_spelling("components.csv", common=flag))


def read_framework(thread: Thread) -> Fact | None:
    """The one in the title, else one in prose or a traceback. A list of installed packages names none."""
    ranked = []
    for mention, (name, layer) in _frameworks().find(thread):
        if rank := _framework_rank(mention):
            ranked.append(((not mention.later, rank, layer), name, mention))
    if not ranked:
        return None
    _, name, mention = max(ranked, key=lambda entry: entry[0])
    return mention.fact(name)


def _framework_rank(mention: Mention) -> int:
    if mention.in_title:
        return 4
    if _RUNS_FRAMEWORK.search(mention.before[-30:]):
        return 2
    if mention.in_log or mention.in_url or stance_of(mention) in (Stance.WORKS, Stance.ASIDE):
        return 0
    return 0 if mention.later else 3


def read_components(thread: Thread) -> tuple[Fact, ...]:
    """Those in the title and the form's field; failing that, those that print an error or are said to fail."""
    title: dict[str, Mention] = {}
    field: dict[str, Mention] = {}
    accused: dict[str, Mention] = {}
    for mention, row in _components().find(thread):
        if mention.later:
            break
        if mention.answers("component"):
            field.setdefault(row["name"], mention)
        elif mention.in_title and _title_blames(mention, is_common=bool(row["common"])):
            title.setdefault(row["name"], mention)
        elif not row["common"] and _is_accused(mention):
            accused.setdefault(row["name"], mention)
    blamed = title or (field if len(field) <= _MOST_COMPONENTS else {}) or accused
    return tuple(mention.fact(name) for name, mention in blamed.items())[:_MOST_COMPONENTS]


def _title_blames(mention: Mention, *, is_common: bool) -> bool:
    if is_common:
        return bool(_TAG.search(mention.before)) and mention.after.startswith("]")
    return stance_of(mention) is not Stance.WORKS


def _is_accused(mention: Mention) -> bool:
    if _OWN_ERROR.match(mention.after) or "status" in mention[0]:
        return True
    return not mention.in_log and bool(_SAYS_IT_FAILS.match(mention.after)) and stance_of(mention) is Stance.FAILS
