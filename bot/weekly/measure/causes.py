"""What is hurting the most people: an incident, or an issue that is in none."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime

from rocm_triage.bot.weekly.read.rows import Refs, Row, people, refs_of
from rocm_triage.bot.weekly.read.scene import Scene
from rocm_triage.data.tables.catalogue import load_catalogue

TOP = 5
# An issue form's prefix, and addresses that differ in every run.
_NOISE = re.compile(r"^\[(?:Issue|Bug)\]:? *| \(Agent handle: \w+\)| on address 0x\w+", re.IGNORECASE)


@dataclass(frozen=True)
class Cause:
    name: str  # untrusted
    basis: str  # "incident" or "issue"
    incident: str | None
    first_seen: datetime
    includes: tuple[str, ...]  # the known failures that most of its issues show
    people: int  # who wrote in four weeks; each thread on X counts as one
    issues: Refs  # that are open, or on which someone wrote in that time
    open: Refs
    posts: Refs
    owners: tuple[str, ...]  # of the open issues, busiest first
    workaround: str | None  # an issue that gives one
    fixed_in: str | None
    fix_issue: str | None  # where that was seen or said


def top_causes(scene: Scene) -> list[Cause]:
    since = scene.week.recent_start
    faults = {
        row.ref: row
        for row in scene.complaints
        if row.facts.kind == "bug" or row.facts.known_failures or row.incident in scene.incidents
    }
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in faults.values():
        parent = scene.ended[row.ref].parent if row.ref in scene.ended else None
        head = faults.get(parent or "", row)  # a maintainer's word that it is a duplicate
        groups[head.incident or head.ref].append(row)
    causes = (_cause(key, rows, scene, since) for key, rows in sorted(groups.items()))
    return sorted((each for each in causes if each.people > 1), key=lambda c: (-c.people, -len(c.issues)))[:TOP]


def _cause(key: str, members: list[Row], scene: Scene, since: datetime) -> Cause:
    incident = scene.incidents.get(key)
    posts = [each.ref for each in (incident.members if incident else ()) if each.is_post and each.seen_at >= since]
    members = sorted(members, key=lambda row: -people([row], since))
    rows = [row for row in members if row.is_open or people([row], since)] or members
    still_open = [row for row in rows if row.is_open]
    owners = Counter(owner for row in still_open for owner in row.owners)
    ended = {row.ref: scene.ended[row.ref] for row in members if row.ref in scene.ended}
    fixes = [(ending.release, ref) for ref, ending in ended.items() if ending.release]
    fixes += [(f"ROCm {row.turns.fixed_in}", row.ref) for row in members if row.turns and row.turns.fixed_in]
    failures = load_catalogue().failures
    matched = Counter(name for row in rows for name in row.facts.known_failures if name in failures)
    diagnosed = [name for name, count in matched.items() if failures[name].remedy and 2 * count >= len(rows)]
    workarounds = [ref for name in diagnosed for ref in failures[name].evidence if _could_be_read(ref, scene)]
    workarounds += [ref for ref, ending in ended.items() if ending.label == "workaround"]
    head = next((row for row in rows if key in {row.ref, row.incident}), rows[0])
    return Cause(
        _NOISE.sub("", incident.title if incident else head.title) or head.title,
        "incident" if incident else "issue",
        incident.id if incident else None,
        incident.first_seen if incident else head.history.opened_at,
        tuple(map(_title, diagnosed)),
        people(rows, since) + len(posts),
        refs_of(rows),
        refs_of(still_open),
        tuple(posts),
        tuple(owner for owner, _ in owners.most_common(3)),
        next(iter(workarounds), None),
        *(fixes[0] if fixes else (None, None)),
    )


def _could_be_read(ref: str, scene: Scene) -> bool:
    """By the report's readers, and in that week."""
    stored = scene.archive.find(ref)
    return scene.archive.may_name(ref) and (not stored or scene.archive.histories[stored].opened_at < scene.week.end)


def _title(known_failure: str) -> str:
    """The catalogue addresses a reporter, in Markdown."""
    return load_catalogue().failures[known_failure].title.replace("`", "").replace("your ", "the ")
