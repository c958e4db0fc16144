"""What is hurting the most people, across issues and posts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from rocm_triage.bot.weekly.read.rows import Refs, Row, people, refs_of
from rocm_triage.classifiers.endings import Ending
from rocm_triage.data.store.posts import PostRecord
from rocm_triage.data.tables.catalogue import load_catalogue

TOP = 5
_MAIN_TARGET = 0.5  # the share of a cause's issues that makes it one GPU's
# One fault of a driver or of firmware shows as either, and reporters' logs mix them, so on one GPU they go together.
_HANG, _MEMORY_FAULT = "gpu-hang", "memory-fault"
# Crashes and failed builds are left out: without a shared error they have nothing in common.
_SYMPTOMS = {
    "wrong-result": "Wrong results",
    "performance": "Slowness",
    "out-of-memory": "Running out of memory",
    "not-detected": "GPU not detected",
}


@dataclass(frozen=True, order=True)
class _Key:
    basis: Literal["hang-or-fault", "known-failure", "signature", "symptom", "issue"]
    value: str
    gfx: str = ""  # set where the value alone has many causes


@dataclass(frozen=True)
class Cause:
    name: str  # untrusted
    basis: str
    includes: tuple[str, ...]  # the known failures within it, where the name does not say
    people: int  # who wrote in the period; each thread on X counts as one
    issues: Refs
    open: Refs
    posts: Refs
    owners: tuple[str, ...]  # of the open issues, busiest first
    workaround: str | None  # an issue that gives one
    fixed_in: str | None
    fix_issue: str | None  # where that was seen or said


def top_causes(
    complaints: Iterable[Row],
    posts: Iterable[PostRecord],
    endings: Mapping[str, Ending],
    since: datetime,
    may_name: Callable[[str], bool],
) -> list[Cause]:
    """Among the faults that someone reported or wrote about since then. Each issue and post has one cause."""
    faults = {row.ref: row for row in complaints if row.facts.kind == "bug" or row.facts.known_failures}
    issues: dict[_Key, list[Row]] = defaultdict(list)
    for row in faults.values():
        if people([row], since):
            parent = endings[row.ref].parent if row.ref in endings else None
            issues[_issue_key(faults.get(parent or "", row))].append(row)
    threads: dict[_Key, list[str]] = defaultdict(list)
    for post in posts:
        key = _error_key(post.known_failures, post.signature, post.gfx)
        # A signature is a piece of the post's text, so only an issue may bring it into the report.
        if key and post.promoted not in faults and (key.basis != "signature" or key in issues):
            threads[key].append(f"x:{post.id}")
    causes = [_cause(key, issues[key], threads[key], endings, since, may_name) for key in sorted({*issues, *threads})]
    return sorted((each for each in causes if each.people > 1), key=lambda c: (-c.people, -len(c.issues)))[:TOP]


def _issue_key(row: Row) -> _Key:
    facts = row.facts
    known_failures = facts.known_failures or ((_HANG,) if facts.symptom == "hang" and facts.gfx else ())
    if key := _error_key(known_failures, facts.signature, facts.gfx):
        return key
    if facts.gfx and facts.symptom in _SYMPTOMS:
        return _Key("symptom", facts.symptom, facts.gfx[0])
    return _Key("issue", row.ref)


def _error_key(known_failures: Sequence[str], signature: str | None, gfx: Sequence[str]) -> _Key | None:
    found = next((name for name in known_failures if name in load_catalogue().failures), None)
    if not found:
        return _Key("signature", signature) if signature else None
    failure = load_catalogue().failures[found]
    if gfx and {found, *failure.supersedes} & {_HANG, _MEMORY_FAULT}:
        return _Key("hang-or-fault", "", gfx[0])
    return _Key("known-failure", found, "" if failure.remedy or not gfx else gfx[0])


def _cause(
    key: _Key,
    rows: list[Row],
    posts: list[str],
    endings: Mapping[str, Ending],
    since: datetime,
    may_name: Callable[[str], bool],
) -> Cause:
    rows = sorted(rows, key=lambda row: -people([row], since))
    still_open = [row for row in rows if row.is_open]
    owners = Counter(owner for row in still_open for owner in row.owners)
    ended = {row.ref: endings[row.ref] for row in rows if row.ref in endings}
    fixes = [(ending.release, ref) for ref, ending in ended.items() if ending.release]
    fixes += [(f"ROCm {row.turns.fixed_in}", row.ref) for row in rows if row.turns and row.turns.fixed_in]
    workarounds = [ref for ref, ending in ended.items() if ending.label == "workaround"]
    failures = load_catalogue().failures
    matched = [key.value] if key.basis == "known-failure" else [name for r in rows for name in r.facts.known_failures]
    diagnosed = [name for name in dict.fromkeys(matched) if name in failures and failures[name].remedy]
    workarounds = [*(ref for name in diagnosed for ref in failures[name].evidence), *workarounds]
    return Cause(
        _name(key, rows),
        key.basis,
        tuple(_title(name) for name in diagnosed if name != key.value),
        people(rows, since) + len(posts),
        refs_of(rows),
        refs_of(still_open),
        tuple(posts),
        tuple(owner for owner, _ in owners.most_common(3)),
        next(filter(may_name, workarounds), None),
        *(fixes[0] if fixes else (None, None)),
    )


def _name(key: _Key, rows: list[Row]) -> str:
    if key.basis == "issue" or (key.basis == "symptom" and len(rows) == 1):
        return rows[0].title
    if key.basis == "hang-or-fault":
        name = "GPU hangs or memory faults"
    elif key.basis == "known-failure":
        title = _title(key.value)
        name = title[0].upper() + title[1:] if title.startswith(("a ", "an ", "the ")) else title
    else:
        name = _SYMPTOMS[key.value] if key.basis == "symptom" else key.value
    targets = Counter(gfx for row in rows for gfx in row.facts.gfx).most_common(1)
    gfx = key.gfx or next((gfx for gfx, count in targets if count > _MAIN_TARGET * len(rows)), "")
    if gfx in name:
        return name
    return f"{name} ({gfx})" if key.basis in {"known-failure", "signature"} else f"{name} on {gfx}"


def _title(known_failure: str) -> str:
    """The catalogue addresses a reporter, in Markdown."""
    return load_catalogue().failures[known_failure].title.replace("`", "").replace("your ", "the ")
