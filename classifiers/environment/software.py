"""The framework or application that an issue is about, and the ROCm components that it blames."""

from collections import Counter
from collections.abc import Iterator
from enum import IntEnum

from rocm_triage.classifiers.environment.forms import find_lines, has_heading
from rocm_triage.classifiers.environment.names import Names, tokens
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables import cached_table, flag, matching, read_table
from rocm_triage.data.tables.applications import applications
from rocm_triage.data.tables.hardware import list_items
from rocm_triage.data.types.environment import Fact

_MOST_COMPONENTS = 3  # a longer list is an inventory, not a suspicion
_RUNS_FRAMEWORK = pattern(r"(?:site|dist)-packages[\\/]+$|^\W{0,6}(?:import|from) $")
_PUBLISHES_MODEL = pattern(r"/[\w.]{1,40}-[\w.-]{0,60}?(?:\db\b|gguf|instruct)|(?:'s)? (?:gguf|quant)s?\b")
# "I look at the result in Blender": named once, as the place where something else is done.
_ELSEWHERE = pattern(
    r"\b(?:open|view|look|inspect|export|compar|check)\w* (?:\w+ ){0,5}(?:in|into|to|with|against) [`*]{0,2}$"
    r"|\b(?:like|such as|similar to) [`*]{0,2}$"
)
_TAG = pattern(r"\[[^\]]{0,30}$")
# A library that speaks for itself: `MIOpen(HIP): Error`, `rocBLAS error`, `HIPBLAS_STATUS_...`, `[rccl] FAILED`.
_OWN_ERROR = pattern(
    r"(?:\(hip\))?:? error\b|_status_(?!success|t\b|to_)[a-z]|(?: configure)?\] (?:failed|cmake error)"
)
_SAYS_IT_FAILS = pattern(
    r"[`*]{0,2} (?:\w+ ){0,2}?(?:fail|crash|hang|segfault|abort|(?:is|are) broken|(?:does not|doesn't) "
    r"(?:work|build|compile))"
)


class _Rank(IntEnum):
    NONE = 0
    COMPARED = 1  # in the title, as what works
    RUN = 2  # in a traceback or an import
    TOLD = 3  # in prose, or by its banner
    SUBJECT = 4  # in the title, or the issue is on its form or its tracker


@cached_table
def _frameworks() -> Names[str]:
    return Names({spelling: name for name, each in applications().items() for spelling in (name, *each.spellings)})


@cached_table
def _components() -> Names[dict[str, str]]:
    name = matching(r"[a-z0-9][a-z0-9.+_-]{0,39}", "a lower-case name without spaces")
    rows = read_table("components.csv", "name", name=name, common=flag)
    return Names({spelling: row for row in rows for spelling in (row["name"], *list_items(row["spellings"]))})


def read_framework(thread: Thread) -> Fact | None:
    """The one in the most telling place. A list of installed packages names none."""

    def weight(entry: tuple[bool, _Rank, Fact]) -> tuple[bool, _Rank, int]:
        later, rank, fact = entry
        return not later, rank, applications()[fact.value].layer

    ranked = [entry for entry in (*_named(thread), *_recognised(thread)) if entry[1]]
    return max(ranked, key=weight)[2] if ranked else None


def _named(thread: Thread) -> Iterator[tuple[bool, _Rank, Fact]]:
    found = _frameworks().find(thread)
    times = Counter(name for _, name in found)
    for mention, name in found:
        yield mention.later, _rank(mention, is_only=times[name] == 1), mention.fact(name)


def _recognised(thread: Thread) -> Iterator[tuple[bool, _Rank, Fact]]:
    for name, application in applications().items():
        headings = (*application.form, application.version_field)
        if heading := next((each for each in headings if _is_own_heading(thread, each, name)), None):
            yield False, _Rank.SUBJECT, Fact(name, heading)
        elif thread.repo.lower() in map(str.lower, application.trackers):
            yield False, _Rank.SUBJECT, Fact(name, thread.repo, inferred=True)
        banners = (each for each in find_lines(thread, application.banner) if stance_of(each).may_fail)
        if banner := min(banners, key=lambda each: each.start, default=None):
            yield banner.later, _Rank.TOLD, banner.fact(name)


def _is_own_heading(thread: Thread, heading: str, name: str) -> bool:
    """Any form may have a field such as "Name and Version"."""
    is_distinct = heading in applications()[name].form or "".join(tokens(name)) in "".join(tokens(heading))
    return is_distinct and has_heading(thread, heading)


def _rank(mention: Mention, *, is_only: bool) -> _Rank:
    if _PUBLISHES_MODEL.match(mention.after) or mention.passage.heading in {"model", "models"}:
        return _Rank.NONE
    if mention.in_title:
        return _Rank.SUBJECT if stance_of(mention).may_fail else _Rank.COMPARED
    if _RUNS_FRAMEWORK.search(mention.before[-30:]):
        return _Rank.RUN
    if mention.later or mention.in_log or mention.in_url or not stance_of(mention).may_fail:
        return _Rank.NONE
    is_passing = is_only and _ELSEWHERE.search(mention.before[-70:]) and stance_of(mention) is not Stance.FAILS
    return _Rank.NONE if is_passing else _Rank.TOLD


def find_components(thread: Thread) -> list[Mention]:
    """Every name of a component that is not also a common word."""
    return [mention for mention, row in _components().find(thread) if not row["common"]]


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
