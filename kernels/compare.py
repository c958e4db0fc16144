"""Set two results side by side: what broke, what slowed down, and what differed between the stacks."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .calibration import margin
from .results import FAILURES, SCHEMA

INCONCLUSIVE = 3
NOTABLE_RATIO = 1.25  # clocks and neighbours move a timing by less
NOTABLE_BYTES = 16 * 2**20
SYSTEM_KEYS = ("gfx", "reported_gfx", "os", "kernel", "driver", "rocm", "hip", "torch", "triton", "aiter", "variables")


@dataclass(frozen=True)
class Change:
    id: str
    kind: str
    detail: str
    regression: bool


def compare(old_path: Path, new_path: Path) -> dict[str, Any]:
    """Raises ValueError if the files are not results that can be compared."""
    old, new = _load(old_path), _load(new_path)
    if old["mode"] != new["mode"]:
        raise ValueError(f"a {old['mode']} result cannot be compared with a {new['mode']} result")
    shared = [case_id for case_id in new["cases"] if case_id in old["cases"]]
    if not shared:
        raise ValueError("the two results have no case in common")
    try:
        changes = [change for case_id in shared for change in _changes(old["cases"][case_id], new["cases"][case_id])]
    except (KeyError, TypeError) as error:
        raise ValueError(f"a case in {old_path} or {new_path} is malformed: {error!r}") from error
    # An operation that no longer loads has one failing entry in place of its cases.
    added = [case for case_id, case in new["cases"].items() if case_id not in old["cases"]]
    changes += [Change(case["id"], "new failure", _status(case), True) for case in added if case["status"] in FAILURES]
    cut_short = [side for side, result in (("old", old), ("new", new)) if not result["complete"]]
    pairs = {key: (old["system"].get(key), new["system"].get(key)) for key in SYSTEM_KEYS}
    # A case that is missing was no more checked than one that was skipped.
    statuses = {
        case_id: (case["status"], new["cases"].get(case_id, {}).get("status", "skipped"))
        for case_id, case in old["cases"].items()
    }
    return {
        "schema": SCHEMA,
        "compared": len(shared),
        "only_in_old": [case_id for case_id in old["cases"] if case_id not in new["cases"]],
        "only_in_new": [case["id"] for case in added],
        "system": {key: {"old": before, "new": after} for key, (before, after) in pairs.items() if before != after},
        "changes": [asdict(change) for change in changes],
        "regressions": sum(change.regression for change in changes),
        "cut_short": cut_short,
        "unchecked": [case_id for case_id, (was, now) in statuses.items() if was != "skipped" and now == "skipped"],
        "newly_marginal": [case_id for case_id, pair in statuses.items() if pair == ("pass", "marginal")],
        "ran_in_both": sum("skipped" not in pair for pair in statuses.values()),
    }


def exit_status(comparison: dict[str, Any]) -> int:
    if comparison["regressions"]:
        return 1
    return INCONCLUSIVE if _doubts(comparison) else 0


def as_text(comparison: dict[str, Any]) -> str:
    lines = [f"{key}: {pair['old']} -> {pair['new']}" for key, pair in comparison["system"].items()]
    lines += [f"{change['kind']:<12} {change['id']}  {change['detail']}" for change in comparison["changes"]]
    total = f"Cases compared: {comparison['compared']}. Regressions: {comparison['regressions']}."
    for side in ("old", "new"):
        if comparison[f"only_in_{side}"]:
            total += f" Only in the {side} result: {len(comparison[f'only_in_{side}'])}."
    return "\n".join([*lines, total, *(f"Inconclusive: {doubt}." for doubt in _doubts(comparison))])


def _doubts(comparison: dict[str, Any]) -> list[str]:
    """Why finding no regression does not show that there is none."""
    doubts = [f"the {side} run was cut short" for side in comparison["cut_short"]]
    if unchecked := len(comparison["unchecked"]):
        doubts.append(f"the new run skipped or lacks {unchecked} of the cases that the old one checked")
    if marginal := len(comparison["newly_marginal"]):
        doubts.append(f"{marginal} of the cases that passed now narrowly miss their tolerance")
    return doubts if comparison["ran_in_both"] else [*doubts, "no case ran in both"]


def _load(path: Path) -> dict[str, Any]:
    try:
        document = json.loads(path.read_bytes())
        schema, cases = document["schema"], {case["id"]: case for case in document["cases"] if case["status"]}
        mode, system = document["mode"], dict(document["system"])
        cases = {case_id: _graded(case, mode, system.get("reported_gfx") or "") for case_id, case in cases.items()}
        result = {"mode": mode, "system": system, "cases": cases, "complete": document.get("complete", True)}
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a result of the suite (write one with --out)") from error
    if schema != SCHEMA:
        raise ValueError(f"{path} has schema {schema}; this suite reads schema {SCHEMA}")
    return result


def _graded(case: dict[str, Any], mode: str, gfx: str) -> dict[str, Any]:
    """Version 0.1.0 saved every miss as wrong, with the figures that tell a marginal one."""
    figures = case.get("accuracy")
    if case["status"] != "wrong" or not figures or "gross_mismatches" in figures:
        return case
    is_near = 1 < figures["worst_tolerance_used"] <= margin(mode, gfx, case["op"])
    return {**case, "status": "marginal"} if is_near and not figures["nans"] + figures["infinities"] else case


def _status(case: dict[str, Any]) -> str:
    return str(case["status"]) + (f" ({case['reason']})" if case.get("reason") else "")


def _changes(old: dict[str, Any], new: dict[str, Any]) -> list[Change]:
    if old["status"] != new["status"]:
        broke = new["status"] in FAILURES and old["status"] not in FAILURES
        fixed = old["status"] in FAILURES and new["status"] == "pass"
        kind = "broke" if broke else "fixed" if fixed else "changed"
        return [Change(new["id"], kind, f"{old['status']} -> {_status(new)}", broke)]
    if not (old.get("speed") and new.get("speed")):
        return []
    changes = []
    before, after = old["speed"]["rate"], new["speed"]["rate"]
    if max(before, after) > NOTABLE_RATIO * min(before, after):
        detail = f"{before:.4g} -> {after:.4g} {new['speed']['unit']}"
        changes.append(Change(new["id"], "slower" if after < before else "faster", detail, after < before))
    before, after = old["speed"]["peak_memory_bytes"], new["speed"]["peak_memory_bytes"]
    if after > max(NOTABLE_RATIO * before, before + NOTABLE_BYTES):
        changes.append(Change(new["id"], "more memory", f"{before / 2**20:.0f} -> {after / 2**20:.0f} MiB", True))
    return changes
